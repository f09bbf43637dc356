package detect

// moveStandIn moves the clock of a replay that has no arrival times, and returns the listening time that matches the
// reading's. Each stream moves it by its own progress, so one that is set wrongly makes no other idle or silent.
func (e *Engine) moveStandIn(s *stream, r *reading, trustJump bool) Micros {
	lead := r.time - s.expected(e.clock.Listening)
	if s.readings == 0 || lead > e.config.MaxJump && !trustJump {
		lead = e.leadOfNewClock(s, r)
	}
	if lead <= 0 {
		return e.clock.Listening + lead
	}
	e.streams.receiving = s
	e.listenFor(lead)
	e.streams.receiving = nil
	return e.clock.Listening
}

// leadOfNewClock says how far ahead of the stand-in a clock that is met for the first time really is.
// One that is far off is taken to be wrong, and its reading to have come just now.
func (e *Engine) leadOfNewClock(s *stream, r *reading) Micros {
	believable := min(s.profile.Idle, Minute)
	if r.sorted {
		believable = e.config.MaxJump
	}
	if lead := r.time - e.clock.Wall; lead >= -e.config.MaxJump && lead <= believable {
		return lead
	}
	return 0
}
