package detect

import (
	"fmt"
	"slices"
)

// hasOtherThan reports whether a live stream besides s feeds the key.
func (k *key) hasOtherThan(s *stream, listening Micros) bool {
	return k.stream != s && k.stream != nil && !k.stream.idle(listening) ||
		slices.ContainsFunc(k.merge.members, func(m appointment[*member]) bool { return m.item.stream != s && m.item.live(listening) })
}

// compareClocks decides, before a reading is queued, whether the key can go by that stream's clock.
func (e *Engine) compareClocks(k *key, s *stream, r *reading) {
	m := k.merge
	if m.arrival != nil {
		e.tryOwnClocks(k, s, r)
		return
	}
	ahead, behind, tolerance := s.clockError-m.clockError, m.newest-r.time, e.tolerance(s)
	wentBack := false
	switch {
	case m.newest == beforeAll || r.sorted:
	case k.hasOtherThan(s, e.clock.Listening):
		if abs(ahead) > tolerance || behind > tolerance+s.profile.OutOfOrder {
			e.goByArrival(k, s)
			return
		}
	case k.stream != s && abs(ahead) > max(tolerance, s.profile.Idle) && e.noDelayExplains(k, s, ahead):
		// The others are idle, but going by such different clocks would lose matches.
		if k.inProgress() {
			e.goByArrival(k, s)
			return
		}
		e.stepMerge(k, min(ahead, -behind))
	case behind > s.profile.Idle+s.profile.OutOfOrder && (s.steady || k.agesUntil(k.time) == Never && len(m.byTime) == 0):
		// Going back keeps the readings' spacing. A mere backlog may do so only if that ages nothing under way.
		e.stepMerge(k, min(ahead, -behind))
		wentBack = true
	case k.stream != s && behind > e.config.MaxJump:
		e.goByArrival(k, s)
		return
	}
	m.clockError, m.wentBack = s.clockError, wentBack
}

// noDelayExplains reports whether it is for a wrong clock that a stream is so far ahead of its key, or behind it.
func (e *Engine) noDelayExplains(k *key, s *stream, ahead Micros) bool {
	if ahead < 0 {
		return s.steady || k.merge.clockError > e.tolerance(s)
	}
	return s.clockError > e.tolerance(s) || k.stream == nil || k.stream.steady || k.merge.wentBack || ahead > e.config.MaxJump+e.tolerance(s)
}

// tolerance is how far clocks may differ and still agree. Without arrival times, streams may be interleaved loosely.
func (e *Engine) tolerance(s *stream) Micros {
	if e.standingIn {
		return max(s.profile.OutOfOrder, s.profile.Idle)
	}
	return max(s.profile.OutOfOrder, clockSlack)
}

func (e *Engine) stepMerge(k *key, by Micros) {
	e.releaseMerged(k, Never)
	e.stepKey(k, by)
	k.merge.newest += by
	k.merge.clockError += by
}

// shift follows a step of the gateway's clock, for a key that goes by it.
func (m *merge) shift(by Micros) {
	m.newest += by
	for i := range m.byTime {
		m.byTime[i].at += by
		m.byTime[i].item.at += by
	}
	if m.arrival != nil {
		m.arrival.shift(by)
	}
}

// followMemberStep keeps a key right when the clock of one of its streams is about to be stepped.
func (e *Engine) followMemberStep(k *key, s *stream, by Micros) {
	switch {
	case k.merge.arrival != nil:
	case k.hasOtherThan(s, e.clock.Listening):
		e.goByArrival(k, s)
	default:
		e.stepMerge(k, by)
	}
}

func (e *Engine) goByArrival(k *key, s *stream) {
	e.Notify(NoticeClocksDisagree, 1, func() string {
		return fmt.Sprintf("rule %q, key %q: the clock of device %q disagrees with the others, so the key goes by arrival time",
			k.rule.Name, k.name, s.device)
	})
	e.changeMergeClock(k, s, -k.merge.clockError)
	k.doubt()
	k.merge.arrival = e.newArrivalClock(e.profileFor(-1, k.name), min(k.time, e.clock.Wall))
}

// changeMergeClock moves a key to a clock that is so far from its present one. One that agrees needs no step, and open windows stay.
func (e *Engine) changeMergeClock(k *key, s *stream, by Micros) {
	if e.releaseMerged(k, Never); abs(by) > e.tolerance(s) {
		e.stepMerge(k, by)
	}
}

func (e *Engine) newArrivalClock(p *profile, newest Micros) *stream {
	return &stream{profile: p, newest: newest, released: newest, newestAt: e.clock.Listening, heardAt: e.clock.Listening}
}

// passOnArrival runs out the deadlines of a key that goes by arrival time while a stream of it is live, though that may
// have nothing for the rule. It returns the listening time of the next.
func (e *Engine) passOnArrival(k *key) Micros {
	clock, now := k.merge.arrival, e.clock.Listening
	if clock == nil || len(k.merge.members) == 0 {
		return Never
	}
	e.pass(k, clock.expected(now))
	if deadline := k.deadline(k.matcher); deadline != Never {
		return now + deadline - clock.expected(now)
	}
	return Never
}

// tryOwnClocks goes back to the devices' clocks if they agree while nothing is under way.
func (e *Engine) tryOwnClocks(k *key, s *stream, r *reading) {
	m := k.merge
	disagree := func(other *stream) bool { return abs(other.clockError-s.clockError) > e.tolerance(s) }
	odd := func(other *member) bool {
		return other != nil && other.place != 0 && other.live(e.clock.Listening) && disagree(other.stream)
	}
	if r.delayed() {
		return
	}
	if e.pass(k, e.wallAt(r.arrived)); k.inProgress() || k.stream != nil && disagree(k.stream) || odd(m.odd) {
		return
	}
	if i := slices.IndexFunc(m.members, func(other appointment[*member]) bool { return odd(other.item) }); i >= 0 {
		m.odd = m.members[i].item
		return
	}
	m.arrival, m.odd = nil, nil
	e.changeMergeClock(k, s, min(s.clockError, r.time-k.time))
	m.newest, m.clockError, m.wentBack = k.time, s.clockError, false
}
