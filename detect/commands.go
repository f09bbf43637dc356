package detect

import "slices"

func (s Selector) selects(k *key) bool {
	return MatchPattern(s.Rule, k.rule.Name) && MatchPattern(s.Key, k.name)
}

// raisedKeys returns the keys whose alarms are raised, in a fixed order.
func (e *Engine) raisedKeys() (keys []*key) {
	for _, r := range e.rules.all {
		if r.raised > 0 {
			keys = append(keys, slices.DeleteFunc(r.sortedKeys(), func(k *key) bool { return k.alarm == nil })...)
		}
	}
	return keys
}

// Acknowledge stops the reminders of the selected alarms, and returns how many had not been acknowledged before.
func (e *Engine) Acknowledge(selector Selector) (count int) {
	for _, k := range e.raisedKeys() {
		if selector.selects(k) && !k.alarm.acknowledged {
			k.alarm.acknowledged = true
			e.changed(k, Urgent)
			e.settle(k)
			count++
		}
	}
	return count
}

// Mute keeps the selected alerts back for a period, replacing any mute with the same selector. A zero period lifts it.
func (e *Engine) Mute(selector Selector, period Micros, reason string) {
	e.mutes = slices.DeleteFunc(e.mutes, func(m Mute) bool { return m.Selector == selector })
	e.mutes = append(e.mutes, Mute{selector, reason, Clock{e.clock.Wall + period, e.clock.Listening + period}})
	e.changes.raise(Urgent)
	e.endMutes()
}

func (e *Engine) muteOf(k *key) *Mute {
	for i := range e.mutes {
		if e.mutes[i].selects(k) {
			return &e.mutes[i]
		}
	}
	return nil
}

// endMutes drops the mutes that are over, and announces the alarms that only they held back.
func (e *Engine) endMutes() {
	before := len(e.mutes)
	if before == 0 {
		return
	}
	e.mutes = slices.DeleteFunc(e.mutes, func(m Mute) bool {
		return m.Until.Wall <= e.clock.Wall || m.Until.Listening <= e.clock.Listening
	})
	if len(e.mutes) == before {
		return
	}
	e.changes.raise(Matters)
	for _, k := range e.raisedKeys() {
		if k.alarm.disposal == heldByMute && e.muteOf(k) == nil {
			k.alarm.disposal = heldByCooldown
			e.changed(k, Urgent)
			e.settle(k)
		}
	}
}

// Forget drops all that is known of the devices that match a pattern, resolves their alarms, and returns how many there were.
func (e *Engine) Forget(devicePattern string) int {
	devices := map[string]bool{}
	for _, r := range e.rules.all {
		for _, k := range r.sortedKeys() {
			if r.byDevice && MatchPattern(devicePattern, k.name) && e.resetKey(k) {
				devices[k.name] = true
			}
		}
	}
	for s := range e.streams.all() {
		if MatchPattern(devicePattern, s.device) {
			devices[s.device] = true
			e.forgetStream(s)
		}
	}
	e.streams.tidy()
	e.changes.raise(Urgent)
	return len(devices)
}

// resetKey keeps only the key's count of alerts, so that its ids do not repeat. It reports whether there was more.
func (e *Engine) resetKey(k *key) bool {
	engaged := k.engaged()
	if k.alarm != nil {
		k.rule.raised--
		e.endAlarm(k.rule, k.alarm, &finding{shown: e.clock.Wall}, "the device was forgotten")
	}
	e.dropKey(k)
	if k.serial > 0 {
		fresh := e.newKey(k.rule, k.name)
		fresh.serial, fresh.epoch = k.serial, k.epoch
		e.changes.keys.add(fresh)
	}
	return engaged
}
