package detect

import (
	"strconv"

	"edgecep/detect/expr"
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
	lead := ": "
	add := func(name string, value expr.Value) {
		if value.Known() {
			text = appendRounded(append(append(append(text, lead...), name...), ' '), value, sensibly)
			lead = ", "
		}
	}
	for _, value := range alert.Values {
		add(value.Name, value.Value)
	}
	for _, slot := range r.judged {
		if name := e.config.Schema.Name(slot); len(alert.Steps) > 0 {
			add(name, alert.latest("", name))
		}
	}
	if len(r.thresholds) > 0 {
		lead = " ("
		for _, i := range r.thresholds {
			add(e.config.Thresholds[i].Name, thresholds[i])
		}
		text = append(text, ')')
	}
	text = appendExtent(text, r, alert)
	if alert.Suppressed > 0 {
		text = append(text, "; "+strconv.Itoa(alert.Suppressed)+" more since the last alert"...)
	}
	return string(text)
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
		if text = append(text, ", "+plural(count, "reading")...); span > 0 && !alert.Approximate {
			text = append(text, " in "+roughly(span)...)
		}
	}
	if wait := alert.Time - last.Time; wait > 0 && !alert.Approximate {
		text = append(text, ", "+roughly(wait)+" ago"...)
	}
	return text
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
