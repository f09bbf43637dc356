package detect

import (
	"cmp"
	"fmt"
	"slices"
)

// maxLateRun bounds the late readings that a stream keeps while it is unclear whether its clock was set back.
const maxLateRun = 10_000

// lateRun is an unbroken run of late readings in time order. If it lasts, the clock was set back.
type lateRun struct {
	readings []*reading
	// step is how far the clock went back, if it did. began is when, on the clock that measures the run's length.
	step, began Micros
	// worstBefore is the stream's worst lateness without this run.
	worstBefore Micros
}

func (l *lateRun) has(time Micros, hash uint32) bool {
	for _, r := range slices.Backward(l.readings) {
		if r.time < time {
			break
		}
		if r.hash == hash {
			return true
		}
	}
	return false
}

func (e *Engine) endLateRun(s *stream) {
	if s.rare != nil && s.rare.late.readings != nil {
		e.waiting -= len(s.rare.late.readings)
		s.rare.late = lateRun{}
		e.changes.raise(Matters)
	}
}

func (e *Engine) placeLate(s *stream, r *reading) {
	now, run := e.clock.Listening, &s.needRare().late
	if e.standingIn {
		now = r.time
		e.showLife(s, r)
	}
	if n := len(run.readings); n == 0 || r.time < run.readings[n-1].time-s.profile.OutOfOrder {
		e.endLateRun(s)
		*run = lateRun{step: r.time - e.timeOf(s, r), began: now, worstBefore: s.worstLateness}
	}
	if len(run.readings) > 0 && (len(run.readings) >= maxLateRun || e.waiting >= e.config.Limits.Waiting) {
		run.readings = run.readings[1:]
		e.waiting--
	}
	run.readings = append(run.readings, r.clone())
	e.waiting++
	e.changes.raise(Matters)
	if len(run.readings) > 1 && now-run.began >= s.profile.Idle {
		e.stepBack(s, r)
	} else {
		e.noticeLate(s, r)
	}
}

func (e *Engine) noticeLate(s *stream, r *reading) {
	behind := s.newest - r.time
	s.worstLateness = max(s.worstLateness, s.expected(e.clock.Listening)-r.time)
	e.Notify(NoticeLate, 1, func() string {
		return fmt.Sprintf("a reading from device %q came %s behind a newer one and was not matched; out_of_order = %q would have been enough",
			s.device, roughly(behind), roughly(s.worstLateness))
	})
	e.traceStream(s, r.time, ActionLate, func() string { return roughly(behind) + " behind the newest reading" })
}

func (e *Engine) stepBack(s *stream, last *reading) {
	run := s.rare.late
	e.endLateRun(s)
	s.worstLateness = run.worstBefore
	e.correct(s, last, NoticeClockStep, func() string {
		return fmt.Sprintf("was set %s; its last %d readings are matched after all", direction(run.step), len(run.readings))
	})
	e.stepStream(s, run.step)
	slices.SortStableFunc(run.readings, func(a, b *reading) int { return cmp.Compare(a.time, b.time) })
	for _, r := range run.readings {
		e.accept(s, r)
	}
}
