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
		e.lateStreams.remove(s)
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
		e.lateStreams.add(s)
	}
	if len(run.readings) > 0 && (len(run.readings) >= maxLateRun || e.waiting >= e.config.Limits.Waiting) {
		run.readings = run.readings[1:]
		e.waiting--
	}
	run.readings = append(run.readings, r.clone())
	e.waiting++
	e.changes.raise(Matters)
	if len(run.readings) > 1 && now-run.began >= s.profile.Idle {
		e.stepBack(s)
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

// stepBack matches a run of late readings after all. The device's other topics that went back as far share its clock,
// so their runs are matched along with it, in one order.
func (e *Engine) stepBack(s *stream) {
	type lateReading struct {
		*reading
		stream *stream
	}
	var readings []lateReading
	steps := map[*stream]Micros{}
	for _, sibling := range e.lateStreams.setBackWith(s, e.tolerance(s)) {
		run := sibling.rare.late
		e.endLateRun(sibling)
		sibling.worstLateness, steps[sibling] = run.worstBefore, run.step
		e.correct(sibling, run.readings[len(run.readings)-1], NoticeClockStep, func() string {
			return fmt.Sprintf("was set %s; its last %d readings are matched after all", direction(run.step), len(run.readings))
		})
		for _, r := range run.readings {
			readings = append(readings, lateReading{r, sibling})
		}
	}
	slices.SortStableFunc(readings, func(a, b lateReading) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.arrived, b.arrived))
	})
	for _, r := range readings {
		if step, pending := steps[r.stream]; pending {
			e.stepStream(r.stream, step)
			delete(steps, r.stream)
		}
		e.accept(r.stream, r.reading)
		e.changes.streams.add(r.stream)
		e.armStream(r.stream)
	}
}

// lateStreams holds, by device, the streams that are in a run of late readings.
type lateStreams map[string][]*stream

func (l lateStreams) add(s *stream) { l[s.device] = append(l[s.device], s) }

func (l lateStreams) remove(s *stream) {
	if l[s.device] = slices.DeleteFunc(l[s.device], func(other *stream) bool { return other == s }); len(l[s.device]) == 0 {
		delete(l, s.device)
	}
}

// setBackWith returns s and the others of its device that are as far behind, in an order that a restart does not change.
func (l lateStreams) setBackWith(s *stream, tolerance Micros) []*stream {
	alike := slices.DeleteFunc(slices.Clone(l[s.device]), func(other *stream) bool {
		return abs(other.rare.late.step-s.rare.late.step) > tolerance
	})
	slices.SortFunc(alike, func(a, b *stream) int { return cmp.Compare(a.topic, b.topic) })
	return alike
}
