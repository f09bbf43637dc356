package ruletest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/config"
)

// Verdict says how an alert compares with what the test expects.
type Verdict uint8

// The verdicts.
const (
	Came Verdict = iota
	Missing
	Unexpected
)

// Line is one alert, written as a test would expect it.
type Line struct {
	Verdict Verdict
	Text    string
	time    detect.Micros
}

// identity is what every expected alert says.
type identity struct {
	time      detect.Micros
	rule, key string
	kind      detect.Kind
}

func compare(test *config.Test, alerts []*detect.Alert) []Line {
	identify := func(a *detect.Alert) identity { return identity{a.Time - test.Start, a.Rule, a.Key, a.Kind} }
	actual := map[identity][]*detect.Alert{}
	for _, alert := range alerts {
		actual[identify(alert)] = append(actual[identify(alert)], alert)
	}
	// The most exacting lines choose first, so that a vaguer one does not take their alert.
	expected := slices.SortedStableFunc(slices.Values(test.Alerts), func(a, b config.TestAlert) int { return len(b.Details) - len(a.Details) })

	var lines []Line
	matched := map[*detect.Alert]bool{}
	disputed := map[identity][]detect.NamedValue{}
	for _, want := range expected {
		id := identity{want.Time, want.Rule, want.Key, want.Kind}
		verdict := Came
		if i := slices.IndexFunc(actual[id], func(a *detect.Alert) bool { return !matched[a] && agrees(a, want.Details) }); i >= 0 {
			matched[actual[id][i]] = true
		} else {
			verdict, disputed[id] = Missing, want.Details
		}
		lines = append(lines, id.line(verdict, want.Details))
	}
	for _, alert := range alerts {
		if id := identify(alert); !matched[alert] {
			lines = append(lines, id.line(Unexpected, detailsOf(alert, disputed[id])))
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.time, b.time) })
	return lines
}

func agrees(alert *detect.Alert, details []detect.NamedValue) bool {
	return slices.EqualFunc(detailsOf(alert, details), details, func(a, b detect.NamedValue) bool { return a.Value.String() == b.Value.String() })
}

// detailsOf returns the alert's own values for the details that a test asks about.
func detailsOf(alert *detect.Alert, asked []detect.NamedValue) []detect.NamedValue {
	values := map[string]string{
		"severity": alert.Severity.String(), "suppressed": strconv.Itoa(alert.Suppressed), "message": alert.Message, "topic": alert.Topic,
	}
	details := make([]detect.NamedValue, len(asked))
	for i, detail := range asked {
		details[i] = detect.NamedValue{Name: detail.Name, Value: expr.Text(values[detail.Name])}
	}
	return details
}

func (id identity) line(verdict Verdict, details []detect.NamedValue) Line {
	words := []string{expr.FormatDuration(id.time), word(id.rule), word(id.key)}
	if id.kind != detect.KindAlert {
		words = append(words, string(id.kind))
	}
	for _, detail := range details {
		words = append(words, detail.Name+"="+word(detail.Value.String()))
	}
	return Line{Verdict: verdict, Text: strings.Join(words, " "), time: id.time}
}

// word quotes text that would not be read back as one word.
func word(text string) string {
	if quoted := strconv.Quote(text); text == "" || strings.ContainsAny(text, " #=,;'") || quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}
