package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/near"
)

func (r *ruleReader) template(key, text string) *detect.Template {
	l := r.loader
	template, err := detect.ParseTemplate(text, detect.TemplateScope{
		Schema: l.config.Engine.Schema, Thresholds: l.thresholds.names, Aggregates: r.aggregates.List, Steps: r.steps, Topic: key == "topic",
	})
	if err != nil {
		r.errorf(key, "%s: %v", key, err)
		return nil
	}
	for _, placeholder := range strings.Split(text, "{")[1:] {
		if end := strings.IndexAny(placeholder, ":}"); end > 0 {
			l.thresholds.used[placeholder[:end]] = true
		}
	}
	for _, name := range l.config.FieldNames(template.Fields()) {
		if step, _, dotted := strings.Cut(name, "."); dotted && len(r.steps) > 1 && near.Closest(step, r.steps) != "" {
			r.warnf(key, "%s: {%s} is read as one field, since no step is named %q%s", key, name, step, near.Hint(step, r.steps))
		}
	}
	l.mentions = append(l.mentions, mention{table: r.table, key: key, slots: template.Fields()})
	return template
}

// condition compiles the key of t, which is the rule or one of its steps. It returns nil if there is none, or a wrong one.
func (r *ruleReader) condition(t table, key string, context expr.Context) *expr.Condition {
	l := r.loader
	source := t.text(key)
	if source == "" {
		return nil
	}
	scope := expr.Scope{Schema: l.config.Engine.Schema, Thresholds: l.thresholds.names, Context: context, Steps: r.steps, Aggregates: &r.aggregates}
	condition, err := expr.Compile(source, scope)
	if err != nil {
		l.thresholds.usesUnknown = true
		t.errorf(key, "%s: %v%s", key, err, r.hintFor(source, err))
		return nil
	}
	l.noteCondition(t, key, condition, context)
	return condition
}

// noteCondition keeps a condition's names for checkNames, and warns of what it can tell already.
func (l *loader) noteCondition(t table, key string, condition *expr.Condition, context expr.Context) {
	for _, i := range condition.Thresholds() {
		l.thresholds.used[l.thresholds.names[i]] = true
	}
	l.checkLevels(t, key, condition)
	// A window's condition has fields only in its aggregates.
	certain := slices.DeleteFunc(slices.Clone(condition.Fields()), func(slot expr.Slot) bool {
		return context != expr.InWindow && slices.Contains(condition.Reads(), slot) && !slices.Contains(condition.Prevs(), slot)
	})
	l.mentions = append(l.mentions, mention{table: t, key: key, slots: condition.Fields(), certain: certain, condition: condition})
	if used := condition.Thresholds(); len(used) > 0 && len(condition.Fields()) == 0 && !condition.UsesAggregates() && !condition.UsesClock() && key != "where" {
		t.warnf(key, "%s reads no field, so it is the same for every reading: %s is a threshold", key, l.thresholds.names[used[0]])
	}
	for _, doubt := range condition.Doubts() {
		t.warnf(key, "%s: %s", key, doubt)
	}
	if condition.UsesClock() && !l.hasZone {
		t.warnf(key, `%s reads the time of day in UTC; name the site's zone under [time], as in timezone = "Europe/Berlin" (or "UTC")`, key)
	}
}

// hintFor suggests the threshold or step that the name at an error's column is near.
func (r *ruleReader) hintFor(source string, err error) string {
	failure, ok := errors.AsType[*expr.Error](err)
	if !ok {
		return ""
	}
	rest := []rune(source)
	rest = rest[min(max(failure.Column-1, 0), len(rest)):]
	if len(rest) > 0 && strings.ContainsRune("–—−", rest[0]) {
		return "; if it is a minus, type a plain one (-) in place of this typographic dash"
	}
	if end := slices.IndexFunc(rest, func(r rune) bool { return !inIdentifier(r) }); end >= 0 {
		rest = rest[:end]
	}
	name := string(rest)
	if meant := r.loader.thresholds.spellings.findTypo(name); meant != "" {
		return fmt.Sprintf("; did you mean the threshold %q?", meant)
	}
	if strings.HasPrefix(failure.Cause, "unknown step") {
		return near.Hint(name, r.steps)
	}
	return ""
}

// checkLevels refuses a threshold such as "80,5" or "80 °C" as a level, which no reading would ever pass.
func (l *loader) checkLevels(t table, key string, condition *expr.Condition) {
	for _, group := range l.groups {
		for _, i := range condition.Thresholds() {
			value := group.thresholds[i]
			if value.Kind != expr.KindText || value.IsNumeric() {
				continue
			}
			numeric := slices.Clone(group.thresholds)
			numeric[i] = expr.Number(math.Pi)
			if len(condition.Bounds(numeric)) > len(condition.Bounds(group.thresholds)) {
				t.errorf(key, "%s needs a number, but the threshold %s is the text %q", key, l.thresholds.names[i], value)
				return
			}
		}
	}
}
