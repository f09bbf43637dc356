package detect

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"edgecep/detect/wire"
)

// Restore returns an Engine that goes on from saved records, which may be nil and may come from another configuration.
// The gateway's name goes into every alert and its id. A record that cannot be read is left out, with a notice.
func Restore(config *Config, gateway string, saved Records) *Engine {
	e := &Engine{
		config: config, gateway: gateway, rules: newRuleTable(config), rows: newRows(config),
		streams: streamTable{byDevice: map[string]*stream{}, others: map[streamName]*stream{}, profiles: map[profileKey]*profile{}},
		changes: changeLog{deleted: map[string]bool{}}, lateStreams: lateStreams{},
		arrived: make([]bool, config.Schema.Len()), diagnoseAt: 10,
	}
	e.changes.markSaved()
	for _, r := range e.rules.all {
		r.born = Never
	}
	if saved != nil {
		c := wire.NewReader(nil, config.Schema)
		for key, value := range saved {
			c.Reset(value)
			if !e.restoreRecord(key, c) {
				e.changes.deleted[string(key)] = true
				e.Notify(NoticeStateRecord, 1, func() string { return fmt.Sprintf("saved record %q could not be read, and was dropped", key) })
			}
		}
	}
	e.resume()
	return e
}

func (e *Engine) restoreRecord(recordKey []byte, c *wire.Codec) bool {
	if len(recordKey) < len(engineRecord) {
		return false
	}
	first, second, _ := bytes.Cut(recordKey[len(engineRecord):], []byte{0})
	switch string(recordKey[:len(engineRecord)]) {
	case engineRecord:
		if e.code(e, c); c.Err() != nil {
			e.gatewayClock, e.standIn, e.counters, e.mutes = gatewayClock{}, standIn{}, Counters{}, nil
		}
	case streamRecord:
		e.restoreStream(&stream{topic: string(first), device: string(second)}, c)
	case historyRecord:
		new(historyBlock).code(e, c)
	case ruleRecord:
		e.restoreRule(string(recordKey), e.rules.byName[string(first)], c)
	case keyRecord:
		e.restoreKey(recordKey, string(first), string(second), c)
	default:
		return false
	}
	return c.Err() == nil
}

func (e *Engine) restoreStream(s *stream, c *wire.Codec) {
	if s.code(e, c); c.Err() != nil {
		return
	}
	s.saved = true
	e.streams.add(s)
	// Listening time never goes back, even if the Engine's own record was lost.
	e.clock.Listening = max(e.clock.Listening, s.heardAt)
	e.waiting += int(s.queue.count)
	if s.rare != nil && len(s.rare.late.readings) > 0 {
		e.waiting += len(s.rare.late.readings)
		e.lateStreams.add(s)
	}
}

func (e *Engine) restoreRule(recordKey string, r *rule, c *wire.Codec) {
	if r == nil {
		removed := rule{Rule: &Rule{}}
		removed.code(e, c)
		e.changes.deleted[recordKey] = true
		if held := len(removed.digest.counts); held > 0 {
			e.Notify(NoticeRuleChanged, held, func() string { return "a rule was removed, and with it a digest that was not yet due" })
		}
		return
	}
	if r.code(e, c); c.Err() != nil {
		r.digest = digest{}
	}
}

// orphan is the saved key of a rule that is gone, or can no longer clear its alarm. It is dealt with once the time is known.
type orphan struct {
	recordKey string
	record    []byte
	alarm     *alarm
}

// replaced reports whether a new key has taken the orphan's record.
func (o orphan) replaced(e *Engine) bool {
	r := e.rules.byName[o.alarm.alert.Rule]
	return r != nil && r.keys[o.alarm.alert.Key] != nil
}

