package nfa

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"edgecep/detect/wire"
)

const low, normal = 2.5, 3.5

// recoveries are forms of "five or more low readings, then a normal one". Readings come a second apart.
func recoveries(t testing.TB) map[string]*rule {
	lows, recovered := loop("x < 3", 5, 0), once(FollowedBy, "x >= 3")
	return map[string]*rule{
		"within a day":         newRule(t, Pattern{Within: day}, lows, recovered),
		"no within":            newRule(t, Pattern{}, lows, recovered),
		"outlasting":           newRule(t, Pattern{Within: 3600 * second}, lows, recovered),
		"on_timeout":           newRule(t, Pattern{Within: day, OnTimeout: true}, lows, recovered),
		"outlasting timeouts":  newRule(t, Pattern{Within: 3600 * second, OnTimeout: true}, lows, recovered),
		"consecutive and next": newRule(t, Pattern{Within: 3600 * second}, lows.with(func(d *draft) { d.Consecutive = true }), once(Next, "x >= 3")),
		"greedy":               newRule(t, Pattern{Within: 3600 * second}, lows.with(func(d *draft) { d.Greedy = true }), recovered),
		"gap":                  newRule(t, Pattern{Within: day, OnTimeout: true}, lows, recovered.with(func(d *draft) { d.Gap = 600 * second })),
		"exactly five":         newRule(t, Pattern{Within: 3600 * second}, loop("x < 3", 5, 5), recovered),
		"five to nine":         newRule(t, Pattern{Within: 3600 * second}, loop("x < 3", 5, 9), recovered),
		"above the minimum":    newRule(t, Pattern{Within: 3600 * second}, lows, once(FollowedBy, "x > min(a.x) + 0.5")),
	}
}

func (k *key) entries() (n int) {
	for _, l := range k.state.history.logs {
		n += len(l)
	}
	return n
}

func TestLongRunCostsNoMoreThanShortOne(t *testing.T) {
	for name, r := range recoveries(t) {
		k := r.newKey(1000)
		k.offerEach(50, always(low))
		partials, bytes := max(k.state.Len(), 40), len(k.save())
		k.offerEach(950, always(low))
		for range 49 {
			k.offerEach(1000, always(low))
			// A start that is kept holds its readings whole until it has more than wholeReadings.
			if k.state.Len() > partials || k.entries() > 3*wholeReadings || len(k.save()) > 3*bytes {
				t.Fatalf("%s after %d: %d partial matches, %d readings, %d bytes; after 50: %d bytes",
					name, k.in.Seq, k.state.Len(), k.entries(), len(k.save()), bytes)
			}
		}
		k.out.Results = nil
		k.offerEach(1, always(normal))
		alerts := slices.DeleteFunc(k.out.Results, func(r Result) bool { return r.Timeout })
		if len(alerts) != 1 || k.out.Dropped > 0 || k.state.Len() > 0 {
			t.Fatalf("%s: alerts %q, %d dropped, %d left", name, describeAll(alerts), k.out.Dropped, k.state.Len())
		}
		// The alert reaches back to the start of the run, or over most of within.
		age, reach := int64(50_000-alerts[0].FirstSeq)*second, min(expiry(-1, r.Within), 50_000*second)
		if age > reach || age < reach*(spread-1)/spread-second {
			t.Errorf("%s: %s starts %d s back", name, describe(alerts[0]), age/second)
		}
	}
}

