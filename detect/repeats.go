package detect

import (
	"fmt"
	"slices"
)

// maxTies bounds what is remembered of a device whose clock is stuck.
const maxTies = 1024

// dropRepeatedMessage catches a retained message that the broker gives again, and a whole batch that is sent twice.
func (e *Engine) dropRepeatedMessage(m *Message) bool {
	last := &m.Readings[len(m.Readings)-1]
	if !m.Retained && len(m.Readings) == 1 {
		return false
	}
	s := e.streams.find(m.Topic, last.Device)
	if s == nil || s.lastMessage != m.Hash || !m.Retained && (last.Stamp != Stamped || last.Time != s.newest) {
		return false
	}
	e.noticeRepeat(s, len(m.Readings), s.newest, "the same message again")
	return true
}

func (e *Engine) dropRepeat(s *stream, in *Reading, r *reading) bool {
	switch {
	case in.Stamp == Stamped && e.seenBefore(s, r):
		e.noticeRepeat(s, 1, r.time, "the same time and payload again")
	case s.profile.Dedupe > 0 && e.isRadioRepeat(s, in, r):
		e.noticeRepeat(s, 1, s.newest, "the same values again within dedupe")
	default:
		return false
	}
	return true
}

func (e *Engine) noticeRepeat(s *stream, count int, time Micros, why string) {
	e.Notify(NoticeRepeat, count, func() string { return fmt.Sprintf("device %q sent %s; it counts once", s.device, why) })
	e.traceStream(s, time, ActionRepeat, func() string { return why })
}

func (e *Engine) seenBefore(s *stream, r *reading) bool {
	switch {
	case e.unset(s, r.time):
		// A device that wakes with no clock sends the same stamp each time, so only a prompt copy is a repeat.
		return e.clock.Listening-s.heardAt < s.profile.OutOfOrder && (s.recent[0] == r.hash || s.queue.has(s.newest, r.hash))
	case r.time-s.newest > e.config.MaxJump:
		// A glitched stamp's first copy is held, or has been given another time.
		return s.holding && s.rare.held.hash == r.hash ||
			s.queue.has(beforeAll, r.hash) || slices.Contains(s.recent[:], r.hash)
	case r.time > s.newest:
		return false
	case r.time > s.released:
		return s.queue.has(r.time, r.hash) || s.rare != nil && s.rare.late.has(r.time, r.hash)
	case r.time == s.released:
		return s.recent[0] == r.hash || s.queue.has(r.time, r.hash) || s.rare != nil && slices.Contains(s.rare.ties, r.hash)
	default:
		return slices.Contains(s.recent[:], r.hash) || s.rare != nil && s.rare.late.has(r.time, r.hash) || e.history.has(r.hash)
	}
}

func (e *Engine) isRadioRepeat(s *stream, in *Reading, r *reading) bool {
	at := e.clock.Listening
	if in.Stamp == Stamped && !e.unset(s, in.Time) {
		at = in.Time
	}
	rare, fields := s.needRare(), hashFields(e.config.Schema, r.fields)
	if s.readings > 0 && rare.countedFields == fields && abs(at-rare.countedAt) < s.profile.Dedupe {
		return true
	}
	rare.countedFields, rare.countedAt = fields, at
	return false
}

func (e *Engine) rememberReleased(s *stream, r *reading) {
	if s.ownClock {
		e.history.add(r.hash)
	}
	switch {
	case r.time > s.released:
		if s.rare != nil && s.rare.ties != nil {
			s.rare.ties = nil
		}
	case s.ownClock && len(s.needRare().ties) < maxTies:
		s.rare.ties = append(s.rare.ties, s.recent[0])
	}
	copy(s.recent[1:], s.recent[:])
	s.recent[0], s.released = r.hash, r.time
}

func abs(d Micros) Micros { return max(d, -d) }