func (e *Engine) restoreKey(recordKey []byte, ruleName, name string, c *wire.Codec) {
	r, record := e.rules.byName[ruleName], c.Bytes()
	var grouping uint32
	var stage alarmStage
	c.Uint32(&grouping)
	if stage.code(c); c.Err() != nil {
		return
	}
	fits := r != nil && grouping == r.grouping(e)
	if stage.alarm != nil && (!fits || !r.IsAlarm()) {
		e.orphans = append(e.orphans, orphan{string(recordKey), bytes.Clone(record), stage.alarm})
	} else if !fits {
		e.changes.deleted[string(recordKey)] = true
		e.Notify(NoticeRuleChanged, 1, func() string {
			return fmt.Sprintf("rule %q was removed, or its key edited, so what it had under way for %q was dropped", ruleName, name)
		})
	}
	if !fits {
		return
	}
	c.Reset(record)
	if s := e.streams.byDevice[name]; s != nil {
		name = s.device
	}
	k := e.newKey(r, name)
	if k.code(e, c); c.Err() != nil {
		delete(r.keys, name)
		return
	}
	k.saved = true
	e.clock.Listening = max(e.clock.Listening, k.touched)
	if k.merge != nil {
		e.waiting += len(k.merge.byTime)
	}
	if k.alarm != nil && r.IsAlarm() {
		r.raised++
	} else if k.alarm != nil {
		k.alarm = nil
	}
	if k.alarm != nil && r.Window == nil {
		k.matcher = nil
	}
	if k.alerts.until != 0 && k.rule.Cooldown == 0 {
		k.alerts.until, k.timeouts.until = 0, 0
	}
}

func (e *Engine) noticeRuleChanged(k *key) {
	e.changes.keys.add(k)
	e.Notify(NoticeRuleChanged, 1, func() string {
		return fmt.Sprintf("rule %q was edited, so what it had under way was dropped; its alarms stay", k.rule.Name)
	})
}

// resume sets the timers of what has been restored. Keys are looked at by the first Advance, when the time is known.
func (e *Engine) resume() {
	e.armSweep()
	for s := range e.streams.all() {
		e.armStream(s)
	}
	for _, r := range e.rules.all {
		if r.born == Never {
			r.born = e.clock.Listening
			e.changes.rules.add(r)
		}
		if r.digest.counts != nil {
			e.armDigest(r)
		}
		if r.Silence != nil {
			e.expect(r)
		}
		for _, k := range r.keys {
			if k.recount(); k.engaged() || k.merge != nil || k.spent() {
				e.keyTimers.set(&k.timer, e.clock.Listening, k.id, k)
			}
		}
	}
}

func (e *Engine) resolveOrphans() {
	slices.SortFunc(e.orphans, func(a, b orphan) int { return strings.Compare(a.recordKey, b.recordKey) })
	for _, o := range e.orphans {
		if o.replaced(e) {
			e.changes.keys.add(e.rules.byName[o.alarm.alert.Rule].keys[o.alarm.alert.Key])
		} else {
			e.changes.deleted[o.recordKey] = true
		}
		e.changes.raise(Urgent)
		e.endAlarm(nil, o.alarm, &finding{shown: e.clock.Wall}, "its rule was removed or changed")
	}
	e.orphans = nil
}

// Reconfigured returns the Engine that a restart with another configuration would give. The old one must not be used again.
func (e *Engine) Reconfigured(config *Config) *Engine {
	next := Restore(config, e.gateway, e.Snapshot())
	next.observer, next.history.saved = e.observer, e.history.saved
	next.output = Output{e.output.Alerts, e.output.Alarms, append(e.output.Notices, next.output.Notices...)}
	maps.Copy(next.changes.deleted, e.changes.deleted)
	for _, old := range e.changes.streams {
		next.changes.streams.add(next.streams.find(old.topic, old.device))
	}
	for _, r := range next.rules.all {
		next.changes.rules.add(r)
	}
	for _, old := range e.changes.keys {
		if r := next.rules.byName[old.rule.Name]; r != nil && r.keys[old.name] != nil {
			next.changes.keys.add(r.keys[old.name])
		}
	}
	next.changes.raise(Urgent)
	next.catchUp()
	return next
}
