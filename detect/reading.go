package detect

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// reading is a Reading whose text the Engine owns.
type reading struct {
	device  string
	profile *profile
	time    Micros
	// arrived is a listening time.
	arrived Micros
	hash    uint32
	marks
	fields []expr.Field
}

type marks struct {
	// approximate says that the time was corrected, and jumped that it is far ahead of the one before.
	approximate, jumped       bool
	retained, backlog, sorted bool
}

// reuse starts a reading afresh. Here and wherever every reading passes, structs are filled in place: a literal is built
// on the stack and copied, and the processor stalls on reading back what it has just written in smaller pieces.
func (r *reading) reuse(s *stream, time, arrived Micros) {
	r.device, r.profile, r.time, r.arrived, r.marks = s.device, s.profile, time, arrived, marks{}
}

// delayed reports whether the broker kept the reading, so that its age says nothing of its device's clock.
func (r *reading) delayed() bool { return r.backlog || r.retained }

func (r *reading) clone() *reading {
	kept := *r
	kept.fields = slices.Clone(r.fields)
	return &kept
}

func (r *reading) value(slot expr.Slot) expr.Value {
	if slot == expr.DeviceSlot {
		return expr.Value{Kind: expr.KindText, Num: math.NaN(), Text: r.device}
	}
	for i := range r.fields {
		if r.fields[i].Slot == slot {
			return r.fields[i].Value
		}
	}
	return expr.Value{}
}

// textCache spares an allocation for text that was seen lately, such as a site's name or a state.
type textCache [512]string

func intern[T string | []byte](cache *textCache, text T) string {
	hash := uint32(len(text))
	for i := range len(text) {
		hash = hash*31 + uint32(text[i])
	}
	entry := &cache[hash%uint32(len(cache))]
	if *entry != string(text) {
		*entry = string(append([]byte(nil), text...))
	}
	return *entry
}

func mixText(hash uint64, text string) uint64 { return wire.Mix(hash, xxhash.Sum64String(text)) }

func mixValue(hash uint64, value expr.Value) uint64 {
	if value.Kind == expr.KindText {
		return mixText(hash, value.Text)
	}
	return wire.Mix(hash, math.Float64bits(value.Num))
}

// hashFields does not depend on the order of the fields.
func hashFields(schema *expr.Schema, fields []expr.Field) (sum uint64) {
	for _, field := range fields {
		sum += mixValue(uint64(schema.Tag(field.Slot)), field.Value)
	}
	return sum
}
