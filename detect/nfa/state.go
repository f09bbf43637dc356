package nfa

import (
	"slices"

	"edgecep/detect/expr"
)

// State is what one key has in progress. The zero State is empty.
type State struct{ *progress }

type progress struct {
	// partials is always in Flink's queue order: a longer partial match goes just before the one it grew from.
	partials []partial
	tally    tally
	// held is the matches that wait for earlier partial matches, in queue order.
	held     []partial
	history  history
	deadline int64
	// crowded says that there have lately been too many partial matches to keep every start.
	crowded bool
}

// partial is a partial match. One with no ways is dead, and is swept away before the Matcher returns.
type partial struct {
	ways set
	// unjudged holds the not_next steps that have yet to see a reading.
	unjudged set
	// span holds the newest readings, and leads to the rest.
	span
	// start and last are the times of the first and last readings. A finished match's last is when it was made.
	start, last int64
	firstSeq    uint64
	// identity is a hash of the readings and their steps.
	identity uint64
	values   []expr.Value

	approximate bool
	// silent says that it gives no timeout: it is a match itself, or a published timeout had all its readings.
	silent bool
	// newborn marks one made by the reading on offer.
	newborn bool
}

// Len is the number of partial and held matches.
func (s *State) Len() int {
	if s.progress == nil {
		return 0
	}
	return len(s.partials) + s.tally.count + len(s.held)
}

// Clone returns a State that changes independently of this one.
func (s *State) Clone() State {
	if s.progress == nil {
		return State{}
	}
	clone := *s.progress
	clone.partials, clone.held, clone.history = slices.Clone(s.partials), slices.Clone(s.held), s.history.clone()
	for i := range clone.partials {
		clone.partials[i].values = slices.Clone(clone.partials[i].values)
	}
	return State{&clone}
}

// Shift follows a step of the clock, so that partial matches keep their true ages. Events keep their stamps.
func (s *State) Shift(by int64) {
	if s.progress == nil {
		return
	}
	for _, list := range [][]partial{s.partials, s.held} {
		for i := range list {
			list[i].start += by
			list[i].last += by
		}
	}
	for _, log := range s.history.logs {
		for i := range log {
			log[i].time += by
		}
	}
	if s.deadline != never {
		s.deadline += by
	}
}
