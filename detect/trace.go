package detect

import (
	"fmt"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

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

func (e *Engine) trace(r *rule, key string, time Micros, action Action, detail func() string) {
	if e.observer.Trace == nil {
		return
	}
	text := detail()
	if e.assuming {
		text += " (in assumed time: the device is idle)"
	}
	e.observer.Trace(Trace{Rule: r.Name, Key: key, Time: time, Action: action, Detail: text})
}

func (e *Engine) traceStream(s *stream, time Micros, action Action, detail func() string) {
	if e.observer.Trace != nil {
		e.observer.Trace(Trace{Key: s.device, Time: time, Action: action, Detail: detail()})
	}
}

// traceIgnored says why a reading started nothing.
func (e *Engine) traceIgnored(r *rule, key string, in *nfa.Input) {
	if r.Sequence == nil && r.For == nil {
		return
	}
	e.trace(r, key, in.Time, ActionIgnored, func() string {
		first := r.Conditions()[0]
		if first.UsesAggregates() {
			return "it starts no match"
		}
		return verdict(first, in.Env)
	})
}

// verdict says what a condition came to, and from which values.
func verdict(c *expr.Condition, env *expr.Env) string {
	truth := [...]string{expr.False: "false", expr.True: "true", expr.Unknown: "unknown"}[c.Eval(env)]
	return fmt.Sprintf("%s is %s (%s)", c, truth, c.Explain(env))
}
