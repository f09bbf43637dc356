package expr

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestErrorsNameColumnAndCause(t *testing.T) {
	for context, cases := range map[Context]map[string]string{
		InStep: {
			" ":                        "column 1: the condition is empty",
			"voltage < < 3":            `column 11: expected a value, a name or "(", but found "<"`,
			"é = 3":                    "column 3: = is not an operator: write == to compare",
			"x => 3":                   "column 3: => is not an operator: write >=",
			"x <> 3":                   "write !=",
			"x > 1 & y":                "write and",
			"1 < x < 3":                "column 7: comparisons cannot be chained",
			"(1 < x) < 3":              "column 9: < needs numbers, but 1 < x is true or false",
			"x + 1":                    "column 3: x + 1 is a number, not a condition",
			"x == 1 or 2":              "column 11: 2 is a number, not a condition",
			`x == "a" or "b"`:          `column 13: "b" is text, not a condition`,
			`x > "high"`:               `column 5: "high" is text, but a number is needed`,
			`weekday() in ["sat"]`:     "from 1, Monday, to 7, Sunday",
			"weekday() == 0":           "column 14: weekday() is never 0",
			`hour() == "noon"`:         `"noon" is text, which hour() never is`,
			"hour() > 22:00":           "use hour() and minute()",
			"hour(x) > 1":              "takes nothing",
			"x > 80°C":                 "column 5: 80°C is not a number: leave out a unit",
			"x > 80 C":                 "a number takes no unit",
			"x > 2,5":                  "column 6: expected an operator or the end, but found \",\": decimals take a point",
			"x > 1.2.3":                "1.2.3 is not a usable number",
			"x > 1e999":                "1e999 is not a usable number",
			"x > 1 for 10m":            `as in for = "10m"`,
			"x between 1 and 2":        "write x >= 1 and x <= 5",
			"x != null":                "has(field)",
			"x == “a”":                 "straight quotes",
			"$x > 1":                   "column 1: unexpected '$'",
			"x == 'a":                  "column 6: this ' is never closed",
			"`` > 1":                   "empty",
			"x. > 1":                   "cannot end in a dot",
			"(x > 1":                   `column 7: expected ")", but found the end`,
			"x > 1)":                   `no "(" is open`,
			"x >":                      "column 4: expected a value",
			"x in (1, 2)":              "square brackets",
			"x in []":                  "the list is empty",
			"x not y":                  `column 3: not needs`,
			"mean(sag.x) > 1":          "column 1: unknown function mean: use avg",
			"sqrt(x) > 1":              "unknown function sqrt: the functions are abs,",
			"abs(x, y) > 1":            "abs takes one number",
			"has(battery-level)":       "backticks",
			"prev(max_temp) > 1":       "max_temp is a threshold",
			"last(sagg.x) > 1":         `column 6: unknown step "sagg": this rule has sag, low-voltage`,
			"count(low-volts) > 1":     `unknown step "low-volts"`,
			"avg(x) > 1":               "give the rule a window",
			"count() > 1":              "count needs a step, as in count(step)",
			"count(sag.x) > 1":         "write count(sag)",
			"last(sag) > 1":            "as in last(sag.temperature)",
			"last(sag.) > 1":           "expected a field's name",
			"stddev(sag.x) > 1":        "only for a rule with a window",
			"x > sag.x + 10":           "column 5: a step's field needs an aggregate, as in last(sag.x)",
			strings.Repeat("(", 5000):  "nested more than 100 deep",
			strings.Repeat("-", 5000):  "nested more than 100 deep",
			strings.Repeat("x+", 40e3): "longer than 65536 bytes",
		},
		InReading: {"avg(x) > 1": "column 1: avg needs several readings"},
		InWindow: {
			"x > 1":               "column 1: x is not a threshold, and a window has many values of a field: write avg(x)",
			"has(x)":              "use it in where",
			"avg() > 1":           "avg takes one field's name",
			"avg(x * 2) > 1":      "avg takes one field's name",
			"avg(x, 60) > 1":      `column 8: the duration "60" needs a unit`,
			"avg(x, 1m) > 1":      "put a duration in quotes",
			`count("0s") > 1`:     "longer than zero",
			`min(x, y, "1m") > 1`: "min takes one field's name",
		},
	} {
		for source, want := range cases {
			if _, err := Compile(source, newScope(context)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40s: got %v, want %s", source, err, want)
			}
		}
	}
}

