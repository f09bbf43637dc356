package nfa

import (
	"fmt"

	"edgecep/detect/expr"
)

// A reading is traced once for each step that takes it or breaks on it, for the first partial match in the queue.

func (m *Matcher) traceTake(step int, count int64, starts bool, values []expr.Value) {
	if m.out.Trace == nil || m.traced.took.has(step) {
		return
	}
	m.traced.took |= only(step)
	s, action, progress := &m.steps[step], "advanced", ""
	if starts {
		action = "started"
	}
	if s.Looping && count <= int64(s.Least) {
		progress = fmt.Sprintf(" %d of %d", count, s.Least)
	} else if s.Looping {
		progress = fmt.Sprintf(" %d", count)
	}
	m.out.Trace(action, fmt.Sprintf("step %s took reading%s: %s", s.Name, progress, m.explain(s.When, values)))
}

func (m *Matcher) traceBreak(step int, values []expr.Value) {
	if m.out.Trace == nil || m.traced.broke.has(step) {
		return
	}
	m.traced.broke |= only(step)
	s := &m.steps[step]
	condition, reason := s.When, "needed this reading"
	if s.Link.negates() {
		reason = "forbids this reading"
	} else if m.judge(step, values)&stopped != 0 {
		condition, reason = s.Until, "stops at this reading"
	}
	m.out.Trace("broke", fmt.Sprintf("step %s %s: %s", s.Name, reason, m.explain(condition, values)))
}

func (m *Matcher) explain(condition *expr.Condition, values []expr.Value) string {
	m.in.Env.Aggregates = values
	verdict := "unknown"
	if truth := condition.Eval(m.in.Env); truth != expr.Unknown {
		verdict = fmt.Sprint(truth == expr.True)
	}
	return fmt.Sprintf("%s is %s (%s)", condition, verdict, condition.Explain(m.in.Env))
}

func (m *Matcher) traceTimeout(p *partial, lost set) {
	if m.out.Trace == nil {
		return
	}
	awaited, limit, period := "a next reading", "within", m.within
	if way := lost.first(); way < len(m.steps) {
		awaited = "step " + m.steps[way].Name
	}
	if way := lost.first(); m.wayDeadline(p, way) < expiry(p.start, m.within) {
		limit, period = "gap", m.gaps[way]
	}
	m.out.Trace("timed out", fmt.Sprintf("%s = %s ran out waiting for %s; readings taken: %d",
		limit, expr.FormatDuration(period), awaited, p.size()))
}

func (m *Matcher) traceHold(r *progress, match *partial) {
	if m.out.Trace != nil && r.blocks(match) {
		m.out.Trace("held", fmt.Sprintf("%s holds the match while an earlier partial match is alive", m.afterMatch))
	}
}

func (m *Matcher) traceDropped(n int) {
	if m.out.Trace != nil {
		m.out.Trace("dropped", fmt.Sprintf("partial matches over the limit of %d: %d", m.limit, n))
	}
}
