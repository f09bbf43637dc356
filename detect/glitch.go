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
	s.holding = true
	e.changes.raise(Matters)
}

func (e *Engine) unhold(s *stream) *heldReading {
	held := s.rare.held
	s.rare.held, s.holding = nil, false
	e.changes.streams.add(s)
	e.changes.raise(Matters)
	return held
}

// settleHeld judges the held reading by the next one, and reports whether it has dealt with that one too.
func (e *Engine) settleHeld(s *stream, next *reading, stamped bool) bool {
	held := e.unhold(s)
	gap := next.time - held.time
	if !stamped || gap < -e.config.MaxJump || !e.suspect(s, next.time) {
		e.acceptUnconfirmed(s, held)
		return false
	}
	first, second := &held.reading, next
	if gap < 0 {
		first, second = second, first
	}
	e.acceptStamped(s, first)
	e.acceptStamped(s, second)
	return true
}

func (e *Engine) acceptUnconfirmed(s *stream, held *heldReading) {
	r, stamp := &held.reading, held.time
	// The gateway's clock may have caught up in the meantime.
	if !e.suspect(s, stamp) {
		e.acceptStamped(s, r)
		return
	}
	r.time, r.approximate = held.expected, true
	e.correct(s, r, NoticeClockGlitch, func() string {
		return fmt.Sprintf("gave one time far ahead (%s); the reading takes the expected time", FormatTime(stamp))
	})
	e.accept(s, r)
}

func (e *Engine) expireHeld(s *stream) {
	if !s.holding || s.rare.held.until > e.clock.Listening {
		return
	}
	e.acceptUnconfirmed(s, e.unhold(s))
}

func (e *Engine) releaseHeldAtEnd(s *stream) {
	if !s.holding {
		return
	}
	if held := e.unhold(s); e.standingIn {
		e.acceptStamped(s, &held.reading)
	} else {
		e.acceptUnconfirmed(s, held)
	}
}
