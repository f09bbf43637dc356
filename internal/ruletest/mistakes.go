package ruletest

import (
	"fmt"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/config"
	"edgecep/internal/near"
)

// A test with a misspelt name would pass without testing anything. These checks are not part of loading,
// so that a test which is out of date never keeps the agent from starting.

func (r *run) mistake(line int, format string, args ...any) {
	r.Mistakes = append(r.Mistakes, config.Problem{Position: config.Position{File: r.Test.File, Line: line}, Text: fmt.Sprintf(format, args...)})
}

func (r *run) checkRules() {
	var names []string
	for _, rule := range r.cfg.Engine.Rules {
		names = append(names, rule.Name)
	}
	for _, name := range r.Test.Rules {
		if !slices.Contains(names, name) {
			r.mistake(r.Test.Line, "no rule is named %q%s", name, near.Hint(name, names))
		}
	}
	for _, alert := range r.Test.Alerts {
		if !slices.Contains(names, alert.Rule) {
			r.mistake(alert.Line, "no rule is named %q%s", alert.Rule, near.Hint(alert.Rule, names))
		} else if !r.counts(alert.Rule) {
			r.mistake(alert.Line, "this test leaves out the alerts of %q; add it to the test's rules", alert.Rule)
		}
	}
}

// checkFields admits a field that no rule reads, unless it is near one that the test never gives.
func (r *run) checkFields() {
	seen := map[string]bool{}
	for _, line := range r.Test.Readings {
		for _, field := range line.Fields {
			seen[field.Name] = true
		}
	}
	schema := r.cfg.Engine.Schema
	var absent []string
	for slot := expr.DeviceSlot + 1; int(slot) < schema.Len(); slot++ {
		if !seen[schema.Name(slot)] {
			absent = append(absent, schema.Name(slot))
		}
	}
	for _, line := range r.Test.Readings {
		for _, field := range line.Fields {
			r.checkValue(line.Line, field)
			if seen[field.Name] {
				delete(seen, field.Name)
				r.checkField(line.Line, field.Name, absent)
			}
		}
	}
}

func (r *run) checkField(line int, name string, absent []string) {
	slot, isRead := r.cfg.Engine.Schema.Lookup(name)
	switch {
	case isRead && slot == expr.DeviceSlot:
		r.mistake(line, "the device is the word after the time, not a field")
	case isRead:
	case slices.ContainsFunc(r.cfg.Engine.Thresholds, func(t detect.Threshold) bool { return t.Name == name }):
		r.mistake(line, "%s is a threshold, which a reading cannot change; use an [[override]] or --set", name)
	case near.Closest(name, absent) != "":
		r.mistake(line, "no rule reads a field named %s%s", name, near.Hint(name, absent))
	}
}

// checkValue tells a mistyped number, such as 81C, from a word that stands for a missing value, such as nan.
func (r *run) checkValue(line int, field detect.NamedValue) {
	schema := r.cfg.Engine.Schema
	slot, isRead := schema.Lookup(field.Name)
	if isRead && schema.OnlyNumber(slot) && !field.Value.IsNumeric() && strings.ContainsAny(field.Value.Text, "0123456789") {
		r.mistake(line, "the rules need a number in %s, not %q", field.Name, field.Value.Text)
	}
}