func TestLongAlertSaysWhatItOmits(t *testing.T) {
	for lows, want := range map[int]string{
		50_000: "alert@50000000000 a:0,1,2,3,4,49990,49991,49992,49993,49994,49995,49996,49997,49998,49999+49985 b:50000",
		101:    "alert@101000000 a:0,1,2,3,4,91,92,93,94,95,96,97,98,99,100+86 b:101",
	} {
		k := recoveries(t)["within a day"].newKey(1000)
		k.offerEach(lows, always(low))
		k.offerEach(1, always(normal))
		if got := describeAll(k.out.Results); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLongRunTimesOutOnce(t *testing.T) {
	k := recoveries(t)["on_timeout"].newKey(1000)
	k.offerEach(5000, always(low))
	k.drain()
	if got := k.out.Results; len(got) != 1 || !got[0].Timeout || got[0].Steps[0].Omitted != 4985 {
		t.Errorf("got %q", describeAll(got))
	}
}

func TestEveryUnansweredStartTimesOut(t *testing.T) {
	k := newRule(t, Pattern{Within: 500 * second, OnTimeout: true}, once(FollowedBy, "x < 3"), once(FollowedBy, "x >= 3")).newKey(1000)
	k.offerEach(2000, always(low))
	k.drain()
	if len(k.out.Results) != 2000 {
		t.Errorf("%d timeouts", len(k.out.Results))
	}
}

func TestAbsenceKeepsOnlyTheFirstStart(t *testing.T) {
	k := newRule(t, Pattern{Within: day}, once(FollowedBy, "x < 3"), once(NotFollowedBy, "x >= 3")).newKey(1000)
	k.offerEach(5000, always(low))
	if k.state.Len() != 1 || k.out.Dropped > 0 {
		t.Errorf("%d partial matches, %d dropped", k.state.Len(), k.out.Dropped)
	}
}

func TestTimesAboveTheLimitSlidesExactly(t *testing.T) {
	k := newRule(t, Pattern{Within: 9000 * second}, loop("x < 3", 5000, 5000)).newKey(1000)
	k.offerEach(30_000, func(i int) float64 { return [...]float64{low, normal}[i%2] })
	if len(k.out.Results) > 0 || len(k.state.partials) > 0 || k.entries() > 10_000 {
		t.Fatalf("%d alerts, %d partial matches, %d readings", len(k.out.Results), len(k.state.partials), k.entries())
	}
	// Half of the last 9000 were low, and each new one pushes out half a low one.
	k.offerEach(1000, always(low))
	if got := k.out.Results; len(got) != 1 || got[0].Time != 30_999*second || got[0].FirstSeq != 22_000 || k.out.Dropped > 0 {
		t.Errorf("got %q, %d dropped", describeAll(got), k.out.Dropped)
	}
}

func explosions(t testing.TB) map[string]*rule {
	combinations := loop("x < 3", 12, 0).with(func(d *draft) { d.Combinations = true })
	return map[string]*rule{
		"average":      newRule(t, Pattern{Within: 600 * second}, loop("x < 3", 5, 0), once(FollowedBy, "x > avg(a.x) + 1")),
		"combinations": newRule(t, Pattern{Within: 600 * second, AfterMatch: SkipPastLast}, combinations, once(FollowedBy, "x >= 3")),
		"any": newRule(t, Pattern{Within: 600 * second, AfterMatch: NoSkip},
			once(FollowedBy, "x < 3"), once(FollowedByAny, "x < 3"), once(FollowedByAny, "x < 3"), once(FollowedBy, "x >= 3")),
		"long second step": newRule(t, Pattern{Within: 600 * second}, once(FollowedBy, "x < 3"), loop("x < 3", 400, 400), once(Next, "x >= 3")),
	}
}

func wavering(i int) float64 { return 2 + float64(i*7919%1000)/2000 }

func TestLimitCountsWhatItDropsAndStillAlerts(t *testing.T) {
	for name, r := range explosions(t) {
		k := r.newKey(100)
		for range 2000 {
			k.offerEach(1, func(int) float64 { return wavering(int(k.in.Seq)) })
			if len(k.state.partials) > 100 {
				t.Fatalf("%s: %d partial matches", name, len(k.state.partials))
			}
		}
		// One whose last link is next needs a start of just the right age, so it is given several chances.
		for i := 0; i < 500 && len(k.out.Results) == 0; i++ {
			ahead := key{matcher: k.matcher, state: k.state.Clone(), in: k.in}
			ahead.offerEach(1, always(4))
			k.out.Results = ahead.out.Results
			k.offerEach(1, wavering)
			if name != "long second step" {
				break
			}
		}
		if k.out.Dropped == 0 || len(k.out.Results) == 0 {
			t.Errorf("%s: %d dropped, %d alerts", name, k.out.Dropped, len(k.out.Results))
		}
	}
}

func TestHeldMatchesAreBounded(t *testing.T) {
	// The first reading starts a partial match that never ends, and so holds back all that follow.
	k := newRule(t, Pattern{AfterMatch: SkipPastLast}, once(FollowedBy, "x > 0"), once(FollowedBy, "x == last(a.x)")).newKey(10)
	k.offerEach(1, always(9))
	k.offerEach(101, always(1))
	if len(k.state.held) != 10 || k.out.Dropped != 90 {
		t.Errorf("%d held, %d dropped", len(k.state.held), k.out.Dropped)
	}
}

func TestIdleReadingAllocatesAndChangesNothing(t *testing.T) {
	r := newRule(t, Pattern{Within: day}, loop("x < 3", 2, 0), once(FollowedBy, "x > avg(a.x) + 5"))
	for _, lows := range []int{0, 1, 9} {
		k := r.newKey(1000)
		k.offerEach(lows, always(low))
		k.out.Changed = false
		allocations := testing.AllocsPerRun(100, func() {
			k.offerEach(1, always(normal))
			k.matcher.Offer(&k.state, &k.in, &k.out)
		})
		if allocations > 0 || k.out.Changed {
			t.Errorf("after %d lows: %v allocations, changed %v", lows, allocations, k.out.Changed)
		}
	}
}

func TestNeedlessStartChangesNothing(t *testing.T) {
	k := newRule(t, Pattern{}, once(FollowedBy, "x < 3"), once(FollowedBy, "x >= 3")).newKey(1000)
	k.offerEach(1, always(low))
	k.out.Changed = false
	if k.offerEach(10, always(low)); k.out.Changed {
		t.Error("a start that can never be published asks for a save")
	}
}

// BenchmarkLongRun times one more low reading after 50 and after 50,000.
func BenchmarkLongRun(b *testing.B) {
	for name, r := range recoveries(b) {
		for _, lows := range []int{50, 50_000} {
			b.Run(fmt.Sprintf("%s/after %d", name, lows), func(b *testing.B) {
				k := r.newKey(1000)
				k.offerEach(lows, always(low))
				start, saved := k.state.Clone(), len(k.save())
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if i%10 == 0 {
						k.state, k.in.Seq, k.out = start.Clone(), uint64(lows), Output{}
					}
					k.offerEach(1, always(low))
				}
				b.ReportMetric(float64(saved), "saved-B")
			})
		}
	}
}

func BenchmarkOffer(b *testing.B) {
	rules := explosions(b)
	rules["times 500"] = newRule(b, Pattern{Within: 400 * second}, loop("x < 3", 500, 500))
	rules["match-heavy"] = newRule(b, Pattern{Within: 10 * second, AfterMatch: NoSkip},
		loop("x > 2.33", 2, 0), once(FollowedBy, "x > avg(a.x) + 0.08"))
	for name, r := range rules {
		b.Run(name, func(b *testing.B) {
			k, random := r.newKey(1000), uint64(1)
			b.ReportAllocs()
			for b.Loop() {
				random = wire.Mix(random, 1)
				k.offerEach(1, always(wavering(int(random%1000))))
				k.out.Results = k.out.Results[:0]
			}
		})
	}
}

func TestLimitMissesNoAlertOnAnAverage(t *testing.T) {
	const least, readings = 5, 1200
	for _, within := range []int64{0, 300 * second} {
		k := newRule(t, Pattern{Within: within}, loop("x < 3", least, 0), once(FollowedBy, "x > avg(a.x) + 5")).newKey(100)
		var lows []float64
		for i := range readings {
			lows = append(lows, wavering(int(wire.Mix(1, uint64(i))%1000)))
			if k.offerEach(1, always(lows[i])); i < least || i%40 != 0 {
				continue
			}
			lowest := math.Inf(1)
			for from := i; from >= 0 && (within == 0 || int64(i+1-from)*second < within); from-- {
				sum := 0.0
				for n, x := range lows[from:] {
					if sum += x; n+1 >= least {
						lowest = min(lowest, sum/float64(n+1))
					}
				}
			}
			ahead := key{matcher: k.matcher, state: k.state.Clone(), in: k.in}
			if ahead.offerEach(1, always(lowest+5.0001)); len(ahead.out.Results) != 1 {
				t.Fatalf("within %d: after %d lows, no alert on their lowest average", within, i+1)
			}
		}
	}
}
