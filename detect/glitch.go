package detect

import "fmt"

// heldReading is one whose time is so far ahead that the next must confirm it.
type heldReading struct {
	reading
	// expected is the time to give it if the stamp was a glitch; until is when to stop waiting.
	expected, until Micros
}

func (e *Engine) hold(s *stream, r *reading) {
	s.needRare().held = &heldReading{*r.clone(), s.expected(e.clock.Listening), e.clock.Listening + s.profile.Idle}
	e.streams.holding++
	e.changes.raise(Matters)
}

func (e *Engine) unhold(s *stream) *heldReading {
	held := s.rare.held
	s.rare.held = nil
	e.streams.holding--
	e.changes.streams.add(s)
	e.changes.raise(Matters)
	return held
}

// settleHeld judges the held reading by the next one, and reports whether it has dealt with that one too.
func (e *Engine) settleHeld(s *stream, next *reading, stamped bool) bool {
	held := e.unhold(s)
	gap := next.time - held.time
	if !stamped || gap < -e.config.MaxJump || !e.suspect(s, next.time, e.clock.Wall) {
		e.acceptUnconfirmed(s, held)
		return false
	}
	trustJump := e.streams.len() == 1 || e.streams.holding > 0 || gap > e.config.MaxJump
	first, second := &held.reading, next
	if gap < 0 {
		first, second = second, first
	}
	e.acceptStamped(s, first, trustJump)
	e.acceptStamped(s, second, trustJump)
	return true
}

func (e *Engine) acceptUnconfirmed(s *stream, held *heldReading) {
	r, stamp := &held.reading, held.time
	// The gateway's clock may have caught up in the meantime.
	if !e.suspect(s, stamp, e.clock.Wall) {
		e.acceptStamped(s, r, false)
		return
	}
	r.time, r.approximate = held.expected, true
	e.correct(s, r, NoticeClockGlitch, func() string {
		return fmt.Sprintf("gave one time far ahead (%s); the reading takes the expected time", FormatTime(stamp))
	})
	e.accept(s, r, false)
}

func (e *Engine) expireHeld(s *stream) {
	if s.rare == nil || s.rare.held == nil || s.rare.held.until > e.clock.Listening {
		return
	}
	if held := s.rare.held; e.standingIn && held.time > e.clock.Wall && !e.suspect(s, held.time, e.target.Wall) {
		// Other streams are taking the clock there, so the reading waits for its time to come.
		held.until = e.clock.Listening + held.time - e.clock.Wall
		return
	}
	e.acceptUnconfirmed(s, e.unhold(s))
}

func (e *Engine) releaseHeldAtEnd(s *stream) {
	if s.rare == nil || s.rare.held == nil {
		return
	}
	if held := e.unhold(s); e.standingIn {
		e.acceptStamped(s, &held.reading, e.streams.len() == 1 && held.time-held.expected < e.config.Limits.Forget)
	} else {
		e.acceptUnconfirmed(s, held)
	}
}
