package detect

import (
	"slices"
	"strings"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// Without arrival times, the readings' own times move the clock. A message that would move it far may be the next
// thing that happened, or come from a wrong clock. It is put aside until what follows tells which.
const (
	// longestGap is how far one stream may move the clock when no other agrees or objects.
	longestGap = 7 * Day
	// longestLeap is how far the clock moves at once, even if all agree. More is a clock being set.
	longestLeap = 180 * Day
	// maxAside bounds the readings that one stream gives before its leap is taken as it stands.
	maxAside = 1000
	// maxUnproven bounds those among which a stream whose own clock is unproven cannot vouch for the leap.
	maxUnproven = 100
)

// standIn is the state of a replay without arrival times. A stream's clockError is then how far its clock was found to
// be from the others'; it is zero unless that was shown.
type standIn struct {
	standingIn bool
	// aside holds the messages from the one that leapt.
	aside []*Message
	// leapTrusted lets the message in hand move the clock.
	leapTrusted bool
}

// receiveInOwnTime takes a message that has no arrival time.
func (e *Engine) receiveInOwnTime(m *Message) {
	for len(e.aside) > 0 {
		if e.judgeLeap(m) {
			return
		}
	}
	lead, s := e.leadOf(m)
	usual := min(e.config.Timing.Idle, Minute)
	switch {
	case m.Sorted:
		usual = longestGap
	case s != nil && e.streams.len() == 1:
		usual = e.config.MaxJump
	}
	if lead > usual {
		e.aside = append(e.aside, m.clone())
		e.changes.raise(Matters)
		return
	}
	e.leapTrusted = true
	e.receive(m, s)
	e.leapTrusted = false
}

// leadOf returns how far a message would move the clock, and its stream if that is known.
func (e *Engine) leadOf(m *Message) (Micros, *stream) {
	last := &m.Readings[len(m.Readings)-1]
	if last.Stamp != Stamped || !e.started {
		return 0, nil
	}
	s, lead := e.streams.find(m.Topic, last.Device), last.Time-e.clock.Wall
	if s != nil && abs(lead-s.clockError) <= abs(lead) {
		lead -= s.clockError
	}
	return lead, s
}

// judgeLeap weighs the messages aside against the next one, and reports whether that one has joined them.
func (e *Engine) judgeLeap(next *Message) bool {
	first := e.aside[0]
	leap, _ := e.leadOf(first)
	lead, s := e.leadOf(next)
	own := next.sameStream(first)
	// A newcomer's clock may be wrong too, and a device's topics share theirs.
	unproven := s == nil || next.device() == first.device()
	switch {
	case own && lead < leap-e.config.MaxJump, !own && lead < leap/2:
		e.takeAside(false)
	case !own && (!unproven || len(e.aside) >= maxUnproven):
		e.takeAside(leap <= longestGap || s != nil && leap <= longestLeap)
	case len(e.aside) >= maxAside || own && s != nil && e.streams.len() == 1:
		e.takeAside(e.believable())
	default:
		e.aside = append(e.aside, next.clone())
		return true
	}
	return false
}

func (e *Engine) takeUncontested() {
	for len(e.aside) > 0 {
		e.takeAside(e.believable())
	}
}

// believable reports whether the leap aside may move the clock with nothing to confirm it.
func (e *Engine) believable() bool {
	leap, s := e.leadOf(e.aside[0])
	return leap <= longestGap || s != nil && e.streams.len() == 1 && leap <= longestLeap
}

// takeAside judges the stream's later leaps as it did the first, unless they are far longer. Other streams' are judged anew.
func (e *Engine) takeAside(trusted bool) {
	aside := e.aside
	e.aside = nil
	e.changes.raise(Matters)
	for i, m := range aside {
		if !m.sameStream(aside[0]) || len(e.aside) > 0 {
			e.receiveInOwnTime(m)
			continue
		}
		lead, s := e.leadOf(m)
		e.leapTrusted = trusted && (i == 0 || lead <= longestGap)
		e.receive(m, s)
		e.leapTrusted = false
	}
}

// moveStandIn moves the clock to an accepted reading, or else puts the difference down to its stream's clock.
func (e *Engine) moveStandIn(s *stream, r *reading) {
	lead := r.time - e.clock.Wall
	switch {
	case s.readings == 0 && lead < -longestGap:
		s.clockError = lead
	case abs(lead) < abs(lead-s.clockError):
		s.clockError = 0
	}
	switch lead -= s.clockError; {
	case lead <= 0:
	case !e.leapTrusted:
		s.clockError += lead
	default:
		e.leapTrusted, e.streams.receiving = false, s
		e.listenFor(lead)
		e.leapTrusted, e.streams.receiving = true, nil
	}
}

func (m *Message) device() string { return m.Readings[len(m.Readings)-1].Device }

func (m *Message) sameStream(other *Message) bool {
	return m.Topic == other.Topic && m.device() == other.device()
}

func (m *Message) clone() *Message {
	kept := *m
	kept.Topic, kept.Readings = strings.Clone(m.Topic), slices.Clone(m.Readings)
	for i := range kept.Readings {
		r := &kept.Readings[i]
		r.Device, r.Fields = strings.Clone(r.Device), slices.Clone(r.Fields)
		for j := range r.Fields {
			if value := &r.Fields[j].Value; value.Kind == expr.KindText {
				value.Text = strings.Clone(value.Text)
			}
		}
	}
	return &kept
}

func (s *standIn) code(c *wire.Codec) {
	c.Bool(&s.standingIn)
	wire.Slice(c, &s.aside, func(aside **Message) {
		if c.Reading() {
			*aside = &Message{NoArrival: true}
		}
		m := *aside
		c.String(&m.Topic)
		wire.Int(c, &m.Input)
		c.Uint64(&m.Hash)
		c.Bool(&m.Retained, &m.Sorted)
		wire.Slice(c, &m.Readings, func(r *Reading) {
			c.String(&r.Device)
			wire.Int(c, &r.Stamp)
			ints(c, &r.Time, &r.OtherTime)
			c.Uint64(&r.Hash)
			c.Fields(&r.Fields)
		})
		if len(m.Readings) == 0 {
			c.Fail()
		}
	})
}
