package detect

import (
	"fmt"
	"math"
)

// beforeAll is earlier than any reading, with room left for arithmetic.
const beforeAll Micros = math.MinInt64 / 4

// stream is one device on one topic. It puts its readings in order and says how far its time has surely come.
type stream struct {
	topic, device string
	profile       *profile

	// newest and released are on the stream's own clock; newestAt is the listening time that matches newest.
	newest, newestAt, released Micros
	// heardAt is when the last reading came, and liveSince when the stream last stopped being idle.
	heardAt, liveSince Micros
	// clockError is how far newest was ahead of the gateway's clock when it came.
	clockError    Micros
	worstLateness Micros
	// firstGap is the shortest time between the first few readings.
	firstGap    Micros
	readings    int64
	lastMessage uint64
	// engaged has a rule's bit clear if that rule is known to have nothing under way for this device.
	engaged uint64

	queue queue
	// recent holds the hashes of the last readings released, the newest first.
	recent [2]uint32
	rare   *rareState

	id uint32
	// timerAt is when the timer is set for, and wakeAt is no later than the first waiter's deadline. They spare each
	// reading a look into two heaps.
	timerAt, wakeAt Micros
	timer           place
	// stirring counts the waiting readings up to the last that is likely to change a match.
	stirring int32
	saveState
	// ownClock is set once the device has sent a believable time; until then it goes by the gateway's clock.
	ownClock bool
	// steady is set if clockError cannot be put down to a delay: it has lasted, or the clock is ahead.
	steady bool
	// shared is set when the device has other streams, so that its keys must merge them.
	shared bool
	// holding says that rare has a held reading.
	holding   bool
	forgotten bool
}

// rareState is what most streams lack at any one time.
type rareState struct {
	// waiters are the keys with a deadline on this stream's watermark.
	waiters agenda[*key]
	held    *heldReading
	late    lateRun
	// ties holds the hashes of the other readings that were released with the very latest time.
	ties []uint32
	// countedFields and countedAt describe the last reading that was not a radio repeat.
	countedFields uint64
	countedAt     Micros
}

func (s *stream) needRare() *rareState {
	if s.rare == nil {
		s.rare, s.wakeAt = &rareState{}, Never
	}
	return s.rare
}

func (s *stream) waiters() agenda[*key] {
	if s.rare == nil {
		return nil
	}
	return s.rare.waiters
}

func (s *stream) watermark() Micros { return max(s.newest-s.profile.OutOfOrder, s.released) }

// reached is the watermark as the rules may use it: not past a reading that they have yet to get.
func (s *stream) reached() Micros {
	if s.queue.count > 0 {
		return min(s.watermark(), s.queue.first().time())
	}
	return s.watermark()
}

// expected is the time that the stream's clock should show.
func (s *stream) expected(listening Micros) Micros { return s.newest + listening - s.newestAt }

// idleAt is never before the waiting readings have been released, since one of them may call off an absence.
func (s *stream) idleAt() Micros { return s.heardAt + max(s.profile.Idle, s.profile.OutOfOrder) }

func (s *stream) idle(listening Micros) bool { return listening >= s.idleAt() }

// shift follows a step of the stream's clock. Nothing may be waiting.
func (s *stream) shift(by Micros) {
	s.newest += by
	s.released += by
}

// patience is how long a reading waits for older ones. Without arrival times, nothing says that they are overdue.
func (e *Engine) patience(s *stream) Micros {
	switch {
	case !s.ownClock:
		return 0
	case e.standingIn:
		return max(s.profile.Idle, s.profile.OutOfOrder)
	default:
		return s.profile.OutOfOrder
	}
}

// showLife notes that the device has been heard, whatever becomes of the reading.
func (e *Engine) showLife(s *stream, r *reading) {
	if r.retained {
		return
	}
	if s.idle(e.clock.Listening) {
		s.liveSince = e.clock.Listening
	}
	s.heardAt = e.clock.Listening
	if len(e.rules.silences) > 0 {
		e.breakSilences(s, r)
	}
}

