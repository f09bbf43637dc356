package nfa

import (
	"cmp"
	"slices"
)

func (p *Program) wayDeadline(match *partial, way int) int64 {
	deadline := expiry(match.start, p.within)
	if way != match.step {
		deadline = min(deadline, expiry(match.last, p.gaps[way]))
	}
	return deadline
}

// gappedWays are those that may run out before within does.
func (p *Program) gappedWays(match *partial) set { return match.ways & p.gapped &^ only(match.step) }

func (p *Program) earliestDeadline(r *progress) int64 {
	deadline := int64(never)
	if len(r.partials) > 0 {
		deadline = expiry(r.partials[0].start, p.within)
	} else if r.tally.count > 0 {
		deadline = expiry(r.tallied()[0].time, p.within)
	}
	for i := 0; i < len(r.partials) && p.gapped != 0; i++ {
		for ways := p.gappedWays(&r.partials[i]); ways != 0; ways = ways.rest() {
			deadline = min(deadline, p.wayDeadline(&r.partials[i], ways.first()))
		}
	}
	return deadline
}

// expire ends the ways that run out at due, the key's earliest deadline.
func (m *Matcher) expire(r *progress, due int64) {
	m.changed = true
	for i := range r.partials {
		p := &r.partials[i]
		lost := m.runOut(p, due)
		if p.ways &^= lost; lost&m.end != 0 && p.unjudged == 0 {
			m.finish(p, due)
		}
		if p.ways == 0 {
			m.timeOut(p, lost)
		}
	}
	for ; r.tally.count > 0 && expiry(r.tallied()[0].time, m.within) <= due; r.tally.count-- {
		head := r.tallyHead()
		m.timeOut(&head, head.ways)
	}
	m.sweep(r, r.partials)
	m.publishTimeouts(r, due)
	m.settle(r)
}

func (p *Program) runOut(match *partial, due int64) (lost set) {
	if expiry(match.start, p.within) <= due {
		return match.ways
	}
	for ways := p.gappedWays(match); ways != 0; ways = ways.rest() {
		if p.wayDeadline(match, ways.first()) <= due {
			lost |= only(ways.first())
		}
	}
	return lost
}

func (m *Matcher) timeOut(p *partial, lost set) {
	if p.silent {
		return
	}
	m.traceTimeout(p, lost)
	if m.onTimeout {
		m.expired = append(m.expired, *p)
	}
}

func (m *Matcher) publishTimeouts(r *progress, due int64) {
	if m.afterMatch == Restart {
		if len(m.finished) > 0 {
			m.expired = m.expired[:0] // a match drops the others, even as they run out
		}
		slices.SortStableFunc(m.expired, func(a, b partial) int { return cmp.Compare(b.size(), a.size()) })
	}
	for i := range m.expired {
		p := &m.expired[i]
		if p.silent {
			continue
		}
		m.publish(r, p, true, due)
		if m.afterMatch == Restart {
			m.silenceWithin(r, p, m.expired[i+1:])
		}
	}
	m.expired = m.expired[:0]
}

// silenceWithin marks the partial matches whose timeouts would tell nothing that published has not told.
func (m *Matcher) silenceWithin(r *progress, published *partial, expired []partial) {
	for _, list := range [][]partial{expired, r.partials} {
		for i := range list {
			list[i].silent = list[i].silent || m.contains(r, published, &list[i])
		}
	}
	if r.tally.count > 0 {
		head := r.tallyHead()
		r.tally.silent = head.silent || m.contains(r, published, &head)
	}
}
