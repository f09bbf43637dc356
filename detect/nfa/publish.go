package nfa

import (
	"math"
	"slices"
	"sort"

	"edgecep/detect/wire"
)

// finish notes that p became a match at the given time.
func (m *Matcher) finish(p *partial, time int64) {
	p.silent = true
	if m.afterMatch == Restart && len(m.finished) > 0 {
		return
	}
	match := *p
	match.ways, match.unjudged, match.values, match.last = 0, 0, nil, time
	m.finished = append(m.finished, match)
}

// settle publishes the matches that after_match lets through, and drops what they skip.
func (m *Matcher) settle(r *progress) {
	for i := range m.finished {
		match := &m.finished[i]
		if m.afterMatch.holds() {
			m.hold(r, match)
			continue
		}
		m.publish(r, match, false, match.last)
		if m.afterMatch == Restart {
			m.dropBefore(r, math.MaxUint64)
		}
	}
	m.finished = m.finished[:0]
	if len(r.held) > 0 {
		m.release(r)
	}
}

func (m *Matcher) hold(r *progress, match *partial) {
	at := sort.Search(len(r.held), func(i int) bool { return r.held[i].firstSeq > match.firstSeq })
	skipsOwnStart := m.afterMatch == SkipPastLast || m.afterMatch == SkipToNext
	if skipsOwnStart && at > 0 && r.held[at-1].firstSeq == match.firstSeq {
		return
	}
	m.traceHold(r, match)
	r.held, m.changed = slices.Insert(r.held, at, *match), true
}

func (m *Matcher) release(r *progress) {
	for len(r.held) > 0 && !r.blocks(&r.held[0]) {
		match := r.held[0]
		r.held, m.changed = r.held[1:], true
		m.dropBefore(r, m.resumeAt(m.publish(r, &match, false, match.last)))
	}
	if excess := len(r.held) - m.limit; excess > 0 {
		r.held = slices.Delete(r.held, m.limit, len(r.held))
		m.countDropped(excess)
	}
}

// blocks reports whether a partial match that started before match is alive. The tally's never did.
func (r *progress) blocks(match *partial) bool {
	return len(r.partials) > 0 && r.partials[0].firstSeq < match.firstSeq
}

// resumeAt is the earliest reading at which a match may start once this one is published.
func (m *Matcher) resumeAt(match *Result) uint64 {
	if m.afterMatch == SkipToNext {
		return match.FirstSeq + 1
	}
	if m.afterMatch == SkipPastLast {
		events := match.Steps[len(match.Steps)-1].Events
		return events[len(events)-1].Seq + 1
	}
	i := slices.IndexFunc(match.Steps, func(t Taken) bool { return t.Step == m.skipStep })
	if i < 0 {
		return 0
	}
	events := match.Steps[i].Events
	if m.afterMatch == SkipToFirst {
		return events[0].Seq
	}
	return events[len(events)-1].Seq
}

// dropBefore drops every partial and held match that started before a reading.
func (m *Matcher) dropBefore(r *progress, seq uint64) {
	if len(r.partials) > 0 && r.partials[0].firstSeq < seq {
		for i := 0; i < len(r.partials) && r.partials[i].firstSeq < seq; i++ {
			r.partials[i].ways = 0
		}
		m.sweep(r, r.partials)
	}
	for len(r.held) > 0 && r.held[0].firstSeq < seq {
		r.held = r.held[1:]
	}
	for r.tally.count > 0 && r.tallied()[0].event.Seq < seq {
		r.tally.count--
	}
}

func (m *Matcher) publish(r *progress, p *partial, timeout bool, time int64) *Result {
	result := Result{
		Timeout: timeout, Time: time, Steps: r.history.taken(&p.span),
		FirstSeq: p.firstSeq, Approximate: p.approximate, Identity: p.identity,
	}
	if timeout {
		result.Identity = wire.Mix(result.Identity, math.MaxUint64)
	}
	m.out.Results = append(m.out.Results, result)
	return &m.out.Results[len(m.out.Results)-1]
}

// taken lists the readings that a result shows. Spans run newest first, so it fills its slices from the back.
func (h *history) taken(s *span) []Taken {
	steps, shown := 0, 0
	current := -1
	s.eachShown(func(step int, from, to, _ int64) {
		if shown += int(to - from); step != current {
			steps, current = steps+1, step
		}
	})
	taken, events, end := make([]Taken, steps), make([]*Event, shown), 0
	current = -1
	s.eachShown(func(step int, from, to, total int64) {
		if step != current {
			steps, current, end = steps-1, step, shown
		}
		shown -= int(to - from)
		for i, e := range h.logs[step].between(from, to) {
			events[shown+i] = e.event
		}
		taken[steps] = Taken{Step: step, Events: events[shown:end:end], Omitted: int(min(total, math.MaxInt32)) - (end - shown)}
	})
	return taken
}
