package expr

import "strings"

type nodeKind uint8

const (
	literalNode nodeKind = iota
	nameNode
	// operatorNode has one operand for "not" and a sign, two for most, and the list too for "in" and "not in".
	operatorNode
	callNode
	aggregateNode
)

// node is a parsed expression.
type node struct {
	kind nodeKind
	// text is the literal, name, operator or function; for an aggregate, the whole call.
	text     string
	offset   int
	operands []*node
	value    Value
	quoted   bool
	// aggregate lacks its Slot: the field, if there is one, is the only operand.
	aggregate Aggregate
}

// How tightly operators bind.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	compareLevel
	sumLevel
	productLevel
	signLevel
	atomLevel
)

var binaryLevels = map[string]int{
	"or": orLevel, "and": andLevel,
	"==": compareLevel, "!=": compareLevel, "<": compareLevel, "<=": compareLevel, ">": compareLevel, ">=": compareLevel,
	"in": compareLevel, "not in": compareLevel,
	"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "%": productLevel,
}

func (n *node) level() int {
	switch {
	case n.kind != operatorNode:
		return atomLevel
	case n.text == "not":
		return notLevel
	case len(n.operands) == 1:
		return signLevel
	}
	return binaryLevels[n.text]
}

func (n *node) isCall(function string) bool { return n.kind == callNode && n.text == function }

func (n *node) isList() bool { return n.kind == operatorNode && strings.HasSuffix(n.text, "in") }

// yields returns the kind of value that the node gives, or KindUnknown if that depends on the data.
func (n *node) yields() Kind {
	switch {
	case n.kind == literalNode:
		return n.value.Kind
	case n.kind == nameNode, n.isCall("prev"),
		n.kind == aggregateNode && (n.aggregate.Func == First || n.aggregate.Func == Last):
		return KindUnknown
	case n.isCall("has"), n.level() <= compareLevel:
		return KindBool
	}
	return KindNumber
}

func (n *node) String() string {
	var b strings.Builder
	n.write(&b, orLevel)
	return b.String()
}

// write puts the node in parentheses if it binds less tightly than least.
func (n *node) write(b *strings.Builder, least int) {
	if n.level() < least {
		b.WriteByte('(')
		defer b.WriteByte(')')
	}
	switch n.kind {
	case literalNode, aggregateNode:
		b.WriteString(n.text)
	case nameNode:
		if n.quoted {
			b.WriteString(quote(n.text, '`'))
		} else {
			b.WriteString(n.text)
		}
	case callNode:
		b.WriteString(n.text)
		writeList(b, '(', n.operands, ')')
	case operatorNode:
		n.writeOperator(b)
	}
}

func (n *node) writeOperator(b *strings.Builder) {
	level := n.level()
	if len(n.operands) == 1 {
		b.WriteString(n.text)
		if level == notLevel {
			b.WriteByte(' ')
		}
		n.operands[0].write(b, level)
		return
	}
	if level == compareLevel {
		n.operands[0].write(b, level+1)
	} else {
		n.operands[0].write(b, level)
	}
	b.WriteString(" " + n.text + " ")
	if n.isList() {
		writeList(b, '[', n.operands[1:], ']')
	} else {
		n.operands[1].write(b, level+1)
	}
}

func writeList(b *strings.Builder, opening byte, items []*node, closing byte) {
	b.WriteByte(opening)
	for i, item := range items {
		if i > 0 {
			b.WriteString(", ")
		}
		item.write(b, orLevel)
	}
	b.WriteByte(closing)
}
