package agent

import (
	"slices"

	"edgecep/detect"
)

// The notices that the agent gives.
const (
	noticeDisconnected   detect.NoticeKind = "disconnected"
	noticeUnreachable    detect.NoticeKind = "broker_unreachable"
	noticeSessionLost    detect.NoticeKind = "session_lost"
	noticeClientIDInUse  detect.NoticeKind = "client_id_in_use"
	noticeRefused        detect.NoticeKind = "subscription_refused"
	noticeDowngraded     detect.NoticeKind = "subscription_qos0"
	noticeRedelivered    detect.NoticeKind = "redelivered"
	noticeQueueLimit     detect.NoticeKind = "queue_limit"
	noticeTopicReplaced  detect.NoticeKind = "topic_replaced"
	noticeUndeliverable  detect.NoticeKind = "undeliverable"
	noticeStateDamaged   detect.NoticeKind = "state_damaged"
	noticeStateLost      detect.NoticeKind = "state_lost"
	noticeNoInput        detect.NoticeKind = "no_input"
	noticeNotSaving      detect.NoticeKind = "state_not_saved"
	noticeSavingAgain    detect.NoticeKind = "state_saved_again"
	noticeReloadFailed   detect.NoticeKind = "reload_failed"
	noticeNeedsRestart   detect.NoticeKind = "needs_restart"
	noticeRecording      detect.NoticeKind = "recording_failed"
	noticeIgnoredCommand detect.NoticeKind = "command_ignored"
)

// A kind's first notice goes out at once. While it recurs, the pause between its reports doubles.
const (
	firstNoticePause = 2 * detect.Second
	lastNoticePause  = 5 * detect.Minute
)

// noticeBoard limits the rate of notices without losing their counts. It holds one entry for each kind.
type noticeBoard struct {
	entries []noticeEntry
}

type noticeEntry struct {
	// waiting has not been reported. Unsent has been logged, and waits for the broker.
	waiting, unsent   detect.Notice
	quietUntil, pause detect.Micros
}

func (b *noticeBoard) add(notice detect.Notice, now detect.Micros) {
	i := slices.IndexFunc(b.entries, func(e noticeEntry) bool { return e.waiting.Kind == notice.Kind })
	if i < 0 {
		i, b.entries = len(b.entries), append(b.entries, noticeEntry{})
	}
	e := &b.entries[i]
	if e.waiting.Count == 0 && now >= e.quietUntil+e.pause {
		e.pause = 0
	}
	// Whoever asked for a reload is waiting for its answer, and a late one could follow a reload that worked.
	if notice.Kind == noticeReloadFailed || notice.Kind == noticeNeedsRestart {
		e.quietUntil = now
	}
	e.waiting = merge(e.waiting, notice)
}

func merge(older, newer detect.Notice) detect.Notice {
	newer.Count += older.Count
	return newer
}

// report gives log the notices whose pause is over, or all of them.
func (b *noticeBoard) report(now detect.Micros, all bool, log func(detect.Notice)) {
	for i := range b.entries {
		if e := &b.entries[i]; e.waiting.Count > 0 && (all || now >= e.quietUntil) {
			log(e.waiting)
			e.unsent, e.waiting.Count = merge(e.unsent, e.waiting), 0
			e.pause = min(max(2*e.pause, firstNoticePause), lastNoticePause)
			e.quietUntil = now + e.pause
		}
	}
}

// takeUnsent returns a notice that has been logged but not published.
func (b *noticeBoard) takeUnsent() (detect.Notice, bool) {
	for i := range b.entries {
		if notice := b.entries[i].unsent; notice.Count > 0 {
			b.entries[i].unsent.Count = 0
			return notice, true
		}
	}
	return detect.Notice{}, false
}

func (b *noticeBoard) due() detect.Micros {
	due := detect.Never
	for i := range b.entries {
		if e := &b.entries[i]; e.waiting.Count > 0 {
			due = min(due, e.quietUntil)
		}
	}
	return due
}
