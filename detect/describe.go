package detect

import (
	"strconv"

	"edgecep/detect/expr"
	"edgecep/detect/words"
)

// describe writes the default message, such as "overheat on boiler-1: temperature 83 (max_temp 80), 3 readings in 20s".
func (e *Engine) describe(r *rule, alert *Alert, thresholds []expr.Value) string {
	text := append(make([]byte, 0, 160), r.Name...)
	text = append(append(text, " on "...), alert.Key...)
	if r.Silence != nil {
		return string(text) + ": " + describeSilence(r, alert)
	}
	if alert.Kind == KindTimeout {
		text = append(text, " ran out of time"...)
	}
	text = e.appendJudged(text, alert, r.judged)
	if lead := " ("; len(r.thresholds) > 0 {
		for _, i := range r.thresholds {
			text = appendNamed(text, &lead, e.config.Thresholds[i].Name, thresholds[i])
		}
		text = append(text, ')')
	}
	text = appendExtent(text, r, alert)
	if alert.Suppressed > 0 {
		text = append(text, "; "+strconv.Itoa(alert.Suppressed)+" more since the last alert"...)
	}
	return string(text)
}

// appendJudged lists a window's values, or the last values of some fields.
func (e *Engine) appendJudged(text []byte, alert *Alert, fields []expr.Slot) []byte {
	lead := ": "
	for _, value := range alert.Values {
		text = appendNamed(text, &lead, value.Name, value.Value)
	}
	for _, slot := range fields {
		if name := e.config.Schema.Name(slot); len(alert.Steps) > 0 {
			text = appendNamed(text, &lead, name, alert.latest("", name))
		}
	}
	return text
}

// appendNamed adds a known value to a list, whose next item then follows a comma.
func appendNamed(text []byte, lead *string, name string, value expr.Value) []byte {
	if !value.Known() {
		return text
	}
	text, *lead = append(append(append(text, *lead...), name...), ' '), ", "
	return appendRounded(text, value, sensibly)
}

// describeEnd writes a resolution's message, such as "Resolved after 12m: overheat on boiler-1: temperature 74".
func (e *Engine) describeEnd(r *rule, raised, ended *Alert, reason string) string {
	if reason != "" {
		return "Resolved, as " + reason + ": " + raised.Message
	}
	text := "Resolved: "
	if lasted := ended.Time - raised.Time; lasted > 0 {
		text = "Resolved after " + roughly(lasted) + ": "
	}
	if r.Message != nil {
		return text + raised.Message
	}
	return string(e.appendJudged([]byte(text+r.Name+" on "+ended.Key), ended, r.keep))
}

func describeSilence(r *rule, alert *Alert) string {
	text := "no reading"
	if r.Where != nil {
		text += " where " + r.Where.String()
	}
	if text += " for " + roughly(r.Silence.Duration); alert.Steps == nil {
		text += "; it has never been heard"
	}
	return text
}

// appendExtent says how many readings the alert rests on, and over what time.
func appendExtent(text []byte, r *rule, alert *Alert) []byte {
	if r.Window != nil {
		if size := r.Window.Shape.Size; size > 0 {
			text = append(text, " over "+roughly(size)...)
		}
		return text
	}
	count, last := alert.count(""), alert.lastReading()
	if last == nil {
		return text
	}
	span := last.Time - alert.Steps[0].Readings[0].Time
	switch {
	case r.For != nil && span > 0 && !alert.Approximate:
		text = append(text, " for "+roughly(span)...)
	case r.For != nil:
		text = append(text, " for at least "+roughly(r.For.Duration)...)
	case count > 1:
		if text = append(text, ", "+words.Count(count, "reading")...); span > 0 && !alert.Approximate {
			text = append(text, " in "+roughly(span)...)
		}
	}
	if wait := alert.Time - last.Time; wait > 0 && !alert.Approximate {
		text = append(text, ", "+roughly(wait)+" ago"...)
	}
	return text
}
