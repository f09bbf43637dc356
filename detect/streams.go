package detect

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

type streamName struct{ topic, device string }

// streamTable finds a stream with one look-up in the usual case, that of a device with one topic.
type streamTable struct {
	byDevice map[string]*stream
	others   map[streamName]*stream
	// newcomers lists streams in order of first contact; those never heard again make room at the limit.
	newcomers []*stream
	profiles  map[profileKey]*profile
	// receiving must not be forgotten while its own reading moves the clock.
	receiving *stream
}

func (t *streamTable) len() int { return len(t.byDevice) + len(t.others) }

func (t *streamTable) find(topic, device string) *stream {
	s := t.byDevice[device]
	if s == nil || s.topic == topic {
		return s
	}
	return t.others[streamName{topic, device}]
}

func (t *streamTable) all() iter.Seq[*stream] {
	return func(yield func(*stream) bool) {
		for _, s := range t.byDevice {
			if !yield(s) {
				return
			}
		}
		for _, s := range t.others {
			if !yield(s) {
				return
			}
		}
	}
}

func (t *streamTable) add(s *stream) {
	// The device is usually a level of the topic, and can share its memory.
	if at := strings.Index(s.topic, s.device); at >= 0 {
		s.device = s.topic[at : at+len(s.device)]
	}
	s.id, s.engaged = uint32(mixText(mixText(0, s.topic), s.device)), math.MaxUint64
	if t.byDevice[s.device] == nil {
		t.byDevice[s.device] = s
	} else {
		t.others[streamName{s.topic, s.device}] = s
	}
	if s.readings <= 1 {
		t.newcomers = append(t.newcomers, s)
	}
}

// remove must be followed by tidy if the device has other streams.
func (t *streamTable) remove(s *stream) {
	s.forgotten = true
	if t.byDevice[s.device] == s {
		delete(t.byDevice, s.device)
	} else {
		delete(t.others, streamName{s.topic, s.device})
	}
}

func (t *streamTable) tidy() {
	for name, s := range t.others {
		if t.byDevice[s.device] == nil {
			t.byDevice[s.device] = s
			delete(t.others, name)
		}
	}
	t.newcomers = slices.DeleteFunc(t.newcomers, func(s *stream) bool { return s.forgotten || s.readings > 1 })
}

// streamFor returns a message's stream, or nil if a new one would pass the limit.
func (e *Engine) streamFor(m *Message, device string) *stream {
	if s := e.streams.find(m.Topic, device); s != nil {
		return s
	}
	if e.streams.len() >= e.config.Limits.Streams && !e.evictNewcomer() {
		e.Notify(NoticeStreamLimit, 1, func() string {
			return fmt.Sprintf("%d streams are known, the limit: a reading from new device %q was dropped", e.streams.len(), device)
		})
		return nil
	}
	s := &stream{
		topic: strings.Clone(m.Topic), device: strings.Clone(device), profile: e.profileFor(m.Input, device),
		newest: beforeAll, released: beforeAll, heardAt: e.clock.Listening, liveSince: e.clock.Listening,
	}
	if first := e.streams.byDevice[device]; first != nil {
		s.shared = true
		e.share(first)
	}
	e.streams.add(s)
	return s
}

// evictNewcomer forgets the oldest stream that was heard once and is idle, so that made-up names cannot keep real ones out.
func (e *Engine) evictNewcomer() bool {
	for t := &e.streams; len(t.newcomers) > 0; {
		s := t.newcomers[0]
		candidate := !s.forgotten && s.readings <= 1 && !s.shared
		if candidate && !s.idle(e.clock.Listening) {
			return false
		}
		t.newcomers[0], t.newcomers = nil, t.newcomers[1:]
		if candidate {
			e.dropKeysWithoutAlerts(s.device)
			e.forgetStream(s)
			e.Notify(NoticeForgotten, 1, func() string {
				return fmt.Sprintf("device %q, heard only once, was forgotten to make room for a new one", s.device)
			})
			return true
		}
	}
	return false
}

func (e *Engine) dropKeysWithoutAlerts(device string) {
	for _, r := range e.rules.all {
		if k := r.keys[device]; r.byDevice && k != nil && k.serial == 0 && (r.Silence == nil || !slices.Contains(r.Silence.Expect, device)) {
			e.dropKey(k)
			e.changes.raise(Matters)
		}
	}
}

// waitingKeys returns the stream's waiters in an order that does not depend on how they came to wait.
func (s *stream) waitingKeys() []*key {
	keys := make([]*key, len(s.waiters()))
	for i, waiter := range s.waiters() {
		keys[i] = waiter.item
	}
	slices.SortFunc(keys, func(a, b *key) int { return cmp.Compare(a.id, b.id) })
	return keys
}

// eachKeyOf visits the keys that go by this stream's clock: its device's, and those with a deadline on it.
func (e *Engine) eachKeyOf(s *stream, visit func(*key)) {
	keys := s.waitingKeys()
	for _, r := range e.rules.byDevice.rules {
		if k := r.keys[s.device]; k != nil && k.stream == s && k.waitsOn != s {
			keys = append(keys, k)
		}
	}
	for _, k := range keys {
		e.changes.keys.add(k)
		visit(k)
	}
}
