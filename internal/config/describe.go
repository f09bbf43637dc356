package config

import (
	"fmt"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

// Describe says a rule back in plain words.
func (c *Config) Describe(rule *detect.Rule) string {
	text := "For each " + strings.Join(c.FieldNames(rule.Key), " and ")
	if rule.Where != nil {
		text += ", among readings where " + rule.Where.String()
	}
	if rule.IsAlarm() {
		text += ", raise an alarm"
	} else {
		text += ", alert"
	}
	text += fmt.Sprintf(" (%s) when ", rule.Severity)
	switch {
	case rule.Silence != nil:
		text += describeSilence(rule.Silence)
	case rule.For != nil:
		text += describeFor(rule.For)
	case rule.Window != nil:
		text += describeWindow(rule.Window)
	default:
		text += describeSequence(rule.Sequence)
	}
	return strings.Join(slices.Concat([]string{text + describeEnd(rule) + "."}, describeExtras(rule)), " ")
}

// FieldNames returns the names of fields.
func (c *Config) FieldNames(slots []expr.Slot) []string {
	names := make([]string, len(slots))
	for i, slot := range slots {
		names[i] = c.Engine.Schema.Name(slot)
	}
	return names
}

func describeSilence(s *detect.Silence) string {
	text := "no reading comes for " + expr.FormatDuration(s.Duration)
	if len(s.Expect) > 0 {
		text += " (expecting " + strings.Join(s.Expect, ", ") + " from the start)"
	}
	return text
}

func describeFor(f *detect.For) string {
	if f.Duration == 0 {
		return "a reading has " + f.When.String()
	}
	return fmt.Sprintf("%s has held for %s", f.When, expr.FormatDuration(f.Duration))
}

func describeWindow(w *detect.Window) string {
	count, noun := "a", "window"
	if w.Times > 1 {
		count, noun = fmt.Sprint(w.Times), "windows"
	}
	text := fmt.Sprintf("%s holds in %s %s of %s", w.When, count, noun, expr.FormatDuration(w.Shape.Size))
	if w.Shape.Gap > 0 {
		text = fmt.Sprintf("%s holds in %s session %s (ended by a pause of %s)", w.When, count, noun, expr.FormatDuration(w.Shape.Gap))
	} else if w.Shape.Slide != w.Shape.Size {
		text += " (sliding by " + expr.FormatDuration(w.Shape.Slide) + ")"
	}
	if w.Consecutive {
		text += " in a row"
	}
	return text + describeWithin(w.Within)
}

func describeWithin(within detect.Micros) string {
	if within == 0 {
		return ""
	}
	return ", in less than " + expr.FormatDuration(within)
}

func describeSequence(p *nfa.Pattern) string {
	steps := make([]string, len(p.Steps))
	for i := range p.Steps {
		steps[i] = describeStep(&p.Steps[i])
		if len(p.Steps) > 1 {
			steps[i] += " (" + p.Steps[i].Name + ")"
		}
	}
	return strings.Join(steps, ", then ") + describeWithin(p.Within)
}

func describeStep(s *nfa.Step) string {
	text := describeCount(s) + " " + s.When.String()
	switch s.Link {
	case nfa.Next:
		text = "at once " + text
	case nfa.FollowedByAny:
		text += ", trying each that fits"
	case nfa.NotNext:
		text = "the next reading does not have " + s.When.String()
	case nfa.NotFollowedBy:
		text = "no reading has " + s.When.String()
	case nfa.FollowedBy:
	}
	if s.Optional {
		text = "perhaps " + text
	}
	if s.Until != nil {
		text += " until " + s.Until.String()
	}
	if s.Greedy {
		text += ", as many as there are"
	}
	if s.Gap > 0 {
		text += " less than " + expr.FormatDuration(s.Gap) + " later"
	}
	return text
}

func describeCount(s *nfa.Step) string {
	count := fmt.Sprint(s.Least)
	switch {
	case s.Most == 1:
		return "a reading has"
	case s.Most == 0:
		count += " or more"
	case s.Most > s.Least:
		count += fmt.Sprint(" to ", s.Most)
	}
	switch {
	case s.Consecutive:
		return count + " readings in a row have"
	case s.Combinations:
		return "any " + count + " readings have"
	}
	return count + " readings have"
}

func describeEnd(rule *detect.Rule) string {
	switch {
	case rule.Clear != nil:
		return "; resolve it when " + rule.Clear.String()
	case rule.Silence != nil:
		return "; resolve it at the next reading"
	case rule.For != nil:
		return "; resolve it when that no longer holds"
	}
	return ""
}

func describeExtras(rule *detect.Rule) []string {
	var sentences []string
	if p := rule.Sequence; p != nil && p.OnTimeout {
		sentences = append(sentences, "Also report a sequence that runs out of time.")
	}
	if p := rule.Sequence; p != nil && p.AfterMatch != nfa.Restart {
		sentences = append(sentences, strings.TrimSpace(fmt.Sprintf("After a match: %s %s", p.AfterMatch, p.SkipStep))+".")
	}
	for _, extra := range []struct {
		period detect.Micros
		format string
	}{
		{rule.Carry, "A missing field keeps its latest value for %s."},
		{rule.Cooldown, "After an alert, stay quiet for %s."},
		{rule.Digest, "Send one summary every %s in place of the alerts."},
		{rule.Remind, "Remind every %s."},
	} {
		if extra.period > 0 {
			sentences = append(sentences, fmt.Sprintf(extra.format, expr.FormatDuration(extra.period)))
		}
	}
	return sentences
}

// DescribeThreshold gives a threshold's default and its overrides, as in "max_temp = 80 (freezer-*: -15)".
func (c *Config) DescribeThreshold(threshold detect.Threshold) string {
	var others []string
	for _, override := range c.Engine.Overrides {
		for _, other := range override.Thresholds {
			if other.Name == threshold.Name {
				others = append(others, strings.Join(override.Devices, ", ")+": "+other.Value.String())
			}
		}
	}
	text := threshold.Name + " = " + threshold.Value.String()
	if len(others) > 0 {
		text += " (" + strings.Join(others, "; ") + ")"
	}
	return text
}
