package detect

import (
	"encoding/binary"
	"encoding/hex"

	"edgecep/detect/expr"
	"edgecep/detect/nfa"
	"edgecep/detect/wire"
)

func (e *Engine) newAlert(k *key, f *finding, suppressed int) *Alert {
	r := k.rule
	alert := &Alert{
		Gateway: e.gateway, Rule: r.Name, Key: k.name, Kind: KindAlert, Severity: r.Severity, Time: f.shown,
		Suppressed: suppressed, Approximate: f.approximate, Assumed: e.assuming, Steps: f.steps, Values: f.values,
	}
	if f.timeout {
		alert.Kind = KindTimeout
	}
	alert.ID = e.nextID(k, alert)
	thresholds := e.profileFor(-1, alert.device()).thresholds
	alert.Topic = r.Topic.render(alert, thresholds)
	if r.Message != nil {
		alert.Message = r.Message.render(alert, thresholds)
	} else {
		alert.Message = e.describe(r, alert, thresholds)
	}
	return alert
}

// nextID makes an id from what a restart cannot change: the key's count of alerts, and the device's own time.
// Arrival times differ from one delivery to the next, so the values stand in for them.
func (e *Engine) nextID(k *key, alert *Alert) string {
	if k.serial++; k.serial == 1 {
		k.epoch = e.clock.Listening / e.config.Limits.Forget
	}
	id := wire.Mix(wire.Mix(mixText(wire.Mix(k.id, e.salt), e.gateway), uint64(k.rule.born)), uint64(k.serial))
	if k.rule.Silence == nil && !k.onGatewayClock() && !alert.Approximate {
		return formatID(wire.Mix(id, uint64(alert.Time)))
	}
	id = wire.Mix(id, uint64(k.epoch))
	if last := alert.lastReading(); last != nil {
		var values uint64
		for _, field := range last.Fields {
			values += mixValue(0, field.Value)
		}
		id = wire.Mix(id, values)
	}
	return formatID(id)
}

func formatID(id uint64) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], id)
	return hex.EncodeToString(raw[:])
}

// sequel starts a reminder or a resolution from the alert that raised an alarm.
func (e *Engine) sequel(r *rule, a *alarm, kind Kind) *Alert {
	next := *a.alert
	next.Kind, next.Suppressed = kind, 0
	id := mixText(mixText(0, a.alert.ID), string(kind))
	if kind == KindReminder {
		id = wire.Mix(id, uint64(a.reminders))
	}
	next.ID = formatID(id)
	if r != nil && r.Topic.names("kind") {
		next.Topic = r.Topic.render(&next, e.profileFor(-1, next.device()).thresholds)
	}
	return &next
}

func (e *Engine) stepOf(name string, events ...*nfa.Event) []StepReadings {
	return []StepReadings{{Name: name, Readings: e.alertReadings(events)}}
}

func (e *Engine) alertReadings(events []*nfa.Event) []AlertReading {
	readings, count := make([]AlertReading, len(events)), 0
	for _, event := range events {
		count += len(event.Fields)
	}
	fields := make([]NamedValue, 0, count)
	for i, event := range events {
		for _, field := range event.Fields {
			fields = append(fields, NamedValue{e.config.Schema.Name(field.Slot), field.Value})
		}
		readings[i], fields = AlertReading{event.Device, event.Time, fields}, fields[len(fields):]
	}
	return readings
}

func (a *Alert) lastReading() *AlertReading {
	if len(a.Steps) == 0 {
		return nil
	}
	readings := a.Steps[len(a.Steps)-1].Readings
	if len(readings) == 0 {
		return nil
	}
	return &readings[len(readings)-1]
}

// device returns the device of the alert's last reading, or else its key.
func (a *Alert) device() string {
	if last := a.lastReading(); last != nil {
		return last.Device
	}
	if named := find(a.Values, "device"); named.Known() {
		return named.Text
	}
	return a.Key
}

// latest returns a field's last value in the alert's readings; step, unless empty, narrows them to one step.
func (a *Alert) latest(step, field string) expr.Value {
	for i := len(a.Steps) - 1; i >= 0; i-- {
		readings := a.Steps[i].Readings
		for j := len(readings) - 1; j >= 0 && (step == "" || step == a.Steps[i].Name); j-- {
			if field == "device" {
				return expr.Text(readings[j].Device)
			}
			if value := find(readings[j].Fields, field); value.Known() {
				return value
			}
		}
	}
	return find(a.Values, field)
}

func find(values []NamedValue, name string) expr.Value {
	for i := range values {
		if values[i].Name == name {
			return values[i].Value
		}
	}
	return expr.Value{}
}

func (a *Alert) code(c *wire.Codec) {
	for _, text := range []*string{&a.ID, &a.Gateway, &a.Rule, &a.Key, (*string)(&a.Kind), &a.Message, &a.Topic} {
		c.String(text)
	}
	if wire.Int(c, &a.Severity); a.Severity > Critical {
		c.Fail()
	}
	wire.Int(c, &a.Time)
	wire.Int(c, &a.Suppressed)
	c.Bool(&a.Approximate, &a.Assumed)
	codeValues(c, &a.Values)
	wire.Slice(c, &a.Steps, func(step *StepReadings) {
		c.String(&step.Name)
		wire.Int(c, &step.Omitted)
		wire.Slice(c, &step.Readings, func(r *AlertReading) {
			c.String(&r.Device)
			wire.Int(c, &r.Time)
			codeValues(c, &r.Fields)
		})
	})
}

func codeValues(c *wire.Codec, values *[]NamedValue) {
	wire.Slice(c, values, func(named *NamedValue) {
		c.String(&named.Name)
		c.Value(&named.Value)
	})
}
