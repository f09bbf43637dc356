// Package nfa matches sequences of readings, with the meaning of Apache Flink's CEP library.
package nfa

import (
	"slices"

	"edgecep/detect/expr"
)

// Link says how a step follows the one before it.
type Link uint8

// The links.
const (
	FollowedBy Link = iota
	Next
	FollowedByAny
	NotNext
	NotFollowedBy
)

func (l Link) String() string {
	return [...]string{"followed_by", "next", "followed_by_any", "not_next", "not_followed_by"}[l]
}

func (l Link) negates() bool { return l == NotNext || l == NotFollowedBy }

// AfterMatch says which partial matches a published match drops.
type AfterMatch uint8

// The strategies. All but Restart are Flink's.
const (
	Restart AfterMatch = iota
	NoSkip
	SkipPastLast
	SkipToNext
	SkipToFirst
	SkipToLast
)

func (a AfterMatch) String() string {
	return [...]string{"restart", "no_skip", "skip_past_last", "skip_to_next", "skip_to_first", "skip_to_last"}[a]
}

// holds reports whether a match waits for the partial matches that started before it.
func (a AfterMatch) holds() bool { return a != Restart && a != NoSkip }

// Step is one step of a Pattern.
type Step struct {
	Name string
	// Until may be nil.
	When, Until *expr.Condition
	Link        Link
	// Least and Most bound the step's readings; both are 1 without `times`. A Most of zero is no bound.
	Least, Most int
	// Looping says that `times` was given.
	Looping                                     bool
	Consecutive, Combinations, Optional, Greedy bool
	// Gap is in microseconds; zero is no bound.
	Gap int64
}

// Pattern is a sequence rule.
type Pattern struct {
	Steps []Step
	// Aggregates is the list that the steps' conditions were compiled against.
	Aggregates []expr.Aggregate
	// Within is in microseconds; zero is no bound.
	Within     int64
	AfterMatch AfterMatch
	// SkipStep names the step of SkipToFirst and SkipToLast.
	SkipStep  string
	OnTimeout bool
}

func (p *Pattern) stepNamed(name string) int {
	return slices.IndexFunc(p.Steps, func(s Step) bool { return s.Name == name })
}

// atEnd reports whether only optional steps and negations follow step i.
func (p *Pattern) atEnd(i int) bool {
	return !slices.ContainsFunc(p.Steps[i+1:], func(s Step) bool { return !s.Optional && !s.Link.negates() })
}

// endGap is how long the negations that end the pattern wait after the last reading, or zero to wait for Within.
func (p *Pattern) endGap() (gap int64) {
	for i, s := range p.Steps {
		if s.Link.negates() && p.atEnd(i) {
			gap = max(gap, s.Gap)
		}
	}
	return gap
}

// Problem is a reason to refuse a Pattern, or a warning about it.
type Problem struct {
	// Step indexes Pattern.Steps; it is -1 for the rule itself.
	Step int
	// Key is the configuration key at fault.
	Key     string
	Text    string
	Warning bool
}
