package nfa

import "edgecep/detect/wire"

// maxNumber bounds the counts that are loaded, so that no sum of them overflows.
const maxNumber = 1 << 48

// Code saves or loads a State. A record that does not fit the program fails c and leaves the State empty.
func (m *Matcher) Code(s *State, c *wire.Codec) {
	wire.Optional(c, &s.progress, func(r *progress) {
		if c.Reading() {
			r.history.logs = make([]log, len(m.steps))
		} else {
			m.collect(r)
		}
		m.codeProgress(r, c)
	})
	if !c.Reading() || s.progress == nil {
		return
	}
	if c.Err() != nil || s.Len() == 0 || !m.valid(s.progress) {
		c.Fail()
		s.progress = nil
		return
	}
	s.deadline = m.earliestDeadline(s.progress)
}

func (m *Matcher) codeProgress(r *progress, c *wire.Codec) {
	c.Bool(&r.crowded, &r.tally.silent)
	wire.Int(c, &r.tally.count)
	wire.Int(c, &r.tally.exact)
	previous := entry{event: &Event{}}
	for step := range r.history.logs {
		previous.number = 0
		wire.Slice(c, &r.history.logs[step], func(e *entry) {
			codeEntry(c, e, &previous, r.history.logs[:step])
			previous = *e
		})
	}
	before := &partial{start: previous.time, last: previous.time, firstSeq: previous.event.Seq}
	for _, list := range []*[]partial{&r.partials, &r.held} {
		wire.Slice(c, list, func(p *partial) {
			m.codePartial(c, p, before)
			before = p
		})
	}
}

// codeDelta codes a number by its distance from a near one, which takes fewer bytes.
func codeDelta[T int64 | uint64](c *wire.Codec, v *T, near T) {
	delta := *v - near
	if wire.Int(c, &delta); c.Reading() {
		*v = near + delta
	}
}

// codeEntry codes an entry, and its event unless an earlier step's log has it.
func codeEntry(c *wire.Codec, e, previous *entry, earlier []log) {
	if c.Reading() {
		e.event = &Event{}
	}
	event := e.event
	codeDelta(c, &e.number, previous.number)
	codeDelta(c, &e.time, previous.time)
	codeDelta(c, &event.Seq, previous.event.Seq)
	for _, l := range earlier {
		if shared := l.find(event.Seq); shared != nil {
			e.event = shared
			return
		}
	}
	codeDelta(c, &event.Time, e.time)
	approximate, sameDevice, device, fields := event.Approximate, event.Device == previous.event.Device, event.Device, event.Fields
	c.Bool(&approximate, &sameDevice)
	if sameDevice {
		device = previous.event.Device
	} else {
		c.String(&device)
	}
	c.Fields(&fields)
	if c.Reading() {
		event.Approximate, event.Device, event.Fields = approximate, device, fields
	}
}

func (m *Matcher) codePartial(c *wire.Codec, p, before *partial) {
	wire.Int(c, &p.ways)
	wire.Int(c, &p.unjudged)
	c.Bool(&p.approximate, &p.silent)
	codeDelta(c, &p.start, before.start)
	codeDelta(c, &p.last, before.last)
	codeDelta(c, &p.firstSeq, before.firstSeq)
	c.Uint64(&p.identity)
	for s := &p.span; s != nil; s = s.before {
		wire.Int(c, &s.step)
		wire.Int(c, &s.from)
		codeDelta(c, &s.to, s.from)
		codeDelta(c, &s.count, s.to-s.from)
		wire.Optional(c, &s.before, func(*span) {})
	}
	if c.Reading() && p.ways != 0 {
		p.values = m.copyValues(m.noValues)
	}
	for i := range p.values {
		c.Value(&p.values[i])
	}
}

// valid reports whether a loaded state keeps every promise that the matcher relies on.
func (m *Matcher) valid(r *progress) bool {
	for _, l := range r.history.logs {
		for i, e := range l {
			if e.number < 0 || e.number > maxNumber || i > 0 && e.number <= l[i-1].number {
				return false
			}
		}
	}
	if n := r.tally.count; n != 0 {
		if !m.tallies || n < 0 || n >= m.steps[0].Least || n > len(r.history.logs[0]) {
			return false
		}
		if head := r.tallyHead(); head.to-head.from != head.count {
			return false
		}
	}
	for i := range r.partials {
		p := &r.partials[i]
		if !r.history.holds(&p.span) || p.ways == 0 || p.ways&^(only(p.step)|m.steps[p.step].onward) != 0 {
			return false
		}
	}
	for i := range r.held {
		if p := &r.held[i]; !r.history.holds(&p.span) || p.ways != 0 {
			return false
		}
	}
	return true
}

// holds reports whether the spans are in order, and the logs have every entry that they show.
func (h *history) holds(newest *span) bool {
	for s := newest; s != nil; s = s.before {
		if s.step < 0 || s.step >= len(h.logs) || s.from < 0 || s.to <= s.from || s.to > maxNumber ||
			s.count < s.to-s.from || s.count > maxNumber {
			return false
		}
		if b := s.before; b != nil && (b.step > s.step || b.step == s.step && (b.to > s.from || b.count > s.count-(s.to-s.from))) {
			return false
		}
	}
	ok := true
	newest.eachShown(func(step int, from, to, _ int64) {
		l := h.logs[step]
		ok = ok && int64(l.index(to)-l.index(from)) == to-from
	})
	return ok
}
