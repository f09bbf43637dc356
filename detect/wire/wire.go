// Package wire is the encoding of saved state. One method per type both writes and reads it, so the two cannot drift apart.
package wire

import (
	"encoding/binary"
	"errors"
	"math"

	"edgecep/detect/expr"
)

// ErrMalformed means that a record is not one that this program wrote.
var ErrMalformed = errors.New("malformed state record")

// Codec writes values to a record, or reads them from one. After a failure every read gives zero.
type Codec struct {
	schema  *expr.Schema
	data    []byte
	reading bool
	failed  bool
}

// NewWriter returns a Codec that appends to buffer.
func NewWriter(buffer []byte, schema *expr.Schema) *Codec {
	return &Codec{schema: schema, data: buffer}
}

// NewReader returns a Codec that reads record. What it reads shares no memory with record.
func NewReader(record []byte, schema *expr.Schema) *Codec {
	return &Codec{schema: schema, data: record, reading: true}
}

// Reset starts on another record, in the same direction.
func (c *Codec) Reset(data []byte) { c.data, c.failed = data, false }

// Reading reports whether values are being read.
func (c *Codec) Reading() bool { return c.reading }

// Bytes returns what has been written, or what is left to read.
func (c *Codec) Bytes() []byte { return c.data }

// Fail marks the record as malformed.
func (c *Codec) Fail() { c.failed, c.data = true, nil }

// Err reports whether anything read so far was malformed.
func (c *Codec) Err() error {
	if c.failed {
		return ErrMalformed
	}
	return nil
}

func (c *Codec) take(n int) []byte {
	if n > len(c.data) {
		c.Fail()
		return make([]byte, n)
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// Int codes an integer, in fewer bytes the nearer it is to zero.
func Int[T ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64](c *Codec, v *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*v))
		return
	}
	n, size := binary.Varint(c.data)
	if size <= 0 || int64(T(n)) != n {
		c.Fail()
		*v = 0
		return
	}
	c.data, *v = c.data[size:], T(n)
}

// Len codes the length n of something whose items take at least a byte each, and returns it.
func (c *Codec) Len(n int) int {
	Int(c, &n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.Fail()
		return 0
	}
	return n
}

// Slice codes a slice, calling item for each element.
func Slice[S ~[]T, T any](c *Codec, s *S, item func(*T)) {
	if n := c.Len(len(*s)); c.reading {
		*s = append((*s)[:0], make(S, n)...)
	}
	for i := range *s {
		item(&(*s)[i])
	}
}

// Optional codes a pointer that may be nil.
func Optional[T any](c *Codec, p **T, item func(*T)) {
	present := *p != nil
	c.Bool(&present)
	if c.reading {
		if *p = nil; present {
			*p = new(T)
		}
	}
	if present {
		item(*p)
	}
}

// Bool codes up to 32 booleans, a few to a byte.
func (c *Codec) Bool(flags ...*bool) {
	var bits uint32
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	Int(c, &bits)
	for i := 0; c.reading && i < len(flags); i++ {
		*flags[i] = bits&(1<<i) != 0
	}
}

// Uint32 codes four bytes; it suits hashes.
func (c *Codec) Uint32(v *uint32) {
	if c.reading {
		*v = binary.LittleEndian.Uint32(c.take(4))
	} else {
		c.data = binary.LittleEndian.AppendUint32(c.data, *v)
	}
}

// Uint64 codes eight bytes; it suits hashes.
func (c *Codec) Uint64(v *uint64) {
	if c.reading {
		*v = binary.LittleEndian.Uint64(c.take(8))
	} else {
		c.data = binary.LittleEndian.AppendUint64(c.data, *v)
	}
}

// Float codes a number exactly.
func (c *Codec) Float(v *float64) {
	bits := math.Float64bits(*v)
	if c.Uint64(&bits); c.reading {
		*v = math.Float64frombits(bits)
	}
}

// String codes text.
func (c *Codec) String(s *string) {
	if n := c.Len(len(*s)); c.reading {
		*s = string(c.take(n))
	} else {
		c.data = append(c.data, *s...)
	}
}

// Value codes a field's value.
func (c *Codec) Value(v *expr.Value) {
	Int(c, &v.Kind)
	switch v.Kind {
	case expr.KindUnknown:
	case expr.KindNumber, expr.KindBool:
		c.Float(&v.Num)
	case expr.KindText:
		c.String(&v.Text)
		if c.reading {
			*v = expr.Text(v.Text)
		}
	default:
		c.Fail()
	}
}

// Slot codes a field's identity, and reports whether the configuration still reads that field.
func (c *Codec) Slot(slot *expr.Slot) (known bool) {
	var tag uint32
	if !c.reading {
		tag = c.schema.Tag(*slot)
	}
	c.Uint32(&tag)
	if !c.reading {
		return true
	}
	*slot, known = c.schema.Tagged(tag)
	return known
}

// Fields codes a reading's fields. Reading leaves out those that the configuration no longer uses.
func (c *Codec) Fields(fields *[]expr.Field) {
	kept := 0
	Slice(c, fields, func(field *expr.Field) {
		known := c.Slot(&field.Slot)
		c.Value(&field.Value)
		if known {
			(*fields)[kept] = *field
			kept++
		}
	})
	*fields = (*fields)[:kept]
}
