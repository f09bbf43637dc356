package nfa

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

const (
	second = 1_000_000
	day    = 86_400 * second
	// The tests' readings have two fields, x and y.
	xSlot, ySlot expr.Slot = 1, 2
)

var missing = math.NaN()

// draft is a Step whose conditions are still text.
type draft struct {
	Step
	when, until string
}

func once(link Link, when string) draft {
	return draft{Step: Step{Link: link, Least: 1, Most: 1}, when: when}
}

func loop(when string, least, most int) draft {
	return draft{Step: Step{Least: least, Most: most, Looping: true}, when: when}
}

func (d draft) with(change func(*draft)) draft {
	change(&d)
	return d
}

type rule struct {
	Pattern
	drafts []draft
	schema *expr.Schema
}

// newRule adds steps to a pattern, naming them a, b, c and d.
func newRule(t testing.TB, pattern Pattern, drafts ...draft) *rule {
	t.Helper()
	r := &rule{Pattern: pattern, drafts: drafts, schema: expr.NewSchema()}
	r.schema.Add("x", 0)
	r.schema.Add("y", 0)
	names := []string{"a", "b", "c", "d"}[:len(drafts)]
	scope := expr.Scope{Schema: r.schema, Context: expr.InStep, Steps: names, Aggregates: &expr.Aggregates{}}
	compile := func(source string) *expr.Condition {
		if source == "" {
			return nil
		}
		condition, err := expr.Compile(source, scope)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		return condition
	}
	for i, d := range drafts {
		d.Name, d.When, d.Until = names[i], compile(d.when), compile(d.until)
		r.Steps = append(r.Steps, d.Step)
	}
	r.Aggregates = scope.Aggregates.List
	return r
}

func (r *rule) String() string {
	text := fmt.Sprintf("within %d, %s %s, on_timeout %v", r.Within, r.AfterMatch, r.SkipStep, r.OnTimeout)
	for _, d := range r.drafts {
		text += fmt.Sprintf("\n  %+v", d)
	}
	return text
}

type reading struct {
	time        int64
	x, y        float64
	approximate bool
}

func (r reading) fill(row []expr.Value) []expr.Value {
	return append(row[:0], expr.Text("pump"), expr.Number(r.x), expr.Number(r.y))
}

// key drives one State as the engine does.
type key struct {
	matcher *Matcher
	schema  *expr.Schema
	state   State
	in      Input
	out     Output
}

func (r *rule) newKey(limit int) *key {
	return &key{
		matcher: NewMatcher(Compile(&r.Pattern, r.schema, limit)), schema: r.schema,
		in: Input{Env: &expr.Env{}, Keep: []expr.Slot{xSlot}},
	}
}

func (k *key) offer(r reading) {
	k.in.Env.Row = r.fill(k.in.Env.Row)
	k.in.Own, k.in.Time, k.in.Approximate = k.in.Env.Row, r.time, r.approximate
	k.matcher.Advance(&k.state, r.time, &k.out)
	if k.state.Len() > 0 || k.matcher.CanStart(&k.in) {
		k.matcher.Offer(&k.state, &k.in, &k.out)
	}
	k.in.Seq++
}

// offerEach offers n readings, a second apart.
func (k *key) offerEach(n int, x func(i int) float64) {
	for i := range n {
		k.offer(reading{time: int64(k.in.Seq) * second, x: x(i)})
	}
}

func always(x float64) func(int) float64 { return func(int) float64 { return x } }

func (k *key) drain() { k.matcher.Advance(&k.state, math.MaxInt64, &k.out) }

func (k *key) save() []byte {
	c, clone := wire.NewWriter(nil, k.schema), k.state.Clone()
	k.matcher.Code(&clone, c)
	return c.Bytes()
}

func (k *key) load(record []byte) error {
	c := wire.NewReader(record, k.schema)
	k.matcher.Code(&k.state, c)
	return c.Err()
}

// describe writes a result as "alert@7 a:0,1 b:4", with a tilde if it is approximate and +n for omitted readings.
func describe(r Result) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s@%d", map[bool]string{false: "alert", true: "timeout"}[r.Timeout], r.Time)
	if r.Approximate {
		text.WriteString("~")
	}
	for _, taken := range r.Steps {
		separator := fmt.Sprintf(" %c:", 'a'+taken.Step)
		for _, event := range taken.Events {
			fmt.Fprint(&text, separator, event.Seq)
			separator = ","
		}
		if taken.Omitted > 0 {
			fmt.Fprintf(&text, "+%d", taken.Omitted)
		}
	}
	return text.String()
}

func describeAll(results []Result) (texts []string) {
	for _, r := range results {
		texts = append(texts, describe(r))
	}
	return texts
}
