package expr

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A compiled expression has one of three types. A number that is unknown is NaN.
type (
	truthFunc  func(*Env) Truth
	numberFunc func(*Env) float64
	valueFunc  func(*Env) Value
)

// compiler turns each node into a closure of the type that its parent needs.
type compiler struct {
	failure
	scope     Scope
	condition *Condition
	explained map[string]bool
	// dotted holds the bare dotted names, which may be steps' fields that lack their aggregate.
	dotted []*node
}

func compile(source string, tree *node, scope Scope) (*Condition, error) {
	c := compiler{scope: scope, condition: &Condition{text: tree.String()}, explained: map[string]bool{}}
	c.source = source
	c.condition.eval = c.truth(tree)
	c.refuseBareStepFields()
	if c.err != nil {
		return nil, c.err
	}
	c.noteDoubts(tree)
	c.noteImpossibleTime()
	return c.condition, nil
}

func (c *compiler) refuseBareStepFields() {
	for _, n := range c.dotted {
		step, field, _ := strings.Cut(n.text, ".")
		if _, isField := c.scope.Schema.Lookup(field); isField && len(c.scope.Steps) > 1 && slices.Contains(c.scope.Steps, step) {
			c.fail(n.offset, "a step's field needs an aggregate, as in last(%s); for a field of that name, write `%[1]s`", n.text)
		}
	}
}

func (c *compiler) truth(n *node) truthFunc {
	switch kind := n.yields(); {
	case kind == KindNumber:
		c.fail(n.offset, "%s is a number, not a condition: compare it with something", n)
	case kind == KindText:
		c.fail(n.offset, `%s is text, not a condition: write field == %[1]s, or field in ["a", "b"]`, n)
	case kind == KindUnknown || n.kind == literalNode:
		value := c.value(n, AsText)
		return func(e *Env) Truth { return value(e).truth() }
	case n.isCall("has"):
		c.condition.callsHas = true
		value := c.value(n.operands[0], 0)
		return func(e *Env) Truth { return truthOf(value(e).Known()) }
	default:
		return c.logic(n)
	}
	return nil
}

func (c *compiler) logic(n *node) truthFunc {
	switch n.text {
	case "not":
		return not(c.truth(n.operands[0]))
	case "and":
		return unless(False, c.truth(n.operands[0]), c.truth(n.operands[1]))
	case "or":
		return unless(True, c.truth(n.operands[0]), c.truth(n.operands[1]))
	}
	return c.comparison(n)
}

func not(operand truthFunc) truthFunc {
	return func(e *Env) Truth { return [...]Truth{False: True, True: False, Unknown: Unknown}[operand(e)] }
}

// unless joins two conditions of which either settles the result by being decisive.
func unless(decisive Truth, left, right truthFunc) truthFunc {
	return func(e *Env) Truth {
		a := left(e)
		if a == decisive {
			return a
		}
		if b := right(e); b == decisive || b == Unknown {
			return b
		}
		return a
	}
}

func (c *compiler) number(n *node) numberFunc {
	switch {
	case n.kind == literalNode:
		constant := n.value.Num
		if math.IsNaN(constant) {
			c.fail(n.offset, "%s is text, but a number is needed here", n)
		}
		return func(*Env) float64 { return constant }
	case n.kind == nameNode:
		return c.nameAsNumber(n)
	case n.yields() != KindNumber || n.kind == aggregateNode:
		value := c.value(n, AsNumber)
		return func(e *Env) float64 { return value(e).Float() }
	case n.isCall("abs"):
		operand := c.number(n.operands[0])
		return func(e *Env) float64 { return math.Abs(operand(e)) }
	case n.kind == callNode:
		return c.clock(n)
	case len(n.operands) == 1:
		return arithmetic(n.text, func(*Env) float64 { return 0 }, c.number(n.operands[0]))
	}
	return arithmetic(n.text, c.number(n.operands[0]), c.number(n.operands[1]))
}

func arithmetic(operator string, a, b numberFunc) numberFunc {
	switch operator {
	case "+":
		return func(e *Env) float64 { return finite(a(e) + b(e)) }
	case "-":
		return func(e *Env) float64 { return finite(a(e) - b(e)) }
	case "*":
		return func(e *Env) float64 { return finite(a(e) * b(e)) }
	case "/":
		return func(e *Env) float64 { return finite(a(e) / b(e)) }
	}
	return func(e *Env) float64 { return math.Mod(a(e), b(e)) }
}

