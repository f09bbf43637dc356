package report

import (
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
)

const (
	// colours is the number of classes, c0 and on, that the style sheet has for rules.
	colours = 6
	// ruleDetail is the most marks in a rule's row of the summary.
	ruleDetail = 128
)

// rule is a rule and all that it sent.
type rule struct {
	*detect.Rule
	timeline[episode]
	colour     int
	keyedBy    string
	conditions []*expr.Condition
	counts     map[detect.Kind]int64
	unresolved int64
}

func newRule(config *detect.Config, index int) *rule {
	r := &rule{Rule: &config.Rules[index], colour: index % colours, counts: map[detect.Kind]int64{}}
	if !slices.Equal(r.Key, []expr.Slot{expr.DeviceSlot}) {
		names := make([]string, len(r.Key))
		for i, slot := range r.Key {
			names[i] = config.Schema.Name(slot)
		}
		r.keyedBy = strings.Join(names, "/")
	}
	if r.conditions = r.Conditions(); r.Where != nil {
		r.conditions = append(r.conditions, r.Where)
	}
	return r
}

// threshold is a line across a chart.
type threshold struct {
	expr.Bound
	rule   *rule
	clears bool
}

// thresholds returns the levels that the rule holds a device's fields to.
func (r *rule) thresholds(s *section) []threshold {
	if r.excludes(s) {
		return nil
	}
	var thresholds []threshold
	for _, condition := range r.conditions {
		for _, bound := range condition.Bounds(s.thresholds) {
			if t := (threshold{bound, r, condition == r.Clear}); !slices.Contains(thresholds, t) {
				thresholds = append(thresholds, t)
			}
		}
	}
	return thresholds
}

// excludes reports whether where turns a device away by its name or thresholds alone.
func (r *rule) excludes(s *section) bool {
	w := r.Where
	if w == nil || w.UsesClock() || len(w.Prevs()) > 0 ||
		slices.ContainsFunc(w.Fields(), func(slot expr.Slot) bool { return slot != expr.DeviceSlot }) {
		return false
	}
	return w.Eval(&expr.Env{Row: []expr.Value{expr.Text(s.name)}, Thresholds: s.thresholds}) != expr.True
}

// reads reports whether the rule's alerts belong on a field's chart. Those of a rule that reads no field belong on all.
func (r *rule) reads(slot expr.Slot) bool {
	return len(r.conditions) == 0 ||
		slices.ContainsFunc(r.conditions, func(c *expr.Condition) bool { return slices.Contains(c.Fields(), slot) })
}
