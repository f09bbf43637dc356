package detect

import (
	"fmt"

	"edgecep/detect/expr"
)

// clockSlack is how far the gateway's two clocks may drift apart before it counts as a step or an outage.
const clockSlack = Second

// gatewayClock is the gateway's time as the Engine was last told it.
type gatewayClock struct {
	clock   Clock
	started bool
	// listenedUntil is the wall time when listening time last moved, and outageBegan when it last stood still for long.
	listenedUntil, outageBegan Micros
	// sweepAt is when to look for state to forget.
	sweepAt Micros
}

// Clock returns the gateway's time as last given, or as saved.
func (e *Engine) Clock() Clock { return e.clock }

// Advance moves the clock and does what falls due on the way. Wall time that passes without listening time is an
// outage; wall time that goes back is a step.
func (e *Engine) Advance(now Clock) {
	e.takeUncontested()
	e.standingIn = false
	elapsed := max(now.Listening-e.clock.Listening, 0)
	if !e.started {
		e.started, e.clock.Wall, e.listenedUntil = true, now.Wall-elapsed, now.Wall
	}
	e.listenFor(elapsed)
	if elapsed > 0 {
		e.listenedUntil = e.clock.Wall
	}
	if drift := now.Wall - e.clock.Wall; drift < -clockSlack {
		e.StepWall(drift)
	} else if now.Wall-e.listenedUntil > clockSlack {
		e.outageBegan = e.listenedUntil
	}
	e.clock.Wall = now.Wall
	e.catchUp()
	e.endMutes()
}

// catchUp does what a restored Engine has left until it knows the time.
func (e *Engine) catchUp() {
	if min(e.streamTimers.next(), e.keyTimers.next()) <= e.clock.Listening {
		e.listenFor(0)
	}
	if e.orphans != nil {
		e.resolveOrphans()
	}
}

// listenFor fires each timer at its own time, so that results do not depend on how often the caller ticks.
func (e *Engine) listenFor(elapsed Micros) {
	target := Clock{Wall: e.clock.Wall + elapsed, Listening: e.clock.Listening + elapsed}
	for due := e.NextTimer(); due <= target.Listening; due = e.NextTimer() {
		if wait := due - e.clock.Listening; wait > 0 {
			e.clock = Clock{Wall: e.clock.Wall + wait, Listening: due}
		}
		e.fireTimer(due)
	}
	e.clock = target
}

// fireTimer gives streams the first turn, since a reading that they release may call off a key's deadline.
func (e *Engine) fireTimer(due Micros) {
	switch due {
	case e.streamTimers.next():
		e.streamDue(e.streamTimers.pop())
	case e.keyTimers.next():
		e.settle(e.keyTimers.pop())
	case e.digestTimers.next():
		e.sendDigest(e.digestTimers.pop())
	case e.sweepAt:
		e.sweep()
	default:
		e.endMutes()
	}
}

// NextTimer returns the listening time at which Advance next has work to do.
func (e *Engine) NextTimer() Micros {
	next := min(e.streamTimers.next(), e.keyTimers.next(), e.digestTimers.next(), e.sweepAt)
	for i := range e.mutes {
		until := e.mutes[i].Until
		next = min(next, until.Listening, e.clock.Listening+until.Wall-e.clock.Wall)
	}
	return next
}

// StepWall reports that the gateway's clock was set. Whatever was timed by it keeps its true age.
func (e *Engine) StepWall(by Micros) {
	e.Notify(NoticeGatewayClock, 1, func() string {
		return fmt.Sprintf("the gateway's clock was set %s; what was timed by it keeps its true age", direction(by))
	})
	e.shiftWall(by)
}

func (e *Engine) shiftWall(by Micros) {
	e.clock.Wall += by
	e.listenedUntil += by
	e.outageBegan += by
	for i := range e.mutes {
		e.mutes[i].Until.Wall += by
	}
	for s := range e.streams.all() {
		if s.ownClock {
			s.clockError -= by
		} else {
			s.shift(by)
		}
		e.changes.streams.add(s)
	}
	for _, r := range e.rules.all {
		for _, k := range r.sortedKeys() {
			e.followWallStep(k, by)
		}
	}
	e.changes.raise(Matters)
}

func (e *Engine) followWallStep(k *key, by Micros) {
	switch {
	case k.onGatewayClock():
		if k.merge != nil {
			k.merge.shift(by)
		}
		e.stepKey(k, by)
		e.settle(k)
	case k.merge != nil:
		k.merge.clockError -= by
		e.changes.keys.add(k)
	}
}

// wallAt returns the wall time of a recent listening time.
func (e *Engine) wallAt(listening Micros) Micros {
	return e.clock.Wall - (e.clock.Listening - listening)
}

func direction(by Micros) string {
	if by < 0 {
		return "back " + roughly(-by)
	}
	return "forward " + roughly(by)
}

// roughly spells a duration for a person, rounded up so that it is enough as a setting.
func roughly(d Micros) string {
	unit := Millisecond
	if d > Second {
		unit = Second
	}
	return expr.FormatDuration((d + unit - 1) / unit * unit)
}
