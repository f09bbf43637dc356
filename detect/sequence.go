package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"edgecep/detect/nfa"
	"edgecep/detect/wire"
)

type sequencePattern struct {
	*nfa.Pattern
	program *nfa.Program
	nfa     *nfa.Matcher
	out     nfa.Output
	onTime  bool
	// longestHold is how long after its own time a match may be published, and so must be remembered if it was assumed.
	longestHold Micros
}

func newSequencePattern(p *nfa.Pattern, config *Config) *sequencePattern {
	program := nfa.Compile(p, config.Schema, config.Limits.PartialMatches)
	// Flink's strategies hold a match back until earlier partial matches have run out.
	holdsMatches := p.AfterMatch != nfa.Restart && p.AfterMatch != nfa.NoSkip
	awaitsAbsence := slices.ContainsFunc(p.Steps, func(step nfa.Step) bool { return step.Link == nfa.NotFollowedBy })
	pattern := &sequencePattern{Pattern: p, program: program, nfa: nfa.NewMatcher(program), onTime: p.OnTimeout || holdsMatches || awaitsAbsence}
	if holdsMatches {
		pattern.longestHold = cmp.Or(p.Within, config.Limits.Forget)
	}
	return pattern
}

func (p *sequencePattern) canStart(in *nfa.Input) bool { return p.nfa.CanStart(in) }
func (p *sequencePattern) newMatcher() matcher         { return &sequence{pattern: p} }
func (p *sequencePattern) fingerprint() uint64         { return p.program.Fingerprint() }
func (p *sequencePattern) publishesOnTime() bool       { return p.onTime }

// sequence is one key's partial matches.
type sequence struct {
	pattern *sequencePattern
	state   nfa.State
	// seq numbers the readings; a match that began with doubtful or earlier spans a change of clock.
	seq, doubtful uint64
}

func (s *sequence) deadline() Micros { return s.pattern.nfa.Deadline(&s.state) }
func (s *sequence) len() int         { return s.state.Len() }
func (s *sequence) spent() bool      { return s.len() == 0 }
func (s *sequence) doubt(Micros)     { s.doubtful = s.seq }

func (s *sequence) shift(now, by Micros) {
	s.state.Shift(by)
	s.doubt(now)
}

func (s *sequence) clone() matcher {
	return &sequence{s.pattern, s.state.Clone(), s.seq, s.doubtful}
}

func (s *sequence) code(c *wire.Codec) {
	wire.Int(c, &s.seq)
	wire.Int(c, &s.doubtful)
	s.pattern.nfa.Code(&s.state, c)
}

func (s *sequence) take(e *Engine, k *key, in *nfa.Input) {
	s.seq++
	in.Seq = s.seq
	out := s.output(e, k, in.Time)
	s.pattern.nfa.Offer(&s.state, in, out)
	s.report(e, k, out)
}

func (s *sequence) pass(e *Engine, k *key, due Micros) {
	out := s.output(e, k, due)
	s.pattern.nfa.Advance(&s.state, due, out)
	s.report(e, k, out)
}

func (s *sequence) output(e *Engine, k *key, time Micros) *nfa.Output {
	out := &s.pattern.out
	*out = nfa.Output{Results: out.Results[:0]}
	if e.observer.Trace != nil {
		out.Trace = func(action, detail string) {
			e.trace(k.rule, k.name, time, Action(action), func() string { return detail })
		}
	}
	return out
}

func (s *sequence) report(e *Engine, k *key, out *nfa.Output) {
	if out.Changed {
		e.changed(k, Urgent)
	}
	if out.Dropped > 0 {
		e.Notify(NoticePartialLimit, out.Dropped, func() string {
			return fmt.Sprintf("rule %q, key %q: partial matches past the limit of %d were dropped", k.rule.Name, k.name, e.config.Limits.PartialMatches)
		})
	}
	for i := 0; i < len(out.Results) && k.alarm == nil; i++ {
		result := &out.Results[i]
		found := finding{
			at: result.Time, shown: result.Time, assumption: assumption{result.Time, result.Identity}, timeout: result.Timeout,
			approximate: result.Approximate || result.FirstSeq <= s.doubtful,
			steps:       make([]StepReadings, len(result.Steps)),
		}
		if s.pattern.AfterMatch == nfa.Restart {
			// A backlog may add readings to a match that assumed time has published; it is still the same one.
			found.identity = mixText(result.FirstSeq, strconv.FormatBool(result.Timeout))
		}
		found.time += s.pattern.longestHold
		for j, taken := range result.Steps {
			found.steps[j] = StepReadings{s.pattern.Steps[taken.Step].Name, e.alertReadings(taken.Events), taken.Omitted}
		}
		e.found(k, &found)
	}
}
