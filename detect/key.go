package detect

import (
	"fmt"
	"strings"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/detect/wire"
)

// matcher is one key's progress through a pattern. It gets readings in time order, and knows nothing of streams.
type matcher interface {
	take(e *Engine, k *key, in *nfa.Input)
	// pass runs out the deadline that deadline names.
	pass(e *Engine, k *key, due Micros)
	deadline() Micros
	// len counts what is under way; spent says that there is nothing worth keeping either.
	len() int
	spent() bool
	// shift follows a step of the clock, which showed now.
	shift(now, by Micros)
	// doubt marks whatever is under way at this time as approximate.
	doubt(now Micros)
	clone() matcher
	code(c *wire.Codec)
}

// key is the state of one rule for one device, or for one value of the rule's key fields.
type key struct {
	rule *rule
	name string
	id   uint64
	// stream gave the latest reading. merge is set if it is not the only one that can.
	stream *stream
	merge  *merge
	// time is that of the newest reading taken or deadline passed; touched is a listening time.
	time, touched Micros

	matcher              matcher
	guess                *guess
	filterMemory, memory memory
	alarmStage

	waitsOn     *stream
	wait, timer place
	// counted is the key's share of its rule's count of partial matches.
	counted int32
	// unsettled is set if the key's deadlines may have moved since they were last arranged.
	unsettled bool
	saveState
}

func (k *key) inProgress() bool { return k.matcher != nil && k.matcher.len() > 0 }

// engaged reports whether a reading that starts nothing can still matter to the key.
func (k *key) engaged() bool { return k.matcher != nil || k.alarm != nil }

func (k *key) doubt() {
	if k.matcher != nil {
		k.matcher.doubt(k.time)
		k.guess.discardMatcher()
	}
}

// interrupt says that the true times of readings between two times are lost.
func (k *key) interrupt(from, to Micros) {
	if windows, ok := k.matcher.(*windows); ok {
		windows.blind(from, to)
		k.guess.discardMatcher()
	} else {
		k.doubt()
	}
}

// deliver offers a lone stream's reading to its device's keys.
func (e *Engine) deliver(s *stream, r *reading) {
	rules := e.rules.byDevice.seeing(r)
	if len(rules) > 0 {
		e.rows.load(r)
	}
	for _, rule := range rules {
		var k *key
		if rule.bit == 0 || s.engaged&rule.bit != 0 {
			k = rule.keys[s.device]
		}
		if (k == nil || !k.engaged()) && !e.canStart(rule, s.device) {
			s.engaged &^= rule.bit
			continue
		}
		if k == nil {
			if k = e.keyFor(rule, s.device, s); k == nil {
				continue
			}
		}
		if k.stream != s {
			k.adopt(s, r.time)
		}
		s.engaged |= rule.bit
		e.changes.streams.add(s)
		if e.take(k, r); k.unsettled || !k.inProgress() {
			e.settle(k)
		}
	}
}

// adopt gives a key a stream whose clock has no known relation to the last one's.
func (k *key) adopt(s *stream, now Micros) {
	if k.stream, k.unsettled = s, true; now < k.time {
		k.step(now - k.time)
	}
}

// canStart reports whether the loaded reading would do anything to a key that has nothing under way.
func (e *Engine) canStart(r *rule, name string) bool {
	if r.remembers() {
		return true
	}
	in := e.rows.plain(r)
	if len(r.unproven) > 0 {
		r.prove(in.Env)
	}
	if !e.passes(r, name, in) {
		return false
	}
	if r.pattern.canStart(in) {
		return true
	}
	if e.observer.Trace != nil {
		e.traceIgnored(r, name, in)
	}
	return false
}

func (e *Engine) passes(r *rule, name string, in *nfa.Input) bool {
	if r.Where == nil || r.Where.Eval(in.Env) == expr.True {
		return true
	}
	e.trace(r, name, in.Env.Time, ActionFiltered, func() string { return "where " + verdict(r.Where, in.Env) })
	return false
}

// keyFor finds or makes a key. It returns nil at the limit, which does not apply to a known device's own keys.
func (e *Engine) keyFor(r *rule, name string, s *stream) *key {
	if k := r.keys[name]; k != nil {
		return k
	}
	if len(r.keys) >= e.config.Limits.Keys && (!r.byDevice || s.readings <= 1) {
		e.Notify(NoticeKeyLimit, 1, func() string {
			return fmt.Sprintf("rule %q is at its limit of keys (%d): a reading for new key %q was dropped", r.Name, len(r.keys), name)
		})
		return nil
	}
	if !r.byDevice {
		name = strings.Clone(name)
	}
	return e.newKey(r, name)
}

func (e *Engine) newKey(r *rule, name string) *key {
	k := &key{rule: r, name: name, id: mixText(r.id, name), time: beforeAll, touched: e.clock.Listening}
	r.keys[name] = k
	return k
}

func (e *Engine) keyName(rule *rule, r *reading) (string, bool) {
	name, lacking, ok := rule.keyOf(r)
	if !ok && len(r.fields) > 0 {
		e.Notify(NoticeNoKey, 1, func() string {
			return fmt.Sprintf("rule %q groups by %q, which a reading from device %q lacks", rule.Name, e.config.Schema.Name(lacking), r.device)
		})
	}
	return name, ok
}

// changed notes that a key must be settled, and how soon it must be saved.
func (e *Engine) changed(k *key, urgency Unsaved) {
	k.unsettled = true
	e.changes.keys.add(k)
	e.changes.raise(urgency)
}

// step follows a step of the key's clock.
func (k *key) step(by Micros) {
	if k.matcher != nil {
		k.matcher.shift(k.time, by)
	}
	k.time += by
	k.guess.shift(by)
	k.filterMemory.shift(by)
	k.memory.shift(by)
	k.alerts.shift(by)
	k.timeouts.shift(by)
}

func (e *Engine) stepKey(k *key, by Micros) {
	if k.rule.Window != nil && k.inProgress() {
		e.noticeWindowSkipped(k, "its clock was stepped")
	}
	k.step(by)
	e.changed(k, Matters)
}

func (e *Engine) dropKey(k *key) {
	k.stopWaiting()
	e.keyTimers.remove(&k.timer)
	k.rule.partials -= int(k.counted)
	if k.merge != nil {
		e.waiting -= len(k.merge.byTime)
	}
	delete(k.rule.keys, k.name)
	e.changes.dropKey(k)
}
