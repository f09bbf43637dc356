package report

import (
	"math"
	"slices"

	"edgecep/detect"
	"edgecep/detect/expr"
)

const (
	// maxStates is how many different texts a chart tells apart. The rest share one more level.
	maxStates     = 6
	maxStateBytes = 24
	// maxDrawn keeps the arithmetic of an axis finite when a device sends nonsense.
	maxDrawn = 1e300
)

// series is one device's values of one field: numbers, or else states such as "open", which are drawn as levels.
type series struct {
	slot expr.Slot
	timeline[extremes]
	// states names the levels, and is nil for numbers.
	states []string
}

func (s *series) observe(time detect.Micros, value expr.Value, limit int) {
	level := min(max(value.Float(), -maxDrawn), maxDrawn)
	isNumber := value.Kind != expr.KindBool && !math.IsNaN(level)
	switch {
	case isNumber && s.states != nil:
		// The texts so far stood in for missing numbers.
		*s = series{slot: s.slot}
	case isNumber:
	case s.states != nil || len(s.items) == 0:
		level = s.stateLevel(value)
	case value.Kind != expr.KindBool:
		return
	}
	s.add(only(point{time, level}), limit)
}

func (s *series) stateLevel(value expr.Value) float64 {
	if s.states == nil && value.Kind == expr.KindBool {
		s.states = []string{"false", "true"}
	}
	state := value.String()
	if len(state) > maxStateBytes {
		state = clip(state, maxStateBytes)
	}
	level := slices.Index(s.states, state)
	switch {
	case level >= 0:
		return float64(level)
	case len(s.states) < maxStates:
		s.states = append(s.states, clip(state, len(state)))
	case len(s.states) == maxStates:
		s.states = append(s.states, "(others)")
	}
	return float64(len(s.states) - 1)
}

func (s *series) extremes() extremes {
	all := s.items[0]
	for _, item := range s.items {
		all = all.merged(item)
	}
	return all
}
