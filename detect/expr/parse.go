package expr

import (
	"strconv"
	"strings"
)

// Limits on a condition, far above real use.
const (
	maxLength = 64 << 10
	maxDepth  = 100
)

type parser struct {
	scanner
	context Context
	steps   []string
	depth   int
}

func parse(source string, scope Scope) (*node, error) {
	p := parser{context: scope.Context, steps: scope.Steps}
	p.source, p.thresholds = source, scope.Thresholds
	if len(source) > maxLength {
		p.fail(maxLength, "the condition is longer than %d bytes", maxLength)
	}
	if p.next(); p.token.kind == endToken {
		p.fail(0, "the condition is empty")
	}
	tree := p.expression(orLevel)
	if p.token.kind != endToken {
		p.failAfterValue("an operator or the end")
	}
	return tree, p.err
}

func (p *parser) at(symbol string) bool {
	return p.err == nil && p.token.kind == symbolToken && p.token.text == symbol
}

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.next()
	}
	return found
}

// expression parses as far as operators bind at least as tightly as least.
func (p *parser) expression(least int) *node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail(p.token.start, "the condition is nested more than %d deep", maxDepth)
	}
	left := p.operand()
	for compared := false; ; {
		operator, level := p.binaryOperator()
		if level < least {
			return left
		}
		if compared && level == compareLevel {
			p.fail(p.token.start, "comparisons cannot be chained: write a < b and b < c")
		}
		compared = level == compareLevel
		left = &node{kind: operatorNode, text: operator, offset: p.token.start, operands: []*node{left}}
		p.next()
		if left.isList() {
			p.list(left)
		} else {
			left.operands = append(left.operands, p.expression(level+1))
		}
	}
}

// binaryOperator returns the operator that begins at the token, or level 0.
func (p *parser) binaryOperator() (operator string, level int) {
	switch {
	case p.at("not"):
		return "not in", compareLevel
	case p.at(p.token.text):
		return p.token.text, binaryLevels[p.token.text]
	}
	return "", 0
}

func (p *parser) list(n *node) {
	if n.text == "not in" && !p.accept("in") {
		p.fail(n.offset, `not needs "and" or "or" before it, or "in" after it`)
	}
	if !p.accept("[") {
		p.fail(p.token.start, `in needs a list in square brackets, as in state in ["open", "ajar"]`)
	}
	if p.at("]") {
		p.fail(p.token.start, "the list is empty")
	}
	n.operands = append(n.operands, p.items("]")...)
}

// items parses expressions and commas, and the bracket that closes them.
func (p *parser) items(closing string) []*node {
	var items []*node
	for !p.at(closing) {
		items = append(items, p.expression(orLevel))
		if !p.accept(",") {
			break
		}
	}
	p.close(closing)
	return items
}

func (p *parser) close(bracket string) {
	if !p.accept(bracket) {
		p.failAfterValue(strconv.Quote(bracket))
	}
}

func (p *parser) operand() *node {
	first := p.token
	n := &node{text: first.text, offset: first.start, value: first.value, quoted: first.quoted}
	switch {
	case p.err != nil:
	case first.kind == literalToken:
		p.next()
	case first.kind == nameToken:
		n.kind = nameNode
		if p.next(); p.at("(") && !first.quoted {
			p.call(n)
		}
	case p.accept("not"):
		n.kind, n.operands = operatorNode, []*node{p.expression(notLevel)}
	case p.accept("-"), p.accept("+"):
		n.kind, n.operands = operatorNode, []*node{p.expression(signLevel)}
	case p.accept("("):
		n = p.expression(orLevel)
		p.close(")")
	default:
		p.fail(first.start, "expected a value, a name or \"(\", but found %s", p.found())
	}
	return n
}

func (p *parser) found() string {
	if p.token.kind == endToken {
		return "the end"
	}
	return strconv.Quote(p.source[p.token.start:p.offset])
}

var adviceAfterValue = map[string]string{
	",":       "decimals take a point, and conditions are joined by and or or",
	"[":       "an element of an array is written values.0",
	")":       `no "(" is open`,
	"between": "write x >= 1 and x <= 5",
	"is":      "compare with ==, and test for a missing field with has(field)",
	"for":     `a duration is a key of the rule, as in for = "10m"`,
	"within":  `a duration is a key of the rule, as in within = "10m"`,
}

func (p *parser) failAfterValue(expected string) {
	advice, ok := adviceAfterValue[strings.ToLower(p.token.text)]
	if !ok && p.token.kind == nameToken {
		advice = "a name with spaces goes in backticks, text in quotes, and a number takes no unit"
	}
	if advice != "" {
		advice = ": " + advice
	}
	p.fail(p.token.start, "expected %s, but found %s%s", expected, p.found(), advice)
}
