package detect

import (
	"fmt"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/detect/wire"
)

// lastingPattern is a rule with `for`.
type lastingPattern struct {
	*For
	sight expr.Sight
}

func newLastingPattern(spec *For, schema *expr.Schema) *lastingPattern {
	return &lastingPattern{spec, expr.NewSight(schema, spec.When)}
}

func (p *lastingPattern) judge(in *nfa.Input) expr.Truth {
	if !p.sight.Sees(in.Own) {
		return expr.Unknown
	}
	return p.When.Eval(in.Env)
}

func (p *lastingPattern) canStart(in *nfa.Input) bool { return p.judge(in) == expr.True }
func (p *lastingPattern) newMatcher() matcher         { return &lasting{pattern: p} }
func (p *lastingPattern) fingerprint() uint64         { return mixText(mixText(0, "for"), p.When.String()) }
func (p *lastingPattern) publishesOnTime() bool       { return false }

// lasting is an unbroken run of true readings. Only its first is kept, so that going on costs no write.
type lasting struct {
	pattern  *lastingPattern
	first    *nfa.Event
	since    Micros
	doubtful bool
}

func (l *lasting) deadline() Micros           { return Never }
func (l *lasting) pass(*Engine, *key, Micros) {}
func (l *lasting) spent() bool                { return l.first == nil }
func (l *lasting) doubt(Micros)               { l.doubtful = true }
func (l *lasting) shift(_, by Micros)         { l.since, l.doubtful = l.since+by, true }

func (l *lasting) len() int {
	if l.spent() {
		return 0
	}
	return 1
}

func (l *lasting) clone() matcher {
	copied := *l
	return &copied
}

func (l *lasting) code(c *wire.Codec) {
	codeEvent(c, &l.first)
	wire.Int(c, &l.since)
	c.Bool(&l.doubtful)
}

func (l *lasting) take(e *Engine, k *key, in *nfa.Input) {
	truth, action := l.pattern.judge(in), ActionAdvanced
	switch {
	case truth == expr.Unknown || truth == expr.False && l.first == nil:
		action = ActionIgnored
	case truth == expr.False:
		action, l.first = ActionBroke, nil
		e.changed(k, Urgent)
	case l.first == nil:
		action, l.first, l.since, l.doubtful = ActionStarted, event(in), in.Time, in.Approximate
		e.changed(k, Urgent)
	}
	e.trace(k.rule, k.name, in.Time, action, func() string {
		return fmt.Sprintf("%s; %s of %s", verdict(l.pattern.When, in.Env), roughly(in.Time-l.since), roughly(l.pattern.Duration))
	})
	if truth != expr.True || in.Time-l.since < l.pattern.Duration {
		return
	}
	shown := []*nfa.Event{l.first}
	if action != ActionStarted {
		shown = append(shown, event(in))
	}
	e.found(k, &finding{at: in.Time, shown: in.Time, approximate: l.doubtful || in.Approximate, steps: e.stepOf(k.rule.Name, shown...)})
}
