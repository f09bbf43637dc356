package detect

import (
	"cmp"
	"slices"

	"edgecep/detect/wire"
)

func ints(c *wire.Codec, values ...*int64) {
	for _, value := range values {
		wire.Int(c, value)
	}
}

// near codes times in few bytes, as differences from one that is already known.
func near(c *wire.Codec, base Micros, times ...*Micros) {
	for _, time := range times {
		difference := *time - base
		wire.Int(c, &difference)
		*time = base + difference
	}
}

func (e *Engine) code(_ *Engine, c *wire.Codec) {
	wire.Int(c, &e.salt)
	c.Bool(&e.started)
	e.standIn.code(c)
	ints(c, &e.clock.Wall, &e.clock.Listening, &e.outageBegan, &e.listenedUntil, &e.counters.Readings, &e.counters.Alerts, &e.counters.Suppressed)
	wire.Slice(c, &e.counters.Notices, func(n *Notice) {
		c.String((*string)(&n.Kind))
		wire.Int(c, &n.Count)
	})
	wire.Slice(c, &e.mutes, func(m *Mute) {
		c.String(&m.Rule)
		c.String(&m.Key)
		c.String(&m.Reason)
		ints(c, &m.Until.Wall, &m.Until.Listening)
	})
}

func (s *stream) code(e *Engine, c *wire.Codec) {
	var input int
	if !c.Reading() {
		input = s.profile.input
	}
	if wire.Int(c, &input); c.Reading() {
		s.profile = e.profileFor(input, s.device)
	}
	c.Bool(&s.ownClock, &s.shared, &s.steady)
	s.codeTimes(c)
	ints(c, &s.clockError, &s.worstLateness, &s.firstGap, &s.readings)
	c.Uint64(&s.lastMessage)
	for i := range min(max(s.readings, 0), int64(len(s.recent))) {
		c.Uint32(&s.recent[i])
	}
	s.codeQueue(e, c)
	rare := s.rare != nil && (s.rare.held != nil || s.rare.late.readings != nil || s.rare.ties != nil || s.rare.countedAt != 0 || s.rare.countedFields != 0)
	if c.Bool(&rare); rare {
		s.needRare().code(c, s)
		s.holding = s.rare.held != nil
	}
}

func (s *stream) codeTimes(c *wire.Codec) {
	ints(c, &s.newest, &s.heardAt)
	near(c, s.newest, &s.released)
	near(c, s.heardAt, &s.newestAt, &s.liveSince)
}

func (s *stream) codeQueue(e *Engine, c *wire.Codec) {
	r := &e.released
	count := c.Len(int(s.queue.count))
	if !c.Reading() {
		for waiting := range s.queue.all() {
			waiting.unpack(s, &e.texts, r)
			r.code(c, s)
		}
		return
	}
	for range count {
		*r = reading{fields: r.fields}
		r.code(c, s)
		s.queue.push(r, r.fields)
	}
}

// code takes the device and its settings from the stream.
func (r *reading) code(c *wire.Codec, s *stream) {
	r.device, r.profile = s.device, s.profile
	near(c, s.newest, &r.time)
	near(c, s.heardAt, &r.arrived)
	c.Uint32(&r.hash)
	c.Bool(&r.approximate, &r.jumped, &r.retained, &r.backlog, &r.sorted)
	c.Fields(&r.fields)
}

func (r *rareState) code(c *wire.Codec, s *stream) {
	wire.Optional(c, &r.held, func(held *heldReading) {
		held.code(c, s)
		ints(c, &held.expected, &held.until)
	})
	wire.Slice(c, &r.late.readings, func(late **reading) {
		if c.Reading() {
			*late = &reading{}
		}
		(*late).code(c, s)
	})
	ints(c, &r.late.step, &r.late.began, &r.late.worstBefore, &r.countedAt)
	wire.Slice(c, &r.ties, c.Uint32)
	c.Uint64(&r.countedFields)
}

