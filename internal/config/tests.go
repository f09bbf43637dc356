package config

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/ingest"
)

// Test is one [[test]] table. Its other times count from Start.
type Test struct {
	Position
	Name string
	// Rules names the rules whose alerts count; empty is all of them.
	Rules []string
	// Inputs are those whose valid and missing apply to readings given as fields.
	Inputs   []ingest.Input
	Start    detect.Micros
	Readings []TestReading
	Alerts   []TestAlert
	// Until is the time up to which alerts count.
	Until detect.Micros
}

// TestReading is one line of readings: a device's fields, or else a message for the inputs to decode.
type TestReading struct {
	Line int
	// The reading comes at From, and again after each Every up to and including To.
	From, To, Every detect.Micros
	Device          string
	Fields          []detect.NamedValue
	Topic, Payload  string
}

// TestAlert is one expected alert.
type TestAlert struct {
	Line      int
	Time      detect.Micros
	Rule, Key string
	Kind      detect.Kind
	// Details holds other things that must agree, each named in testDetails.
	Details []detect.NamedValue
}

// testDetails names what an expected alert may say besides its time, rule, key and kind.
var testDetails = []string{"severity", "suppressed", "message", "topic"}

// Bounds on one test, which keep a slip such as "0s..7d every 1ms" from running for hours.
const (
	mostTestReadings = 1_000_000
	longestTest      = 400 * detect.Day
)

// readTests has each test cover its own file's rules and inputs, so that including another file does not fail it.
func (l *loader) readTests(file table, own []detect.Rule, inputs []ingest.Input) {
	if len(inputs) == 0 {
		inputs = l.config.Inputs
	}
	var ownNames []string
	for _, rule := range own {
		ownNames = append(ownNames, rule.Name)
	}
	for i, t := range file.tables("test", "name", testSection) {
		test := Test{Position: t.position(""), Name: cmp.Or(t.name("name"), "test "+strconv.Itoa(i+1)), Rules: t.texts("rules"), Inputs: inputs}
		t.refuseEmptyList("rules")
		if test.Rules == nil {
			test.Rules = ownNames
		}
		test.Start = readStart(t, l.config.Engine.Zone)
		t.require("readings", `["0s boiler-1 temperature=81"]`)
		test.Readings = readLines(t, "readings", parseTestReading)
		test.Alerts = readLines(t, "alerts", parseTestAlert)
		test.Until = readUntil(t, &test)
		l.config.Tests = append(l.config.Tests, test)
	}
}

// readStart defaults to a Monday's midnight, so that a reading at 22h is at ten that evening.
func readStart(t table, zone *time.Location) detect.Micros {
	text := cmp.Or(t.text("start"), "2024-01-01 00:00")
	for _, layout := range []string{"2006-01-02 15:04", time.DateTime, time.DateOnly} {
		if start, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), zone); err == nil && start.Year() > 2000 {
			return start.UnixMicro()
		}
	}
	t.wrongType("start", `a local date and time after 2000, such as "2024-01-06 22:00"`)
	return 0
}

func readUntil(t table, test *Test) detect.Micros {
	var last detect.Micros
	var count int64
	for _, reading := range test.Readings {
		last = max(last, reading.To)
		count += min((reading.To-reading.From)/reading.Every+1, mostTestReadings+1)
	}
	for _, alert := range test.Alerts {
		last = max(last, alert.Time)
	}
	until := t.duration("until", last)
	if until < last {
		t.errorf("until", "until ends the test before its last reading or alert, at %s", expr.FormatDuration(last))
	}
	if count > mostTestReadings || until > longestTest {
		t.errorf("", "a test has at most %d readings, and lasts at most %s", mostTestReadings, expr.FormatDuration(longestTest))
	}
	return until
}

// readLines parses a multi-line text, or a list of texts, leaving out blank lines and comments.
func readLines[T any](t table, key string, parse func(line int, text string) (T, error)) []T {
	n := t.fields[key]
	if n == nil {
		return nil
	}
	var parsed []T
	for _, item := range n.list() {
		text, ok := item.value.(string)
		if !ok {
			t.child(item).errorf("", "%s takes lines of text, not %s", key, item)
		}
		for i, line := range strings.Split(text, "\n") {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			at := item.lineOfText(i)
			if value, err := parse(at, line); err != nil {
				t.child(&node{line: at}).errorf("", "%s: %v", key, err)
			} else {
				parsed = append(parsed, value)
			}
		}
	}
	return parsed
}
