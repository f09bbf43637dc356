package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
)

func (d *Decoder) addField(r *detect.Reading, s *source, at int) {
	field, n := s.target.field, &d.nodes[at]
	value, problem := nodeValue(n, field.use)
	if (field.conversion != nil || field.flags != nil || s.unit != "") && value.Kind != expr.KindUnknown {
		value, problem = d.convert(field, s.unit, value)
	}
	if value.Kind != expr.KindUnknown {
		added := extend(&r.Fields)
		added.Slot, added.Value = field.slot, value
		return
	}
	d.outcome.Blank = d.outcome.Blank || problem == "" || problem == sentinel || problem == outOfRange || problem == voided
	if problem != "" {
		d.loseValue(r, field, cmp.Or(n.spelling(), n.text), problem)
	}
}

func (d *Decoder) loseValue(r *detect.Reading, field *fieldPlan, text string, problem flaw) {
	d.lose(NoticeInvalidValue, func() string {
		return fmt.Sprintf("device %s: %s = %s %s", quote(r.Device), quote(field.name), quote(text), problem)
	})
}

func (d *Decoder) convert(field *fieldPlan, unit string, value expr.Value) (expr.Value, flaw) {
	for _, f := range field.flags {
		if set, known := d.truthOf(f.target); known && set != f.want {
			return expr.Value{}, voided
		}
	}
	if from := field.unitFrom[unit]; from != nil {
		unit = strings.TrimPrefix(d.spelling(from), "°")
	}
	if unit != "" && units[unit] == nil {
		return expr.Value{}, unknownUnit
	}
	return field.conversion.apply(value, units[unit])
}

func (d *Decoder) truthOf(t *target) (set, known bool) {
	if t.source == nil {
		return false, false
	}
	value, _ := nodeValue(&d.nodes[t.node], 0)
	return value.Num != 0 && !strings.EqualFold(value.Text, "false"), value.Known()
}

func (d *Decoder) addLabels(r *detect.Reading) {
	for i := range d.plan.labels {
		l := &d.plan.labels[i]
		text, _ := d.keyNamed(l.name)
		if l.level != nil {
			text = d.router.text(l.level)
		}
		if len(text) > maxTextBytes {
			d.loseValue(r, &l.fieldPlan, text, tooLong)
		} else if text != "" {
			r.Fields = append(r.Fields, expr.Field{Slot: l.slot, Value: expr.Text(text)})
		}
	}
}

// addProbes gives each probe a reading of its own, at the time of its device's.
func (d *Decoder) addProbes(of detect.Reading, probes []hit) {
	slices.SortStableFunc(probes, func(a, b hit) int { return strings.Compare(a.key, b.key) })
	var r *detect.Reading
	for i, h := range probes {
		if i == 0 || h.key != probes[i-1].key {
			r = nil
			if device := of.Device + "/" + h.key; !detect.MatchAny(d.plan.Ignore[deviceName], device) {
				r = d.newReading(device, of.Hash)
			}
			if r != nil {
				r.Stamp, r.Time, r.OtherTime = of.Stamp, of.Time, of.OtherTime
				d.addLabels(r)
			}
		} else if h.source.target == probes[i-1].source.target {
			continue
		}
		if r != nil {
			d.addField(r, h.source, h.node)
		}
	}
}
