package nfa

import (
	"cmp"
	"math"
	"slices"

	"edgecep/detect/expr"
)

// naive is a matcher that keeps every partial match whole, and works everything out afresh each time.
type naive struct {
	*rule
	readings       []reading
	alive          []*attempt
	finished, held []*attempt
	timeouts       [][]pick
	results        []Result
}

type pick struct{ reading, step int }

type attempt struct {
	picks    []pick
	waits    []wait
	complete bool
	madeAt   int64
}

// wait is one way to go on. Its step is past the last if only negations remain.
type wait struct {
	step     int
	link     Link
	guards   []int
	deadline int64
}

// runNaive returns the results, or false if more than most partial matches were alive at once.
func runNaive(r *rule, readings []reading, most int) ([]Result, bool) {
	n := &naive{rule: r, readings: readings}
	for i, reading := range readings {
		n.passTime(reading.time)
		fresh := &attempt{waits: n.waitsAfter(nil)}
		for _, a := range append(slices.Clone(n.alive), fresh) {
			n.show(a, i)
		}
		if n.settle(); len(n.alive) > most {
			return nil, false
		}
	}
	n.passTime(math.MaxInt64 - 1)
	return n.results, true
}

func (n *naive) waitsAfter(picks []pick) (waits []wait) {
	at, limit := -1, func(int64) int64 { return math.MaxInt64 }
	if len(picks) > 0 {
		at = picks[len(picks)-1].step
		limit = func(gap int64) int64 {
			first, last := n.readings[picks[0].reading].time, n.readings[picks[len(picks)-1].reading].time
			return min(first+cmp.Or(n.Within, math.MaxInt64-first), last+cmp.Or(gap, math.MaxInt64-last))
		}
		step, count := n.Steps[at], len(n.valuesOf(picks, at, expr.DeviceSlot))
		if step.Most == 0 || count < step.Most {
			link := map[[2]bool]Link{{true, false}: Next, {false, true}: FollowedByAny}[[2]bool{step.Consecutive, step.Combinations}]
			waits = append(waits, wait{step: at, link: link, deadline: limit(0)})
		}
		if count < step.Least {
			return waits
		}
	}
	var guards []int
	var guardsGap int64
	for at++; at < len(n.Steps); at++ {
		step := n.Steps[at]
		if step.Link == NotNext || step.Link == NotFollowedBy {
			guards, guardsGap = append(slices.Clone(guards), at), max(guardsGap, step.Gap)
			continue
		}
		if waits = append(waits, wait{at, step.Link, guards, limit(step.Gap)}); !step.Optional {
			return waits
		}
	}
	if len(picks) == 0 {
		return waits
	}
	return append(waits, wait{step: at, guards: guards, deadline: limit(guardsGap)})
}

func (n *naive) valuesOf(picks []pick, step int, slot expr.Slot) (values []float64) {
	for _, p := range picks {
		if v := n.readings[p.reading].fill(nil)[slot]; p.step == step && v.Known() {
			values = append(values, v.Num)
		}
	}
	return values
}

func (n *naive) aggregate(picks []pick, a expr.Aggregate) expr.Value {
	if a.Func == expr.Count {
		return expr.Number(float64(len(n.valuesOf(picks, a.Step, expr.DeviceSlot))))
	}
	values, sum := n.valuesOf(picks, a.Step, a.Slot), 0.0
	if len(values) == 0 {
		return expr.Value{}
	}
	for _, v := range values {
		sum += v
	}
	return expr.Number(map[expr.Func]float64{
		expr.First: values[0], expr.Last: values[len(values)-1], expr.Min: slices.Min(values), expr.Max: slices.Max(values),
		expr.Sum: sum, expr.Avg: sum / float64(len(values)),
	}[a.Func])
}

func (n *naive) show(a *attempt, index int) {
	env := &expr.Env{Row: n.readings[index].fill(nil)}
	for _, aggregate := range n.Aggregates {
		env.Aggregates = append(env.Aggregates, n.aggregate(a.picks, aggregate))
	}
	waits := a.waits
	a.waits = nil
	for _, w := range waits {
		vetoed, broken := n.judgeGuards(&w, env)
		if vetoed || broken && w.step == len(n.Steps) {
			continue
		}
		if w.step == len(n.Steps) {
			n.keep(a, w, index)
			continue
		}
		step := n.Steps[w.step]
		seen := n.sees(w.step, env)
		when := seen && step.When.Eval(env) == expr.True
		until := seen && step.Until != nil && step.Until.Eval(env) == expr.True
		repeating := len(a.picks) > 0 && a.picks[len(a.picks)-1].step == w.step
		goesOn := !seen || w.link == FollowedByAny || w.link == FollowedBy && !when
		if goesOn && !broken && (!until || !repeating) {
			a.waits = append(a.waits, w)
		}
		if when && !until {
			if n.grow(a, pick{index, w.step}); step.Greedy {
				return
			}
		}
	}
}

func (n *naive) sees(step int, env *expr.Env) bool {
	sight := expr.NewSight(n.schema, n.Steps[step].When, n.Steps[step].Until)
	return sight.Sees(env.Row)
}

