package wire

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"testing"

	"edgecep/detect/expr"
)

// record has one of everything that a Codec codes.
type record struct {
	small      uint8
	signed     int64
	unsigned   uint64
	hash32     uint32
	hash64     uint64
	number     float64
	text       string
	yes, no    bool
	list       []int32
	some, none *string
	fields     []expr.Field
}

func (r *record) code(c *Codec) {
	Int(c, &r.small)
	Int(c, &r.signed)
	Int(c, &r.unsigned)
	c.Uint32(&r.hash32)
	c.Uint64(&r.hash64)
	c.Float(&r.number)
	c.String(&r.text)
	c.Bool(&r.no, &r.yes)
	Slice(c, &r.list, func(n *int32) { Int(c, n) })
	Optional(c, &r.some, c.String)
	Optional(c, &r.none, c.String)
	c.Fields(&r.fields)
}

func schemaOf(names ...string) *expr.Schema {
	schema := expr.NewSchema()
	for _, name := range names {
		schema.Add(name, 0)
	}
	return schema
}

var schema = schemaOf("a", "b", "c")

func sample() record {
	return record{
		255, math.MinInt64, math.MaxUint64, math.MaxUint32, 1 << 63, -0.1, "é\x00\xff", true, false, []int32{math.MinInt32, 0}, new("x"), nil,
		[]expr.Field{{Slot: 1, Value: expr.Number(2.5)}, {Slot: 2, Value: expr.Text("7")}, {Slot: 3, Value: expr.Bool(true)}},
	}
}

func save(r record) []byte {
	c := NewWriter(nil, schema)
	r.code(c)
	return c.Bytes()
}

func load(data []byte, schema *expr.Schema) (r record, err error) {
	c := NewReader(data, schema)
	r.code(c)
	return r, c.Err()
}

func TestWhatIsSavedLoadsAndSharesNoMemory(t *testing.T) {
	data := save(sample())
	got, err := load(data, schema)
	clear(data)
	if err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFieldsFollowTheirNames(t *testing.T) {
	got, err := load(save(sample()), schemaOf("c", "new", "a"))
	want := []expr.Field{{Slot: 3, Value: expr.Number(2.5)}, {Slot: 1, Value: expr.Bool(true)}}
	if err != nil || !reflect.DeepEqual(got.fields, want) {
		t.Errorf("got %+v, %v", got.fields, err)
	}
}

func TestEveryTruncationFails(t *testing.T) {
	data := save(sample())
	for n := range data {
		if _, err := load(data[:n], schema); !errors.Is(err, ErrMalformed) {
			t.Errorf("%d of %d bytes: got %v", n, len(data), err)
		}
	}
}

func TestImpossibleNumbersFail(t *testing.T) {
	for name, c := range map[string]struct {
		saved int64
		read  func(*Codec)
	}{
		"too wide":        {256, func(c *Codec) { Int(c, new(uint8)) }},
		"huge length":     {math.MaxInt32, func(c *Codec) { c.String(new(string)) }},
		"negative length": {-1, func(c *Codec) { c.Fields(new([]expr.Field)) }},
		"unknown kind":    {9, func(c *Codec) { c.Value(new(expr.Value)) }},
	} {
		writer := NewWriter(nil, schema)
		Int(writer, &c.saved)
		reader := NewReader(append(writer.Bytes(), make([]byte, 16)...), schema)
		if c.read(reader); reader.Err() == nil {
			t.Errorf("%s was believed", name)
		}
		if reader.Reset(nil); reader.Err() != nil {
			t.Errorf("%s outlived Reset", name)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(save(sample()))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := load(data, schema)
		if err != nil {
			return
		}
		if second, err := load(save(first), schema); err != nil || !bytes.Equal(save(first), save(second)) {
			t.Fatalf("%+v became %+v: %v", first, second, err)
		}
	})
}
