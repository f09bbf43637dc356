package detect

import (
	"fmt"

	"edgecep/detect/words"
)

// sweepsPerForget is how often state is looked over in each forget period.
const sweepsPerForget = 8

// armSweep picks a time that does not depend on when the agent was started.
func (e *Engine) armSweep() {
	period := max(e.config.Limits.Forget/sweepsPerForget, Second)
	e.sweepAt = (e.clock.Listening/period + 1) * period
}

// sweep drops the state that nothing has touched for the forget period. Raised alarms stay.
func (e *Engine) sweep() {
	e.armSweep()
	now, keys, streams := e.clock.Listening, 0, 0
	longest := e.config.Limits.Forget
	for _, r := range e.rules.all {
		keep := max(e.config.Limits.Forget, r.longestDuration()+e.config.Timing.Idle)
		longest = max(longest, keep)
		for _, k := range r.keys {
			if now-k.touched > keep && k.alarm == nil && (k.matcher == nil || r.Silence == nil) && k.timer == 0 {
				if k.matcher != nil {
					keys++
				}
				e.dropKey(k)
			}
		}
	}
	for s := range e.streams.all() {
		quiet := now - s.heardAt
		if quiet > longest && s.idle(now) && len(s.waiters()) == 0 && s != e.streams.receiving {
			e.forgetStream(s)
			streams++
		}
	}
	e.streams.tidy()
	if keys+streams > 0 {
		e.changes.raise(Matters)
		e.Notify(NoticeForgotten, keys+streams, func() string {
			return fmt.Sprintf("forgot %s and %s that had been unused for %s", words.Count(streams, "stream"), words.Count(keys, "unfinished key"), roughly(e.config.Limits.Forget))
		})
	}
}

func (r *Rule) longestDuration() Micros {
	longest := max(r.Carry, r.Cooldown)
	switch {
	case r.Sequence != nil:
		longest = max(longest, r.Sequence.Within)
		for _, step := range r.Sequence.Steps {
			longest = max(longest, step.Gap)
		}
	case r.For != nil:
		longest = max(longest, r.For.Duration)
	case r.Window != nil:
		longest = max(longest, r.Window.Shape.Size, r.Window.Shape.Gap, r.Window.Within)
	}
	return longest
}

func (e *Engine) forgetStream(s *stream) {
	if s.holding {
		e.unhold(s)
	}
	e.endLateRun(s)
	e.waiting -= int(s.queue.count)
	s.queue = queue{}
	e.streams.remove(s)
	for _, k := range s.waitingKeys() {
		e.settle(k)
	}
	e.streamTimers.remove(&s.timer)
	e.changes.dropStream(s)
}
