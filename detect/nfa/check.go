package nfa

import (
	"fmt"
	"slices"

	"edgecep/detect/expr"
)

// Limits on a Pattern, far above real use. A set must have room for every step and the end.
const (
	maxSteps = 60
	maxTimes = 100_000
)

const wholeRule = -1

// briefWithin holds too few readings, at the rates that sensors report, for their stretches to pass the usual limit.
const briefWithin = 10 * 60 * 1_000_000

type problems []Problem

func (ps *problems) refuse(wrong bool, step int, key, text string) {
	if wrong {
		*ps = append(*ps, Problem{Step: step, Key: key, Text: text})
	}
}

func (ps *problems) warn(risky bool, step int, key, text string) {
	if risky {
		*ps = append(*ps, Problem{Step: step, Key: key, Text: text, Warning: true})
	}
}

// Check returns every reason to refuse the pattern, and every warning. Compile needs a pattern that was not refused.
func (p *Pattern) Check() []Problem {
	var found problems
	found.refuse(len(p.Steps) == 0, wholeRule, "step", "a sequence needs at least one step")
	found.refuse(len(p.Steps) > maxSteps, wholeRule, "step", fmt.Sprintf("a sequence has at most %d steps", maxSteps))
	if len(found) > 0 {
		return found
	}
	for i := range p.Steps {
		found.checkLoop(i, &p.Steps[i])
		found.checkPlace(i, p)
		found.checkGrowth(i, p)
	}
	found.checkRule(p)
	return found
}

func (ps *problems) checkLoop(i int, s *Step) {
	if s.Link.negates() {
		ps.refuse(s.Looping, i, "times", fmt.Sprintf("a %s step takes no readings, so it cannot have times", s.Link))
		ps.refuse(s.Optional, i, "optional", fmt.Sprintf("a %s step cannot be optional: it would forbid nothing", s.Link))
	}
	ps.refuse(s.Least < 1, i, "times", "times must be at least 1; for a step that may be left out, set optional = true")
	ps.refuse(s.Most != 0 && s.Most < s.Least, i, "times", fmt.Sprintf("times = [%d, %d] has its larger number first", s.Least, s.Most))
	ps.refuse(max(s.Least, s.Most) > maxTimes, i, "times", fmt.Sprintf("times can be at most %d", maxTimes))
	ps.refuse(s.Consecutive && !s.Looping, i, "consecutive", `consecutive needs times; to follow the step before directly, set link = "next"`)
	ps.refuse(s.Combinations && !s.Looping, i, "combinations", "combinations needs times")
	ps.refuse(s.Greedy && !s.Looping, i, "greedy", "greedy needs times")
	ps.refuse(s.Combinations && s.Consecutive, i, "combinations", "combinations may skip readings and consecutive may not; choose one")
	ps.refuse(s.Combinations && s.Greedy, i, "combinations", "combinations may skip readings and greedy takes them all; choose one")
	ps.refuse(s.Until != nil && s.Most != 0, i, "until", `until ends an open loop, so it needs times = "n+"`)
}

func (ps *problems) checkPlace(i int, p *Pattern) {
	s := &p.Steps[i]
	ps.refuse(p.stepNamed(s.Name) < i, i, "name", fmt.Sprintf("another step is already named %q", s.Name))
	ps.refuse(p.Within > 0 && s.Gap > p.Within, i, "gap", "gap is longer than within, so it could never run out")
	ps.refuse(s.Greedy && i == len(p.Steps)-1, i, "greedy", "greedy does nothing on the last step, which matches as soon as it has its minimum")
	if i == 0 {
		ps.refuse(s.Link.negates(), i, "link", fmt.Sprintf("a sequence cannot begin with %s: there is no reading for it to follow", s.Link))
		ps.refuse(s.Gap > 0, i, "gap", "gap is the time since the step before, and the first step has none")
		return
	}
	before := &p.Steps[i-1]
	ps.refuse(s.Link.negates() && before.Optional, i, "link", fmt.Sprintf("%s cannot come straight after an optional step", s.Link))
	ps.refuse(s.Optional && before.Greedy, i, "optional", "an optional step cannot come straight after a greedy one")
	ps.refuse(s.Link == NotFollowedBy && p.atEnd(i) && p.Within == 0 && p.endGap() == 0, i, "link",
		"a sequence that ends in not_followed_by needs within, to say how long to wait")
	ps.refuse(s.Link.negates() && s.Gap > 0 && !p.atEnd(i), i, "gap",
		fmt.Sprintf("a %s step takes no reading for gap to measure; put gap on the step after it", s.Link))
}

func (ps *problems) checkGrowth(i int, p *Pattern) {
	s := &p.Steps[i]
	const limit = "; past limits.partial_matches some are dropped and counted"
	ps.warn(s.Combinations, i, "combinations", "combinations can double the partial matches with every reading"+limit)
	ps.warn(s.Link == FollowedByAny && i > 0 && (p.AfterMatch != Restart || s.Looping || !p.atEnd(i)), i, "link",
		"followed_by_any makes another partial match from every reading that it could take"+limit)
	totalled := slices.ContainsFunc(p.Aggregates, func(a expr.Aggregate) bool {
		return a.Step == i && (a.Func == expr.Sum || a.Func == expr.Avg)
	})
	long := s.Looping && s.Most == 0 && (p.Within == 0 || p.Within > briefWithin)
	if i+1 < len(p.Steps) && !s.Greedy && !s.Combinations && p.Steps[i+1].Link != Next {
		ps.warn(long && totalled, i, "times",
			"every stretch of this step's readings has its own total, and so its own partial match; greedy = true keeps only the longest"+limit)
	}
}

func (ps *problems) checkRule(p *Pattern) {
	if p.AfterMatch == SkipToFirst || p.AfterMatch == SkipToLast {
		at := p.stepNamed(p.SkipStep)
		ps.refuse(at < 0, wholeRule, "after_match", fmt.Sprintf("no step is named %q", p.SkipStep))
		ps.warn(at >= 0 && p.Steps[at].Link.negates(), wholeRule, "after_match",
			fmt.Sprintf("step %q takes no readings, so nothing is skipped", p.SkipStep))
	}
	timed := p.Within > 0 || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Gap > 0 })
	ps.refuse(p.OnTimeout && !timed, wholeRule, "on_timeout", "on_timeout needs within or a gap, or no time could run out")
	ps.warn(p.AfterMatch.holds() && p.Within == 0, wholeRule, "after_match",
		fmt.Sprintf("%s holds a match back while an earlier partial match is alive, which without within can be for ever", p.AfterMatch))
}
