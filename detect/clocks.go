package detect

import "fmt"

// year2000 is the earliest time that a set clock can show.
const year2000 = 946_684_800 * Second

// place settles a reading's time and sends it on: at once, or after a wait that shows whether its clock is wrong.
func (e *Engine) place(s *stream, in *Reading, r *reading) {
	if !e.standingIn {
		e.showLife(s, r)
	}
	stamped := in.Stamp == Stamped && !e.unset(s, r.time)
	if s.holding && e.settleHeld(s, r, stamped) {
		return
	}
	switch {
	case in.Stamp == OnArrival:
		e.placeOnArrival(s, r)
	case !stamped:
		e.placeUnset(s, in, r)
	case !s.ownClock:
		e.adoptClock(s, r)
	case r.time < s.watermark():
		e.placeLate(s, r)
	case e.suspect(s, r.time) && !e.leapTrusted:
		e.hold(s, r)
	default:
		e.acceptStamped(s, r)
	}
}

// unset reports whether a stamp comes from a clock that was never set. A recording that has only such times means them.
func (e *Engine) unset(s *stream, stamp Micros) bool {
	return stamp < year2000 && (!e.standingIn || s.newest >= year2000 && s.ownClock)
}

// presumed is what the stream's clock probably shows. Unlike its expected time, it allows for the gateway's outages.
func (e *Engine) presumed(s *stream) Micros {
	if !s.ownClock {
		return e.clock.Wall
	}
	return max(s.expected(e.clock.Listening), e.clock.Wall+s.clockError)
}

// timeOf is the time that a reading would be expected to have.
func (e *Engine) timeOf(s *stream, r *reading) Micros {
	if (r.backlog || e.standingIn) && s.ownClock {
		return s.expected(e.clock.Listening)
	}
	return e.presumed(s)
}

// chooseInstant settles a local time in the hour that daylight saving repeats.
func (e *Engine) chooseInstant(s *stream, r *reading, other Micros) {
	expected := e.timeOf(s, r)
	if e.standingIn {
		expected = max(expected, s.newest+s.firstGap)
	}
	if abs(other-expected) < abs(r.time-expected) {
		r.time = other
	}
}

// suspect reports whether a stamp is too far ahead to be taken on its own word.
func (e *Engine) suspect(s *stream, stamp Micros) bool {
	return stamp-max(e.presumed(s), e.clock.Wall) > e.config.MaxJump
}

// accept admits a reading whose time is settled.
func (e *Engine) accept(s *stream, r *reading) {
	if e.standingIn {
		e.moveStandIn(s, r)
		r.arrived = e.clock.Listening
		e.showLife(s, r)
	}
	e.admit(s, r)
}

func (e *Engine) acceptStamped(s *stream, r *reading) {
	e.endLateRun(s)
	// A reading that takes a stand-in clock along follows a gap, not a jump.
	if jump := r.time - e.presumed(s); jump > e.config.MaxJump && (!e.leapTrusted || r.time-e.clock.Wall <= e.config.MaxJump) {
		r.jumped = true
		e.correct(s, r, NoticeClockJump, func() string { return "jumped " + direction(jump) + "; its readings count as stamped" })
	}
	e.accept(s, r)
}

func (e *Engine) correct(s *stream, r *reading, kind NoticeKind, what func() string) {
	e.Notify(kind, 1, func() string { return fmt.Sprintf("the clock of device %q %s", s.device, what()) })
	e.traceStream(s, r.time, ActionCorrected, func() string { return "its clock " + what() })
}

func (e *Engine) placeOnArrival(s *stream, r *reading) {
	if s.ownClock {
		e.changeClock(s, e.clock.Wall, false)
	}
	r.time = e.clock.Wall
	r.approximate = r.approximate || r.backlog || r.time < year2000
	e.accept(s, r)
}

func (e *Engine) placeUnset(s *stream, in *Reading, r *reading) {
	r.time, r.approximate = e.clock.Wall, true
	if s.ownClock {
		r.time = s.expected(e.clock.Listening)
	}
	e.correct(s, r, NoticeClockUnset, func() string {
		if in.Stamp == Unreadable {
			return "gave no readable time; the reading takes the expected time"
		}
		return fmt.Sprintf("is unset (%s); the reading takes the expected time", FormatTime(in.Time))
	})
	e.accept(s, r)
}

// adoptClock takes a stream's first believable time as it is.
func (e *Engine) adoptClock(s *stream, r *reading) {
	if e.standingIn && !e.started {
		e.started = true
		e.shiftWall(r.time - e.clock.Wall)
	}
	e.changeClock(s, r.time, true)
	e.accept(s, r)
}

// changeClock moves a stream between its own clock and the gateway's; the new one shows now.
func (e *Engine) changeClock(s *stream, now Micros, own bool) {
	if by := now - e.presumed(s); s.readings > 0 && abs(by) > s.profile.OutOfOrder {
		e.stepStream(s, by)
	}
	s.ownClock = own
}

// stepStream follows a step of a stream's clock, so that whatever is under way keeps its true age.
func (e *Engine) stepStream(s *stream, by Micros) {
	e.release(s, Never)
	e.wakeWaiters(s)
	var keys []*key
	e.eachKeyOf(s, func(k *key) {
		keys = append(keys, k)
		if k.merge == nil {
			e.stepKey(k, by)
		} else {
			e.followMemberStep(k, s, by)
		}
	})
	s.shift(by)
	s.clockError += by
	for _, k := range keys {
		e.settle(k)
	}
}

// markBacklog tells a stream's keys that its times since the outage began are only those of arrival.
func (e *Engine) markBacklog(s *stream, r *reading) {
	r.approximate = true
	if s.newest <= e.outageBegan {
		e.eachKeyOf(s, func(k *key) { k.interrupt(e.outageBegan, r.time) })
	}
}
