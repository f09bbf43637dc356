package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// node is a TOML value with the line that it is written on.
type node struct {
	line int
	// firstLine and lastLine bound the text of a string, which in triple quotes may begin on the next line.
	firstLine, lastLine int
	// decoded is the whole value as the TOML library gives it.
	decoded any
	// value is a string, int64, float64, bool or time.Time; it is nil for a table or a list.
	value any
	// fields is nil unless the node is a table.
	fields map[string]*node
	items  []*node
	// offset orders the keys of one line.
	offset int
	// headers counts the [[headers]] of this list that the locator has passed.
	headers int
}

// newNode wraps what the TOML library decoded.
func newNode(value any) *node {
	n := &node{decoded: value}
	switch value := value.(type) {
	case map[string]any:
		n.fields = make(map[string]*node, len(value))
		for key, field := range value {
			n.fields[key] = newNode(field)
		}
	case []map[string]any:
		for _, item := range value {
			n.items = append(n.items, newNode(item))
		}
	case []any:
		for _, item := range value {
			n.items = append(n.items, newNode(item))
		}
	default:
		n.value = value
	}
	return n
}

func (n *node) isTable() bool { return n.fields != nil }
func (n *node) isList() bool  { return n.fields == nil && n.value == nil }

// list returns a list's items. Anything else is a list of one.
func (n *node) list() []*node {
	if n.isList() {
		return n.items
	}
	return []*node{n}
}

// keys returns a table's keys in the order that they are written.
func (n *node) keys() []string {
	return slices.SortedFunc(maps.Keys(n.fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(n.fields[a].offset, n.fields[b].offset), cmp.Compare(a, b))
	})
}

// lineOfText returns where a line of a string, counted from zero, is written.
func (n *node) lineOfText(i int) int { return min(n.firstLine+i, n.lastLine) }

func (n *node) number() (float64, bool) {
	switch value := n.value.(type) {
	case int64:
		return float64(value), true
	case float64:
		return value, true
	}
	return 0, false
}

// String says what the node is, for an error.
func (n *node) String() string {
	switch value := n.value.(type) {
	case string:
		return "the text " + strconv.Quote(value)
	case int64, float64:
		return fmt.Sprint("the number ", value)
	case bool:
		return strconv.FormatBool(value)
	case time.Time:
		return "a date or time"
	}
	if n.isTable() {
		return "a table"
	}
	return "a list"
}