// grouping differs between rules whose keys mean different things, so that neither can take over the other's alarms.
func (r *rule) grouping(e *Engine) uint32 {
	hash := uint64(0)
	if r.Silence != nil {
		hash = 1
	}
	for _, slot := range r.Key {
		hash = wire.Mix(hash, uint64(e.config.Schema.Tag(slot)))
	}
	return uint32(hash)
}

func (r *rule) code(e *Engine, c *wire.Codec) {
	grouping, born := r.grouping(e), r.born
	c.Uint32(&grouping)
	ints(c, &born, &r.alerts)
	if grouping == r.grouping(e) {
		r.born = born
	}
	r.digest.code(c)
}

// code leaves the matcher till last, so that reading can stop there if the rule's steps have been edited.
func (k *key) code(e *Engine, c *wire.Codec) {
	grouping := k.rule.grouping(e)
	c.Uint32(&grouping)
	k.alarmStage.code(c)
	ints(c, &k.time, &k.touched)
	e.codeStreamName(c, &k.stream, k.name)
	wire.Optional(c, &k.merge, func(m *merge) { m.code(e, c, k) })
	k.filterMemory.code(c, k.rule.filterMemory)
	k.memory.code(c, k.rule.memory)

	fingerprint, underWay := k.rule.pattern.fingerprint(), k.matcher != nil
	if c.Bool(&underWay); !underWay {
		return
	}
	if c.Uint64(&fingerprint); fingerprint != k.rule.pattern.fingerprint() {
		e.noticeRuleChanged(k)
		return
	}
	codeMatcher(c, &k.matcher, k.rule.pattern)
	wire.Optional(c, &k.guess, func(g *guess) { g.code(c, k.rule.pattern) })
}

// codeStreamName saves a reference to a stream, whose device is likely to have a given name. One that is lost reads as nil.
func (e *Engine) codeStreamName(c *wire.Codec, s **stream, likely string) {
	present := *s != nil && !(*s).forgotten
	other := present && (*s).device != likely
	if c.Bool(&present, &other); !present {
		return
	}
	name := streamName{device: likely}
	if !c.Reading() {
		name = streamName{(*s).topic, (*s).device}
	}
	if c.String(&name.topic); other {
		c.String(&name.device)
	}
	*s = e.streams.find(name.topic, name.device)
}

func (m *merge) code(e *Engine, c *wire.Codec, k *key) {
	ints(c, &m.newest, &m.clockError)
	c.Bool(&m.wentBack)
	wire.Optional(c, &m.arrival, func(s *stream) {
		if s.codeTimes(c); c.Reading() {
			s.profile = e.profileFor(-1, k.name)
		}
	})
	for i := range c.Len(len(m.members)) {
		joined := &member{}
		if !c.Reading() {
			joined = m.members[i].item
		}
		e.codeStreamName(c, &joined.stream, k.name)
		if wire.Int(c, &joined.joinedAt); c.Reading() && joined.stream != nil {
			m.join(joined.stream, joined.joinedAt)
		}
	}
	m.codeQueue(e, c)
}

func (m *merge) codeQueue(e *Engine, c *wire.Codec) {
	waiting := slices.SortedFunc(slices.Values(m.byDue), func(a, b appointment[*merging]) int { return cmp.Compare(a.order, b.order) })
	wire.Slice(c, &waiting, func(w *appointment[*merging]) {
		if c.Reading() {
			w.item = &merging{reading: &reading{}}
		}
		from := stream{device: w.item.device, profile: w.item.profile, newest: m.newest}
		if c.String(&from.device); c.Reading() {
			from.profile = e.profileFor(-1, from.device)
		}
		w.item.code(c, &from)
		near(c, m.newest, &w.item.at)
		if near(c, w.item.arrived, &w.at); c.Reading() {
			m.add(w.item, w.at)
		}
	})
}
