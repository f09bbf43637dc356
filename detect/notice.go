package detect

import (
	"cmp"
	"math"
	"slices"
)

// NoticeKind names something that was dropped, corrected or found amiss. It is also the name of its counter.
type NoticeKind string

// The notices that an Engine gives. Other layers add kinds of their own.
const (
	NoticeLate           NoticeKind = "late"
	NoticeRepeat         NoticeKind = "repeat"
	NoticeClockUnset     NoticeKind = "clock_unset"
	NoticeClockGlitch    NoticeKind = "clock_glitch"
	NoticeClockJump      NoticeKind = "clock_jump"
	NoticeClockStep      NoticeKind = "clock_step"
	NoticeGatewayClock   NoticeKind = "gateway_clock"
	NoticeClocksDisagree NoticeKind = "clocks_disagree"
	NoticeNoKey          NoticeKind = "no_key"
	NoticeStreamLimit    NoticeKind = "stream_limit"
	NoticeKeyLimit       NoticeKind = "key_limit"
	NoticeWaitingLimit   NoticeKind = "waiting_limit"
	NoticePartialLimit   NoticeKind = "partial_match_limit"
	NoticeWindowSkipped  NoticeKind = "window_skipped"
	NoticeDistinctLimit  NoticeKind = "distinct_limit"
	NoticeMuted          NoticeKind = "muted"
	NoticeForgotten      NoticeKind = "forgotten"
	NoticeRuleChanged    NoticeKind = "rule_changed"
	NoticeStateRecord    NoticeKind = "state_record_unreadable"
	NoticeAlwaysUnknown  NoticeKind = "always_unknown"
	NoticeTooSlow        NoticeKind = "too_slow"
)

// Notice reports Count occurrences of one kind; Text describes one of them, with devices' text quoted.
type Notice struct {
	Kind  NoticeKind
	Count int
	Text  string
}

// Notify counts occurrences of one kind. describe is called only for the first of that kind since the last Take.
func (e *Engine) Notify(kind NoticeKind, count int, describe func() string) {
	at, counted := slices.BinarySearchFunc(e.counters.Notices, kind, func(n Notice, kind NoticeKind) int { return cmp.Compare(n.Kind, kind) })
	if !counted {
		e.counters.Notices = slices.Insert(e.counters.Notices, at, Notice{Kind: kind})
	}
	total := &e.counters.Notices[at]
	total.Count += min(count, math.MaxInt-total.Count)
	for i := range e.output.Notices {
		if pending := &e.output.Notices[i]; pending.Kind == kind {
			pending.Count += count
			return
		}
	}
	total.Text = describe()
	e.output.Notices = append(e.output.Notices, Notice{kind, count, total.Text})
}
