package detect

import (
	"fmt"

	"edgecep/detect/wire"
)

// finding is what a matcher hands to the alarm stage.
type finding struct {
	// at is on the key's clock, and shown is the time that the alert gives. They differ only for a silence.
	at, shown Micros
	// assumption names the result if a deadline gave it.
	assumption
	timeout     bool
	approximate bool
	steps       []StepReadings
	values      []NamedValue
}

// alarmStage decides which of a key's findings are published, and when.
type alarmStage struct {
	// serial counts the key's alerts. epoch tells this key from an earlier one of its name that was forgotten.
	serial, epoch    int64
	alerts, timeouts cooldown
	alarm            *alarm
}

type cooldown struct {
	// until is zero before the first alert.
	until      Micros
	suppressed int
}

func (c *cooldown) holds(at Micros) bool { return c.until != 0 && at < c.until }

func (c *cooldown) shift(by Micros) {
	if c.until != 0 {
		c.until += by
	}
}

// disposal is what became of an alert. Saved state holds these numbers.
type disposal uint8

const (
	heldByCooldown disposal = iota
	heldByMute
	digested
	announced
)

type alarm struct {
	alert        *Alert
	disposal     disposal
	acknowledged bool
	reminders    int64
	// remindedAt is the listening time of the announcement or the last reminder.
	remindedAt Micros
}

func (e *Engine) found(k *key, f *finding) {
	if !e.firstTime(k, f.assumption) {
		return
	}
	e.changed(k, Urgent)
	if k.rule.IsAlarm() && !f.timeout {
		e.raise(k, f)
		return
	}
	quiet := &k.alerts
	if f.timeout {
		quiet = &k.timeouts
	}
	if held := e.dispose(k, quiet, f.at); held < digested {
		e.suppress(k, quiet)
		return
	}
	e.send(k, quiet, f.at, e.newAlert(k, f, quiet.suppressed))
}

// dispose says what is to become of an alert at a time.
func (e *Engine) dispose(k *key, quiet *cooldown, at Micros) disposal {
	if quiet.holds(at) {
		e.trace(k.rule, k.name, e.shown(k, at), ActionSuppressed, func() string { return "the cooldown has " + roughly(quiet.until-at) + " to run" })
		return heldByCooldown
	}
	if mute := e.muteOf(k); mute != nil {
		e.Notify(NoticeMuted, 1, func() string {
			return fmt.Sprintf("rule %q, key %q: an alert was kept back by a mute (%q)", k.rule.Name, k.name, mute.Reason)
		})
		e.trace(k.rule, k.name, e.shown(k, at), ActionSuppressed, func() string { return "muted: " + mute.Reason })
		return heldByMute
	}
	if k.rule.Digest > 0 {
		return digested
	}
	return announced
}

// shown turns a time on the key's clock into one that people can read.
func (e *Engine) shown(k *key, at Micros) Micros {
	if k.rule.Silence != nil {
		return e.wallAt(at)
	}
	return at
}

// listeningAt returns when something that has just been found happened, which is before its reading's wait.
func (e *Engine) listeningAt(k *key, at Micros) Micros {
	now := e.clock.Listening
	if k.stream == nil {
		return now
	}
	return now - min(max(k.stream.expected(now)-at, 0), e.patience(k.stream))
}

func (e *Engine) suppress(k *key, quiet *cooldown) {
	quiet.suppressed++
	e.counters.Suppressed++
	e.changes.keys.add(k)
}

// send starts the cooldown, and publishes the alert or adds it to the rule's digest.
func (e *Engine) send(k *key, quiet *cooldown, at Micros, alert *Alert) {
	*quiet = cooldown{}
	if k.rule.Cooldown > 0 {
		quiet.until = at + k.rule.Cooldown
	}
	if k.rule.Digest > 0 {
		e.addToDigest(k.rule, alert, e.listeningAt(k, at))
	} else {
		e.publish(k.rule, alert)
	}
}