// judgeGuards also takes from w each not_next that has now seen its reading.
func (n *naive) judgeGuards(w *wait, env *expr.Env) (vetoed, broken bool) {
	w.guards = slices.DeleteFunc(slices.Clone(w.guards), func(guard int) bool {
		step, seen := n.Steps[guard], n.sees(guard, env)
		if seen && step.When.Eval(env) == expr.True {
			vetoed, broken = vetoed || step.Link == NotNext, true
		}
		return seen && step.Link == NotNext
	})
	return vetoed, broken
}

func (n *naive) grow(a *attempt, p pick) {
	longer := &attempt{picks: append(slices.Clone(a.picks), p)}
	n.alive = append(n.alive, longer)
	for _, w := range n.waitsAfter(longer.picks) {
		n.keep(longer, w, p.reading)
	}
}

func (n *naive) keep(a *attempt, w wait, index int) {
	if w.step == len(n.Steps) && len(w.guards) == 0 {
		n.finish(a, n.readings[index].time)
	} else {
		a.waits = append(a.waits, w)
	}
}

func (n *naive) finish(a *attempt, time int64) {
	a.complete, a.madeAt, n.finished = true, time, append(n.finished, a)
}

func (n *naive) passTime(now int64) {
	for {
		due := int64(math.MaxInt64)
		for _, a := range n.alive {
			for _, w := range a.waits {
				due = min(due, w.deadline)
			}
		}
		if due > now {
			return
		}
		n.runOut(due)
		n.settle()
	}
}

func (n *naive) runOut(due int64) {
	var expired []*attempt
	for _, a := range n.alive {
		a.waits = slices.DeleteFunc(a.waits, func(w wait) bool {
			needsReading := slices.ContainsFunc(w.guards, func(g int) bool { return n.Steps[g].Link == NotNext })
			if w.deadline == due && w.step == len(n.Steps) && !needsReading {
				n.finish(a, due)
			}
			return w.deadline == due
		})
		if len(a.waits) == 0 && !a.complete && n.OnTimeout {
			expired = append(expired, a)
		}
	}
	slices.SortFunc(expired, func(a, b *attempt) int {
		if n.AfterMatch == Restart && len(a.picks) != len(b.picks) {
			return len(b.picks) - len(a.picks)
		}
		return queueOrder(a, b)
	})
	for _, a := range expired {
		if n.AfterMatch != Restart || len(n.finished) == 0 && !slices.ContainsFunc(n.timeouts, a.readingsAreIn) {
			n.timeouts = append(n.timeouts, a.picks)
			n.publish(a.picks, true, due)
		}
	}
}

func (a *attempt) readingsAreIn(others []pick) bool {
	return !slices.ContainsFunc(a.picks, func(p pick) bool {
		return !slices.ContainsFunc(others, func(o pick) bool { return o.reading == p.reading })
	})
}

func queueOrder(a, b *attempt) int {
	end := pick{reading: math.MaxInt}
	return slices.CompareFunc(append(slices.Clone(a.picks), end), append(slices.Clone(b.picks), end), func(p, q pick) int {
		return cmp.Or(cmp.Compare(p.reading, q.reading), cmp.Compare(p.step, q.step))
	})
}

func (n *naive) settle() {
	n.alive = slices.DeleteFunc(n.alive, func(a *attempt) bool { return len(a.waits) == 0 })
	slices.SortFunc(n.finished, queueOrder)
	n.held, n.finished = append(n.held, n.finished...), nil
	slices.SortStableFunc(n.held, func(a, b *attempt) int { return a.picks[0].reading - b.picks[0].reading })
	startedBefore := func(reading int) func(*attempt) bool {
		return func(a *attempt) bool { return a.picks[0].reading < reading }
	}
	for len(n.held) > 0 {
		match := n.held[0]
		if n.AfterMatch != Restart && n.AfterMatch != NoSkip && slices.ContainsFunc(n.alive, startedBefore(match.picks[0].reading)) {
			return
		}
		n.publish(match.picks, false, match.madeAt)
		skipped := startedBefore(n.resume(match.picks))
		n.alive, n.held = slices.DeleteFunc(n.alive, skipped), slices.DeleteFunc(n.held[1:], skipped)
	}
}

func (n *naive) resume(picks []pick) int {
	named := slices.DeleteFunc(slices.Clone(picks), func(p pick) bool { return n.Steps[p.step].Name != n.SkipStep })
	if len(named) == 0 {
		named = []pick{{}}
	}
	return map[AfterMatch]int{
		Restart: math.MaxInt, SkipToNext: picks[0].reading + 1, SkipPastLast: picks[len(picks)-1].reading + 1,
		SkipToFirst: named[0].reading, SkipToLast: named[len(named)-1].reading,
	}[n.AfterMatch]
}

func (n *naive) publish(picks []pick, timeout bool, time int64) {
	result := Result{Timeout: timeout, Time: time}
	for i, p := range picks {
		if i == 0 || p.step != picks[i-1].step {
			result.Steps = append(result.Steps, Taken{Step: p.step})
		}
		taken := &result.Steps[len(result.Steps)-1]
		taken.Events = append(taken.Events, &Event{Seq: uint64(p.reading)})
		result.Approximate = result.Approximate || n.readings[p.reading].approximate
	}
	for i := range result.Steps {
		if taken := &result.Steps[i]; len(taken.Events) > 100 {
			taken.Omitted = len(taken.Events) - 15
			taken.Events = slices.Delete(taken.Events, 5, 5+taken.Omitted)
		}
	}
	n.results = append(n.results, result)
}
