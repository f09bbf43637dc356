package detect

import (
	"edgecep/detect/nfa"
	"edgecep/detect/wire"
)

// silencePattern is a rule with `silent`. Its keys go by listening time, and get readings as they arrive.
type silencePattern struct{ *Silence }

func (p silencePattern) canStart(*nfa.Input) bool { return true }
func (p silencePattern) newMatcher() matcher      { return &silence{duration: p.Duration} }
func (p silencePattern) fingerprint() uint64      { return mixText(0, "silent") }
func (p silencePattern) publishesOnTime() bool    { return true }

// silence is the wait for a known key's next reading.
type silence struct {
	duration, heardAt Micros
	// last is nil for a key that is expected but was never heard.
	last *nfa.Event
}

func (s *silence) deadline() Micros     { return s.heardAt + s.duration }
func (s *silence) len() int             { return 1 }
func (s *silence) spent() bool          { return false }
func (s *silence) doubt(Micros)         {}
func (s *silence) shift(Micros, Micros) {}

func (s *silence) clone() matcher {
	copied := *s
	return &copied
}

func (s *silence) code(c *wire.Codec) {
	wire.Int(c, &s.heardAt)
	codeEvent(c, &s.last)
}

func (s *silence) take(e *Engine, k *key, in *nfa.Input) {
	if s.last == nil {
		s.last = &nfa.Event{}
	}
	s.heardAt = in.Time
	fillEvent(s.last, in)
	e.changed(k, Matters)
}

func (s *silence) pass(e *Engine, k *key, due Micros) {
	found := finding{at: due, shown: e.wallAt(due)}
	if s.last != nil {
		found.steps = e.stepOf("last", s.last)
		if e.standingIn {
			found.shown = s.last.Time + s.duration
		}
	}
	e.found(k, &found)
}

// breakSilences offers a reading that has just arrived to the rules that wait for one.
func (e *Engine) breakSilences(s *stream, r *reading) {
	e.rows.load(r)
	e.rows.input.Time, e.rows.input.Approximate = e.clock.Listening, false
	if !e.standingIn {
		e.rows.env.Time = e.clock.Wall
	}
	for _, rule := range e.rules.silences {
		name, ok := e.keyName(rule, r)
		if !ok || rule.keys[name] == nil && !e.canStart(rule, name) {
			continue
		}
		if k := e.keyFor(rule, name, s); k != nil {
			k.time, k.touched = e.clock.Listening, e.clock.Listening
			e.changes.keys.add(k)
			e.match(k)
			e.settle(k)
		}
	}
}

// expect starts the wait for the keys that a rule names, unless it has begun.
func (e *Engine) expect(r *rule) {
	for _, name := range r.Silence.Expect {
		k := r.keys[name]
		if k == nil {
			k = e.newKey(r, name)
		}
		if !k.engaged() {
			k.matcher = &silence{duration: r.Silence.Duration, heardAt: e.clock.Listening}
			e.changes.keys.add(k)
		}
	}
}
