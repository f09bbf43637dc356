package nfa

import (
	"math"
	"slices"
)

// Each step has levels of progress: fractions of its minimum, then repeating, then only waiting to go on.
const (
	fractions = 8
	levels    = fractions + 2
)

// share is how many partial matches are in one group, and how many of them stay.
type share struct {
	size, quota, seen int
	// record is the value to beat to join a group of extremes.
	record float64
}

// excess is how many more of list are alive than the limit allows.
func (m *Matcher) excess(list []partial) int {
	excess := len(list) - m.limit
	for i := 0; i < len(list) && excess > 0; i++ {
		if list[i].ways == 0 {
			excess--
		}
	}
	return excess
}

// shed kills the partial matches over the limit. It takes them from the fullest levels, so that a flood at one step
// pushes out neither those about to match nor fresh starts. Each level keeps its oldest, which are furthest on and
// first in the queue, and its newest, which have the most time left.
func (m *Matcher) shed(list []partial) {
	excess := m.excess(list)
	if excess <= 0 {
		return
	}
	m.countDropped(excess)
	shares := m.group(list)
	divide(shares, m.limit)
	for i := range list {
		if p := &list[i]; p.ways != 0 {
			s := &shares[m.groups[i]]
			if s.seen >= (s.quota+1)/2 && s.seen < s.size-s.quota/2 {
				p.ways = 0
			}
			s.seen++
		}
	}
}

// group sorts the living into m.groups by level. Within a level, those whose sum or average is lower than any later
// one's form a group of their own, as do the higher: whatever has run out, the first to cross a threshold is among them.
func (m *Matcher) group(list []partial) []share {
	perLevel := 1 + 2*len(m.totals)
	shares := make([]share, len(m.steps)*levels*perLevel)
	for i := range shares {
		shares[i].record = math.Inf(-1)
	}
	m.groups = slices.Grow(m.groups[:0], len(list))[:len(list)]
	for i := len(list) - 1; i >= 0; i-- {
		p := &list[i]
		if p.ways == 0 {
			continue
		}
		plain := m.level(p) * perLevel
		group := plain
		for j := 1; j < perLevel; j++ {
			value := p.values[m.totals[(j-1)/2]].Float()
			if j%2 == 0 {
				value = -value
			}
			if value > shares[plain+j].record {
				shares[plain+j].record, group = value, plain+j
			}
		}
		m.groups[i] = group
		shares[group].size++
	}
	return shares
}

// divide hands out room evenly, any odd places going to the levels furthest on. There is less room than demand.
func divide(shares []share, room int) {
	for room > 0 {
		portion := max(1, room/len(shares))
		for i := len(shares) - 1; i >= 0; i-- {
			s := &shares[i]
			given := min(portion, s.size-s.quota, room)
			s.quota, room = s.quota+given, room-given
		}
	}
}

func (m *Matcher) level(p *partial) int {
	level, least := fractions+1, int64(m.steps[p.step].Least)
	if p.count < least {
		level = int(p.count * fractions / least)
	} else if p.ways.has(p.step) {
		level = fractions
	}
	return p.step*levels + level
}

func (m *Matcher) countDropped(n int) {
	m.out.Dropped += n
	m.traceDropped(n)
}