// publish hands out an alert. The rule is nil if it no longer exists.
func (e *Engine) publish(r *rule, alert *Alert) {
	e.output.Alerts = append(e.output.Alerts, alert)
	e.counters.Alerts++
	e.changes.raise(Urgent)
	if r != nil {
		r.alerts++
		e.changes.rules.add(r)
		e.trace(r, alert.Key, alert.Time, Action(alert.Kind), func() string { return alert.Message })
	}
}

func (e *Engine) raise(k *key, f *finding) {
	k.alarm = &alarm{alert: e.newAlert(k, f, k.alerts.suppressed)}
	k.rule.raised++
	if k.rule.Window == nil {
		k.matcher, k.guess = nil, nil
	}
	e.output.Alarms = append(e.output.Alarms, AlarmChange{Raised: true, Alert: k.alarm.alert})
	e.announce(k, f.at)
}

// heldUntil returns when a raised alarm that a cooldown holds back is to be announced.
func (k *key) heldUntil() Micros {
	switch {
	case k.alarm == nil || k.alarm.disposal != heldByCooldown:
		return Never
	case k.alerts.holds(k.time):
		return k.alerts.until
	default:
		return k.time
	}
}

func (e *Engine) announce(k *key, at Micros) {
	a := k.alarm
	if a.disposal = e.dispose(k, &k.alerts, at); a.disposal < digested {
		return
	}
	if e.assuming && !a.alert.Assumed && k.rule.Silence == nil {
		assumed := *a.alert
		assumed.Assumed, a.alert = true, &assumed
	}
	a.remindedAt = e.listeningAt(k, at)
	e.send(k, &k.alerts, at, a.alert)
}

// resolve ends a key's alarm. Its end is published exactly if its alert was.
func (e *Engine) resolve(k *key, f *finding) {
	a := k.alarm
	k.alarm = nil
	k.rule.raised--
	e.changed(k, Urgent)
	if a.disposal < digested {
		e.suppress(k, &k.alerts)
		e.trace(k.rule, k.name, f.shown, ActionSuppressed, func() string { return "the alarm ended before it was announced" })
	}
	e.endAlarm(k.rule, a, f, "")
}

// endAlarm takes a reason if it was not a reading or a window that ended the alarm.
func (e *Engine) endAlarm(r *rule, a *alarm, f *finding, reason string) {
	e.output.Alarms = append(e.output.Alarms, AlarmChange{Alert: a.alert})
	if a.disposal != announced {
		return
	}
	ended := e.sequel(r, a, KindResolved)
	ended.Resolves, ended.Time, ended.Steps, ended.Values = a.alert.ID, f.shown, f.steps, f.values
	ended.Approximate, ended.Assumed = f.approximate, e.assuming
	ended.Message = e.describeEnd(r, a.alert, ended, reason)
	e.publish(r, ended)
}

// remind repeats a raised alarm if that is due, and returns the listening time of the next reminder.
func (e *Engine) remind(k *key) Micros {
	a, period := k.alarm, k.rule.Remind
	if a == nil || period == 0 || a.disposal != announced || a.acknowledged {
		return Never
	}
	if e.clock.Listening >= a.remindedAt+period {
		a.remindedAt = e.clock.Listening
		e.changed(k, Matters)
		if e.muteOf(k) == nil {
			a.reminders++
			reminder := e.sequel(k.rule, a, KindReminder)
			reminder.Reminds, reminder.Time, reminder.Message = a.alert.ID, e.clock.Wall, "Still raised: "+a.alert.Message
			e.publish(k.rule, reminder)
		}
	}
	return a.remindedAt + period
}

func (s *alarmStage) code(c *wire.Codec) {
	wire.Int(c, &s.serial)
	wire.Int(c, &s.epoch)
	for _, quiet := range []*cooldown{&s.alerts, &s.timeouts} {
		wire.Int(c, &quiet.until)
		wire.Int(c, &quiet.suppressed)
	}
	wire.Optional(c, &s.alarm, func(a *alarm) {
		if wire.Optional(c, &a.alert, func(alert *Alert) { alert.code(c) }); a.alert == nil {
			c.Fail()
		}
		wire.Int(c, &a.disposal)
		c.Bool(&a.acknowledged)
		wire.Int(c, &a.reminders)
		wire.Int(c, &a.remindedAt)
	})
}
