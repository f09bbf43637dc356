package nfa_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"edgecep/detect"
)

const (
	exampleInput = "[[input]]\ntopic = \"sensors/{device}\"\ntime = \"ts\"\n"
	// minuteZero is 2027-01-01T00:00:00Z.
	minuteZero = 1_798_761_600 * detect.Second
)

// An example is a rule, then a timeline, then groups of alerts, each perhaps headed by another key for the rule.
var example = regexp.MustCompile("```toml\n([^`]*)```\n\n```text\n([^`]*)\n```")

func TestManualsExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/sequences.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := example.FindAllStringSubmatch(string(page), -1)
	if blocks := strings.Count(string(page), "```toml"); len(examples) != blocks || blocks == 0 {
		t.Fatalf("%d of %d rules have a timeline", len(examples), blocks)
	}
	for _, e := range examples {
		groups := strings.Split(e[2], "\n\n")
		if len(groups) < 2 {
			t.Errorf("no alerts are given for\n%s", e[1])
		}
		for _, group := range groups[1:] {
			rule, want := e[1], strings.Split(group, "\n")
			if strings.Contains(want[0], " = ") {
				rule, want = rule+want[0], want[1:]
			}
			var got []string
			for _, alert := range replay(t, exampleInput+rule, timelineMessages(t, groups[0])) {
				got = append(got, asInManual(alert))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s\n%s\n got %q\nwant %q", rule, groups[0], got, want)
			}
		}
	}
}

func timelineMessages(t *testing.T, timeline string) (lines []string) {
	rows := strings.Split(timeline, "\n")
	for i, text := range strings.Fields(rows[0])[1:] {
		minute, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		line := fmt.Sprintf(`sensors/pump {"ts":%d`, minuteZero+minute*detect.Minute)
		for _, row := range rows[1:] {
			cells := strings.Fields(row)
			if _, err := strconv.ParseFloat(cells[i+1], 64); err == nil {
				line += fmt.Sprintf(",%q:%s", cells[0], cells[i+1])
			} else if cells[i+1] != "-" {
				line += fmt.Sprintf(",%q:%q", cells[0], cells[i+1])
			}
		}
		lines = append(lines, line+"}")
	}
	return lines
}

func asInManual(alert *detect.Alert) string {
	var steps []string
	for _, step := range alert.Steps {
		text := step.Name
		for _, reading := range step.Readings {
			text += fmt.Sprint(" ", (reading.Time-minuteZero)/detect.Minute)
		}
		steps = append(steps, text)
	}
	return fmt.Sprintf("%s at %d: %s", alert.Kind, (alert.Time-minuteZero)/detect.Minute, strings.Join(steps, ", "))
}
