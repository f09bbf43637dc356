package expr

import (
	"fmt"
	"slices"
	"strings"
)

// noteDoubts looks through a tree for what is valid but is probably not what its writer meant.
func (c *compiler) noteDoubts(n *node) {
	if n.kind == operatorNode && len(n.operands) == 2 {
		left, right := n.operands[0], n.operands[1]
		if joined := left.text + "-" + right.text; n.text == "-" && c.isField(left) && c.isField(right) &&
			strings.HasPrefix(c.source[left.offset:], joined) {
			c.doubt("%s is read as %s minus %s: write `%[1]s` for one field, or put spaces around the minus", joined, left, right)
		}
		if c.scope.Context == InWindow && slices.Contains([]string{"== 0", "<= 0", "< 1"}, n.text+" "+right.text) &&
			left.kind == aggregateNode && left.text == "count()" {
			c.doubt("%s is never true, because an empty window is not judged: to find a device that has stopped, use silent", n)
		}
	}
	for _, operand := range n.operands {
		c.noteDoubts(operand)
	}
}

func (c *compiler) isField(n *node) bool { return n.kind == nameNode && c.threshold(n) < 0 }

func (c *compiler) doubt(format string, args ...any) {
	c.condition.doubts = append(c.condition.doubts, fmt.Sprintf(format, args...))
}

// noteImpossibleTime tries every minute of a week. What is false while all else is unknown is false whatever else holds.
func (c *compiler) noteImpossibleTime() {
	if !c.condition.usesClock || c.condition.callsHas {
		return
	}
	unknown := make([]Value, c.scope.Schema.Len()+len(c.scope.Thresholds))
	env := Env{Row: unknown, Prev: unknown, Thresholds: unknown}
	if c.condition.usesAggregates {
		env.Aggregates = make([]Value, len(c.scope.Aggregates.List))
	}
	for ; env.Time < 7*day; env.Time += day / (24 * 60) {
		if c.condition.eval(&env) != False {
			return
		}
	}
	c.doubt("it is false at every time of the week: hours across midnight take or, as in hour() >= 22 or hour() < 6")
}
