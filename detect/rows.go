package detect

import (
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/detect/wire"
)

// rows spreads the reading in hand over the slots that conditions read.
type rows struct {
	own, wordless, carried, prev []expr.Value
	filled                       []expr.Slot
	loaded                       *reading
	env                          expr.Env
	input                        nfa.Input
}

func newRows(config *Config) *rows {
	row := func() []expr.Value { return make([]expr.Value, config.Schema.Len()) }
	w := &rows{own: row(), carried: row(), prev: row()}
	w.own[expr.DeviceSlot] = expr.Text("")
	w.env, w.input = expr.Env{Prev: w.prev, Zone: config.Zone}, nfa.Input{Env: &w.env}
	return w
}

func (w *rows) load(r *reading) {
	own, filled := w.own, w.filled[:0]
	for _, slot := range w.filled {
		own[slot] = expr.Value{}
	}
	own[expr.DeviceSlot].Text = r.device
	for i := range r.fields {
		field := &r.fields[i]
		value := &own[field.Slot]
		value.Kind, value.Num, value.Text = field.Value.Kind, field.Value.Num, field.Value.Text
		filled = append(filled, field.Slot)
	}
	w.filled, w.loaded = filled, r
	w.env.Thresholds, w.env.Time = r.profile.thresholds, r.time
	w.input.Time, w.input.Approximate = r.time, r.approximate
}

// loadOnce spares a load for each rule. Whoever reuses a reading's memory must first clear loaded.
func (w *rows) loadOnce(r *reading) {
	if w.loaded != r {
		w.load(r)
	}
}

// plain returns the loaded reading as a rule with no memory sees it.
func (w *rows) plain(r *rule) *nfa.Input {
	row := w.own
	if len(r.numbers) > 0 {
		row = w.withoutWords(r.numbers)
	}
	w.env.Row, w.input.Own, w.input.Keep = row, row, r.keep
	return &w.input
}

// withoutWords returns the loaded reading, less the text in some fields that spells no number.
func (w *rows) withoutWords(slots []expr.Slot) []expr.Value {
	w.wordless = append(w.wordless[:0], w.own...)
	for _, slot := range slots {
		if !w.own[slot].IsNumeric() {
			w.wordless[slot] = expr.Value{}
		}
	}
	return w.wordless
}

// recalled returns the loaded reading with a key's previous and carried values.
func (w *rows) recalled(r *rule, slots []expr.Slot, known memory, now Micros) *nfa.Input {
	in := w.plain(r)
	for _, slot := range slots {
		w.prev[slot] = expr.Value{}
	}
	if r.Carry > 0 {
		w.env.Row, w.carried[expr.DeviceSlot] = w.carried, w.own[expr.DeviceSlot]
		for _, slot := range r.keep {
			w.carried[slot] = in.Own[slot]
		}
	}
	for _, last := range known {
		w.prev[last.Slot] = last.Value
		if r.Carry > 0 && now-last.time < r.Carry && !in.Own[last.Slot].Known() {
			w.carried[last.Slot] = last.Value
		}
	}
	return in
}

// event returns the reading on offer as an alert would show it.
func event(in *nfa.Input) *nfa.Event {
	shown := &nfa.Event{}
	fillEvent(shown, in)
	return shown
}

func fillEvent(shown *nfa.Event, in *nfa.Input) {
	*shown = nfa.Event{Time: in.Env.Time, Device: in.Own[expr.DeviceSlot].Text, Approximate: in.Approximate, Fields: shown.Fields[:0]}
	for _, slot := range in.Keep {
		if value := in.Env.Row[slot]; value.Known() {
			shown.Fields = append(shown.Fields, expr.Field{Slot: slot, Value: value})
		}
	}
}

func codeEvent(c *wire.Codec, shown **nfa.Event) {
	wire.Optional(c, shown, func(shown *nfa.Event) {
		wire.Int(c, &shown.Time)
		c.String(&shown.Device)
		c.Bool(&shown.Approximate)
		c.Fields(&shown.Fields)
	})
}

// memory holds a key's last value of each field that prev or carry needs.
type memory []lastValue

type lastValue struct {
	expr.Field
	time Micros
}

// note records the reading's values, and reports whether that could change a later result.
func (m *memory) note(slots []expr.Slot, own []expr.Value, now Micros, carried bool) (changed bool) {
	for _, slot := range slots {
		if !own[slot].Known() {
			continue
		}
		i := slices.IndexFunc(*m, func(last lastValue) bool { return last.Slot == slot })
		if i < 0 {
			i, *m = len(*m), append(*m, lastValue{})
		}
		last := &(*m)[i]
		changed = changed || carried || last.Value.Kind != own[slot].Kind || mixValue(0, last.Value) != mixValue(0, own[slot])
		*last = lastValue{expr.Field{Slot: slot, Value: own[slot]}, now}
	}
	return changed
}

func (m memory) shift(by Micros) {
	for i := range m {
		m[i].time += by
	}
}

// code drops, on reading, the values of fields that are no longer wanted.
func (m *memory) code(c *wire.Codec, wanted []expr.Slot) {
	wire.Slice(c, m, func(last *lastValue) {
		if !c.Slot(&last.Slot) {
			last.Slot = expr.DeviceSlot
		}
		c.Value(&last.Value)
		wire.Int(c, &last.time)
	})
	*m = slices.DeleteFunc(*m, func(last lastValue) bool { return !slices.Contains(wanted, last.Slot) })
}
