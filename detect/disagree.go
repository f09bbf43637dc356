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
	ahead, tolerance := s.clockError-m.clockError, e.tolerance(s)
	behind := r.time < m.newest-tolerance
	switch {
	case m.newest == beforeAll:
	case k.hasOtherThan(s, e.clock.Listening):
		if behind || abs(ahead) > tolerance {
			e.goByArrival(k, s)
			return
		}
	case k.stream == s:
		if r.time < m.newest-s.profile.OutOfOrder {
			e.stepMerge(k, min(ahead, r.time-m.newest))
		}
	case behind || ahead > max(e.config.MaxJump, tolerance):
		if k.inProgress() {
			e.goByArrival(k, s)
			return
		}
		e.stepMerge(k, min(ahead, r.time-m.newest))
	}
	m.clockError = s.clockError
}

// tolerance is how far clocks may differ and still agree. Without arrival times only a gross difference shows.
func (e *Engine) tolerance(s *stream) Micros {
	if e.standingIn {
		return max(e.config.MaxJump, s.profile.Idle)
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
	m := k.merge
	e.stepMerge(k, -m.clockError)
	m.arrival, m.checkedAt = e.newArrivalClock(e.profileFor(-1, k.name), min(k.time, e.clock.Wall)), e.clock.Listening
}

func (e *Engine) newArrivalClock(p *profile, newest Micros) *stream {
	return &stream{profile: p, newest: newest, released: newest, newestAt: e.clock.Listening, heardAt: e.clock.Listening}
}

// tryOwnClocks goes back to the devices' clocks if they agree while nothing is under way. It looks once per idle period.
func (e *Engine) tryOwnClocks(k *key, s *stream, r *reading) {
	m, now := k.merge, e.clock.Listening
	if k.inProgress() || now-m.checkedAt < s.profile.Idle {
		return
	}
	m.checkedAt = now
	disagrees := func(other *stream) bool { return abs(other.clockError-s.clockError) > e.tolerance(s) }
	if k.stream != nil && disagrees(k.stream) ||
		slices.ContainsFunc(m.members, func(m appointment[*member]) bool { return m.item.live(now) && disagrees(m.item.stream) }) {
		return
	}
	m.arrival = nil
	e.stepMerge(k, min(s.clockError, r.time-k.time))
}
