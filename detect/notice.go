package detect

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
