package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/near"
)

// table reads typed values from a TOML table. A wrong value is reported at its line and read as if it were absent.
type table struct {
	*node
	loader  *loader
	file    string
	subject string
}

func (t table) has(key string) bool { return t.fields[key] != nil }

// position is the line of the key, or of the table if it lacks the key.
func (t table) position(key string) Position {
	return Position{t.file, cmp.Or(t.fields[key], t.node).line}
}

func (t table) errorf(key, format string, args ...any) {
	t.loader.report(Problem{Position: t.position(key), Subject: t.subject, Text: fmt.Sprintf(format, args...)})
}

func (t table) warnf(key, format string, args ...any) {
	t.loader.report(Problem{Position: t.position(key), Subject: t.subject, Text: fmt.Sprintf(format, args...), Warning: true})
}

func (t table) wrongType(key, wanted string) {
	t.errorf(key, "%s must be %s, not %s", key, wanted, t.fields[key])
}

// require reports a missing key, with an example of its value.
func (t table) require(key, example string) {
	if !t.has(key) {
		t.errorf(key, "%s is missing, as in %s = %s", key, key, example)
	}
}

// refuse reports each of the keys that is present.
func (t table) refuse(reason string, keys ...string) {
	for _, key := range keys {
		if t.has(key) {
			t.errorf(key, "%s %s", key, reason)
		}
	}
}

func (t table) refuseEmptyList(key string) {
	if n := t.fields[key]; n != nil && n.isList() && len(n.items) == 0 {
		t.errorf(key, "%s is an empty list", key)
	}
}

// child is a view of n that reports under the same subject.
func (t table) child(n *node) table {
	t.node = n
	return t
}

// table returns the table under key, which is empty if there is none.
func (t table) table(key string) table {
	switch n := t.fields[key]; {
	case n == nil:
	case n.isTable():
		return t.child(n)
	case len(n.items) > 0 && n.items[0].isTable():
		t.errorf(key, "%s is one table, not a list: write [%s], with single brackets", key, key)
		return t.child(n.items[0])
	default:
		t.wrongType(key, "a table")
	}
	return t.child(&node{line: t.position(key).Line})
}

// section returns the table under key, with its keys checked.
func (t table) section(key string, s section) table {
	child := t.table(key)
	child.subject = cmp.Or(t.subject, s.header)
	child.checkKeys(s)
	return child
}

// tables returns the list of tables under key. Each is called by its naming key's text, or else by its number.
func (t table) tables(key, naming string, s section) []table {
	n := t.fields[key]
	if n == nil {
		return nil
	}
	items := n.items
	if n.isTable() {
		t.errorf(key, "there can be several of these, so write %s, with double brackets", s.header)
		items = []*node{n}
	} else if !n.isList() || slices.ContainsFunc(items, func(n *node) bool { return !n.isTable() }) {
		t.errorf(key, "%s must be written as %s tables", key, s.header)
		return nil
	}
	tables := make([]table, len(items))
	for i, item := range items {
		subject := fmt.Sprintf("%s %d", key, i+1)
		if name, _ := cmp.Or(item.fields[naming], item).value.(string); name != "" {
			subject = fmt.Sprintf("%s %q", key, name)
		}
		tables[i] = t.child(item)
		tables[i].subject = strings.TrimPrefix(t.subject+", "+subject, ", ")
		tables[i].checkKeys(s)
	}
	return tables
}

// text returns a text that is not blank, or "".
func (t table) text(key string) string {
	n := t.fields[key]
	if n == nil {
		return ""
	}
	text, ok := n.value.(string)
	if !ok {
		t.wrongType(key, "text in quotes")
	} else if strings.TrimSpace(text) == "" {
		t.errorf(key, "%s is empty", key)
		return ""
	}
	return text
}

// name returns a text that can stand on one line of a log.
func (t table) name(key string) string {
	text := t.text(key)
	if strings.ContainsFunc(text, unicode.IsControl) {
		t.errorf(key, "%s holds a line break or another control character", key)
	}
	return text
}

// texts returns a list of texts, for which one text may stand.
func (t table) texts(key string) []string {
	n := t.fields[key]
	if n == nil {
		return nil
	}
	var texts []string
	seen := map[string]bool{}
	for _, item := range n.list() {
		switch text, ok := item.value.(string); {
		case !ok:
			t.child(item).errorf("", "%s takes text in quotes, or a list of texts, not %s", key, item)
		case strings.TrimSpace(text) == "":
			t.child(item).errorf("", "%s has an empty text", key)
		case seen[text]:
			t.child(item).warnf("", "%s has %q twice", key, text)
		default:
			texts, seen[text] = append(texts, text), true
		}
	}
	return texts
}

func (t table) flag(key string) bool {
	n := t.fields[key]
	if n == nil {
		return false
	}
	value, ok := n.value.(bool)
	if !ok {
		t.wrongType(key, "true or false, without quotes")
	}
	return value
}

// count returns a whole number from 1 to most.
func (t table) count(key string, fallback, most int) int {
	n := t.fields[key]
	if n == nil {
		return fallback
	}
	value, ok := n.value.(int64)
	if !ok || value < 1 || value > int64(most) {
		t.wrongType(key, fmt.Sprintf("a whole number from 1 to %d", most))
		return fallback
	}
	return int(value)
}

// duration returns a duration that may be zero.
func (t table) duration(key string, fallback detect.Micros) detect.Micros {
	n := t.fields[key]
	if n == nil {
		return fallback
	}
	if number, ok := n.number(); ok {
		t.errorf(key, `%s needs a unit and quotes, as in "%[2]vs" or "%[2]vm" (ms, s, m, h or d)`, key, number)
		return fallback
	}
	text, ok := n.value.(string)
	if !ok {
		t.wrongType(key, `a duration with a unit, such as "5m"`)
		return fallback
	}
	duration, err := expr.ParseDuration(text)
	if err != nil {
		t.errorf(key, "%s: %v", key, err)
		return fallback
	}
	return duration
}

// period returns a duration above zero.
func (t table) period(key string, fallback detect.Micros) detect.Micros {
	duration := t.duration(key, -1)
	if duration == 0 {
		t.errorf(key, "%s must be longer than zero", key)
	}
	if duration <= 0 {
		return fallback
	}
	return duration
}

// choose returns the option that the key's text names, or fallback.
func choose[T any](t table, key, text string, fallback T, options ...T) T {
	if text == "" {
		return fallback
	}
	names := make([]string, len(options))
	for i, option := range options {
		if names[i] = strings.ToLower(fmt.Sprint(option)); names[i] == text {
			return option
		}
	}
	t.errorf(key, "%s is one of %s, not %q%s", key, strings.Join(names, ", "), text, near.Hint(text, names))
	return fallback
}

// path returns a file's name, taken from the folder of the configuration.
func (t table) path(key string) string { return t.resolve(key, t.text(key)) }

func (t table) resolve(key, path string) string {
	switch {
	case strings.ContainsFunc(path, unicode.IsControl):
		t.errorf(key, `%s holds a control character: between double quotes a backslash begins an escape, so write the path with /`, key)
	case filepath.Separator != '\\' && (strings.Contains(path, `\`) || strings.Index(path, ":/") == 1):
		t.errorf(key, "%s = '%s' is a Windows path; here a path has no drive letter, and / in place of each backslash", key, path)
	case strings.HasPrefix(path, "~/"):
		t.errorf(key, "%s begins with ~, which only a shell expands; write the whole path", key)
	case path == "" || filepath.IsAbs(path):
		return path
	default:
		return filepath.Join(filepath.Dir(t.file), path)
	}
	return ""
}
