package ingest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errTooDeep = errors.New("nested more deeply than the limit on payload depth")

// parseJSON adds a JSON text to the tree and returns its root.
func (t *tree) parseJSON(text string) (int, error) {
	root := len(t.nodes)
	p := jsonParser{tree: t, text: text}
	if end := p.value(skipSpace(text, 0), "", t.maxDepth); end != failed {
		if p.failedAt = skipSpace(text, end); p.failedAt == len(text) {
			return root, nil
		}
	}
	t.nodes = t.nodes[:root]
	switch {
	case p.tooDeep:
		return absent, errTooDeep
	case p.failedAt >= len(text):
		return absent, errors.New("the JSON is cut short")
	default:
		return absent, fmt.Errorf("invalid JSON at byte %d: %s", p.failedAt+1, quote(text[p.failedAt:]))
	}
}

// parseText reads JSON, or else a bare value such as 81.2 or ON.
func (t *tree) parseText(text string) (int, error) {
	// Firmware written in C sends the terminator along, and editors on Windows a byte-order mark.
	text = strings.TrimPrefix(text, "\ufeff")
	for text = text[skipSpace(text, 0):]; text != "" && isPadding(text[len(text)-1]); {
		text = text[:len(text)-1]
	}
	switch {
	case text != "" && (text[0] == '{' || text[0] == '[' || text[0] == '"'):
		return t.parseJSON(text)
	case text == "true" || text == "false":
		return t.add("", boolNode(text == "true")), nil
	case text == "null":
		return t.add("", node{}), nil
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isBinary):
		return absent, errors.New("binary data, where JSON or a bare value was expected")
	default:
		return t.add("", textOrDigits(text)), nil
	}
}

func isPadding(c byte) bool { return c == 0 || isSpace(c) }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func isBinary(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// jsonParser's methods take the offset at which something starts, and return the one after it, or failed.
type jsonParser struct {
	tree     *tree
	text     string
	failedAt int
	tooDeep  bool
}

const failed = -1

func (p *jsonParser) fail(at int) int {
	p.failedAt = at
	return failed
}

func skipSpace(text string, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func (p *jsonParser) value(i int, key string, depthLeft int) int {
	if i >= len(p.text) {
		return p.fail(i)
	}
	switch p.text[i] {
	case '{':
		return p.container(i, key, kindObject, '}', depthLeft)
	case '[':
		return p.container(i, key, kindArray, ']', depthLeft)
	case '"':
		text, end := p.quoted(i)
		p.tree.addSpan(key, kindText, text)
		return end
	}
	if end, value := scanNumber(p.text, i); end != failed {
		p.tree.addSpan(key, kindDigits, p.text[i:end]).num = value
		return end
	}
	return p.word(i, key)
}

// word also takes the nan and infinities that Python and printf write, so that one failed probe costs no other field.
func (p *jsonParser) word(i int, key string) int {
	end := i
	for end < len(p.text) && (p.text[end] == '-' || 'a' <= p.text[end]|0x20 && p.text[end]|0x20 <= 'z') {
		end++
	}
	switch word := p.text[i:end]; {
	case word == "true" || word == "false":
		p.tree.add(key, boolNode(word == "true"))
	case meansNoValue(word):
		p.tree.add(key, node{})
	default:
		return p.fail(i)
	}
	return end
}

func (p *jsonParser) container(start int, key string, k kind, closer byte, depthLeft int) int {
	if depthLeft == 0 {
		p.tooDeep = true
		return failed
	}
	text, self := p.text, len(p.tree.nodes)
	p.tree.addSpan(key, k, "")
	i := skipSpace(text, start+1)
	for more := i >= len(text) || text[i] != closer; more; {
		var name string
		if k == kindObject {
			if name, i = p.quoted(i); i == failed {
				return failed
			}
			if i = skipSpace(text, i); i >= len(text) || text[i] != ':' {
				return p.fail(i)
			}
			i = skipSpace(text, i+1)
		}
		if i = p.value(i, name, depthLeft-1); i == failed {
			return failed
		}
		if i = skipSpace(text, i); i >= len(text) || text[i] != ',' && text[i] != closer {
			return p.fail(i)
		}
		if more = text[i] == ','; more {
			i = skipSpace(text, i+1)
		}
	}
	p.tree.nodes[self].text = text[start : i+1]
	p.tree.finish(self)
	return i + 1
}

func (p *jsonParser) quoted(start int) (string, int) {
	text := p.text
	if start >= len(text) || text[start] != '"' {
		return "", p.fail(start)
	}
	switch i := quoteOrBackslash(text, start+1); {
	case i == len(text):
		return "", p.fail(i)
	case text[i] == '"':
		return text[start+1 : i], i + 1
	default:
		return p.escaped(start)
	}
}

// quoteOrBackslash finds the next of either, or the end.
func quoteOrBackslash(text string, i int) int {
	for i < len(text) && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

func (p *jsonParser) escaped(start int) (string, int) {
	i := start + 1
	for ; i < len(p.text) && p.text[i] != '"'; i++ {
		if p.text[i] == '\\' {
			i++
		}
	}
	if i >= len(p.text) {
		return "", p.fail(i)
	}
	var text string
	if json.Unmarshal([]byte(p.text[start:i+1]), &text) != nil {
		return "", p.fail(start)
	}
	return text, i + 1
}
