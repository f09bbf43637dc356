package config

import (
	"strings"

	"github.com/BurntSushi/toml"
)

// locator gives each node its line, which the TOML library does not tell for keys in lists of tables.
// It walks text that the library has accepted, so it only has to find where things begin and end.
type locator struct {
	text     string
	at, line int
	// tooDeep is the first line whose lists, tables or dotted keys nest past maxNesting.
	tooDeep int
}

// maxNesting is far above what any key takes. The library's time and memory grow with the square of the depth.
const maxNesting = 32

// locate fills in the lines of root, which was decoded from text. Given an empty root and any text,
// it only looks for nesting that is too deep, and returns its line or zero.
func locate(text string, root *node) (tooDeep int) {
	l := &locator{text: text, line: 1}
	current := root
	for l.skipSpace(); l.at < len(l.text); l.skipSpace() {
		if l.take("[") {
			current = l.header(root)
		} else {
			l.assignment(current, 0)
		}
	}
	return l.tooDeep
}

func (l *locator) header(root *node) *node {
	isList := l.take("[")
	n := l.path(root)
	if isList {
		n.headers++
		n = l.mark(item(n, n.headers-1))
		l.take("]")
	}
	l.take("]")
	n.line = l.line
	return n
}

// path follows a dotted key from a table. On the way, a list of tables stands for its latest one.
func (l *locator) path(n *node) *node {
	for depth := 0; !l.giveUp(depth); depth++ {
		if n.headers > 0 {
			n = item(n, n.headers-1)
		}
		l.skipSpace()
		child := n.fields[l.key()]
		if child == nil {
			child = &node{}
		}
		n = l.mark(child)
		l.skipSpace()
		if !l.take(".") {
			break
		}
	}
	return n
}

func (l *locator) key() string {
	start := l.at
	if !l.skipString() {
		l.skipUntil(" \t\r\n.=]")
		return l.text[start:l.at]
	}
	quoted := l.text[start:l.at]
	if !strings.Contains(quoted, `\`) {
		return strings.TrimSuffix(quoted[1:], quoted[:1])
	}
	var unquoted struct{ Key string }
	_, _ = toml.Decode("Key = "+quoted, &unquoted)
	return unquoted.Key
}

func (l *locator) assignment(table *node, depth int) {
	n := l.path(table)
	l.take("=")
	l.skipSpace()
	l.value(n, depth)
}

func (l *locator) value(n *node, depth int) {
	n.firstLine = l.line
	if rest := l.text[l.at:]; strings.HasPrefix(rest, "\"\"\"\n") || strings.HasPrefix(rest, "'''\n") {
		n.firstLine++
	}
	switch {
	case l.giveUp(depth), l.skipString():
		n.lastLine = l.line
	case l.take("["):
		for i := 0; l.more("]"); i++ {
			l.value(l.mark(item(n, i)), depth+1)
		}
	case l.take("{"):
		for l.more("}") {
			l.assignment(n, depth+1)
		}
	default:
		l.skipUntil(",]}#\n")
	}
}

// more moves to the next element of a list or inline table, or past its end.
func (l *locator) more(end string) bool {
	for l.skipSpace(); l.take(","); {
		l.skipSpace()
	}
	return l.at < len(l.text) && !l.take(end)
}

func (l *locator) giveUp(depth int) bool {
	if depth > maxNesting {
		l.tooDeep, l.at = l.line, len(l.text)
	}
	return l.tooDeep > 0
}

func (l *locator) mark(n *node) *node {
	if n.line == 0 {
		n.line, n.offset = l.line, l.at
	}
	return n
}

func item(list *node, i int) *node {
	if i < len(list.items) {
		return list.items[i]
	}
	return &node{}
}

func (l *locator) skipString() bool {
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if !l.take(quote) {
			continue
		}
		for l.at < len(l.text) && !l.take(quote) {
			if quote[0] == '"' {
				l.take(`\`)
			}
			l.advance()
		}
		if len(quote) > 1 {
			// The text may itself end in one or two quotes.
			l.take(quote[:1])
			l.take(quote[:1])
		}
		return true
	}
	return false
}

// skipSpace passes white space, line ends and comments.
func (l *locator) skipSpace() {
	for l.at < len(l.text) {
		switch l.text[l.at] {
		case '#':
			l.skipUntil("\n")
		case ' ', '\t', '\r', '\n':
			l.advance()
		default:
			return
		}
	}
}

// skipUntil passes at least one byte, so that no text can stall the locator.
func (l *locator) skipUntil(stops string) {
	for l.advance(); l.at < len(l.text) && strings.IndexByte(stops, l.text[l.at]) < 0; {
		l.advance()
	}
}

func (l *locator) advance() {
	if l.at < len(l.text) {
		if l.text[l.at] == '\n' {
			l.line++
		}
		l.at++
	}
}

func (l *locator) take(token string) bool {
	found := strings.HasPrefix(l.text[l.at:], token)
	if found {
		l.at += len(token)
	}
	return found
}
