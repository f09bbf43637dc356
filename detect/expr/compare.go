package expr

import (
	"math"
	"slices"
	"strings"
)

func truthOf(b bool) Truth {
	if b {
		return True
	}
	return False
}

// truth reads a value as a switch: zero is false, any other number true, and so are the words themselves.
func (v Value) truth() Truth {
	switch n := v.Float(); {
	case !math.IsNaN(n):
		return truthOf(n != 0)
	case strings.EqualFold(v.Text, "true"):
		return True
	case strings.EqualFold(v.Text, "false"):
		return False
	}
	return Unknown
}

// equal is unknown for a number or boolean and text that spells none: the text stands in for a missing value.
func equal(a, b Value) Truth {
	switch {
	case a.Kind == KindText && b.Kind == KindText:
		return truthOf(a.Text == b.Text)
	case a.Kind == KindBool || b.Kind == KindBool:
		if x, y := a.truth(), b.truth(); x != Unknown && y != Unknown {
			return truthOf(x == y)
		}
		return Unknown
	}
	x, y := a.Float(), b.Float()
	return decided(x == y, x < y || x > y)
}

// equalsWritten compares with a value from the configuration. Text there is meant as text, so a number differs from it.
func equalsWritten(v, written Value) Truth {
	t := equal(v, written)
	if t == Unknown && written.Kind == KindText && v.Known() {
		return False
	}
	return t
}

// decided takes a comparison and its opposite, which are both false if a number is unknown.
func decided(yes, no bool) Truth {
	switch {
	case yes:
		return True
	case no:
		return False
	}
	return Unknown
}

func (c *compiler) comparison(n *node) truthFunc {
	var truth truthFunc
	switch left, right := n.operands[0], n.operands[1:]; n.text {
	case "==", "in":
		truth = c.oneOf(left, right)
	case "!=", "not in":
		truth = not(c.oneOf(left, right))
	default:
		truth = c.ordering(n)
	}
	var sides [2]Side
	c.describe(&sides[0], n.operands[:1])
	c.describe(&sides[1], n.operands[1:])
	c.condition.comparisons = append(c.condition.comparisons, sides)
	return truth
}

func (c *compiler) describe(side *Side, nodes []*node) {
	for _, n := range nodes {
		switch {
		case n.kind == operatorNode || n.isCall("abs"):
			c.describe(side, n.operands)
		case c.threshold(n) >= 0:
			side.Threshold = true
		case n.kind == nameNode:
			side.Fields = appendNew(side.Fields, c.field(n.text, 0))
		case n.kind != literalNode:
			side.Derived = true
		}
	}
}

// oneOf compiles "subject equals one of these".
func (c *compiler) oneOf(subject *node, items []*node) truthFunc {
	if len(items) > 1 && subject.yields() == KindUnknown && !slices.ContainsFunc(items, notWord) {
		return c.oneOfWords(subject, items)
	}
	if len(items) == 1 && c.isWritten(subject) {
		subject, items = items[0], []*node{subject}
	}
	type candidate struct {
		value  valueFunc
		equals func(a, b Value) Truth
	}
	var use Use
	for _, item := range items {
		c.checkComparable(subject, item)
		use |= useBeside(item)
	}
	value := c.value(subject, use)
	candidates := make([]candidate, len(items))
	for i, item := range items {
		candidates[i] = candidate{c.value(item, useBeside(subject)), equal}
		if c.isWritten(item) {
			candidates[i].equals = equalsWritten
		}
		if item.yields() == KindNumber || subject.yields() == KindNumber {
			candidates[i].equals = func(a, b Value) Truth { return equal(Number(a.Float()), Number(b.Float())) }
		}
	}
	return func(e *Env) Truth {
		v, result := value(e), False
		for _, candidate := range candidates {
			switch candidate.equals(v, candidate.value(e)) {
			case True:
				return True
			case Unknown:
				result = Unknown
			case False:
			}
		}
		return result
	}
}

// notWord is false for a literal that only the same text can equal.
func notWord(n *node) bool { return n.yields() != KindText || n.value.truth() != Unknown }

// oneOfWords makes a list of a thousand devices cost no more than a short one.
func (c *compiler) oneOfWords(subject *node, items []*node) truthFunc {
	words := make(map[string]bool, len(items))
	for _, item := range items {
		words[item.value.Text] = true
	}
	value := c.value(subject, AsText)
	return func(e *Env) Truth {
		v := value(e)
		found := v.Kind == KindText && words[v.Text]
		return decided(found, v.Known())
	}
}

func (c *compiler) isWritten(n *node) bool { return n.kind == literalNode || c.threshold(n) >= 0 }

// useBeside returns the use of a field that is tested for equality with other.
func useBeside(other *node) Use {
	if other.yields() == KindNumber {
		return AsNumber
	}
	return AsText
}

// checkComparable refuses an equality that could never hold.
func (c *compiler) checkComparable(subject, item *node) {
	if subject.isCall("weekday") && item.kind == literalNode && !(item.value.Num >= 1 && item.value.Num <= 7) {
		c.fail(item.offset, "weekday() is never %s: it runs from 1, Monday, to 7, Sunday", item)
	}
	if subject.yields() != KindUnknown && subject.yields() != KindText && !notWord(item) {
		c.fail(item.offset, "%s is text, which %s never is", item, subject)
	}
}

func (c *compiler) ordering(n *node) truthFunc {
	for _, operand := range n.operands {
		if operand.yields() == KindBool {
			c.fail(n.offset, "%s needs numbers, but %s is true or false", n.text, operand)
		}
	}
	a, b := c.number(n.operands[0]), c.number(n.operands[1])
	c.noteLimit(n, n.operands[0], n.operands[1], b)
	c.noteLimit(n, n.operands[1], n.operands[0], a)
	switch n.text {
	case "<":
		return func(e *Env) Truth { x, y := a(e), b(e); return decided(x < y, x >= y) }
	case "<=":
		return func(e *Env) Truth { x, y := a(e), b(e); return decided(x <= y, x > y) }
	case ">":
		return func(e *Env) Truth { x, y := a(e), b(e); return decided(x > y, x <= y) }
	}
	return func(e *Env) Truth { x, y := a(e), b(e); return decided(x >= y, x < y) }
}

// noteLimit keeps a comparison that can be drawn as a line on a field's chart.
func (c *compiler) noteLimit(comparison, subject, other *node, level numberFunc) {
	mirrored := subject.isCall("abs")
	if mirrored {
		subject = subject.operands[0]
	}
	if subject.kind == aggregateNode && slices.Contains([]Func{First, Last, Min, Max, Avg}, subject.aggregate.Func) {
		subject = subject.operands[0]
	}
	if subject.kind != nameNode || c.threshold(subject) >= 0 || !c.isFixed(other) {
		return
	}
	slot, _ := c.scope.Schema.Lookup(subject.text)
	text := comparison.String()
	c.condition.limits = append(c.condition.limits, limit{slot, level, text})
	if mirrored {
		c.condition.limits = append(c.condition.limits, limit{slot, func(e *Env) float64 { return -level(e) }, text})
	}
}

func (c *compiler) isFixed(n *node) bool {
	if n.kind == operatorNode || n.isCall("abs") {
		return !slices.ContainsFunc(n.operands, func(operand *node) bool { return !c.isFixed(operand) })
	}
	return c.isWritten(n)
}
