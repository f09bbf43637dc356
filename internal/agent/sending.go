package agent

import (
	"iter"
	"slices"

	"edgecep/detect"
	"edgecep/mqtt"
)

const (
	// A broker refuses a publication by closing the connection. One that was alone on its way for so many closings is
	// given up, so that it cannot hold back the rest.
	mostStrikes = 5
	// carefulCount is how many publications go one at a time after a closing: enough to get past all that were in flight.
	carefulCount = 2 * mqtt.MaxUnconfirmed
	// banPeriod is how long the agent leaves alone a topic of its own that the broker has refused.
	banPeriod = 10 * detect.Minute
	// quotedBytes is how much of a publication that is given up goes into the notice.
	quotedBytes = 400
)

// outgoing is a publication, and its place in the outbox if it has one.
type outgoing struct {
	mqtt.Publication
	seq uint64
}

// sending is what is on its way to the broker, and what is to go besides the outbox.
type sending struct {
	// flight is sent and not confirmed, oldest first. Ready is next, and is not saved.
	flight, ready []outgoing

	// restate asks for the retained topics of all raised and lately ended alarms to be published, through nextAlarm.
	restate    bool
	nextAlarm  func() (detect.AlarmStatus, bool)
	stopAlarms func()

	careful     int
	suspect     outgoing
	strikes     int
	bannedUntil map[string]detect.Micros
}

func (l *loop) canSend() bool {
	limit := mqtt.MaxUnconfirmed
	if l.sending.careful > 0 {
		limit = 1
	}
	return l.connection.subscription != nil && len(l.sending.flight) < limit
}

func (l *loop) send() {
	s := &l.sending
	for l.canSend() {
		next, ok := l.nextOutgoing()
		if !ok {
			if len(s.flight) == 0 {
				s.careful = 0
			}
			return
		}
		if next.seq != 0 || s.bannedUntil[next.Topic] <= l.now {
			s.flight = append(s.flight, next)
			l.connection.link.Publish(next.Publication)
		}
	}
}

func (l *loop) nextOutgoing() (outgoing, bool) {
	s := &l.sending
	if l.report.due <= l.now {
		return outgoing{Publication: l.takeStatus()}, true
	}
	if len(s.ready) > 0 {
		next := s.ready[0]
		s.ready = slices.Delete(s.ready, 0, 1)
		return next, true
	}
	if notice, ok := l.notices.takeUnsent(); ok {
		return outgoing{Publication: l.noticePublication(notice, l.clock.wall(l.now))}, true
	}
	if item, ok := l.outbox.Next(); ok {
		return outgoing{mqtt.Publication{Topic: item.Topic, Payload: item.Payload, Retain: item.Retain}, item.Seq}, true
	}
	if l.restateAlarm() {
		return l.nextOutgoing()
	}
	return outgoing{}, false
}

// restateAlarm makes the ended alarms ready, and then each raised one. It waits for an empty outbox, so it never overtakes a change.
func (l *loop) restateAlarm() bool {
	s := &l.sending
	if l.overflowed {
		l.overflowed = false
		s.restartAlarms()
	}
	if !s.restate || l.outbox.Len() > 0 || l.connection.leaving {
		return false
	}
	if s.nextAlarm == nil {
		s.nextAlarm, s.stopAlarms = iter.Pull(l.pipeline.Alarms())
		for _, alert := range l.endings.stillEnded(l.pipeline.Alarms(), l.clock.given) {
			l.makeReady(detect.AlarmChange{Alert: alert})
		}
		return true
	}
	alarm, ok := s.nextAlarm()
	if !ok {
		s.restate = false
		return false
	}
	l.makeReady(detect.AlarmChange{Raised: true, Alert: alarm.Alert})
	return true
}

func (l *loop) makeReady(change detect.AlarmChange) {
	for _, p := range l.alarmPublications(l.places, change) {
		l.sending.ready = append(l.sending.ready, outgoing{Publication: p})
	}
}

func (s *sending) restartAlarms() {
	if s.nextAlarm != nil {
		s.stopAlarms()
	}
	s.restate, s.nextAlarm = true, nil
}

func (l *loop) confirmed() {
	l.heard()
	s := &l.sending
	done := s.flight[0]
	s.flight, s.careful = slices.Delete(s.flight, 0, 1), max(s.careful-1, 0)
	if done.is(s.suspect) {
		s.strikes = 0
	}
	if done.seq != 0 {
		l.outbox.Done(done.seq)
		l.connection.published++
		l.report.changed(l.now)
	}
}

func (o outgoing) is(other outgoing) bool { return o.seq == other.seq && o.Topic == other.Topic }

// rewind takes back what was on its way. Retained messages are made afresh, so that none is stale.
func (l *loop) rewind() {
	s := &l.sending
	s.ready = slices.DeleteFunc(slices.Concat(s.flight, s.ready), func(o outgoing) bool { return o.seq != 0 || o.Retain })
	s.flight = nil
	l.outbox.Rewind()
}

// blameFlight reports whether a publication may be why the broker closed the connection.
func (l *loop) blameFlight() bool {
	s := &l.sending
	if len(s.flight) == 0 {
		return false
	}
	s.careful = carefulCount
	if len(s.flight) > 1 {
		return true
	}
	if !s.flight[0].is(s.suspect) {
		s.suspect, s.strikes = s.flight[0], 0
	}
	if s.strikes++; s.strikes == mostStrikes {
		l.giveUp(s.flight[0])
		s.flight, s.strikes = nil, 0
	}
	return true
}

func (l *loop) giveUp(refused outgoing) {
	if refused.seq != 0 {
		l.outbox.Done(refused.seq)
	} else {
		l.sending.bannedUntil[refused.Topic] = l.now + banPeriod
	}
	l.log.Error("the broker will not take this publication", "topic", refused.Topic, "payload", string(refused.Payload))
	l.notify(noticeUndeliverable, "the broker closed the connection %d times at %d bytes for %.200q, so they were given up; "+
		"check its size limit and access rules. They began: %q",
		mostStrikes, len(refused.Payload), refused.Topic, refused.Payload[:min(len(refused.Payload), quotedBytes)])
}
