package config

import (
	"cmp"
	"slices"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// checkHysteresis warns of an alarm that one steady value both raises and resolves, over and over.
// The usual cause is an override that moves one of its two thresholds.
func (r *ruleReader) checkHysteresis() {
	when, clears := raisingCondition(&r.rule), r.rule.Clear
	if !readsOneField(when) || !readsOneField(clears) || when.Fields()[0] != clears.Fields()[0] {
		return
	}
	l := r.loader
	for _, group := range l.groups {
		if value, ok := meetsBoth(when, clears, group.thresholds); ok {
			r.warnf("clear", "a steady %s of %.6g from %s meets both when and clear, so the alarm would be raised and resolved over and over",
				l.config.Engine.Schema.Name(when.Fields()[0]), value, group.name)
			return
		}
	}
}

// deviceGroup is some devices and the thresholds that they end up with.
type deviceGroup struct {
	name       string
	thresholds []expr.Value
}

// mostGroups bounds the cost of the check where every device has its own override.
const mostGroups = 200

// deviceGroups lets each override's first pattern stand for a device, since a pattern matches its own text.
func deviceGroups(engine *detect.Config) []deviceGroup {
	groups := []deviceGroup{{"a device", engine.ThresholdsFor("")}}
	for _, override := range engine.Overrides {
		if len(override.Devices) > 0 && len(groups) < mostGroups {
			groups = append(groups, deviceGroup{override.Devices[0], engine.ThresholdsFor(override.Devices[0])})
		}
	}
	return groups
}

func raisingCondition(rule *detect.Rule) *expr.Condition {
	switch {
	case rule.For != nil:
		return rule.For.When
	case rule.Sequence != nil && len(rule.Sequence.Steps) == 1:
		return rule.Sequence.Steps[0].When
	}
	return nil
}

func readsOneField(c *expr.Condition) bool {
	return c != nil && len(c.Fields()) == 1 && len(c.Prevs()) == 0 && !c.UsesAggregates() && !c.UsesClock()
}

// meetsBoth tries each level that the conditions name, and the values between them.
func meetsBoth(a, b *expr.Condition, thresholds []expr.Value) (float64, bool) {
	env := expr.Env{Row: make([]expr.Value, a.Fields()[0]+1), Thresholds: thresholds}
	bounds := slices.Concat(a.Bounds(env.Thresholds), b.Bounds(env.Thresholds))
	slices.SortFunc(bounds, func(a, b expr.Bound) int { return cmp.Compare(a.Value, b.Value) })
	for i, from := range bounds {
		for _, to := range bounds[i:min(i+2, len(bounds))] {
			value := (from.Value + to.Value) / 2
			env.Row[from.Slot] = expr.Number(value)
			if a.Eval(&env) == expr.True && b.Eval(&env) == expr.True {
				return value, true
			}
		}
	}
	return 0, false
}
