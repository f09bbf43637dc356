package nfa

import (
	"fmt"
	"slices"
	"testing"
)

func TestCheck(t *testing.T) {
	step, open := once(FollowedBy, "x > 0"), loop("x > 0", 1, 0)
	notNext, absent := once(NotNext, "y > 0"), once(NotFollowedBy, "y > 0")
	optional := func(d *draft) { d.Optional = true }
	greedy := func(d *draft) { d.Greedy = true }
	consecutive := func(d *draft) { d.Consecutive = true }
	combinations := func(d *draft) { d.Combinations = true }
	gap := func(d *draft) { d.Gap = 5 }
	until := func(d *draft) { d.until = "y > 0" }
	for _, c := range []struct {
		pattern Pattern
		steps   []draft
		want    string
	}{
		{Pattern{}, nil, "[-1 step]"},
		{Pattern{}, []draft{step, absent}, "[1 link]"},
		{Pattern{}, []draft{step, absent, step.with(optional)}, "[1 link]"},
		{Pattern{}, []draft{step, absent.with(gap)}, "[]"},
		{Pattern{}, []draft{step, absent, step}, "[]"},
		{Pattern{}, []draft{step, absent.with(gap), step}, "[1 gap]"},
		{Pattern{}, []draft{notNext, step}, "[0 link]"},
		{Pattern{}, []draft{step, notNext.with(optional), step}, "[1 optional]"},
		{Pattern{}, []draft{step, notNext.with(func(d *draft) { d.Looping = true })}, "[1 times]"},
		{Pattern{}, []draft{step, step.with(optional), notNext}, "[2 link]"},
		{Pattern{}, []draft{step.with(consecutive)}, "[0 consecutive]"},
		{Pattern{}, []draft{step.with(greedy), step}, "[0 greedy]"},
		{Pattern{}, []draft{step.with(combinations)}, "[0 combinations 0 combinations?]"},
		{Pattern{}, []draft{open.with(combinations).with(consecutive)}, "[0 combinations 0 combinations?]"},
		{Pattern{}, []draft{open.with(combinations).with(greedy), step}, "[0 combinations 0 combinations?]"},
		{Pattern{}, []draft{open.with(greedy)}, "[0 greedy]"},
		{Pattern{}, []draft{open.with(greedy), step.with(optional), step}, "[1 optional]"},
		{Pattern{}, []draft{open.with(until)}, "[]"},
		{Pattern{}, []draft{loop("x > 0", 2, 3).with(until)}, "[0 until]"},
		{Pattern{}, []draft{loop("x > 0", 3, 2)}, "[0 times]"},
		{Pattern{}, []draft{loop("x > 0", 0, 2)}, "[0 times]"},
		{Pattern{}, []draft{loop("x > 0", maxTimes+1, 0)}, "[0 times]"},
		{Pattern{}, []draft{step.with(gap)}, "[0 gap]"},
		{Pattern{Within: 4}, []draft{step, step.with(gap)}, "[1 gap]"},
		{Pattern{Within: 5}, []draft{step, step.with(gap)}, "[]"},
		{Pattern{OnTimeout: true}, []draft{step, step}, "[-1 on_timeout]"},
		{Pattern{Within: 5, AfterMatch: SkipToLast, SkipStep: "z"}, []draft{step}, "[-1 after_match]"},
		{Pattern{Within: 5, AfterMatch: SkipToLast, SkipStep: "b"}, []draft{step, absent}, "[-1 after_match?]"},
		{Pattern{AfterMatch: SkipPastLast}, []draft{step, step}, "[-1 after_match?]"},
		{Pattern{}, []draft{open, once(FollowedBy, "x > avg(a.x)")}, "[0 times?]"},
		{Pattern{}, []draft{open.with(greedy), once(FollowedBy, "x > avg(a.x)")}, "[]"},
		{Pattern{}, []draft{step, once(FollowedByAny, "y > 0")}, "[]"},
		{Pattern{}, []draft{step, once(FollowedByAny, "y > 0"), step}, "[1 link?]"},
	} {
		r := newRule(t, c.pattern, c.steps...)
		if got := places(r.Check()); got != c.want {
			t.Errorf("%s\ngot %s, want %s", r, got, c.want)
		}
	}
	twins := newRule(t, Pattern{}, step, step)
	if twins.Steps[1].Name = "a"; places(twins.Check()) != "[1 name]" {
		t.Errorf("two steps with one name: %v", twins.Check())
	}
}

// places lists each problem's step and key, with a question mark for a warning.
func places(found []Problem) string {
	var texts []string
	for _, p := range found {
		texts = append(texts, fmt.Sprint(p.Step, " ", p.Key, map[bool]string{true: "?"}[p.Warning]))
	}
	return fmt.Sprint(texts)
}

func TestEditKeepsStateUnlessStepsChange(t *testing.T) {
	steps := []draft{loop("x < 3", 2, 0), once(FollowedBy, "x > avg(a.x) + 1")}
	k := newRule(t, Pattern{Within: day}, steps...).newKey(1000)
	k.offerEach(3, always(low))

	shorter := newRule(t, Pattern{Within: 60 * second, OnTimeout: true}, steps...).newKey(5)
	if err := shorter.load(k.save()); err != nil || shorter.matcher.Fingerprint() != k.matcher.Fingerprint() {
		t.Fatalf("editing within loses the state: %v", err)
	}
	shorter.drain()
	if got, want := describeAll(shorter.out.Results), []string{"timeout@60000000 a:0,1,2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	for _, first := range []draft{loop("x < 4", 2, 0), loop("x < 3", 3, 0), steps[0].with(func(d *draft) { d.until = "y > 0" })} {
		if newRule(t, Pattern{Within: day}, first, steps[1]).newKey(1000).matcher.Fingerprint() == k.matcher.Fingerprint() {
			t.Errorf("the fingerprint misses an edit to %+v", first)
		}
	}
}

func TestTrace(t *testing.T) {
	k := newRule(t, Pattern{Within: 10 * second}, loop("x > 80", 3, 3).with(func(d *draft) { d.Consecutive = true })).newKey(1000)
	var got []string
	k.out.Trace = func(action, detail string) { got = append(got, action+": "+detail) }
	k.offerEach(5, func(i int) float64 { return []float64{81, missing, 82, 70, 83}[i] })
	k.drain()
	want := []string{
		"started: step a took reading 1 of 3: x > 80 is true (x = 81)",
		"advanced: step a took reading 2 of 3: x > 80 is true (x = 82)",
		"broke: step a needed this reading: x > 80 is false (x = 70)",
		"started: step a took reading 1 of 3: x > 80 is true (x = 83)",
		"timed out: within = 10s ran out waiting for step a; readings taken: 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
