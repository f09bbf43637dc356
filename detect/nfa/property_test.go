package nfa

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var rounds = flag.Int("rounds", 1, "multiplies the number of random cases")

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func chance(rng *rand.Rand, percent int) bool { return rng.IntN(100) < percent }

func drawCondition(rng *rand.Rand, earlier []draft, looping bool) string {
	plain := oneOf(rng, "x > 0", "x > 1", "x < 2", "x < 3", "x == 3", "x == 0", "y > 1", "y < 3", "y == 0", "x > y", "x == 1 or y == 1", "has(y)")
	source := rng.IntN(len(earlier) + 1)
	if chance(rng, 70) || source == len(earlier) && !looping || source < len(earlier) && earlier[source].Link.negates() {
		return plain
	}
	name := string(rune('a' + source))
	aggregate := fmt.Sprintf("%s(%s.%s)", oneOf(rng, "first", "last", "min", "max", "sum", "avg"), name, oneOf(rng, "x", "y"))
	return oneOf(rng, "x >= "+aggregate+" or x == 1", "y < "+aggregate+" or count("+name+") == 0", plain+" and count("+name+") < 3")
}

func drawStep(rng *rand.Rand, earlier []draft) draft {
	d := once(oneOf(rng, FollowedBy, FollowedBy, FollowedBy, Next, FollowedByAny, NotNext, NotFollowedBy), "")
	if !d.Link.negates() && chance(rng, 55) {
		d.Looping, d.Least = true, 1+rng.IntN(3)
		d.Most = oneOf(rng, 0, 0, d.Least, d.Least+1, d.Least+2)
		d.Consecutive = chance(rng, 30)
		d.Combinations = !d.Consecutive && chance(rng, 15)
		d.Greedy = !d.Combinations && chance(rng, 25)
		if d.Most == 0 && chance(rng, 30) {
			d.until = drawCondition(rng, earlier, true) + " and y == 2"
		}
	}
	d.Optional = !d.Link.negates() && chance(rng, 20)
	if len(earlier) > 0 && chance(rng, 20) {
		d.Gap = 1 + rng.Int64N(4)
	}
	d.when = drawCondition(rng, earlier, d.Looping)
	return d
}

func drawRule(t testing.TB, rng *rand.Rand) *rule {
	for steps := 1 + rng.IntN(4); ; {
		var drafts []draft
		for range steps {
			drafts = append(drafts, drawStep(rng, drafts))
		}
		pattern := Pattern{Within: oneOf[int64](rng, 0, 4, 6, 9, 15), OnTimeout: chance(rng, 45), SkipStep: string(rune('a' + rng.IntN(steps)))}
		if chance(rng, 35) {
			pattern.AfterMatch = oneOf(rng, NoSkip, SkipPastLast, SkipToNext, SkipToFirst, SkipToLast)
		}
		if r := newRule(t, pattern, drafts...); !slices.ContainsFunc(r.Check(), func(p Problem) bool { return !p.Warning }) {
			return r
		}
	}
}

// drawReadings gives runs of like readings, some lacking a field, with ties in time.
func drawReadings(rng *rand.Rand, n int) []reading {
	readings, r := make([]reading, n), reading{}
	restless, sparse := oneOf(rng, 20, 60, 100), oneOf(rng, 0, 25)
	for i := range readings {
		r.time += oneOf[int64](rng, 0, 1, 1, 1, 1, 2, 4)
		if chance(rng, restless) {
			r.x, r.y = float64(rng.IntN(4)), float64(rng.IntN(4))
		}
		readings[i] = r
		readings[i].approximate = chance(rng, 4)
		if chance(rng, sparse) {
			*oneOf(rng, &readings[i].x, &readings[i].y) = missing
		}
	}
	return readings
}

// runDisturbed offers the readings, now and then restarting from what was last saved, stepping the clock,
// or running a clone on ahead. It saves only when told that the state changed.
func runDisturbed(t *testing.T, rng *rand.Rand, r *rule, readings []reading) (results []Result) {
	k, offset := r.newKey(1_000_000), int64(0)
	saved := k.save()
	harvest := func() {
		for _, result := range k.out.Results {
			result.Time -= offset
			results = append(results, result)
		}
		k.out = Output{Trace: k.out.Trace}
	}
	if chance(rng, 5) {
		k.out.Trace = func(string, string) {}
	}
	for _, reading := range readings {
		reading.time += offset
		if k.offer(reading); k.out.Changed {
			saved = k.save()
		}
		harvest()
		switch rng.IntN(12) {
		case 0:
			if err := k.load(saved); err != nil || !bytes.Equal(k.save(), saved) {
				t.Fatalf("saved state does not load as it was: %v\n%s", err, r)
			}
		case 1:
			by := rng.Int64N(2000) - 1000
			k.state.Shift(by)
			offset, saved = offset+by, k.save()
		case 2:
			ahead := key{matcher: k.matcher, state: k.state.Clone(), in: k.in}
			ahead.offer(reading)
			ahead.drain()
		}
	}
	k.drain()
	harvest()
	return results
}

func identities(results []Result) (ids []uint64) {
	for _, r := range results {
		ids = append(ids, r.Identity)
	}
	return ids
}

