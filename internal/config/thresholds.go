package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/near"
)

// thresholds holds what is known of each threshold, in the order of Engine.Thresholds.
type thresholds struct {
	names []string
	index map[string]int
	// tables holds the table that defines each.
	tables    []table
	spellings spellings
	// used holds the names that rules use, as far as is known: usesUnknown says that a condition did not compile.
	used        map[string]bool
	usesUnknown bool
}

func (ts *thresholds) has(name string) bool {
	_, ok := ts.index[name]
	return ok
}

// reservedNames mean something else in a condition.
var reservedNames = strings.Fields("and or not in true false device")

func (l *loader) readThresholds(t table) {
	ts := &l.thresholds
	t.subject = "[thresholds]"
	for _, name := range t.keys() {
		if first, ok := ts.index[name]; ok {
			t.errorf(name, "%s is already defined at %s", name, ts.tables[first].position(name))
			continue
		}
		if !isIdentifier(name) {
			t.errorf(name, "a condition could not name %q: a threshold's name has only letters, digits and _, and begins with no digit", name)
		} else if slices.Contains(reservedNames, name) {
			t.errorf(name, "%q already means something else; give the threshold another name", name)
		}
		ts.index[name] = len(ts.names)
		ts.names, ts.tables = append(ts.names, name), append(ts.tables, t)
		ts.spellings.add(name)
		l.config.Engine.Thresholds = append(l.config.Engine.Thresholds, detect.Threshold{Name: name, Value: readValue(t, name)})
	}
}

func isIdentifier(name string) bool {
	for i, r := range name {
		if !inIdentifier(r) || i == 0 && unicode.IsDigit(r) {
			return false
		}
	}
	return name != ""
}

func inIdentifier(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func readValue(t table, key string) expr.Value {
	switch value := t.fields[key].value.(type) {
	case string:
		return expr.Text(value)
	case bool:
		return expr.Bool(value)
	}
	number, ok := t.fields[key].number()
	if !ok || !expr.Number(number).Known() {
		t.wrongType(key, "a finite number, a text, true or false")
		return expr.Value{}
	}
	return expr.Number(number)
}

// parseValue reads a value that is typed without TOML's quotes.
func parseValue(text string) expr.Value {
	if unquoted := unquote(text); unquoted != text {
		return expr.Text(unquoted)
	}
	if text == "true" || text == "false" {
		return expr.Bool(text == "true")
	}
	// A code such as 007 keeps its spelling, and still serves as a number.
	isCode := len(text) > 1 && text[0] == '0' && text[1] != '.'
	if number := expr.Number(expr.Text(text).Num); number.Known() && !isCode {
		return number
	}
	return expr.Text(text)
}

// replacing returns the index of the threshold that value is to replace, or why it cannot.
func (l *loader) replacing(name string, value expr.Value) (int, error) {
	i, ok := l.thresholds.index[name]
	if !ok {
		return 0, fmt.Errorf("threshold %q has no default under [thresholds]%s", name, near.Hint(name, l.thresholds.names))
	}
	switch fallback := l.config.Engine.Thresholds[i].Value; {
	case !value.Known():
	case fallback.Kind == expr.KindNumber && (value.Kind == expr.KindBool || !value.IsNumeric()):
		return 0, fmt.Errorf("%s is a number by default, so it cannot be %q", name, value)
	case fallback.Kind == expr.KindBool && value.Kind != expr.KindBool:
		return 0, fmt.Errorf("%s is true or false by default, so it cannot be %q", name, value)
	}
	return i, nil
}

func (l *loader) applySet() {
	for _, setting := range l.options.Set {
		name, text, ok := strings.Cut(setting, "=")
		value := parseValue(strings.TrimSpace(text))
		i, err := l.replacing(strings.TrimSpace(name), value)
		switch at := (Position{File: "--set " + setting}); {
		case !ok:
			l.report(Problem{Position: at, Text: "write NAME=VALUE, as in max_temp=85"})
		case err != nil:
			l.report(Problem{Position: at, Text: err.Error()})
		default:
			l.config.Engine.Thresholds[i].Value = value
			_, _ = l.digest.Write([]byte(setting))
		}
	}
}

func (l *loader) readOverrides(file table) {
	for _, t := range file.tables("override", "", overrideSection) {
		override := detect.Override{Devices: t.texts("devices")}
		t.require("devices", `["freezer-*"]`)
		t.refuseEmptyList("devices")
		timing := readTiming(t, l.config.Engine.Timing)
		if t.has("out_of_order") {
			override.OutOfOrder = &timing.OutOfOrder
		}
		if t.has("idle") {
			override.Idle = &timing.Idle
		}
		values := t.table("thresholds")
		for _, name := range values.keys() {
			value := readValue(values, name)
			if _, err := l.replacing(name, value); err != nil {
				values.errorf(name, "%v", err)
				continue
			}
			override.Thresholds = append(override.Thresholds, detect.Threshold{Name: name, Value: value})
		}
		if len(t.fields) == 1 && t.has("devices") {
			t.errorf("", "it changes nothing; give it thresholds, out_of_order or idle")
		}
		l.config.Engine.Overrides = append(l.config.Engine.Overrides, override)
	}
}
