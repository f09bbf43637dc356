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
	case in.Stamp == Stamped && e.seenBefore(s, in, r):
		e.noticeRepeat(s, 1, in.Time, "the same time and payload again")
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

func (e *Engine) seenBefore(s *stream, in *Reading, r *reading) bool {
	switch {
	case e.unset(s, in.Time):
		// A device that wakes with no clock sends the same stamp each time, so only a prompt copy is a repeat.
		return e.clock.Listening-s.heardAt < s.profile.OutOfOrder && (s.recent[0] == r.hash || s.queue.has(s.newest, r.hash))
	case in.Time > s.newest:
		if in.Time-s.newest <= e.config.MaxJump {
			return false
		}
		return s.rare != nil && s.rare.held != nil && s.rare.held.hash == r.hash ||
			s.queue.has(beforeAll, r.hash) || slices.Contains(s.recent[:], r.hash)
	}
	return s.queue.has(in.Time, r.hash) || in.Time <= s.released && slices.Contains(s.recent[:], r.hash) ||
		s.rare != nil && (in.Time == s.released && slices.Contains(s.rare.ties, r.hash) || s.rare.late.has(in.Time, r.hash))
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

func (s *stream) rememberReleased(r *reading) {
	switch {
	case r.time > s.released:
		if s.rare != nil {
			s.rare.ties = nil
		}
	case s.ownClock && len(s.needRare().ties) < maxTies:
		s.rare.ties = append(s.rare.ties, s.recent[0])
	}
	copy(s.recent[1:], s.recent[:])
	s.recent[0], s.released = r.hash, r.time
}

func abs(d Micros) Micros { return max(d, -d) }