func TestAStepMayShareItsNameWithADottedField(t *testing.T) {
	scope := newScope(InStep)
	c := mustCompile(t, "sag.L1 > 1 and `sag.x` > x", scope)
	if got := names(scope.Schema, c.Reads()); got != "sag.L1 sag.x x" {
		t.Errorf("reads %s", got)
	}
}

func TestDoubts(t *testing.T) {
	for _, c := range []struct {
		context      Context
		source, want string
	}{
		{InStep, "abs(battery-level) < 20", "battery-level is read as battery minus level"},
		{InStep, "inlet - outlet > 5 or x-1 > 0 or x-max_temp > 0 or `a`-b > 0", ""},
		{InWindow, "count() == 0", "never true"},
		{InWindow, "avg(x) > 1 or count() < 1", "never true"},
		{InWindow, `count("1m") == 0 or count(x) == 0 or count() < 2`, ""},
		{InStep, "x > max_temp and hour() >= 22 and hour() < 6", "false at every time of the week"},
		{InWindow, "avg(x) > 1 and hour() == 24", "false at every time of the week"},
		{InStep, "x > prev(x) and weekday() == 3 and hour() == 23 and minute() == 59", ""},
		{InStep, "has(x) and hour() > 3", ""},
	} {
		got := strings.Join(mustCompile(t, c.source, newScope(c.context)).Doubts(), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.source, got, c.want)
		}
	}
}

func TestLongConditionsWork(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("one<0||", 9000) + "on",
		"device in [" + strings.Repeat(`"x",`, 9000) + `"boiler-1"]`,
		strings.Repeat("(", 90) + "on" + strings.Repeat(")", 90),
	} {
		scope := newScope(InReading)
		if c := mustCompile(t, source, scope); c.Eval(envFor(scope)) != True {
			t.Errorf("%.40s is not true", source)
		}
	}
}

func TestString(t *testing.T) {
	for source, want := range map[string]string{
		"((a>1))&&!(b<2)||c":          "a > 1 and not b < 2 or c",
		"a AND (b OR c)":              "a and (b or c)",
		"a-(b-c)>-(d*2)":              "a - (b - c) > -(d * 2)",
		`x NOT IN['a','say "b"',3.0]`: `x not in ["a", "say \"b\"", 3.0]`,
		"(a>1)==(not b)":              "(a > 1) == (not b)",
		"(min)-volt > 1":              "min - volt > 1",
		"Last( sag.x )>`a b`":         "last(sag.x) > `a b`",
	} {
		if got := mustCompile(t, source, newScope(InStep)).String(); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

// FuzzCompile checks that an error points into the source, and that a condition means the same once printed.
func FuzzCompile(f *testing.F) {
	for _, sources := range examples {
		for _, source := range sources {
			f.Add(source, uint8(InStep))
		}
	}
	f.Add(`avg(x, "1m") > 3 * (sum(x) - sum(x, "2m")) / (count() - count("2m"))`, uint8(InWindow))
	f.Fuzz(func(t *testing.T, source string, context uint8) {
		scope := newScope(Context(context % 3))
		c, err := Compile(source, scope)
		if err != nil {
			var located *Error
			if !errors.As(err, &located) || located.Column < 1 || located.Column > utf8.RuneCountInString(source)+3 {
				t.Fatalf("%q: %v", source, err)
			}
			return
		}
		printed := mustCompile(t, c.String(), scope)
		env := envFor(scope)
		if printed.String() != c.String() || printed.Eval(env) != c.Eval(env) || printed.Explain(env) != c.Explain(env) {
			t.Fatalf("%q prints as %q, which differs", source, c)
		}
		c.Bounds(thresholdValues)
	})
}
