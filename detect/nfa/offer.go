package nfa

import (
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// verdict is what a step makes of a reading.
type verdict uint8

const (
	unwanted verdict = 0
	wanted   verdict = 1 // it meets when
	stopped  verdict = 2 // it meets until, and perhaps when too
	unseen   verdict = 4
)

func (s *compiledStep) judge(in *Input, values []expr.Value) (v verdict) {
	if !s.sight.Sees(in.Own) {
		return unseen
	}
	if s.iterative {
		in.Env.Aggregates = values
	}
	if s.When.Eval(in.Env) == expr.True {
		v = wanted
	}
	if s.Until != nil && s.Until.Eval(in.Env) == expr.True {
		v |= stopped
	}
	return v
}

// judge evaluates a step's conditions once per reading, unless they depend on the partial match.
func (m *Matcher) judge(step int, values []expr.Value) verdict {
	if !m.judged.has(step) {
		s := &m.steps[step]
		if m.verdicts[step] = s.judge(m.in, values); !s.iterative {
			m.judged |= only(step)
		}
	}
	return m.verdicts[step]
}

func (m *Matcher) offer(r *progress) {
	// m.next is the new list. It is built only from the first birth on, so that an idle reading copies nothing.
	copied := 0
	for i := range r.partials {
		p := &r.partials[i]
		for steps := m.follow(p); steps != 0; steps = steps.rest() {
			m.next, copied = append(m.next, r.partials[copied:i]...), i
			m.take(r, p, steps.first())
		}
		if p.ways&m.end != 0 && p.unjudged == 0 && !m.absence {
			p.ways &^= m.end
			m.finish(p, m.in.Time)
		}
	}
	grown := len(m.next)
	m.start(r)
	if len(m.next) > 0 {
		m.next = slices.Insert(m.next, grown, r.partials[copied:]...)
		m.admit(r, m.next)
		m.next = m.next[:0]
	} else if m.changed {
		m.admit(r, r.partials)
	}
	m.settle(r)
}

// follow ends the ways that the reading ends, and returns the steps that take it.
func (m *Matcher) follow(p *partial) (taking set) {
	ways, unjudged := p.ways, p.unjudged
	lastChance := m.guard(p)
	for rest := p.ways &^ m.end; rest != 0; rest = rest.rest() {
		step := rest.first()
		v := m.judge(step, p.values)
		if v != unseen && m.endsWay(step, step == p.step, v) {
			p.ways &^= only(step)
			if v != wanted && taking == 0 {
				m.traceBreak(step, p.values)
			}
		}
		if v != wanted {
			continue
		}
		if taking |= only(step); m.greedy.has(step) {
			p.ways &^= after(step)
			break
		}
	}
	p.ways &^= lastChance
	m.changed = m.changed || p.ways != ways || p.unjudged != unjudged
	return taking
}

func (m *Matcher) endsWay(step int, repeating bool, v verdict) bool {
	link := m.steps[step].Link
	if repeating {
		link = m.steps[step].repeat
	}
	return link == Next || link == FollowedBy && v&wanted != 0 || repeating && v&stopped != 0
}

// guard ends the ways that a not_next forbids. It returns those that a not_followed_by ends, which may still take this reading.
func (m *Matcher) guard(p *partial) (lastChance set) {
	for rest := m.steps[p.step].guards & (m.notFollowedBy | p.unjudged); rest != 0; rest = rest.rest() {
		step := rest.first()
		beyond := p.ways & after(step)
		if beyond == 0 {
			p.unjudged &^= rest
			break
		}
		v := m.judge(step, p.values)
		if v != unseen {
			p.unjudged &^= only(step)
		}
		if v != wanted {
			continue
		}
		m.traceBreak(step, p.values)
		if lastChance |= beyond; m.notNext.has(step) {
			p.ways &^= beyond
		}
	}
	return lastChance
}

func (m *Matcher) start(r *progress) {
	if m.tallies {
		m.offerTally(r)
		return
	}
	for rest := m.starts; rest != 0; rest = rest.rest() {
		step := rest.first()
		if m.judge(step, m.noValues) != wanted {
			continue
		}
		m.take(r, &partial{start: m.in.Time, firstSeq: m.in.Seq, identity: hashSeed, values: m.noValues}, step)
		if m.greedy.has(step) {
			return
		}
	}
}

// take makes the partial match that is parent with the reading added at step.
func (m *Matcher) take(r *progress, parent *partial, step int) {
	// The child is built where it will lie, since copying one costs as much as the rest of this.
	n := len(m.next)
	m.next = slices.Grow(m.next, 1)[:n+1]
	child := &m.next[n]
	*child = *parent
	child.extend(step, r.history.record(step, m.event()))
	child.last, child.identity = m.in.Time, wire.Mix(parent.identity, m.in.Seq<<6|uint64(step))
	child.approximate, child.silent = parent.approximate || m.in.Approximate, false
	m.traceTake(step, child.count, parent.count == 0, parent.values)
	if !m.open(child) {
		m.next = m.next[:n]
		return
	}
	if len(parent.values) > 0 {
		child.values = m.copyValues(parent.values)
	}
	for _, f := range m.steps[step].folds {
		f.add(child.values, m.in.Env.Row[f.slot])
	}
}

// open gives a new partial match its ways, and finishes it if it is a match. It reports whether it goes on.
func (m *Matcher) open(p *partial) bool {
	step := &m.steps[p.step]
	p.ways, p.unjudged, p.newborn = 0, 0, true
	if step.Most == 0 || p.count < int64(step.Most) {
		p.ways = only(p.step)
	}
	if p.count >= int64(step.Least) {
		p.ways |= step.onward
		p.unjudged = step.guards & m.notNext
		if step.completes {
			m.finish(p, p.last)
		}
	}
	return p.ways != 0
}

// event returns the Event of the reading on offer, making it when a step first takes it.
func (m *Matcher) event() *Event {
	if m.taken != nil {
		return m.taken
	}
	in, row := m.in, m.in.Env.Row
	fields := make([]expr.Field, 0, len(in.Keep))
	for _, slot := range in.Keep {
		if row[slot].Known() {
			fields = append(fields, expr.Field{Slot: slot, Value: row[slot]})
		}
	}
	if m.tallies {
		// A tally's aggregates are worked out from its events.
		for _, f := range m.steps[0].folds {
			kept := slices.ContainsFunc(fields, func(field expr.Field) bool { return field.Slot == f.slot })
			if !kept && f.slot != expr.DeviceSlot && row[f.slot].Known() {
				fields = append(fields, expr.Field{Slot: f.slot, Value: row[f.slot]})
			}
		}
	}
	m.taken = &Event{Seq: in.Seq, Time: in.Time, Device: row[expr.DeviceSlot].Text, Approximate: in.Approximate, Fields: fields}
	return m.taken
}
