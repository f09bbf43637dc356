package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// namedKey is an object key that a placeholder in `each` matched.
type namedKey struct{ name, text string }

// readPayload makes a reading of each element of a parsed payload.
func (d *Decoder) readPayload(root int, payload string) error {
	p := d.plan
	d.outside = d.outside[:0]
	if p.each == nil && d.nodes[root].kind != kindArray {
		d.readEnvelope(root)
		if d.readElement(root, d.out.Hash) {
			d.learnLayout(payload)
		}
		return nil
	}
	if p.each == nil || d.nodes[root].kind != kindArray {
		return d.readBatch(root)
	}
	for i := root + 1; i < d.next(root); i = d.next(i) {
		if err := d.readBatch(i); err != nil {
			d.lose(NoticeBadElement, err.Error)
		}
	}
	return nil
}

func (d *Decoder) readEnvelope(root int) {
	if d.envelope = root; d.plan.envelope.exact.keys == nil {
		return
	}
	d.forget()
	d.inside(&d.plan.envelope, root, "")
	d.outside = d.outside[:0]
	for _, t := range d.found {
		d.outside = append(d.outside, t.hit)
	}
	d.outside = append(d.outside, d.wild...)
}

// readBatch follows the first path of `each` that leads somewhere.
func (d *Decoder) readBatch(root int) error {
	d.readEnvelope(root)
	if d.plan.each == nil {
		d.expand(root, nil)
		return nil
	}
	for _, steps := range d.plan.each {
		if d.expand(root, steps) {
			return nil
		}
	}
	return fmt.Errorf("the payload has nothing at each = %q", strings.Join(d.plan.Each, ", "))
}

// expand reads the elements at the end of a path, and reports whether the path exists.
func (d *Decoder) expand(at int, steps []string) bool {
	if len(steps) == 0 {
		if d.nodes[at].kind != kindArray {
			d.readElement(at, d.hash(at))
			return true
		}
		for i := at + 1; i < d.next(at); i = d.next(i) {
			d.readElement(i, d.hash(i))
		}
		return true
	}
	name, named := placeholder(steps[0])
	anyKey := named || steps[0] == "*"
	exists := anyKey && d.nodes[at].isContainer() && d.next(at) == at+1
	for i, position := at+1, 0; i < d.next(at); i, position = d.next(i), position+1 {
		if key := d.keyOf(at, i, position); anyKey || key == steps[0] {
			d.keys = append(d.keys, namedKey{name, key})
			exists = d.expand(i, steps[1:]) || exists
			d.keys = d.keys[:len(d.keys)-1]
		}
	}
	return exists
}

func (d *Decoder) keyNamed(name string) (string, bool) {
	for _, key := range d.keys {
		if key.name == name {
			return key.text, true
		}
	}
	return "", false
}

// newReading appends a reading that keeps the memory of an earlier one's fields, or returns nil at the limit.
func (d *Decoder) newReading(device string, hash uint64) *detect.Reading {
	switch {
	case len(device) > maxNameBytes:
		d.lose(NoticeBadElement, func() string {
			return fmt.Sprintf("the device's name %s is longer than the limit of %d bytes", quote(device), maxNameBytes)
		})
		return nil
	case len(d.out.Readings) == maxReadings:
		d.lose(NoticeReadingLimit, func() string { return "a message has more readings than the limit of " + strconv.Itoa(maxReadings) })
		return nil
	}
	r := extend(&d.out.Readings)
	r.Device, r.Hash, r.Fields = device, hash, r.Fields[:0]
	return r
}

// order sorts the readings by time, ties as they came.
func (d *Decoder) order() {
	readings := d.out.Readings
	if d.plan.Name != "" {
		slices.SortStableFunc(readings, func(a, b detect.Reading) int {
			return cmp.Or(strings.Compare(a.Device, b.Device), byTime(a, b))
		})
		readings = d.dropBareRecords(d.joinRecords(readings))
	}
	if !slices.IsSortedFunc(readings, byTime) {
		slices.SortStableFunc(readings, byTime)
	}
	d.out.Readings = readings
}

// byTime puts readings without a stamp last: they will take the present time.
func byTime(a, b detect.Reading) int { return cmp.Compare(sortTime(&a), sortTime(&b)) }

func sortTime(r *detect.Reading) detect.Micros {
	if r.Stamp != detect.Stamped {
		return detect.Never
	}
	return r.Time
}

// joinRecords makes one reading of a device's name/value records of one time, so that a condition can read several.
// Like dropBareRecords it swaps rather than copies, since no two readings may share the memory of their fields.
func (d *Decoder) joinRecords(readings []detect.Reading) []detect.Reading {
	d.holder = append(d.holder[:0], make([]int, d.schema.Len())...)
	kept := 0
	held := func(f expr.Field) bool { return d.holder[f.Slot] == kept }
	for i := range readings {
		last, r := &readings[max(kept-1, 0)], &readings[i]
		values, labels := d.splitLabels(r.Fields)
		_, lastLabels := d.splitLabels(last.Fields)
		if kept > 0 && last.Device == r.Device && byTime(*last, *r) == 0 && !slices.ContainsFunc(values, held) &&
			slices.EqualFunc(labels, lastLabels, func(a, b expr.Field) bool { return a.Value.Text == b.Value.Text }) {
			last.Fields, last.Hash = slices.Insert(last.Fields, len(last.Fields)-len(labels), values...), mix(last.Hash, r.Hash)
		} else {
			readings[kept], readings[i] = readings[i], readings[kept]
			kept++
		}
		for _, f := range values {
			d.holder[f.Slot] = kept
		}
	}
	return readings[:kept]
}

// splitLabels separates the fields that came from the topic or from `each`, which are a reading's last.
func (d *Decoder) splitLabels(fields []expr.Field) (values, labels []expr.Field) {
	n := len(fields)
	for n > 0 && slices.ContainsFunc(d.plan.labels, func(l label) bool { return l.slot == fields[n-1].Slot }) {
		n--
	}
	return fields[:n], fields[n:]
}

// dropBareRecords leaves out records that no rule reads, whose times could only make others late. A device that has
// no other keeps its newest, as a sign of life.
func (d *Decoder) dropBareRecords(readings []detect.Reading) []detect.Reading {
	kept := 0
	for i := range readings {
		device := readings[i].Device
		onlySign := (i+1 == len(readings) || readings[i+1].Device != device) && (kept == 0 || readings[kept-1].Device != device)
		if values, _ := d.splitLabels(readings[i].Fields); len(values) > 0 || onlySign {
			readings[kept], readings[i] = readings[i], readings[kept]
			kept++
		}
	}
	return readings[:kept]
}
