package agent

import (
	"edgecep/detect"
	"edgecep/mqtt"
)

// Commits wear the flash, so each waits as long as the promises allow.
const (
	// holdLimit is the longest that a reading which could matter goes unsaved, and urgentLimit one that touched a match.
	holdLimit   = 5 * detect.Second
	urgentLimit = detect.Second
	// commitAllowance is the part of those limits that is left for the commit itself.
	commitAllowance = 250 * detect.Millisecond
	// alertSpacing lets alerts that come thick and fast share commits. A lone one does not wait.
	alertSpacing = 15 * detect.Millisecond
	// listeningLimit is how much listening time a crash may take while something is being timed.
	listeningLimit = detect.Minute

	firstSaveRetry, lastSaveRetry = detect.Second, 30 * detect.Second
)

// saving decides when to commit and what to acknowledge.
type saving struct {
	// unacknowledged is in order of arrival.
	unacknowledged []heldMessage
	receipts       []mqtt.Receipt
	window         window

	// level is what the engine has unsaved. Unless that is nothing, arrivals begins with the oldest of it.
	level       detect.Unsaved
	arrivals    []arrival
	urgentSince detect.Micros

	// alertsFrom is the earliest commit for new alerts, and sentFrom the earliest just for striking out sent ones.
	alertsFrom, sentFrom detect.Micros
	savedListening       detect.Micros
	// failure is why the last commit failed, and failedAt the uptime at which commits began to.
	failure        error
	failedAt       detect.Micros
	retryAt, retry detect.Micros
}

type heldMessage struct {
	receipt   mqtt.Receipt
	listening detect.Micros
}

// arrival is a turn in which messages came, at any QoS.
type arrival struct{ listening, uptime detect.Micros }

func (s *saving) hold(receipt mqtt.Receipt, listening, now detect.Micros) {
	if n := len(s.arrivals); n == 0 || s.arrivals[n-1].uptime != now {
		s.arrivals = append(s.arrivals, arrival{listening, now})
	}
	if receipt.QoS > 0 {
		s.unacknowledged = append(s.unacknowledged, heldMessage{receipt, listening})
		s.window.arrived(now, len(s.unacknowledged))
	}
}

// saveAndAcknowledge acknowledges no message before whatever it changed is on disk, as long as the disk works.
func (l *loop) saveAndAcknowledge() {
	s := &l.saving
	l.noteUnsaved()
	switch {
	case s.failure != nil:
		l.release()
		l.acknowledgeBefore(detect.Never)
	case l.queued: // An alert may wait a moment for its commit, and so must the message behind it.
	case s.level == detect.Clean:
		l.acknowledgeBefore(detect.Never)
	case s.level == detect.Waiting:
		l.acknowledgeBefore(l.pipeline.OldestUnsavedWait())
	}
	if l.commitDue() > l.now {
		return
	}
	if s.window.fullAt(len(s.unacknowledged)) <= l.now {
		s.window.relieved()
	}
	l.commit()
}

// noteUnsaved keeps the ages of what is unsaved.
func (l *loop) noteUnsaved() {
	s := &l.saving
	switch s.level = l.pipeline.Unsaved(); s.level {
	case detect.Clean:
		s.arrivals = s.arrivals[:0]
	case detect.Waiting:
		for oldest := l.pipeline.OldestUnsavedWait(); len(s.arrivals) > 1 && s.arrivals[0].listening < oldest; {
			s.arrivals = s.arrivals[1:]
		}
	default:
	}
	if s.level != detect.Clean && len(s.arrivals) == 0 {
		s.arrivals = append(s.arrivals, arrival{l.clock.given, l.now})
	}
	if s.level == detect.Urgent || l.outbox.Unsaved() {
		s.urgentSince = min(s.urgentSince, l.now)
	}
}

// holdEnds returns the uptime by which the oldest unsaved reading must be saved.
func (s *saving) holdEnds() detect.Micros {
	switch s.level {
	case detect.Clean:
		return detect.Never
	case detect.Waiting:
		// These readings seem to change nothing, and the default wait ends at this same moment, which spares the write.
		return s.arrivals[0].uptime + holdLimit
	default:
		return s.arrivals[0].uptime + holdLimit - commitAllowance
	}
}

// commitDue returns the uptime at which to commit, if nothing else happens.
func (l *loop) commitDue() detect.Micros {
	s, c := &l.saving, &l.connection
	held := len(s.unacknowledged)
	switch {
	case s.failure != nil:
		return s.retryAt
	case l.rewrite, l.queued && c.leaving, held > 0 && c.backlog.betweenRounds(),
		l.clock.given-s.savedListening >= listeningLimit && l.pipeline.Counting():
		return l.now
	}
	due := min(s.window.fullAt(held), s.holdEnds())
	if l.queued {
		due = min(due, s.alertsFrom)
	} else if l.allSent() {
		due = min(due, s.sentFrom)
	}
	if s.urgentSince != detect.Never {
		due = min(due, s.urgentSince+urgentLimit-commitAllowance)
	}
	return due
}

// allSent reports whether the outbox has emptied since the last commit. Until the next, a crash sends its alerts again.
func (l *loop) allSent() bool { return l.outbox.Len() == 0 && l.outbox.Unsaved() }

// commit saves everything, and acknowledges it whether or not that worked: a full disk must not stop the alerts.
func (l *loop) commit() {
	s := &l.saving
	l.collect()
	l.flushRecording()
	if l.queued {
		s.alertsFrom = l.now + max(alertSpacing, s.window.traffic.batchTime)
	} else if l.allSent() {
		s.sentFrom = l.now + urgentLimit
	}
	err := l.save()
	if err != nil && s.failure == nil {
		s.failedAt = l.now
		l.store.MarkUnsaved()
	}
	l.acknowledgeBefore(detect.Never)
	l.now = l.systemTime().uptime
	s.level, s.arrivals, s.urgentSince = detect.Clean, s.arrivals[:0], detect.Never
	s.savedListening = l.clock.given

	changed := (err == nil) != (s.failure == nil)
	if s.failure = err; err != nil {
		s.retry = min(max(2*s.retry, firstSaveRetry), lastSaveRetry)
		s.retryAt = l.now + s.retry
	}
	if changed {
		l.reportSaving()
	}
}

func (l *loop) reportSaving() {
	if err := l.saving.failure; err != nil {
		l.notify(noticeNotSaving, "state is not being saved, so a restart would lose it; rules still run: %v", err)
	} else {
		l.saving.retry = 0
		l.notify(noticeSavingAgain, "state is being saved again")
	}
	l.collect()
	l.noteUnsaved()
	l.report.urge(l.now)
}

// acknowledgeBefore acknowledges the messages that arrived before a listening time.
func (l *loop) acknowledgeBefore(listening detect.Micros) {
	s := &l.saving
	s.receipts = s.receipts[:0]
	for _, held := range s.unacknowledged {
		if held.listening >= listening {
			break
		}
		s.receipts = append(s.receipts, held.receipt)
	}
	if len(s.receipts) > 0 {
		l.connection.link.Acknowledge(s.receipts)
		s.unacknowledged = append(s.unacknowledged[:0], s.unacknowledged[len(s.receipts):]...)
	}
}
