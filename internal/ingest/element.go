package ingest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"edgecep/detect"
)

// bareName is the field that holds a value which nothing else names.
const bareName = "value"

// readElement makes the reading of one element, and those of its probes.
// It reports whether the hits alone made the reading.
func (d *Decoder) readElement(at int, hash uint64) (plain bool) {
	if d.options.AllFields {
		d.learnFields(at)
	}
	if !d.search(at) {
		return false
	}
	var probes []hit
	if len(d.wild) > 0 {
		probes = d.shareOut()
	}
	d.readFound(hash, probes)
	return len(probes) == 0
}

func (d *Decoder) readFound(hash uint64, probes []hit) {
	p := d.plan
	if isSet(p.SkipEmpty) && p.payloadFields && len(probes) == 0 && !slices.ContainsFunc(d.found, isField) {
		d.outcome.Reason = "the message has no field that a rule reads"
		return
	}
	device, ok := d.deviceOf()
	if !ok {
		return
	}
	r := d.newReading(device, hash)
	if r == nil {
		return
	}
	d.setTime(r)
	for _, t := range d.found {
		if t.field != nil {
			d.addField(r, t.source, t.node)
		}
	}
	d.addLabels(r)
	if len(probes) > 0 {
		d.addProbes(*r, probes)
	}
}

func isField(t *target) bool { return t.field != nil }

// search finds the plan's targets in an element, and reports whether it can be a reading.
func (d *Decoder) search(at int) bool {
	p := d.plan
	d.forget()
	for _, h := range d.outside {
		d.note(h.source, h.node, "")
	}
	if !d.nodes[at].isContainer() {
		return d.searchBare(at)
	}
	d.inside(&p.element, at, "")
	if p.value == nil && p.fieldLevel == nil {
		return true
	}
	name, value := d.recordOf(at)
	if name == "" || len(name) > maxNameBytes {
		d.lose(NoticeBadElement, func() string {
			return fmt.Sprintf("a value's name must be 1 to %d bytes, not %s", maxNameBytes, quote(name))
		})
		return false
	}
	if value != absent {
		d.member(&p.element, name, value, "")
	}
	return true
}

// recordOf returns the name and value of an element that is about one named thing.
func (d *Decoder) recordOf(at int) (name string, value int) {
	p := d.plan
	name, value = d.valueName(), at
	if p.name != nil {
		name = d.spelling(p.name)
	}
	if p.value != nil {
		if value = p.value.node; p.value.source == nil {
			value = absent
		}
	}
	return name, value
}

func (d *Decoder) valueName() string {
	if level := d.plan.fieldLevel; level != nil {
		return cmp.Or(d.router.text(level), bareName)
	}
	return bareName
}

func (d *Decoder) searchBare(at int) bool {
	p := d.plan
	if p.fieldLevel == nil && !p.bareValue && p.Format != formatValue {
		describe := func() string { return "expected an object, not " + quote(cmp.Or(d.nodes[at].spelling(), "null")) }
		if p.time != nil || p.device != nil || p.each != nil {
			d.lose(NoticeBadElement, describe)
			return false
		}
		if p.payloadFields {
			d.lose(NoticeBareValue, func() string { return describe() + `; a bare value is the field "value", which no rule reads` })
		}
	}
	d.member(&p.element, d.valueName(), at, "")
	return true
}

func (d *Decoder) spelling(t *target) string {
	if t.source == nil {
		return ""
	}
	return d.nodes[t.node].spelling()
}

// deviceOf names the element's device: by `device`, else a key in `each`, else the topic's {device}, else the topic.
func (d *Decoder) deviceOf() (string, bool) {
	p := d.plan
	device := ""
	for _, part := range p.device {
		device = joinName(device, d.partOf(part))
	}
	if device == "" {
		device, _ = d.keyNamed(deviceName)
	}
	switch {
	case device != "":
	case p.deviceLevel != nil:
		device = d.router.text(p.deviceLevel)
		if device != "" {
			return device, true // Ignored ones were turned away with their topic.
		}
	case p.device == nil || slices.Equal(p.Device, p.format.defaults.Device):
		device = d.router.topic
	}
	if device == "" {
		d.lose(NoticeBadElement, func() string { return "no device is named at " + cmp.Or(strings.Join(p.Device, ", "), "{device}") })
		return "", false
	}
	if p.Ignore != nil && len(device) <= maxNameBytes && detect.MatchAny(p.Ignore[deviceName], device) {
		d.outcome.Reason = "the input ignores the device"
		return "", false
	}
	return device, true
}

// partOf returns one part of a device's name. An object, such as a set of tags, gives its values.
func (d *Decoder) partOf(part devicePart) string {
	if part.level != nil {
		return d.router.text(part.level)
	}
	name := d.spelling(part.path)
	if part.path.source != nil {
		at := part.path.node
		for i := at + 1; i < min(d.next(at), at+maxNameBytes); i = d.next(i) {
			name = joinName(name, d.nodes[i].spelling())
		}
	}
	return name
}

// joinName stops copying once a name is too long to be accepted.
func joinName(name, part string) string {
	if name == "" || part == "" {
		return cmp.Or(name, part)
	}
	if len(name) > maxNameBytes {
		return name
	}
	return name + "/" + part[:min(len(part), maxNameBytes)]
}

func (d *Decoder) setTime(r *detect.Reading) {
	p := d.plan
	r.Stamp, r.Time, r.OtherTime = detect.OnArrival, 0, 0
	if p.time == nil || isSet(p.TimeOptional) && (p.time.source == nil || d.nodes[p.time.node].kind == kindNull) {
		d.outcome.Untimed = true
		return
	}
	s, ok := d.stampOf(p.time)
	switch {
	case !ok:
		r.Stamp = detect.Unreadable
	case s.local && p.Timezone == unknownZone && !d.out.NoArrival:
		d.outcome.Untimed = true
	case s.other != 0 && !d.out.NoArrival && d.arrival > (s.time+s.other)/2:
		r.Stamp, r.Time, r.OtherTime = detect.Stamped, s.other, s.time
	default:
		r.Stamp, r.Time, r.OtherTime = detect.Stamped, s.time, s.other
	}
}

func (d *Decoder) stampOf(t *target) (stamp, bool) {
	if t.source == nil {
		return stamp{}, false
	}
	switch n := &d.nodes[t.node]; {
	case n.kind == kindFloat || n.kind == kindDigits && !math.IsNaN(n.num) && !isCompactTime(n.text):
		return epochFloat(n.num)
	case n.kind == kindInstant:
		return clampTime(n.num)
	case (n.kind == kindDigits || n.kind == kindText) && len(n.text) <= maxTextBytes:
		return parseStamp(n.text, d.plan.zone)
	default:
		return stamp{}, false
	}
}
