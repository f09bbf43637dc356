package detect

import (
	"maps"
	"slices"
	"strings"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

// pattern is what a kind of rule looks for.
type pattern interface {
	// canStart is false if the reading would do nothing to a key that has nothing under way.
	canStart(in *nfa.Input) bool
	newMatcher() matcher
	// fingerprint differs between patterns that cannot use each other's saved matchers.
	fingerprint() uint64
	// publishesOnTime reports whether a deadline alone can give an alert.
	publishesOnTime() bool
}

// rule is a Rule made ready to run, with its keys.
type rule struct {
	*Rule
	pattern pattern
	id      uint64
	// bit is the rule's place in a stream's engaged mask; rules past the 64th have none.
	bit      uint64
	byDevice bool
	// keep lists the fields that alerts show.
	keep []expr.Slot
	// numbers lists the fields that this rule needs as numbers and another as text, so that decoders keep their words.
	numbers []expr.Slot
	// tested lists the payload fields that its conditions read, where included.
	tested []expr.Slot
	// judged and thresholds list what the pattern's conditions compare, for the default message.
	judged     []expr.Slot
	thresholds []int
	// filterMemory and memory list the fields whose last values where, and the other conditions, need.
	filterMemory, memory []expr.Slot
	clearSight           expr.Sight
	// offered tells whether the reading in hand has reached this rule yet.
	offered  uint64
	unproven []unproven

	keys             map[string]*key
	partials, raised int
	alerts           int64
	// born keeps the ids of a rule that is removed and added again apart from its earlier ones.
	born   Micros
	digest digest
	saveState
}

// Conditions returns those that decide a match or a clearing, without where.
func (r *Rule) Conditions() []*expr.Condition {
	var all []*expr.Condition
	switch {
	case r.Sequence != nil:
		for i := range r.Sequence.Steps {
			all = append(all, r.Sequence.Steps[i].When, r.Sequence.Steps[i].Until)
		}
	case r.For != nil:
		all = append(all, r.For.When)
	case r.Window != nil:
		all = append(all, r.Window.When)
	}
	return slices.DeleteFunc(append(all, r.Clear), func(c *expr.Condition) bool { return c == nil })
}

// Reads returns every field that the rule reads, the device aside.
func (r *Rule) Reads() []expr.Slot {
	return distinct(slotsOf((*expr.Condition).Fields, append(r.Conditions(), r.Where)...), r.Key, r.extras())
}

func (r *Rule) numbersAmongText(schema *expr.Schema) []expr.Slot {
	return slices.DeleteFunc(r.Reads(), func(slot expr.Slot) bool {
		var uses expr.Use
		for _, c := range append(r.Conditions(), r.Where) {
			if c != nil {
				uses |= c.Uses(slot)
			}
		}
		return uses != expr.AsNumber || schema.OnlyNumber(slot) || slices.Contains(r.Key, slot)
	})
}

// extras returns the fields that are wanted only for the alert.
func (r *Rule) extras() []expr.Slot {
	return slices.Concat(r.Include, r.Message.Fields(), r.Topic.Fields())
}

func slotsOf(slots func(*expr.Condition) []expr.Slot, conditions ...*expr.Condition) (all []expr.Slot) {
	for _, c := range conditions {
		if c != nil {
			all = append(all, slots(c)...)
		}
	}
	return distinct(all)
}

// distinct joins lists of fields, leaving out repeats and the device.
func distinct(lists ...[]expr.Slot) []expr.Slot {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(slot expr.Slot) bool { return slot == expr.DeviceSlot })
}

