package detect

import (
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

// foresee asks for a reading that has to wait to be saved as soon as if it had been released. It changes no result.
func (e *Engine) foresee(s *stream, r *reading) {
	if e.changes.urgency == Urgent || e.standingIn {
		return
	}
	e.rows.loaded = nil
	for _, index := range [...]*ruleIndex{&e.rules.byDevice, &e.rules.byField} {
		for _, rule := range index.seeing(r) {
			if rule.Window != nil && e.changes.urgency == Matters {
				continue
			}
			if e.changes.raise(e.likelyChange(rule, r)); e.changes.urgency == Urgent {
				s.stirring = s.queue.count
				return
			}
			if s.stirring > 0 { // It may advance or break what the readings ahead of it have yet to start.
				e.changes.raise(Urgent)
			}
		}
	}
}

// likelyChange returns what a reading would do to its key as that now stands.
func (e *Engine) likelyChange(rule *rule, r *reading) Unsaved {
	name, _, ok := rule.keyOf(r)
	if !ok {
		return Clean
	}
	e.rows.loadOnce(r)
	var known key
	if k := rule.keys[name]; k != nil {
		known = *k
	}
	now, change := max(r.time, known.time), Clean
	recall := func(slots []expr.Slot, last memory) *nfa.Input {
		in := e.rows.recalled(rule, slots, last, now)
		if last = slices.Clone(last); last.note(slots, in.Own, now, rule.Carry > 0) {
			change = Matters
		}
		return in
	}
	if in := recall(rule.filterMemory, known.filterMemory); rule.Where != nil && rule.Where.Eval(in.Env) != expr.True {
		return change
	}
	in := recall(rule.memory, known.memory)
	switch in.Time = now; {
	case rule.Window != nil:
		return Matters
	case known.alarm != nil && rule.clearedBy(in), known.alarm == nil && moves(rule, known.matcher, in):
		return Urgent
	}
	return change
}

// moves reports whether a reading would start, advance or break a partial match.
func moves(rule *rule, m matcher, in *nfa.Input) bool {
	switch m := m.(type) {
	case *sequence:
		state, out := m.state.Clone(), nfa.Output{}
		m.pattern.nfa.Advance(&state, in.Time, &nfa.Output{})
		in.Seq = m.seq + 1
		m.pattern.nfa.Offer(&state, in, &out)
		return out.Changed || len(out.Results) > 0
	case *lasting:
		truth := m.pattern.judge(in)
		return truth == expr.False || truth == expr.True && in.Time-m.since >= m.pattern.Duration
	}
	return rule.pattern.canStart(in)
}