// finite makes an overflow or a division by zero unknown.
func finite(n float64) float64 {
	if math.IsInf(n, 0) {
		return math.NaN()
	}
	return n
}

func (c *compiler) clock(n *node) numberFunc {
	part := time.Time.Hour
	switch n.text {
	case "minute":
		part = time.Time.Minute
	case "weekday":
		part = func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }
	}
	number := func(e *Env) float64 {
		zone := e.Zone
		if zone == nil {
			zone = time.UTC
		}
		return float64(part(time.UnixMicro(e.Time).In(zone)))
	}
	c.condition.usesClock = true
	c.explain(n, numberFunc(number).asValue)
	return number
}

func (f numberFunc) asValue(e *Env) Value { return Number(f(e)) }

// value compiles a node of any type. use is what its parent does with a field's value.
func (c *compiler) value(n *node, use Use) valueFunc {
	switch {
	case n.kind == literalNode:
		constant := n.value
		return func(*Env) Value { return constant }
	case n.kind == nameNode:
		return c.explain(n, c.name(n, use))
	case n.kind == aggregateNode:
		return c.explain(n, c.aggregate(n, use))
	case n.isCall("prev"):
		slot := c.field(n.operands[0].text, use)
		c.condition.prevs = appendNew(c.condition.prevs, slot)
		return c.explain(n, func(e *Env) Value { return e.Prev[slot] })
	case n.yields() == KindNumber:
		return c.number(n).asValue
	}
	truth := c.truth(n)
	return func(e *Env) Value {
		if t := truth(e); t != Unknown {
			return Bool(t == True)
		}
		return Value{}
	}
}

func (c *compiler) explain(n *node, value valueFunc) valueFunc {
	if text := n.String(); !c.explained[text] {
		c.explained[text] = true
		c.condition.terms = append(c.condition.terms, term{text, value})
	}
	return value
}

// threshold returns the index of the threshold that n names, or -1.
func (c *compiler) threshold(n *node) int {
	if n.kind != nameNode {
		return -1
	}
	return slices.Index(c.scope.Thresholds, n.text)
}

func (c *compiler) name(n *node, use Use) valueFunc {
	if i := c.threshold(n); i >= 0 {
		c.condition.thresholds = appendNew(c.condition.thresholds, i)
		return func(e *Env) Value { return e.Thresholds[i] }
	}
	if c.scope.Context == InWindow {
		c.fail(n.offset, "%s is not a threshold, and a window has many values of a field: write avg(%[1]s), max(%[1]s) or last(%[1]s)", n)
	}
	if !n.quoted && strings.Contains(n.text, ".") {
		c.dotted = append(c.dotted, n)
	}
	slot := c.read(n.text, use)
	return func(e *Env) Value { return e.Row[slot] }
}

// nameAsNumber saves a call and a copy in the commonest operand.
func (c *compiler) nameAsNumber(n *node) numberFunc {
	c.value(n, AsNumber)
	if i := c.threshold(n); i >= 0 {
		return func(e *Env) float64 { return e.Thresholds[i].Float() }
	}
	slot, _ := c.scope.Schema.Lookup(n.text)
	return func(e *Env) float64 { return e.Row[slot].Float() }
}

func (c *compiler) field(name string, use Use) Slot {
	slot := c.scope.Schema.Add(name, use)
	if c.condition.uses == nil {
		c.condition.uses = map[Slot]Use{}
	}
	c.condition.fields = appendNew(c.condition.fields, slot)
	c.condition.uses[slot] |= use
	return slot
}

func (c *compiler) read(name string, use Use) Slot {
	slot := c.field(name, use)
	c.condition.reads = appendNew(c.condition.reads, slot)
	if use != AsNumber {
		c.condition.readAsText = appendNew(c.condition.readAsText, slot)
	}
	return slot
}

func (c *compiler) aggregate(n *node, use Use) valueFunc {
	aggregate := n.aggregate
	switch aggregate.Func {
	case First, Last:
	case Count:
		use = 0
	case Distinct:
		use = AsText
	default:
		use = AsNumber
	}
	switch {
	case len(n.operands) == 0:
	case c.scope.Context == InWindow:
		aggregate.Slot = c.read(n.operands[0].text, use)
	default:
		aggregate.Slot = c.field(n.operands[0].text, use)
	}
	c.condition.usesAggregates = true
	c.scope.Aggregates.List = appendNew(c.scope.Aggregates.List, aggregate)
	i := slices.Index(c.scope.Aggregates.List, aggregate)
	return func(e *Env) Value { return e.Aggregates[i] }
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
