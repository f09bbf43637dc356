package detect

import (
	"fmt"
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/detect/window"
	"edgecep/detect/wire"
)

type windowPattern struct {
	*Window
	program *window.Program
	sight   expr.Sight
	// needsBaseline is set if the rule compares a window's newest part with the rest.
	needsBaseline bool
	// extras are shown from the window's last reading.
	extras []expr.Slot
}

func newWindowPattern(spec *Rule, schema *expr.Schema) *windowPattern {
	shape, extras := spec.Window.Shape, spec.extras()
	slices.Sort(extras)
	// A when that only counts goes on counting every reading, whatever clear aggregates.
	sight := expr.NewSight(schema, spec.Window.When)
	if _, everything := sight.Slots(); !everything {
		sight = expr.NewSight(schema, spec.Conditions()...)
	}
	return &windowPattern{
		Window: spec.Window, program: window.NewProgram(shape), sight: sight,
		needsBaseline: slices.ContainsFunc(shape.Aggregates, func(a expr.Aggregate) bool { return a.Newest > 0 }),
		extras:        slices.Compact(extras),
	}
}

func (p *windowPattern) canStart(in *nfa.Input) bool { return p.sight.Sees(in.Own) }
func (p *windowPattern) fingerprint() uint64         { return p.Shape.Fingerprint() }
func (p *windowPattern) publishesOnTime() bool       { return true }

func (p *windowPattern) newMatcher() matcher {
	return &windows{pattern: p, began: Never, blindFrom: Never, blindTo: beforeAll, doubtAt: beforeAll}
}

// windows is one key's open windows, and the run of closed ones that met the condition.
type windows struct {
	pattern        *windowPattern
	state          window.State
	hits           []hit
	began, lastEnd Micros
	// Windows that overlap the time from blindFrom to blindTo are not judged; those that hold doubtAt are approximate.
	blindFrom, blindTo, doubtAt Micros
	last                        *nfa.Event
}

// hit is a closed window that counts towards `times`.
type hit struct {
	end         Micros
	approximate bool
}

func (w *windows) deadline() Micros { return w.pattern.program.Deadline(&w.state) }
func (w *windows) doubt(now Micros) { w.doubtAt = now }

func (w *windows) len() int {
	if w.state.Empty() {
		return 0
	}
	return 1
}

func (w *windows) spent() bool {
	return w.state.Empty() && len(w.hits) == 0 && !w.pattern.needsBaseline && max(w.blindTo, w.doubtAt) < w.lastEnd
}

// shift drops the open windows. Those that the new clock opens lack their readings, and so are approximate.
func (w *windows) shift(now, by Micros) {
	*w = windows{pattern: w.pattern, began: Never, blindFrom: w.blindFrom, blindTo: w.blindTo, doubtAt: now + by, lastEnd: beforeAll}
	if w.blindFrom != Never {
		w.blindFrom, w.blindTo = w.blindFrom+by, w.blindTo+by
	}
}

func (w *windows) blind(from, to Micros) {
	if w.blindTo >= min(from, w.deadline())-w.pattern.Shape.Size {
		from = min(from, w.blindFrom)
	}
	w.blindFrom, w.blindTo = from, to
}

func (w *windows) clone() matcher {
	copied := *w
	copied.state, copied.hits = w.state.Clone(), slices.Clone(w.hits)
	return &copied
}

func (w *windows) code(c *wire.Codec) {
	w.pattern.program.Code(&w.state, c)
	wire.Slice(c, &w.hits, func(h *hit) {
		wire.Int(c, &h.end)
		c.Bool(&h.approximate)
	})
	for _, time := range []*Micros{&w.began, &w.lastEnd, &w.blindFrom, &w.blindTo, &w.doubtAt} {
		wire.Int(c, time)
	}
	codeEvent(c, &w.last)
}

func (w *windows) take(e *Engine, k *key, in *nfa.Input) {
	if !w.pattern.sight.Sees(in.Own) {
		return
	}
	w.pattern.program.Add(&w.state, in.Time, in.Env.Row, in.Approximate)
	w.began = min(w.began, in.Time)
	if len(w.pattern.extras) > 0 {
		w.last = event(in)
	}
	e.changed(k, Matters)
}

