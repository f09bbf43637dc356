package nfa

import (
	"slices"

	"edgecep/detect/wire"
)

// Which of several alike partial matches is published depends on which have run out by then, so naming the very
// earliest means keeping them all. Past crowd, only starts about a spreadth of their range apart are kept. The
// newest always stays and outlives the rest, so the alert comes at the same reading; it may list fewer early ones.
const (
	crowd  = 100
	spread = 8
)

// class is the last two survivors, in queue order, among the partial matches that wait alike.
type class struct{ older, newer *partial }

type classes struct {
	list  []class
	byKey map[uint64]int
	// Neighbours are mostly of one class, which saves a look-up.
	lastKey uint64
	last    int
}

func (c *classes) reset() {
	c.list = c.list[:0]
	clear(c.byKey)
}

func (c *classes) of(key uint64) *class {
	if len(c.list) > 0 && key == c.lastKey {
		return &c.list[c.last]
	}
	i, ok := c.byKey[key]
	if !ok {
		if c.byKey == nil {
			c.byKey = map[uint64]int{}
		}
		i, c.byKey[key], c.list = len(c.list), len(c.list), append(c.list, class{})
	}
	c.lastKey, c.last = key, i
	return &c.list[i]
}

// admit makes list the key's partial matches, less those that are dead, needless or over the limit.
func (m *Matcher) admit(r *progress, list []partial) {
	if m.afterMatch == Restart && len(m.finished) > 0 {
		m.sweep(r, list)
		return
	}
	if m.afterMatch == Restart && len(list) > 1 {
		if len(r.partials) < m.limit || !r.crowded {
			m.prune(r, list, (list[len(list)-1].start-list[0].start)/spread)
		}
		if m.excess(list) > 0 {
			r.crowded = true
			m.prune(r, list, never)
		}
	}
	m.shed(list)
	m.sweep(r, list)
	r.crowded = len(r.partials) > crowd || r.crowded && len(r.partials) > spread/2
}

// prune kills the partial matches without which Restart gives the same alerts at the same times.
func (m *Matcher) prune(r *progress, list []partial, spacing int64) {
	m.classes.reset()
	for i := range list {
		p := &list[i]
		if p.ways == 0 {
			continue
		}
		switch c := m.classes.of(m.classKey(p)); {
		case c.newer != nil && m.supersedes(r, c.newer, p):
			p.ways = 0
		case r.crowded && c.older != nil && p.start-c.older.start <= spacing && m.dispensable(r, c, p):
			c.newer.ways, c.newer = 0, p
		default:
			c.older, c.newer = c.newer, p
		}
	}
}

func (m *Matcher) classKey(p *partial) uint64 {
	key := uint64(p.unjudged)<<4 ^ uint64(p.step)
	if m.steps[p.step].laterIterative {
		for _, v := range p.values[:m.aggregates] {
			key = hashValue(wire.Mix(key, 0), v)
		}
	}
	return key
}

// supersedes reports whether nothing that grows from p can be published, given that earlier is before it in the queue.
func (m *Matcher) supersedes(r *progress, earlier, p *partial) bool {
	if p.ways == m.end && p.unjudged == 0 {
		end := len(m.steps)
		return m.waitsAlike(earlier, p) && m.wayDeadline(earlier, end) <= m.wayDeadline(p, end)
	}
	if !m.outlives(earlier, p) {
		return false
	}
	if !m.onTimeout {
		return true
	}
	timesOutTogether := m.gappedWays(earlier) == 0 || earlier.ways == p.ways && earlier.last == p.last
	return (timesOutTogether || r.crowded) && m.contains(r, earlier, p)
}

// dispensable reports whether the class's newer member can go now that p follows it. A match made by time running
// out would come later from a later start, and a timeout must not lose its readings.
func (m *Matcher) dispensable(r *progress, c *class, p *partial) bool {
	return !m.absence && m.outlives(p, c.newer) && (!m.onTimeout || m.contains(r, c.older, c.newer))
}

// outlives reports whether q takes whatever readings p takes, for at least as long.
func (m *Matcher) outlives(q, p *partial) bool {
	if m.within != 0 && q.start < p.start {
		return false
	}
	// Waiting longer is no gain for a way that ends others, or that matches by running out.
	gapped := m.gappedWays(p)
	if gapped != 0 && q.last < p.last || gapped&(m.greedy|m.end) != 0 && q.last != p.last {
		return false
	}
	return m.waitsAlike(q, p)
}

// waitsAlike reports whether, time aside, q has every way of p and judges readings as p does.
func (m *Matcher) waitsAlike(q, p *partial) bool {
	if q.step != p.step || q.unjudged != p.unjudged || p.ways&^q.ways != 0 || q.ways&^p.ways&m.greedy != 0 {
		return false
	}
	step, compared := &m.steps[p.step], 0
	if step.laterIterative {
		compared = m.aggregates
	}
	if p.ways.has(p.step) {
		moreIsNoWorse := step.Most == 0 || step.completes
		if q.count != p.count && (!moreIsNoWorse || q.count < min(p.count, int64(step.Least))) {
			return false
		}
		if step.iterative || step.laterIterative {
			compared = len(p.values)
		}
	}
	return slices.EqualFunc(q.values[:compared], p.values[:compared], sameValue)
}
