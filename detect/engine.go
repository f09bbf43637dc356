// Package detect turns readings into alerts. It does no I/O, reads no clock and starts no goroutine, so the same
// calls always give the same alerts.
//
// A reading passes three stages. Its stream drops repeats, corrects its time and puts it in order. Each rule that can
// see it then offers it to one key's matcher. What a matcher finds goes through the alarm stage, which may hold it back.
package detect

import (
	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// Engine holds all state. It is not safe for concurrent use.
type Engine struct {
	config  *Config
	gateway string
	// salt keeps ids apart from those given before the state was lost.
	salt uint64

	gatewayClock
	standIn
	history history
	streams streamTable
	rules   ruleTable
	mutes   []Mute
	orphans []orphan

	lateStreams lateStreams

	streamTimers agenda[*stream]
	keyTimers    agenda[*key]
	digestTimers agenda[*rule]
	// waiting counts the readings in all queues.
	waiting int
	// assuming is set while an idle stream's assumed time, not a watermark, passes deadlines.
	assuming bool

	// arrived says which fields have come, and sinceStart how many readings, since the Engine was made.
	arrived                []bool
	sinceStart, diagnoseAt int64

	saveState
	changes  changeLog
	counters Counters
	output   Output
	observer Observer
	rows     *rows
	texts    textCache
	// These are reused, so that an ordinary reading allocates nothing.
	incoming, released, merged reading
}

// Observe sets who watches the Engine's decisions.
func (e *Engine) Observe(observer Observer) { e.observer = observer }

// Reseed makes later ids differ from all that a lost state could have given.
func (e *Engine) Reseed(salt uint64) {
	e.salt = salt
	e.changes.raise(Urgent)
}

// Receive takes one message at the time of the last Advance.
func (e *Engine) Receive(m *Message) {
	e.standingIn = m.NoArrival
	e.catchUp()
	switch {
	case len(m.Readings) == 0:
	case m.NoArrival:
		e.receiveInOwnTime(m)
	default:
		e.receive(m, nil)
	}
}

// receive takes a stream on the message's topic, if one is at hand, to spare looking for it again.
func (e *Engine) receive(m *Message, s *stream) {
	if e.dropRepeatedMessage(m) {
		return
	}
	for i := range m.Readings {
		in := &m.Readings[i]
		if s == nil || s.forgotten || s.device != in.Device {
			if s = e.streamFor(m, in.Device); s == nil {
				continue
			}
		}
		if s.profile.input != m.Input {
			s.profile = e.profileFor(m.Input, s.device)
		}
		s.lastMessage = m.Hash
		e.changes.streams.add(s)
		r := e.adopt(s, m, in)
		if e.dropRepeat(s, in, r) {
			continue
		}
		e.counters.Readings++
		e.place(s, in, r)
		e.armStream(s)
		e.diagnoseRules()
	}
}

// adopt returns a caller's reading with text that the Engine owns, good until the next one.
func (e *Engine) adopt(s *stream, m *Message, in *Reading) *reading {
	r := &e.incoming
	r.reuse(s, in.Time, e.clock.Listening)
	r.retained, r.backlog, r.sorted = m.Retained, m.Backlog, m.Sorted
	r.fields = in.Fields
	if in.OtherTime != 0 {
		e.chooseInstant(s, r, in.OtherTime)
	}
	r.hash = uint32(wire.Mix(in.Hash+uint64(s.id), uint64(r.time)))
	for i := range r.fields {
		e.arrived[r.fields[i].Slot] = true
		if value := &r.fields[i].Value; value.Kind == expr.KindText {
			value.Text = intern(&e.texts, value.Text)
		}
	}
	return r
}

// Take returns the work that has built up since the last call. It is valid until the Engine's next call.
func (e *Engine) Take() Output {
	out := e.output
	e.output = Output{Alerts: out.Alerts[:0], Alarms: out.Alarms[:0], Notices: out.Notices[:0]}
	return out
}

// Finish ends a replay: waiting readings are released, and with drain every pending match and window runs out.
func (e *Engine) Finish(drain bool) {
	e.catchUp()
	e.takeUncontested()
	for len(e.streamTimers) > 0 {
		s := e.streamTimers.pop()
		e.changes.streams.add(s)
		e.releaseHeldAtEnd(s)
		e.release(s, Never)
		e.wakeWaiters(s)
		e.streamTimers.remove(&s.timer)
	}
	for _, r := range e.rules.all {
		for _, k := range r.sortedKeys() {
			e.finishKey(k, drain)
		}
		if drain {
			e.sendDigest(r)
		}
	}
}

func (e *Engine) finishKey(k *key, drain bool) {
	if k.rule.Silence != nil {
		return
	}
	if k.merge != nil {
		e.releaseMerged(k, Never)
	}
	if drain {
		taken := k.time
		for k.matcher != nil && k.matcher.deadline() != Never {
			e.pass(k, k.matcher.deadline())
		}
		// A later run may go on from this state, with readings older than the deadlines just passed.
		k.time = taken
	}
	e.settle(k)
}