func (w *windows) pass(e *Engine, k *key, _ Micros) {
	p := w.pattern
	closed := p.program.Close(&w.state)
	if p.Consecutive && p.Shape.Gap == 0 && closed.End != w.lastEnd+p.Shape.Slide {
		w.hits = nil
	}
	w.lastEnd = closed.End
	if w.skips(e, k, &closed) {
		w.hits = nil
		return
	}
	env := &expr.Env{Thresholds: e.thresholdsOf(k), Aggregates: closed.Values, Time: closed.End, Zone: e.config.Zone}
	condition := p.When
	if k.alarm != nil {
		condition = k.rule.Clear
	}
	met := condition.Eval(env) == expr.True
	e.trace(k.rule, k.name, closed.End, ActionWindow, func() string { return verdict(condition, env) })
	switch {
	case k.alarm != nil:
		if met && e.firstTime(k, w.assumption(&closed, windowCleared)) {
			e.resolve(k, w.finding(e, &closed))
		}
	case k.rule.IsAlarm() && k.guess.last() == w.assumption(&closed, windowCleared) && k.rule.Clear.Eval(env) == expr.True:
		// This window has ended an alarm in assumed time, and no backlog says otherwise.
	default:
		w.count(e, k, &closed, met)
	}
}

func (w *windows) skips(e *Engine, k *key, closed *window.Closed) bool {
	switch this := w.assumption(closed, windowMet); {
	case closed.End > w.blindFrom && closed.Start <= w.blindTo:
		if !e.assuming {
			e.noticeWindowSkipped(k, "the true times of some of its readings are lost")
		}
	case w.pattern.needsBaseline && closed.Start < w.began && w.pattern.Shape.Gap == 0:
		e.trace(k.rule, k.name, closed.End, ActionIgnored, func() string { return "the window began before the first reading" })
	case k.rule.IsAlarm() && (this.time < k.guess.last().time || this == k.guess.last()):
		// Assumed time has already raised the alarm on this window, or raised or cleared it on a later one.
	default:
		if closed.Truncated {
			e.Notify(NoticeDistinctLimit, 1, func() string {
				return fmt.Sprintf("rule %q, key %q: distinct stopped counting at %d", k.rule.Name, k.name, window.MaxDistinct)
			})
		}
		return false
	}
	return true
}

// count adds a judged window to the run, which it may complete.
func (w *windows) count(e *Engine, k *key, closed *window.Closed, met bool) {
	p := w.pattern
	for p.Within > 0 && len(w.hits) > 0 && closed.End-w.hits[0].end >= p.Within {
		w.hits = w.hits[1:]
	}
	if !met {
		if p.Consecutive {
			w.hits = nil
		}
		return
	}
	if w.hits = append(w.hits, hit{closed.End, w.doubtful(closed)}); len(w.hits) >= p.Times {
		found := w.finding(e, closed)
		found.approximate = slices.ContainsFunc(w.hits, func(h hit) bool { return h.approximate })
		w.hits = nil
		e.found(k, found)
	}
}

func (w *windows) doubtful(closed *window.Closed) bool {
	return closed.Approximate || closed.Start <= w.doubtAt
}

// What a window can give.
const (
	windowMet = iota
	windowCleared
)

// assumption names a window by its end, but a session by its start, since a backlog may put its end off.
func (w *windows) assumption(closed *window.Closed, result uint64) assumption {
	if w.pattern.Shape.Gap > 0 {
		return assumption{closed.Start, result}
	}
	return assumption{closed.End, result}
}

func (w *windows) finding(e *Engine, closed *window.Closed) *finding {
	found := &finding{
		at: closed.End, shown: closed.End, assumption: w.assumption(closed, windowMet), approximate: w.doubtful(closed),
	}
	for i, aggregate := range w.pattern.Shape.Aggregates {
		found.values = append(found.values, NamedValue{aggregate.Text, closed.Values[i]})
	}
	if w.last != nil {
		last := reading{device: w.last.Device, fields: w.last.Fields}
		for _, slot := range w.pattern.extras {
			found.values = append(found.values, NamedValue{e.config.Schema.Name(slot), last.value(slot)})
		}
	}
	return found
}

// thresholdsOf returns the thresholds for a window, which may hold many devices' readings: those that match its key.
func (e *Engine) thresholdsOf(k *key) []expr.Value {
	if k.rule.byDevice && k.stream != nil {
		return k.stream.profile.thresholds
	}
	return e.profileFor(-1, k.name).thresholds
}

func (e *Engine) noticeWindowSkipped(k *key, why string) {
	e.Notify(NoticeWindowSkipped, 1, func() string {
		return fmt.Sprintf("rule %q, key %q: a window was not judged, because %s", k.rule.Name, k.name, why)
	})
	e.trace(k.rule, k.name, k.time, ActionIgnored, func() string { return "a window was not judged, because " + why })
}
