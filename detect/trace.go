package detect

// Action is what happened to a reading or a rule's key.
type Action string

// The actions that a Trace reports, besides the kinds of Alert and the actions of a sequence's matcher.
const (
	ActionLate       Action = "late"
	ActionRepeat     Action = "repeat"
	ActionCorrected  Action = "corrected"
	ActionFiltered   Action = "filtered"
	ActionIgnored    Action = "ignored"
	ActionStarted    Action = "started"
	ActionAdvanced   Action = "advanced"
	ActionBroke      Action = "broke"
	ActionWindow     Action = "window"
	ActionSuppressed Action = "suppressed"
)

// Trace is one step of an explanation.
type Trace struct {
	// Rule is empty for what happens to a reading before any rule sees it; Key is then the device.
	Rule   string
	Key    string
	Time   Micros
	Action Action
	// Detail gives the step, the condition and the values that decided it. It may hold a device's text.
	Detail string
}

// Observer lets a caller watch an Engine. A nil function costs nothing.
type Observer struct {
	// Trace is called for every decision.
	Trace func(Trace)
	// Reading is called for each reading that is accepted, with its corrected time. It must keep no reference.
	Reading func(device string, time Micros, reading *Reading)
}
