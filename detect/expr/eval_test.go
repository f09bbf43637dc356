package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// known gives a value to every name that the tests use, except "missing".
var (
	known = map[string]Value{
		"device": Text("boiler-1"), "temperature": Number(81.5), "zero": Number(0), "one": Number(1), "huge": Number(1e308),
		"spelt": Text("2.9"), "padded": Text("007"), "junk": Text("nan"), "state": Text("open"), "word": Text("TRUE"),
		"on": Bool(true), "off": Bool(false), "voltage.L1": Number(231), "odd name": Number(5), "température": Number(7),
	}
	thresholdNames  = []string{"max_temp", "min-volt", "mode", "enabled"}
	thresholdValues = []Value{Number(80), Number(3), Text("open"), Bool(true)}
)

func newScope(context Context) Scope {
	return Scope{
		Schema: NewSchema(), Thresholds: thresholdNames, Context: context,
		Steps: []string{"sag", "low-voltage", "low", "door open", "a.b"}, Aggregates: &Aggregates{},
	}
}

func mustCompile(t testing.TB, source string, scope Scope) *Condition {
	t.Helper()
	c, err := Compile(source, scope)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return c
}

// envFor makes every previous value 70 and the aggregates 10, 20 and so on, on a Sunday at 23:45 UTC.
func envFor(scope Scope) *Env {
	env := &Env{Thresholds: thresholdValues, Time: time.Date(2027, 1, 3, 23, 45, 0, 0, time.UTC).UnixMicro()}
	for slot := range Slot(scope.Schema.Len()) {
		env.Row, env.Prev = append(env.Row, known[scope.Schema.Name(slot)]), append(env.Prev, Number(70))
	}
	for i := range scope.Aggregates.List {
		env.Aggregates = append(env.Aggregates, Number(float64(10*i+10)))
	}
	return env
}

var examples = map[Truth][]string{
	True: {
		"temperature > max_temp", "temperature >= 81.5", "temperature <= 81.5", "temperature ≥ 80", "temperature != 80",
		"1 + 2 * 3 == 7", "(1 + 2) * 3 == 9", "10 - 4 - 3 == 3", "12 / 3 / 2 == 2", "7 % 4 == 3", "-7 % 4 == -3",
		"-2 * -3 == +6", "- - 1 == 1", "abs(zero - 5) == 5", "1e3 == 1000", ".5 == 0.5", "temperature-1 > 80",
		"true or false and false", "not false and true", "not temperature < 80", "!(one > 2) && (off || on)",
		"one > 0 AND NOT off Or False", "ABS(-1) == 1",
		"missing > 1 or true", "true or missing > 1", "has(temperature)", "not has(missing)", "has(off)",
		"spelt < 3", "spelt == 2.9", "spelt + 1 > 3.8", `temperature == "81.5"`, `temperature > "80"`, "padded == 7",
		`state == "open"`, "'open' == state", `state != "Open"`, "state == mode", `temperature != "fault"`, "mode != one",
		`state in ["ajar", "open"]`, `state not in ["a", "b"]`, `one not in ["a", "b"]`, "one in [3, 2, 1,]", `one in ["a", "1"]`,
		"one in [missing, 1]", "temperature in [max_temp + 1.5]", `device == "boiler-1"`, `'it\'s' == "it's"`, `'a\b' == "a\\b"`,
		"on", "one", "word", "enabled", "not off", "not zero", "on == true", "one == true", "zero == false", "on == 1", "off == 0",
		"word == true", `on == "true"`, "on != off", "on > 0", "(one > 0) + (on == true) + off == 2", "(one > 0) == on",
		"voltage.L1 > 230", "`odd name` == 5", "`temperature` > 80", "température == 7", "spelt < min-volt", "min-volt-1 == 2",
		"temperature > prev(temperature) + 10", "hour() == 23 and minute() == 45 and weekday() == 7",
		"last(sag.temperature) == 10 and count(low-voltage) == 20 and last( sag.temperature ) == 10",
		"temperature >\n\tmax_temp",
	},
	False: {
		"temperature < max_temp", "temperature > 81.5", "missing > 1 and false", "false and missing > 1", "has(missing)",
		`padded == "7"`, `temperature == "fault"`, `state in ["a", "b"]`, "one in [2, 3]", "off", "zero", "weekday() in [1, 2]",
	},
	Unknown: {
		"missing > 1", "missing == 1", "missing != 1", `missing != "a"`, "not missing > 1", "missing", "missing == missing",
		"missing > 1 or false", "missing > 1 and true", "missing + 1 < 5", "abs(missing) >= 0", "-missing < 1",
		"one / zero > 0", "zero / zero == 0", "one % zero == 0", "1 / (one / zero) == 0", "huge * 10 > 0",
		"junk < 3", "junk != 3", "junk != temperature", "junk != max_temp", "state", "state == true", "mode > 1",
		"one in [2, missing]", "one not in [2, missing]", `missing not in ["a", "b"]`, "(missing > 1) == false",
	},
}

