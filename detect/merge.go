package detect

import (
	"slices"

	"edgecep/detect/expr"
)

// merge puts the readings of a key's several streams into one order.
type merge struct {
	// members are the live streams with clocks of their own, by watermark as last seen, which may have risen since.
	members  agenda[*member]
	byStream map[*stream]*member
	// Each waiting reading is in both byTime and byDue, the latter by the listening time that ends its wait.
	byTime, byDue agenda[*merging]
	arrivals      uint64
	// newest is the latest time fed to the key, and clockError how far ahead of the gateway's its clock runs.
	newest, clockError Micros
	// wentBack is set if the latest reading took the key back in time.
	wentBack bool
	// arrival stands in for the members while their clocks disagree; odd is the one last found to.
	arrival *stream
	odd     *member
}

type member struct {
	stream   *stream
	joinedAt Micros
	place    place
}

type merging struct {
	*reading
	// at is the reading's time on the key's clock.
	at            Micros
	inTime, inDue place
}

// live is false once the stream has been idle, until it next feeds the key.
func (m *member) live(listening Micros) bool {
	return m.joinedAt >= m.stream.liveSince && !m.stream.idle(listening) && !m.stream.forgotten && m.stream.ownClock
}

func (m *merge) empty() bool { return m == nil || len(m.members)+len(m.byTime) == 0 }

func (k *key) onGatewayClock() bool {
	return k.rule.Silence == nil && (k.merge != nil && k.merge.arrival != nil || k.stream != nil && !k.stream.ownClock)
}

// share makes a device's keys merge its streams, now that it has a second.
func (e *Engine) share(s *stream) {
	if s.shared {
		return
	}
	s.shared = true
	e.changes.streams.add(s)
	for waiting := range s.queue.all() {
		r := &reading{}
		waiting.unpack(s, &e.texts, r)
		for _, rule := range e.rules.byDevice.seeing(r) {
			if e.passesBy(rule, r) {
				continue
			}
			if k := e.keyFor(rule, s.device, s); k != nil {
				e.queueMerged(k, s, r)
			}
		}
	}
	e.eachKeyOf(s, e.settle)
}

// feedMerges gives a reading to the keys that other streams may feed too. It goes to them unreleased, so that it waits only once.
func (e *Engine) feedMerges(s *stream, r *reading) {
	if !s.shared && e.rules.byField.rules == nil {
		return
	}
	var kept *reading
	e.rows.loaded = nil
	feed := func(rules []*rule) {
		for _, rule := range rules {
			if e.passesBy(rule, r) {
				continue
			}
			name, ok := e.keyName(rule, r)
			if !ok || !s.ownClock && rule.keys[name] == nil && !e.canStartWith(rule, name, r) {
				continue
			}
			if k := e.keyFor(rule, name, s); k != nil {
				if kept == nil {
					kept = r.clone()
				}
				e.queueMerged(k, s, kept)
				e.settle(k)
			}
		}
	}
	feed(e.rules.byField.seeing(r))
	if s.shared {
		feed(e.rules.byDevice.seeing(r))
	}
}

// passesBy reports whether where turns away a reading that has nothing for the rule. Its stream must not join the key.
func (e *Engine) passesBy(rule *rule, r *reading) bool {
	tested := func(field expr.Field) bool { return slices.Contains(rule.tested, field.Slot) }
	if rule.Where == nil || rule.remembers() || slices.ContainsFunc(r.fields, tested) {
		return false
	}
	e.rows.loadOnce(r)
	return rule.Where.Eval(e.rows.plain(rule).Env) != expr.True
}

func (e *Engine) canStartWith(rule *rule, name string, r *reading) bool {
	e.rows.loadOnce(r)
	return e.canStart(rule, name)
}

