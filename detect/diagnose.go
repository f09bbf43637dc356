package detect

import (
	"fmt"
	"slices"
	"strings"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

// unproven is a condition that has so far only been unknown, which usually means a misspelt field.
type unproven struct {
	*expr.Condition
	// unseen lists the fields that it reads which no reading has carried.
	unseen []expr.Slot
}

func unprovenIn(r *Rule) (all []unproven) {
	for _, c := range append(r.Conditions(), r.Where) {
		if c != nil && len(distinct(c.Reads())) > 0 {
			all = append(all, unproven{c, distinct(c.Reads())})
		}
	}
	return all
}

// prove strikes off the conditions for which a reading has the values.
func (r *rule) prove(env *expr.Env) {
	known := func(slot expr.Slot) bool { return env.Row[slot].Known() }
	for i := range r.unproven {
		r.unproven[i].unseen = slices.DeleteFunc(r.unproven[i].unseen, known)
	}
	r.unproven = slices.DeleteFunc(r.unproven, func(u unproven) bool {
		switch {
		case r.Window != nil && u.Condition != r.Where:
			return len(u.unseen) == 0
		case !slices.ContainsFunc(u.Reads(), func(slot expr.Slot) bool { return !known(slot) }):
			return true
		default:
			return !u.UsesAggregates() && u.Eval(env) != expr.Unknown
		}
	})
}

// diagnoseRules reports the conditions that are still unproven, after ever longer numbers of readings.
func (e *Engine) diagnoseRules() {
	if e.sinceStart++; e.sinceStart < e.diagnoseAt {
		return
	}
	e.diagnoseAt *= 10
	var findings []string
	for _, r := range e.rules.all {
		if len(r.unproven) > 0 && !e.mayProve(r) {
			findings = append(findings, fmt.Sprintf("rule %q: %s", r.Name, e.whyUnproven(r.unproven[0])))
		}
	}
	if len(findings) > 0 {
		e.Notify(NoticeAlwaysUnknown, len(findings), func() string {
			return fmt.Sprintf("after %d readings, %s", e.sinceStart, strings.Join(findings[:min(len(findings), 10)], "; "))
		})
	}
}

// mayProve reports whether readings that are still waiting carry what the rule has lacked.
func (e *Engine) mayProve(r *rule) bool {
	return !slices.ContainsFunc(r.unproven[0].unseen, func(slot expr.Slot) bool { return !e.arrived[slot] }) &&
		(len(r.unproven[0].unseen) > 0 || r.Carry > 0)
}

func (e *Engine) whyUnproven(u unproven) string {
	var names []string
	for _, slot := range u.unseen {
		if !e.arrived[slot] {
			names = append(names, e.config.Schema.Name(slot))
		}
	}
	if names == nil {
		return fmt.Sprintf("%s has only ever been unknown: its fields come in separate messages, so it needs carry", u)
	}
	return fmt.Sprintf("%s has only ever been unknown: no reading has carried %s", u, strings.Join(names, " or "))
}

// paceReadings is how many readings a stream gives before its pace is judged.
const paceReadings = 3

// diagnosePace is called with a stream's newest reading, and says once if it reports too slowly for a rule.
func (e *Engine) diagnosePace(s *stream, r *reading) {
	if s.readings > paceReadings || s.readings == 1 {
		return
	}
	if gap := r.time - s.newest; s.firstGap == 0 || gap < s.firstGap {
		s.firstGap = gap
	}
	if s.readings < paceReadings || s.shared {
		return
	}
	for _, rule := range e.rules.byDevice.seeing(r) {
		if p := rule.Sequence; p != nil && p.Within > 0 && int64(leastReadings(p)-1) > (p.Within-1)/s.firstGap {
			e.Notify(NoticeTooSlow, 1, func() string {
				return fmt.Sprintf("device %q reports every %s, too slowly for rule %q, which needs %d readings within %s",
					s.device, roughly(s.firstGap), rule.Name, leastReadings(p), roughly(p.Within))
			})
		}
	}
}

func leastReadings(p *nfa.Pattern) (count int) {
	for _, step := range p.Steps {
		if !step.Optional && step.Link != nfa.NotNext && step.Link != nfa.NotFollowedBy {
			count += step.Least
		}
	}
	return count
}
