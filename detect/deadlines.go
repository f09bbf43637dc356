package detect

import (
	"cmp"
	"slices"

	"edgecep/detect/wire"
)

// deadline returns the next event time at which a key has work, given one of its matchers.
func (k *key) deadline(m matcher) Micros {
	if m == nil {
		return k.heldUntil()
	}
	return min(k.heldUntil(), m.deadline())
}

// pass runs out a key's deadlines up to a time that its readings have surely reached.
func (e *Engine) pass(k *key, now Micros) {
	for due := k.deadline(k.matcher); due <= now; due = k.deadline(k.matcher) {
		k.time = max(k.time, due)
		k.guess.discardMatcher()
		announcing := k.heldUntil() <= due
		if e.runOut(k, k.matcher, due); !announcing {
			k.guess.dropBefore(due)
		}
	}
}

func (e *Engine) runOut(k *key, m matcher, due Micros) {
	e.changed(k, Matters)
	if k.heldUntil() <= due {
		e.announce(k, due)
	} else {
		m.pass(e, k, due)
	}
}

// settle brings a key up to date with its streams, and arranges for it to be looked at again when that could matter.
func (e *Engine) settle(k *key) {
	var due Micros
	if k.rule.Silence != nil {
		e.pass(k, e.clock.Listening)
		due = k.deadline(k.matcher)
	} else {
		if due = e.follow(k); k.merge != nil {
			due = min(due, e.rest(k))
		}
	}
	if k.matcher != nil && k.matcher.spent() {
		k.matcher = nil
	}
	if k.matcher == nil {
		k.guess = nil
	}
	k.unsettled = false
	k.recount()
	if k.spent() {
		e.dropKey(k)
		return
	}
	e.keyTimers.setNoLater(&k.timer, min(due, e.remind(k)), k.id, k)
}

func (k *key) spent() bool {
	return !k.engaged() && k.alarmStage == alarmStage{} && len(k.memory)+len(k.filterMemory) == 0 && k.merge.empty()
}

func (k *key) recount() {
	count := 0
	if k.matcher != nil && (k.rule.Sequence != nil || k.rule.For != nil) {
		count = k.matcher.len()
	}
	k.rule.partials += count - int(k.counted)
	k.counted = int32(count)
}

// follow passes what the watermark of the key's leading stream allows, and makes the key wait on that stream for
// the rest. It returns the listening time at which to look again regardless.
func (e *Engine) follow(k *key) Micros {
	lead, due := k.stream, Never
	if k.merge != nil {
		lead = e.leadMerge(k)
		due = e.passOnArrival(k)
	}
	if lead == nil || lead.forgotten {
		e.pass(k, k.time)
		k.stopWaiting()
		return due
	}
	e.pass(k, max(lead.reached(), k.time))
	if lead.idle(e.clock.Listening) && lead.queue.count == 0 {
		// Assumed time runs idle behind the stream's expected time.
		offset := lead.newest - lead.newestAt - lead.profile.Idle
		if assumed := e.assume(k, e.clock.Listening+offset); assumed != Never {
			due = min(due, assumed-offset)
		}
	}
	next := k.deadline(k.matcher)
	if k.merge != nil {
		next = min(next, k.merge.byTime.next(), k.agesUntil(lead.reached()))
	}
	e.waitOn(k, lead, next)
	return due
}

// agesUntil returns the time up to which a step of the clock would matter to a key that has no deadline. A shared key
// learns of a step only from the stream that it waits on.
func (k *key) agesUntil(now Micros) Micros {
	switch until := max(k.alerts.until, k.timeouts.until); {
	case k.inProgress():
		return Never - 1
	case until != 0 && until > now:
		return until
	default:
		return Never
	}
}

func (e *Engine) waitOn(k *key, s *stream, watermark Micros) {
	if k.waitsOn != s || watermark == Never {
		k.stopWaiting()
	}
	if watermark != Never {
		s.needRare().waiters.set(&k.wait, watermark, k.id, k)
		k.waitsOn, s.wakeAt = s, min(s.wakeAt, watermark)
		e.armStream(s)
	}
}

func (k *key) stopWaiting() {
	if k.waitsOn != nil {
		k.waitsOn.rare.waiters.remove(&k.wait)
		k.waitsOn = nil
	}
}

// guess is what assumed time has done to a key. It works on a copy of the matcher, so that nothing is lost if the
// device turns out to have a backlog.
type guess struct {
	matcher   matcher
	published []assumption
}

// assumption is a result that assumed time gave, which the real matcher must not give again.
type assumption struct {
	time     Micros
	identity uint64
}

// assume publishes what is due at an assumed time, and returns the next time at which something could be.
func (e *Engine) assume(k *key, now Micros) Micros {
	for {
		m := k.matcher
		if m == nil || !k.rule.pattern.publishesOnTime() {
			m = nil
		} else if k.guess != nil && k.guess.matcher != nil {
			m = k.guess.matcher
		}
		due := k.deadline(m)
		if due > now {
			return due
		}
		if m != nil && m == k.matcher {
			if k.guess == nil {
				k.guess = &guess{}
			}
			m = m.clone()
			k.guess.matcher = m
		}
		e.assuming = true
		e.runOut(k, m, due)
		e.assuming = false
	}
}

// firstTime reports whether a result is new, and remembers it if it is only assumed.
func (e *Engine) firstTime(k *key, result assumption) bool {
	if k.guess == nil {
		return true
	}
	published := k.guess.published
	i, _ := slices.BinarySearchFunc(published, result.time, func(a assumption, time Micros) int { return cmp.Compare(a.time, time) })
	for ; i < len(published) && published[i].time == result.time; i++ {
		if published[i] == result {
			return false
		}
	}
	if e.assuming {
		k.guess.published = slices.Insert(published, i, result)
	}
	return true
}

// last returns the latest assumed result.
func (g *guess) last() assumption {
	if g == nil || len(g.published) == 0 {
		return assumption{time: beforeAll}
	}
	return g.published[len(g.published)-1]
}

func (g *guess) discardMatcher() {
	if g != nil {
		g.matcher = nil
	}
}

func (g *guess) dropBefore(passed Micros) {
	for g != nil && len(g.published) > 0 && g.published[0].time < passed {
		g.published = g.published[1:]
	}
}

func (g *guess) shift(by Micros) {
	if g == nil {
		return
	}
	g.matcher = nil
	for i := range g.published {
		g.published[i].time += by
	}
}

func (g *guess) code(c *wire.Codec, p pattern) {
	codeMatcher(c, &g.matcher, p)
	wire.Slice(c, &g.published, func(a *assumption) {
		wire.Int(c, &a.time)
		c.Uint64(&a.identity)
	})
}

func codeMatcher(c *wire.Codec, m *matcher, p pattern) {
	present := *m != nil
	if c.Bool(&present); !present {
		return
	}
	if c.Reading() {
		*m = p.newMatcher()
	}
	(*m).code(c)
}
