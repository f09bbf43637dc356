package nfa

import (
	"slices"

	"edgecep/detect/expr"
)

// Matcher runs a Program over the State of any number of keys, one call at a time.
type Matcher struct {
	*Program

	// These last for one call.
	in       *Input
	out      *Output
	taken    *Event
	changed  bool
	judged   set
	verdicts []verdict
	traced   struct{ took, broke set }

	// These only save allocations.
	next, finished, expired []partial
	reach                   [][]int
	classes                 classes
	groups                  []int
	spareValues             [][]expr.Value
	spare                   []*progress
}

// Emptied states are used again, unless there are enough or they have grown large.
const (
	maxSpare         = 16
	maxSpareCapacity = 16
)

// NewMatcher returns a Matcher for p.
func NewMatcher(p *Program) *Matcher {
	return &Matcher{Program: p, verdicts: make([]verdict, len(p.steps)), reach: make([][]int, len(p.steps))}
}

// CanStart reports whether the reading would start a partial match.
func (m *Matcher) CanStart(in *Input) bool {
	callers := in.Env.Aggregates
	starts := m.starts
	for starts != 0 && m.steps[starts.first()].judge(in, m.noValues) != wanted {
		starts = starts.rest()
	}
	in.Env.Aggregates = callers
	return starts != 0
}

// Offer shows a reading to a key. The caller has called Advance with its time, and times never go back.
func (m *Matcher) Offer(s *State, in *Input, out *Output) {
	r, callers := s.progress, in.Env.Aggregates
	if r == nil {
		r = m.newProgress()
	}
	m.in, m.out, m.judged = in, out, 0
	m.traced.took, m.traced.broke = 0, 0
	m.offer(r)
	in.Env.Aggregates, m.in, m.taken = callers, nil, nil
	m.finishCall(s, r)
}

// Advance runs out the deadlines up to and including now.
func (m *Matcher) Advance(s *State, now int64, out *Output) {
	for due := m.Deadline(s); due <= now && due != never; due = m.Deadline(s) {
		m.out = out
		m.expire(s.progress, due)
		m.finishCall(s, s.progress)
	}
}

// Deadline is the time at which Advance next has work, or math.MaxInt64.
func (m *Matcher) Deadline(s *State) int64 {
	if s.progress == nil {
		return never
	}
	return s.deadline
}

func (m *Matcher) finishCall(s *State, r *progress) {
	wasEmpty := s.progress == nil
	s.progress = r
	if s.Len() == 0 {
		s.progress, m.changed = nil, !wasEmpty
		m.recycle(r)
	} else if r.history.slack < 0 {
		m.collect(r)
	}
	if m.changed && s.progress != nil {
		r.deadline = m.earliestDeadline(r)
	}
	m.out.Changed = m.out.Changed || m.changed
	m.out, m.changed = nil, false
}

func (m *Matcher) newProgress() *progress {
	if last := len(m.spare) - 1; last >= 0 {
		r := m.spare[last]
		m.spare = m.spare[:last]
		return r
	}
	return &progress{history: history{logs: make([]log, len(m.steps)), slack: 2}}
}

func (m *Matcher) recycle(r *progress) {
	logs := r.history.logs
	if len(m.spare) == maxSpare || cap(r.partials) > maxSpareCapacity ||
		slices.ContainsFunc(logs, func(l log) bool { return cap(l) > maxSpareCapacity }) {
		return
	}
	for step := range logs {
		clear(logs[step])
		logs[step] = logs[step][:0]
	}
	*r = progress{partials: r.partials, history: history{logs: logs, slack: 2}}
	m.spare = append(m.spare, r)
}

func (m *Matcher) copyValues(values []expr.Value) []expr.Value {
	last := len(m.spareValues) - 1
	if last < 0 {
		return slices.Clone(values)
	}
	spare := m.spareValues[last]
	m.spareValues = m.spareValues[:last]
	copy(spare, values)
	return spare
}

// sweep makes the living members of list, which may be the key's own, the key's partial matches.
func (m *Matcher) sweep(r *progress, list []partial) {
	old, kept, from := r.partials, r.partials[:0], 0
	for i := range list {
		p := &list[i]
		m.changed = m.changed || p.newborn == (p.ways != 0)
		if p.newborn = false; p.ways != 0 {
			continue
		}
		if len(p.values) > 0 && len(m.spareValues) < m.limit {
			m.spareValues = append(m.spareValues, p.values)
		}
		if from < i {
			kept = append(kept, list[from:i]...)
		}
		from = i + 1
	}
	kept = append(kept, list[from:]...)
	if len(kept) < len(old) {
		clear(old[len(kept):])
	}
	r.partials = shrunk(kept)
}

// shrunk gives back the room that a crowd once needed.
func shrunk[S ~[]T, T any](s S) S {
	if cap(s) > maxSpareCapacity && len(s) < cap(s)/4 {
		return append(S(nil), s...)
	}
	return s
}