// admit queues a reading whose time is settled and not late.
func (e *Engine) admit(s *stream, r *reading) {
	r.time = max(r.time, s.released)
	if r.backlog && !s.ownClock {
		e.markBacklog(s, r)
	}
	s.readings++
	if r.time > s.newest {
		e.diagnosePace(s, r)
		e.measureClock(s, r)
		s.newest, s.newestAt = r.time, r.arrived
	} else {
		s.worstLateness = max(s.worstLateness, s.newest-r.time)
	}
	if e.observer.Reading != nil {
		e.observer.Reading(s.device, r.time, &Reading{Device: s.device, Stamp: Stamped, Time: r.time, Fields: r.fields})
	}
	// Releasing first keeps the queue a place shorter, and tells what lies before a jump from what spans it.
	upTo := s.watermark()
	if e.release(s, upTo); r.jumped {
		e.eachKeyOf(s, (*key).doubt)
	}
	e.feedMerges(s, r)
	e.enqueue(s, r)
	e.release(s, upTo)
	e.wakeWaiters(s)
	if s.queue.count > 0 && r.time > upTo {
		e.foresee(s, r)
	}
}

// measureClock compares a stream's newest reading with the gateway's clock.
func (e *Engine) measureClock(s *stream, r *reading) {
	clockError := r.time - e.wallAt(r.arrived)
	switch {
	case e.standingIn:
		s.steady = s.clockError != 0
	case !r.delayed() || clockError > s.clockError:
		lasted := s.readings > 1 && abs(clockError-s.clockError) <= e.tolerance(s) && r.time-s.newest > e.tolerance(s)
		s.clockError, s.steady = clockError, lasted || clockError > e.tolerance(s)
	}
}

func (e *Engine) enqueue(s *stream, r *reading) {
	fields := r.fields
	if s.shared {
		fields = nil
	}
	s.queue.push(r, fields)
	e.waiting++
	if len(r.fields) > 0 || e.rules.seeEmptyReadings {
		e.changes.wait(r.arrived, e.patience(s))
	}
	if e.waiting > e.config.Limits.Waiting {
		e.noticeWaitingLimit(s.device)
		e.release(s, s.queue.first().time())
	}
}

func (e *Engine) noticeWaitingLimit(device string) {
	e.Notify(NoticeWaitingLimit, 1, func() string {
		return fmt.Sprintf("%d readings are waiting, the limit: one from %q was matched without waiting for older ones",
			e.config.Limits.Waiting, device)
	})
}

// release hands the rules every reading up to a time, and every one that has waited long enough.
func (e *Engine) release(s *stream, upTo Micros) {
	overdue := e.clock.Listening - e.patience(s)
	for s.queue.count > 0 {
		first := s.queue.first()
		if first.time() > upTo && first.arrived() > overdue {
			break
		}
		r := &e.released
		first.unpack(s, &e.texts, r)
		s.queue.dropFirst()
		e.waiting--
		s.stirring = max(s.stirring-1, 0)
		e.rememberReleased(s, r)
		if !s.shared {
			e.deliver(s, r)
		}
	}
}

// wakeWaiters settles the keys whose deadlines the stream has reached.
func (e *Engine) wakeWaiters(s *stream) {
	if s.rare == nil || s.wakeAt > s.watermark() {
		return
	}
	for s.rare.waiters.next() <= s.reached() {
		k := s.rare.waiters.pop()
		k.waitsOn = nil
		e.settle(k)
	}
	s.wakeAt = s.rare.waiters.next()
}

// armStream makes sure that the stream's timer fires no later than it has work.
func (e *Engine) armStream(s *stream) {
	due := Never
	if s.queue.count > 0 {
		due = s.queue.first().arrived() + e.patience(s)
	}
	if s.holding {
		due = min(due, s.rare.held.until)
	}
	if s.rare != nil && s.wakeAt != Never && !s.idle(e.clock.Listening) {
		due = min(due, s.idleAt())
	}
	if due == Never || s.timer != 0 && s.timerAt <= due {
		return
	}
	s.timerAt = due
	e.streamTimers.set(&s.timer, due, uint64(s.id), s)
}

func (e *Engine) streamDue(s *stream) {
	e.expireHeld(s)
	e.release(s, beforeAll)
	e.wakeWaiters(s)
	if s.idle(e.clock.Listening) {
		for _, k := range s.waitingKeys() {
			e.settle(k)
		}
	}
	e.armStream(s)
}