func TestAgreesWithNaiveMatcher(t *testing.T) {
	compared := 0
	for seed := range uint64(4000 * *rounds) {
		rng := rand.New(rand.NewPCG(seed, 1))
		r, readings := drawRule(t, rng), drawReadings(rng, 5+rng.IntN(25))
		want, ok := runNaive(r, readings, crowd)
		if !ok {
			continue
		}
		compared += len(want)
		got := runDisturbed(t, rng, r, readings)
		if !slices.Equal(describeAll(got), describeAll(want)) {
			t.Fatalf("seed %d: %s\n%v\n got %q\nwant %q", seed, r, readings, describeAll(got), describeAll(want))
		}
		calm := r.newKey(1_000_000)
		for _, reading := range readings {
			calm.offer(reading)
		}
		calm.drain()
		ids := identities(got)
		if !slices.Equal(ids, identities(calm.out.Results)) {
			t.Fatalf("seed %d: a restart changed an identity\n%s", seed, r)
		}
		if slices.Sort(ids); len(slices.Compact(ids)) != len(got) {
			t.Fatalf("seed %d: two results have one identity\n%s", seed, r)
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d results were compared", compared)
	}
}

// A key that is always taken to be crowded thins its starts at once, so short inputs show what thinning loses.
func TestThinningNeverLosesOrDelaysAnAlert(t *testing.T) {
	alertTimes := func(results []Result) (times []int64) {
		for _, r := range results {
			if !r.Timeout {
				times = append(times, r.Time)
			}
		}
		return times
	}
	thinned := 0
	for seed := range uint64(1500 * *rounds) {
		rng := rand.New(rand.NewPCG(seed, 2))
		r, readings := drawRule(t, rng), drawReadings(rng, 80)
		if slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Combinations }) {
			continue
		}
		r.AfterMatch, r.Within = Restart, r.Within*4
		exact, thin := r.newKey(1_000_000), r.newKey(1_000_000)
		for _, reading := range readings {
			for k, crowded := range map[*key]bool{exact: false, thin: true} {
				if k.state.Len() > 0 {
					k.state.crowded = crowded
				}
				k.offer(reading)
			}
			if thin.state.Len() < exact.state.Len() {
				thinned++
			}
			if exact.state.Len() > 1000 {
				break
			}
		}
		exact.drain()
		thin.drain()
		if got, want := alertTimes(thin.out.Results), alertTimes(exact.out.Results); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s\n%v\nalerts at %v, want %v", seed, r, readings, got, want)
		}
	}
	if thinned < 500 {
		t.Errorf("thinning took effect at only %d readings", thinned)
	}
}

func TestLongStepsAgreeWithNaiveMatcher(t *testing.T) {
	// Partial matches that start on different values take each other's readings in turn.
	skipping := loop("count(a) == 0 and y == 9 or x == first(a.x)", 1, 0).with(func(d *draft) { d.Greedy = true })
	for name, r := range map[string]*rule{
		"counted":  newRule(t, Pattern{Within: 190, OnTimeout: true}, loop("x < 3", 110, 110)),
		"averaged": newRule(t, Pattern{Within: 230}, loop("x < 3", 105, 105), once(Next, "y > avg(a.y)")),
		"skipping": newRule(t, Pattern{AfterMatch: NoSkip}, skipping, once(Next, "x == 3 and count(a) > 90")),
	} {
		rng := rand.New(rand.NewPCG(3, 3))
		readings := make([]reading, 400)
		for i := range readings {
			readings[i] = reading{time: int64(i + i/2), x: float64(1 + rng.IntN(3)), y: float64(rng.IntN(4)), approximate: i == 50}
			if chance(rng, 60) {
				readings[i].x = float64(1 + i%2)
			}
			if i < 5 {
				readings[i].y = 9
			}
		}
		want, _ := runNaive(r, readings, 1000)
		got := describeAll(runDisturbed(t, rng, r, readings))
		if !slices.Equal(got, describeAll(want)) || !slices.ContainsFunc(want, func(r Result) bool { return r.Steps[0].Omitted > 0 }) {
			t.Errorf("%s:\n got %q\nwant %q, some with omissions", name, got, describeAll(want))
		}
	}
}

func FuzzCode(f *testing.F) {
	setUp := func(t testing.TB, seed uint64) (*key, []reading) {
		rng := rand.New(rand.NewPCG(seed, 4))
		return drawRule(t, rng).newKey(50), drawReadings(rng, 24)
	}
	for seed := range uint64(24) {
		k, readings := setUp(f, seed)
		for _, reading := range readings[:12] {
			k.offer(reading)
		}
		record := k.save()
		f.Add(seed, record)
		for i := max(0, len(record)-40); i < len(record); i += 2 {
			f.Add(seed, slices.Replace(slices.Clone(record), i, i+1, record[i]^byte(2<<(i%3))))
		}
	}
	f.Fuzz(func(t *testing.T, seed uint64, record []byte) {
		k, readings := setUp(t, seed)
		if err := k.load(record); err != nil && k.state.Len() > 0 {
			t.Fatal("a malformed record left state behind")
		}
		k.in.Seq, k.out.Trace = 12, func(string, string) {}
		for _, reading := range readings[12:] {
			k.offer(reading)
		}
		k.save()
		k.drain()
		for _, r := range k.out.Results {
			if len(r.Steps) == 0 || slices.ContainsFunc(r.Steps, func(s Taken) bool { return len(s.Events) == 0 || s.Omitted < 0 }) {
				t.Fatalf("hollow result %s", describe(r))
			}
		}
	})
}
