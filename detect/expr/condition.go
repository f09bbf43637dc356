package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Truth is what a condition gives.
type Truth uint8

// The three truths.
const (
	False Truth = iota
	True
	Unknown
)

func (t Truth) String() string { return [...]string{"false", "true", "unknown"}[t] }

// Context is where a condition stands, which decides the aggregates that it may use.
type Context uint8

// The contexts.
const (
	// InStep is a step's when or until: fields, and aggregates of steps.
	InStep Context = iota
	// InReading judges one reading alone: where, clear, and the when of a for rule.
	InReading
	// InWindow judges a closed window: aggregates of it, and no bare fields.
	InWindow
)

// Scope is what the names in a condition can mean.
type Scope struct {
	// Schema gains the fields that the condition reads.
	Schema *Schema
	// Thresholds names the entries of Env.Thresholds.
	Thresholds []string
	Context    Context
	// Steps names all the rule's steps.
	Steps []string
	// Aggregates gains those that the condition uses. One rule's conditions share it.
	Aggregates *Aggregates
}

// Func is an aggregate function.
type Func uint8

// The aggregate functions. Stddev and Distinct are for windows only.
const (
	Count Func = iota
	First
	Last
	Min
	Max
	Sum
	Avg
	Stddev
	Distinct
)

var funcNames = []string{"count", "first", "last", "min", "max", "sum", "avg", "stddev", "distinct"}

func (f Func) String() string { return funcNames[f] }

// Aggregate is a function of the readings that a step has taken or a window holds.
type Aggregate struct {
	Func Func
	// Step is an index into Scope.Steps.
	Step int
	// Slot is the field. To count every reading it is DeviceSlot, which they all have.
	Slot Slot
	// Newest is the length in microseconds of the window's newest part, or zero for all of it.
	Newest int64
	// Text is the call as the rule writes it, with regular spacing.
	Text string
}

// Aggregates lists what one rule's conditions need worked out for them.
type Aggregates struct {
	List []Aggregate
}

// Env is the values that a condition is judged on.
type Env struct {
	// Row is the reading, with carried values, and Prev the key's previous values. Both are indexed by Slot.
	Row, Prev  []Value
	Thresholds []Value
	// Aggregates is indexed like the rule's Aggregates.List.
	Aggregates []Value
	// Time, in microseconds, is read in Zone by hour, minute and weekday. A nil Zone is UTC.
	Time int64
	Zone *time.Location
}

// Error says what is wrong with a condition, and where.
type Error struct {
	// Column counts characters from 1.
	Column int
	Cause  string
}

func (e *Error) Error() string { return fmt.Sprintf("column %d: %s", e.Column, e.Cause) }

// Condition is a compiled condition. It is immutable.
type Condition struct {
	eval truthFunc
	text string

	fields, reads, prevs []Slot
	uses                 map[Slot]Use
	// readAsText holds the reads in which text that spells no number has a meaning.
	readAsText     []Slot
	comparisons    [][2]Side
	thresholds     []int
	usesAggregates bool
	usesClock      bool
	callsHas       bool
	doubts         []string
	terms          []term
	limits         []limit
}

// term is a name or call whose value Explain shows.
type term struct {
	text  string
	value valueFunc
}

// limit is a comparison of a field with an expression of constants and thresholds.
type limit struct {
	slot  Slot
	value numberFunc
	text  string
}

// Bound is a level at which a field changes a condition's truth.
type Bound struct {
	Slot  Slot
	Value float64
	// Text is the comparison, such as "temperature < max_temp - 5".
	Text string
}

// Side says what one side of a comparison is made of.
type Side struct {
	// Fields holds the bare names that are not thresholds.
	Fields []Slot
	// Derived means that it has prev, has, an aggregate or the time of day.
	Derived   bool
	Threshold bool
}

// Compile checks a condition and prepares it for Eval. Its error is an *Error.
func Compile(source string, scope Scope) (*Condition, error) {
	tree, err := parse(source, scope)
	if err != nil {
		return nil, err
	}
	return compile(source, tree, scope)
}

// Eval judges the condition. It allocates nothing.
func (c *Condition) Eval(env *Env) Truth { return c.eval(env) }

// String returns the condition in a form that does not depend on its spacing, or on how its operators were spelt.
func (c *Condition) String() string { return c.text }

// Fields returns every field that the condition names.
func (c *Condition) Fields() []Slot { return c.fields }

// Uses returns the ways in which the condition uses a field.
func (c *Condition) Uses(slot Slot) Use { return c.uses[slot] }

// Reads returns the fields that are read from the current reading, or that a window aggregates.
func (c *Condition) Reads() []Slot { return c.reads }

// Prevs returns the fields whose previous value is read.
func (c *Condition) Prevs() []Slot { return c.prevs }

// Thresholds returns the indexes of the thresholds that are read.
func (c *Condition) Thresholds() []int { return c.thresholds }

// UsesAggregates reports whether Eval reads Env.Aggregates.
func (c *Condition) UsesAggregates() bool { return c.usesAggregates }

// UsesClock reports whether Eval reads Env.Time.
func (c *Condition) UsesClock() bool { return c.usesClock }

// Comparisons returns the two sides of every comparison. The right side of in is the whole list.
func (c *Condition) Comparisons() [][2]Side { return c.comparisons }

// Doubts returns warnings about parts that are valid, but probably do not mean what their writer thinks.
func (c *Condition) Doubts() []string { return c.doubts }

// Explain lists the values that the condition is judged on, as in "temperature = 81.2, max_temp = 80".
func (c *Condition) Explain(env *Env) string {
	parts := make([]string, len(c.terms))
	for i, term := range c.terms {
		switch value := term.value(env); value.Kind {
		case KindUnknown:
			parts[i] = term.text + " is unknown"
		case KindText:
			parts[i] = term.text + " = " + strconv.Quote(value.Text)
		case KindNumber:
			parts[i] = term.text + " = " + strconv.FormatFloat(value.Num, 'g', 15, 64)
		case KindBool:
			parts[i] = term.text + " = " + value.String()
		}
	}
	return strings.Join(parts, ", ")
}

// Bounds returns the fixed levels that fields, or their typical values over a window or step, are compared with.
func (c *Condition) Bounds(thresholds []Value) []Bound {
	var bounds []Bound
	env := Env{Thresholds: thresholds}
	for _, limit := range c.limits {
		if level := limit.value(&env); !math.IsNaN(level) {
			bounds = append(bounds, Bound{Slot: limit.slot, Value: level, Text: limit.text})
		}
	}
	return bounds
}
