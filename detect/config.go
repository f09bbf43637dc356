package detect

import (
	"time"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/detect/window"
)

// Config is everything that decides an Engine's results. It is not changed once in use.
type Config struct {
	Schema *expr.Schema
	Rules  []Rule
	// Thresholds are the defaults, in the order that conditions and templates were compiled against.
	Thresholds []Threshold
	Overrides  []Override
	// Inputs has an entry for each input, which Message.Input selects. Any other index gets Timing.
	Inputs  []InputTiming
	Timing  Timing
	MaxJump Micros
	// Zone is where hour() and weekday() are read.
	Zone   *time.Location
	Limits Limits
}

// Timing says how long a stream's readings wait for stragglers, and when a quiet stream is idle.
type Timing struct {
	OutOfOrder Micros
	Idle       Micros
}

// InputTiming is one input's Timing, with defaults filled in.
type InputTiming struct {
	Timing
	// Dedupe is how soon an equal reading is a radio repeat; zero is off.
	Dedupe Micros
}

// Threshold is a named value that conditions compare with.
type Threshold struct {
	Name  string
	Value expr.Value
}

// Override changes thresholds and timing for the devices that match one of its patterns. The last match wins.
type Override struct {
	Devices    []string
	Thresholds []Threshold
	OutOfOrder *Micros
	Idle       *Micros
}

// Limits bounds an Engine's memory.
type Limits struct {
	Streams int
	// Keys is per rule.
	Keys           int
	Waiting        int
	PartialMatches int
	Forget         Micros
}

// DefaultLimits returns limits that lie above real use.
func DefaultLimits() Limits {
	return Limits{Streams: 200_000, Keys: 250_000, Waiting: 1_000_000, PartialMatches: 1000, Forget: 7 * Day}
}

// Rule is one checked rule. Exactly one of Sequence, For, Silence and Window is set.
type Rule struct {
	Name     string
	Sequence *nfa.Pattern
	For      *For
	Silence  *Silence
	Window   *Window

	// Key is never empty; by default it is the device alone.
	Key   []expr.Slot
	Where *expr.Condition
	// Clear is nil for a rule that is not an alarm, and for a For rule that clears when its condition is false.
	Clear   *expr.Condition
	Include []expr.Slot
	// A zero period switches its feature off.
	Carry, Cooldown, Digest, Remind Micros

	Severity Severity
	// Message is nil for the default text. Topic is always set.
	Message *Template
	Topic   *Template
}

// IsAlarm reports whether the rule's alerts are later resolved.
func (r *Rule) IsAlarm() bool { return r.Clear != nil || r.For != nil || r.Silence != nil }

// For raises an alarm when a condition has held for a time.
type For struct {
	When     *expr.Condition
	Duration Micros
}

// Silence raises an alarm when a known key has given no reading for a time.
type Silence struct {
	Duration Micros
	Expect   []string
}

// Window judges a condition on each window as it closes.
type Window struct {
	Shape window.Shape
	When  *expr.Condition
	// Times is how many windows must meet When; at least 1.
	Times       int
	Consecutive bool
	// Within bounds the time from the first to the last of those windows' ends; zero is no bound.
	Within Micros
}