func TestEval(t *testing.T) {
	for want, sources := range examples {
		for _, source := range sources {
			scope := newScope(InStep)
			c := mustCompile(t, source, scope)
			env := envFor(scope)
			if got := c.Eval(env); got != want {
				t.Errorf("%s is %v, want %v", source, got, want)
			}
			if allocations := testing.AllocsPerRun(10, func() { c.Eval(env) }); allocations > 0 {
				t.Errorf("%s allocates", source)
			}
		}
	}
}

func TestClockIsReadInTheZone(t *testing.T) {
	scope := newScope(InReading)
	c := mustCompile(t, "hour() == 5 and minute() == 15 and weekday() == 1", scope)
	env := envFor(scope)
	env.Zone = time.FixedZone("India", 5*3600+1800)
	if c.Eval(env) != True || !c.UsesClock() {
		t.Errorf("got %s", c.Explain(env))
	}
}

// randomLogic returns a condition and its truth as 0, ½ or 1, for which and is the lesser and or the greater.
func randomLogic(random *rand.Rand, depth int) (string, float64) {
	if depth == 0 {
		i := random.IntN(3)
		return []string{"one < 0", "missing < 0", "one > 0"}[i], float64(i) / 2
	}
	a, x := randomLogic(random, random.IntN(depth))
	b, y := randomLogic(random, random.IntN(depth))
	switch random.IntN(3) {
	case 0:
		return "not (" + a + ")", 1 - x
	case 1:
		return "(" + a + ") and (" + b + ")", min(x, y)
	}
	return "(" + a + ") or (" + b + ")", max(x, y)
}

func TestLogicIsKleenesAlsoAfterPrinting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		source, level := randomLogic(random, 6)
		want, scope := []Truth{False, Unknown, True}[int(level*2)], newScope(InReading)
		c := mustCompile(t, source, scope)
		printed := mustCompile(t, c.String(), scope)
		if env := envFor(scope); c.Eval(env) != want || printed.Eval(env) != want {
			t.Fatalf("%s is %v and %s is %v, want %v", source, c.Eval(env), printed, printed.Eval(env), want)
		}
	}
}

func names(schema *Schema, slots []Slot) string {
	var names []string
	for _, slot := range slots {
		names = append(names, schema.Name(slot))
	}
	return strings.Join(names, " ")
}

func TestWhatAConditionReads(t *testing.T) {
	scope := newScope(InStep)
	c := mustCompile(t, "a > prev(b) + max(sag.c) and has(d) and a < min-volt", scope)
	got := fmt.Sprint(names(scope.Schema, c.Reads()), "|", names(scope.Schema, c.Prevs()), "|", names(scope.Schema, c.Fields()),
		"|", c.Thresholds(), c.UsesAggregates(), c.UsesClock())
	if want := "a d|b|a b c d|[1] true false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestComparisons(t *testing.T) {
	c := mustCompile(t, "abs(a - b) > max_temp + 1 and prev(a) in [c, 2]", newScope(InStep))
	if got, want := fmt.Sprint(c.Comparisons()), "[[{[1 2] false false} {[] false true}] [{[] true false} {[3] false false}]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextIsMissingOnlyWhereANumberIsNeeded(t *testing.T) {
	for _, c := range []struct {
		context Context
		source  string
		want    bool
	}{
		{InStep, "x > 1", true}, {InStep, "x == 1", true}, {InStep, "2 != x", true}, {InStep, "x in [1, 2]", true},
		{InStep, "abs(x) == y", true}, {InStep, "prev(x) > 1", true}, {InStep, "last(sag.x) > 1", true},
		{InStep, "has(x) and x > 1", true}, {InWindow, "avg(x) > 1 and count(x) > 2", true},
		{InStep, `x == "a"`, false}, {InStep, `x > 1 or x == "a"`, false}, {InStep, `x in [1, "a"]`, false},
		{InStep, "x", false}, {InStep, "x == true", false}, {InStep, "x == mode", false}, {InStep, "x != prev(x)", false},
		{InStep, "has(x)", false}, {InStep, `last(sag.x) == "a"`, false}, {InWindow, "distinct(x) > 1", false},
	} {
		scope := newScope(c.context)
		mustCompile(t, c.source, scope)
		if slot, ok := scope.Schema.Lookup("x"); !ok || scope.Schema.OnlyNumber(slot) != c.want {
			t.Errorf("%s: x is only a number should be %v", c.source, c.want)
		}
	}
}

