package detect

import (
	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

// take offers the loaded reading to a key. One that is behind the key is taken as of the key's time.
func (e *Engine) take(k *key, r *reading) {
	now := max(r.time, k.time)
	backlog := r.backlog && k.onGatewayClock()
	if backlog {
		k.interrupt(e.outageBegan, now)
	} else if r.jumped {
		k.doubt()
	}
	e.pass(k, now)
	k.time, k.touched = now, e.clock.Listening
	e.changes.keys.add(k)
	e.rows.input.Time = now
	e.match(k)
	if backlog {
		k.interrupt(e.outageBegan, now)
	}
}

// match runs the loaded reading through where, clear and the pattern.
func (e *Engine) match(k *key) {
	r := k.rule
	in := e.recall(k, r.filterMemory, &k.filterMemory)
	if len(r.unproven) > 0 {
		r.prove(in.Env)
	}
	if !e.passes(r, k.name, in) {
		return
	}
	if in = e.recall(k, r.memory, &k.memory); len(r.unproven) > 0 {
		r.prove(in.Env)
	}
	if k.alarm != nil && r.Window == nil {
		// Matching starts afresh with the next reading, but a silence is counted from this one.
		if !e.clearOnReading(k, in) || r.Silence == nil {
			return
		}
	}
	if k.matcher == nil {
		if !r.pattern.canStart(in) {
			e.traceIgnored(r, k.name, in)
			return
		}
		k.matcher = r.pattern.newMatcher()
	}
	k.guess.discardMatcher()
	k.matcher.take(e, k, in)
}

// recall returns the loaded reading with what a memory adds to it, and then puts the reading into that memory.
func (e *Engine) recall(k *key, slots []expr.Slot, known *memory) *nfa.Input {
	if len(slots) == 0 {
		return e.rows.plain(k.rule)
	}
	in := e.rows.recalled(k.rule, slots, *known, k.time)
	if known.note(slots, in.Own, k.time, k.rule.Carry > 0) {
		e.changed(k, Matters)
	}
	return in
}

// clearing returns the condition that ends an alarm, if there is one, and the value at which it does.
func (r *rule) clearing() (*expr.Condition, expr.Truth) {
	if r.Clear == nil && r.For != nil {
		return r.For.When, expr.False
	}
	return r.Clear, expr.True
}

func (r *rule) clearedBy(in *nfa.Input) bool {
	condition, wanted := r.clearing()
	return condition == nil || r.clearSight.Sees(in.Own) && condition.Eval(in.Env) == wanted
}

func (e *Engine) clearOnReading(k *key, in *nfa.Input) bool {
	r := k.rule
	if !r.clearedBy(in) {
		condition, _ := r.clearing()
		e.trace(r, k.name, in.Env.Time, ActionIgnored, func() string { return "the alarm stays raised: " + verdict(condition, in.Env) })
		return false
	}
	e.resolve(k, &finding{shown: in.Env.Time, approximate: in.Approximate, steps: e.stepOf("clear", event(in))})
	return true
}