func (e *Engine) queueMerged(k *key, s *stream, r *reading) {
	if k.merge == nil {
		k.merge = &merge{newest: k.time}
		if k.stream != nil {
			k.merge.clockError = k.stream.clockError
			k.merge.join(k.stream, e.clock.Listening)
		}
	}
	m := k.merge
	e.compareClocks(k, s, r)
	k.stream, k.touched = s, e.clock.Listening
	m.join(s, e.clock.Listening)
	at, wait := r.time, e.patience(s)
	switch {
	case m.arrival != nil:
		at, wait = max(e.wallAt(r.arrived), m.arrival.newest), 0
		m.arrival.newest, m.arrival.released, m.arrival.newestAt, m.arrival.heardAt = at, at, r.arrived, e.clock.Listening
	case !s.ownClock && len(m.members) > 0:
		wait = s.profile.OutOfOrder
	}
	m.newest = max(m.newest, at)
	m.add(&merging{reading: r, at: at}, r.arrived+wait)
	e.changes.keys.add(k)
	e.changes.wait(r.arrived, wait)
	if e.waiting++; e.waiting > e.config.Limits.Waiting {
		e.noticeWaitingLimit(r.device)
		e.releaseMerged(k, m.byTime.next())
	}
}

func (m *merge) add(waiting *merging, due Micros) {
	m.arrivals++
	m.byTime.set(&waiting.inTime, waiting.at, m.arrivals, waiting)
	m.byDue.set(&waiting.inDue, due, m.arrivals, waiting)
}

func (m *merge) join(s *stream, listening Micros) {
	if !s.ownClock {
		return
	}
	joined := m.byStream[s]
	if joined == nil {
		if m.byStream == nil {
			m.byStream = map[*stream]*member{}
		}
		joined = &member{stream: s}
		m.byStream[s] = joined
	}
	joined.joinedAt = listening
	m.members.set(&joined.place, s.watermark(), uint64(s.id), joined)
}

// slowest returns the live member with the earliest watermark, if any, and drops the dead ones on the way.
func (m *merge) slowest(listening Micros) *stream {
	for len(m.members) > 0 {
		first := m.members[0]
		switch s := first.item.stream; {
		case !first.item.live(listening):
			delete(m.byStream, m.members.pop().stream)
		case first.at != s.watermark():
			m.members.set(first.place, s.watermark(), first.order, first.item)
		default:
			return s
		}
	}
	return nil
}

// leadMerge releases what may be released, and returns the stream whose watermark the key now follows.
func (e *Engine) leadMerge(k *key) *stream {
	m := k.merge
	lead, upTo := m.slowest(e.clock.Listening), Never
	switch {
	case m.arrival != nil:
		lead = m.arrival
	case lead == nil:
		lead = k.stream
	default:
		upTo = lead.watermark()
	}
	e.releaseMerged(k, upTo)
	return lead
}

// releaseMerged offers the key every reading up to a time, and all that it takes to reach those that are overdue.
func (e *Engine) releaseMerged(k *key, upTo Micros) {
	for m := k.merge; len(m.byTime) > 0 && (m.byTime.next() <= upTo || m.byDue.next() <= e.clock.Listening); {
		waiting := m.byTime.pop()
		m.byDue.remove(&waiting.inDue)
		e.waiting--
		r := &e.merged
		*r = *waiting.reading
		r.time, r.approximate = waiting.at, r.approximate || m.arrival != nil || k.time-waiting.at > r.profile.Idle+r.profile.OutOfOrder
		e.rows.load(r)
		e.take(k, r)
	}
}

// rest lets go of the members of a key that has had nothing to do for a while, so that it can be dropped however long
// its streams live. It returns when to look again.
func (e *Engine) rest(k *key) Micros {
	m := k.merge
	if len(m.byDue) > 0 || len(m.members) == 0 || k.inProgress() || k.heldUntil() != Never {
		return m.byDue.next()
	}
	if due := k.touched + m.members[0].item.stream.profile.Idle; due > e.clock.Listening {
		return due
	}
	m.members, m.byStream, m.odd = nil, nil, nil
	e.changes.keys.add(k)
	return Never
}