func TestAggregatesAreListedOnce(t *testing.T) {
	for _, c := range []struct {
		context Context
		sources []string
		want    []Aggregate
	}{
		{InWindow, []string{`avg( x,'1m' ) > avg(x) and count() > count("90s")`, `AVG(x, "1m") > count(x)`}, []Aggregate{
			{Avg, 0, 1, 60e6, `avg(x, "1m")`}, {Avg, 0, 1, 0, "avg(x)"}, {Count, 0, DeviceSlot, 0, "count()"},
			{Count, 0, DeviceSlot, 90e6, `count("90s")`}, {Count, 0, 1, 0, "count(x)"},
		}},
		{InStep, []string{"count(low-voltage) > count(low)", "min(door open.voltage.L1) < max(`a.b`.`x y`)", "count(low) > sum(a.b.z)"}, []Aggregate{
			{Count, 1, DeviceSlot, 0, "count(low-voltage)"}, {Count, 2, DeviceSlot, 0, "count(low)"},
			{Min, 3, 1, 0, "min(`door open`.voltage.L1)"}, {Max, 4, 2, 0, "max(`a.b`.`x y`)"}, {Sum, 4, 3, 0, "sum(`a.b`.z)"},
		}},
	} {
		scope := newScope(c.context)
		for _, source := range c.sources {
			mustCompile(t, source, scope)
		}
		if !slices.Equal(scope.Aggregates.List, c.want) {
			t.Errorf("got %v, want %v", scope.Aggregates.List, c.want)
		}
	}
}

func TestSight(t *testing.T) {
	for _, c := range []struct {
		source  string
		carried Value
		want    bool
	}{
		{"x > 1", Number(0), true}, {"x > 1", Text("5"), true}, {"x > 1", Value{}, false}, {"x > 1", Text("error"), false},
		{`x > 1 or x == "error"`, Text("error"), true}, {"x > 1 or y > 1", Number(0), true}, {"y > prev(x)", Number(0), false},
		{"y > last(sag.x)", Number(0), false}, {"has(x)", Value{}, true}, {"count(sag) > 1", Value{}, true},
		{`site == "a"`, Value{}, true}, {`site == "a" and x > 1`, Value{}, false},
	} {
		scope := newScope(InStep)
		x, site := scope.Schema.Add("x", AsText), scope.Schema.Add("site", FromTopic)
		condition := mustCompile(t, c.source, scope)
		own := make([]Value, scope.Schema.Len())
		own[x], own[site] = c.carried, Text("a")
		sight := NewSight(scope.Schema, nil, condition)
		if got := sight.Sees(own); got != c.want {
			t.Errorf("%s sees x = %q: %v, want %v", c.source, c.carried, got, c.want)
		}
	}
}

func TestExplain(t *testing.T) {
	scope := newScope(InStep)
	c := mustCompile(t, `temperature > max_temp and temperature < avg(sag.x) or state == "a" or on and missing > prev(x)`, scope)
	want := `temperature = 81.5, max_temp = 80, avg(sag.x) = 10, state = "open", on = true, missing is unknown, prev(x) = 70`
	if got := c.Explain(envFor(scope)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBounds(t *testing.T) {
	for source, want := range map[string]string{
		"x < max_temp - 5 or 2 * 3 >= y":                 "[{1 75 x < max_temp - 5} {2 6 2 * 3 >= y}]",
		"abs(x) > 4":                                     "[{1 4 abs(x) > 4} {1 -4 abs(x) > 4}]",
		"avg(sag.x) > 1 and sum(sag.x) > 2":              "[{1 1 avg(sag.x) > 1}]",
		"x > y or x > prev(x) or x > hour() or x > mode": "[]",
	} {
		if got := fmt.Sprint(mustCompile(t, source, newScope(InStep)).Bounds(thresholdValues)); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, source := range []string{"temperature > max_temp", `state == "open" and temperature > prev(temperature) + 10`} {
		b.Run(source, func(b *testing.B) {
			scope := newScope(InStep)
			c := mustCompile(b, source, scope)
			env := envFor(scope)
			for b.Loop() {
				c.Eval(env)
			}
		})
	}
}
