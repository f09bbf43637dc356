package expr

import (
	"math"
	"slices"
)

// Sight says which readings concern some conditions: those that carry a payload field that they read.
type Sight struct {
	slots []Slot
	// numeric marks the slots that these conditions need as numbers, whatever other rules do with them.
	numeric    []bool
	everything bool
}

// NewSight returns the sight of the conditions that are not nil. The schema must be complete.
func NewSight(schema *Schema, conditions ...*Condition) Sight {
	var s Sight
	for _, c := range conditions {
		if c == nil {
			continue
		}
		s.everything = s.everything || c.callsHas
		for _, slot := range c.reads {
			if schema.InPayload(slot) {
				s.add(slot, !slices.Contains(c.readAsText, slot))
			}
		}
	}
	s.everything = s.everything || len(s.slots) == 0
	return s
}

func (s *Sight) add(slot Slot, numeric bool) {
	if i := slices.Index(s.slots, slot); i >= 0 {
		s.numeric[i] = s.numeric[i] && numeric
		return
	}
	s.slots, s.numeric = append(s.slots, slot), append(s.numeric, numeric)
}

// Sees reports whether a reading concerns the conditions. own is its row without carried values.
func (s *Sight) Sees(own []Value) bool {
	if s.everything {
		return true
	}
	for i, slot := range s.slots {
		if v := &own[slot]; v.Known() && (!math.IsNaN(v.Num) || !s.numeric[i]) {
			return true
		}
	}
	return false
}

// Slots returns the payload fields that make a reading seen, and whether every reading is seen regardless.
func (s Sight) Slots() (slots []Slot, everything bool) { return s.slots, s.everything }
