package config

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/internal/near"
)

func (r *ruleReader) readSequence() {
	before := len(r.loader.problems)
	steps := r.stepTables()
	pattern := &nfa.Pattern{Within: r.period("within", 0), OnTimeout: r.flag("on_timeout")}
	r.readAfterMatch(pattern)
	for i, t := range steps {
		pattern.Steps = append(pattern.Steps, r.readStep(t, r.steps[i]))
	}
	pattern.Aggregates = r.aggregates.List
	r.rule.Sequence, r.rule.Clear = pattern, r.condition(r.table, "clear", expr.InReading)
	r.checkPattern(pattern, steps, len(r.loader.problems) > before)
}

// stepTables also fills in the steps' names. A one-step rule is its own step.
func (r *ruleReader) stepTables() []table {
	if !r.has("step") {
		r.steps = []string{r.rule.Name}
		return []table{r.table}
	}
	r.refuse("is a key of a step; in a rule with steps, put it in the [[rule.step]] that it is for", strings.Fields(stepKeys)...)
	steps := r.tables("step", "name", stepSection)
	for i, t := range steps {
		t.require("name", `"sag"`)
		name := t.name("name")
		if name == "" {
			name = "step" + strconv.Itoa(i+1)
		}
		r.steps = append(r.steps, name)
	}
	return steps
}

func (r *ruleReader) readStep(t table, name string) nfa.Step {
	t.require("when", `"temperature > 80"`)
	step := nfa.Step{
		Name:         name,
		When:         r.condition(t, "when", expr.InStep),
		Until:        r.condition(t, "until", expr.InStep),
		Link:         choose(t, "link", t.text("link"), nfa.FollowedBy, nfa.FollowedBy, nfa.Next, nfa.FollowedByAny, nfa.NotNext, nfa.NotFollowedBy),
		Looping:      t.has("times"),
		Consecutive:  t.flag("consecutive"),
		Combinations: t.flag("combinations"),
		Optional:     t.flag("optional"),
		Greedy:       t.flag("greedy"),
		Gap:          t.period("gap", 0),
	}
	var ok bool
	if step.Least, step.Most, ok = parseTimes(t.fields["times"]); !ok {
		t.wrongType("times", `a count such as 3, a range such as [2, 4], or "3+" for three or more`)
		step.Least, step.Most = 1, 0
	}
	return step
}

// parseTimes returns a most of zero for an open loop.
func parseTimes(n *node) (least, most int, ok bool) {
	if n == nil {
		return 1, 1, true
	}
	if text, isText := n.value.(string); isText {
		digits, open := strings.CutSuffix(text, "+")
		least, err := strconv.Atoi(digits)
		return least, 0, open && err == nil
	}
	first, last := n, n
	if len(n.items) == 2 {
		first, last = n.items[0], n.items[1]
	}
	from, okFrom := first.value.(int64)
	to, okTo := last.value.(int64)
	clamp := func(count int64) int { return int(max(0, min(count, math.MaxInt32))) }
	return clamp(from), clamp(to), okFrom && okTo && (to > 0 || from <= 0)
}

func (r *ruleReader) readAfterMatch(pattern *nfa.Pattern) {
	strategy, step, named := strings.Cut(r.text("after_match"), ":")
	pattern.AfterMatch = choose(r.table, "after_match", strategy, nfa.Restart,
		nfa.Restart, nfa.NoSkip, nfa.SkipPastLast, nfa.SkipToNext, nfa.SkipToFirst, nfa.SkipToLast)
	step = strings.TrimSpace(step)
	switch needsStep := pattern.AfterMatch == nfa.SkipToFirst || pattern.AfterMatch == nfa.SkipToLast; {
	case needsStep && slices.Contains(r.steps, step):
		pattern.SkipStep = step
		return
	case needsStep && step == "":
		r.errorf("after_match", `%s needs a step, as in after_match = "%[1]s:STEP"`, strategy)
	case needsStep:
		r.errorf("after_match", "after_match: no step is named %q%s", step, near.Hint(step, r.steps))
	case named && strategy == pattern.AfterMatch.String():
		r.errorf("after_match", "%s takes no step; skip_to_first and skip_to_last do", strategy)
	case named && strategy == "":
		r.errorf("after_match", "after_match needs skip_to_first or skip_to_last before the colon")
	default:
		return
	}
	pattern.AfterMatch = nfa.Restart
}

// checkPattern reports what the matcher refuses. In a flawed pattern, some values are only stand-ins.
func (r *ruleReader) checkPattern(pattern *nfa.Pattern, steps []table, flawed bool) {
	if flawed && r.has("within") && pattern.Within == 0 {
		pattern.Within = math.MaxInt64
	}
	for _, problem := range pattern.Check() {
		t := r.table
		if problem.Step >= 0 {
			t = steps[problem.Step]
		}
		if problem.Warning {
			t.warnf(problem.Key, "%s", problem.Text)
		} else {
			t.errorf(problem.Key, "%s", problem.Text)
		}
	}
	if len(steps) == 0 || flawed {
		return
	}
	first := pattern.Steps[0]
	if first.Link == nfa.Next || first.Link == nfa.FollowedByAny {
		report := steps[0].warnf
		if first.Looping && !first.Consecutive && !first.Combinations {
			report = steps[0].errorf // It was meant for the repeats, which would match differently.
		}
		pattern.Steps[0].Link = nfa.FollowedBy
		report("link", "link says how a step follows the one before, and the first step has none; for repeats, use consecutive or combinations")
	}
	if len(steps) == 1 && first.Most == 1 && r.has("within") {
		r.warnf("within", "within does nothing, since one reading is a whole match; to wait, use times or for")
	}
}