func newRule(config *Config, index int) *rule {
	spec := &config.Rules[index]
	r := &rule{
		Rule: spec, id: mixText(0, spec.Name), bit: 1 << index, keep: spec.Reads(), keys: map[string]*key{},
		byDevice: len(spec.Key) == 1 && spec.Key[0] == expr.DeviceSlot,
		numbers:  spec.numbersAmongText(config.Schema),
	}
	r.tested, _ = expr.NewSight(config.Schema, append(spec.Conditions(), spec.Where)...).Slots()
	clearing, _ := r.clearing()
	r.clearSight = expr.NewSight(config.Schema, clearing)
	remembered := (*expr.Condition).Prevs
	if spec.Carry > 0 {
		remembered = (*expr.Condition).Fields
	}
	r.filterMemory, r.memory = slotsOf(remembered, spec.Where), slotsOf(remembered, spec.Conditions()...)
	if spec.Carry > 0 {
		r.memory = distinct(r.memory, spec.extras())
	}
	switch {
	case spec.Sequence != nil:
		r.pattern = newSequencePattern(spec.Sequence, config)
	case spec.For != nil:
		r.pattern = newLastingPattern(spec.For, config.Schema)
	case spec.Window != nil:
		r.pattern = newWindowPattern(spec, config.Schema)
	default:
		r.pattern = silencePattern{spec.Silence}
	}
	for _, c := range spec.Conditions() {
		if c != spec.Clear {
			r.judged, r.thresholds = distinct(r.judged, c.Reads()), append(r.thresholds, c.Thresholds()...)
		}
	}
	slices.Sort(r.thresholds)
	r.thresholds, r.unproven = slices.Compact(r.thresholds), unprovenIn(spec)
	return r
}

// sight returns the fields that make a reading matter to the rule, or that every reading does.
func (r *rule) sight(schema *expr.Schema) (slots []expr.Slot, everything bool) {
	if p, ok := r.pattern.(*windowPattern); ok {
		slots, everything = p.sight.Slots()
	} else {
		for _, c := range r.Conditions() {
			seen, all := expr.NewSight(schema, c).Slots()
			slots, everything = append(slots, seen...), everything || all
		}
	}
	return distinct(slots, r.memory, r.filterMemory), everything
}

func (r *rule) remembers() bool { return len(r.memory)+len(r.filterMemory) > 0 }

// keyOf returns the name of the key that a reading belongs to, or the field that it lacks for one.
func (r *rule) keyOf(in *reading) (name string, lacking expr.Slot, ok bool) {
	if len(r.Key) == 1 {
		value := in.value(r.Key[0])
		return value.String(), r.Key[0], value.Known()
	}
	var joined strings.Builder
	for i, slot := range r.Key {
		value := in.value(slot)
		if !value.Known() {
			return "", slot, false
		}
		if i > 0 {
			joined.WriteByte('/')
		}
		joined.WriteString(value.String())
	}
	return joined.String(), 0, true
}

func (r *rule) sortedKeys() []*key {
	return slices.SortedFunc(maps.Values(r.keys), func(a, b *key) int { return strings.Compare(a.name, b.name) })
}

// ruleTable holds the rules, indexed by how readings reach them.
type ruleTable struct {
	all    []*rule
	byName map[string]*rule
	// byDevice rules can take a lone stream's readings as it releases them; byField rules always merge streams.
	byDevice, byField ruleIndex
	silences          []*rule
	seeEmptyReadings  bool
}

func newRuleTable(config *Config) ruleTable {
	t := ruleTable{byName: map[string]*rule{}}
	for i := range config.Rules {
		r := newRule(config, i)
		t.all, t.byName[r.Name] = append(t.all, r), r
		switch {
		case r.Silence != nil:
			t.silences = append(t.silences, r)
		case r.byDevice:
			t.byDevice.add(r, config.Schema)
		default:
			t.byField.add(r, config.Schema)
		}
	}
	t.seeEmptyReadings = len(t.byDevice.always)+len(t.byField.always) > 0
	return t
}

// ruleIndex finds the rules that can see a reading without visiting the others.
type ruleIndex struct {
	rules, always, found []*rule
	bySlot               [][]*rule
	turn                 uint64
}

func (x *ruleIndex) add(r *rule, schema *expr.Schema) {
	if x.rules = append(x.rules, r); x.bySlot == nil {
		x.bySlot = make([][]*rule, schema.Len())
	}
	slots, everything := r.sight(schema)
	if everything {
		x.always = append(x.always, r)
		return
	}
	for _, slot := range slots {
		x.bySlot[slot] = append(x.bySlot[slot], r)
	}
}

// seeing returns a list that is good until the next call.
func (x *ruleIndex) seeing(in *reading) []*rule {
	if x.rules == nil {
		return nil
	}
	x.turn++
	x.found = append(x.found[:0], x.always...)
	for i := range in.fields {
		for _, r := range x.bySlot[in.fields[i].Slot] {
			if r.offered != x.turn {
				r.offered, x.found = x.turn, append(x.found, r)
			}
		}
	}
	return x.found
}
