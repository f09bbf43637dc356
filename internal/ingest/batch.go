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
func (d *Decoder) readPayload(root int) error {
	p := d.plan
	d.outside = d.outside[:0]
	if p.each == nil && d.nodes[root].kind != kindArray {
		d.readEnvelope(root)
		d.readElement(root, d.out.Hash)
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
	n := len(d.out.Readings)
	switch {
	case len(device) > maxNameBytes:
		d.lose(NoticeBadElement, func() string {
			return fmt.Sprintf("the device's name %s is longer than the limit of %d bytes", quote(device), maxNameBytes)
		})
		return nil
	case n == maxReadings:
		d.lose(NoticeReadingLimit, func() string { return "a message has more readings than the limit of " + strconv.Itoa(maxReadings) })
		return nil
	case n == cap(d.out.Readings):
		d.out.Readings = slices.Grow(d.out.Readings, 1)
	}
	d.out.Readings = d.out.Readings[:n+1]
	r := &d.out.Readings[n]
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
		readings = dropBareRecords(joinRecords(readings))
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
func joinRecords(readings []detect.Reading) []detect.Reading {
	kept := 1
	for i := 1; i < len(readings); i++ {
		last, r := &readings[kept-1], &readings[i]
		if last.Device == r.Device && last.Stamp == r.Stamp && last.Time == r.Time && !shareSlot(last.Fields, r.Fields) {
			last.Fields, last.Hash = append(last.Fields, r.Fields...), mix(last.Hash, r.Hash)
			continue
		}
		readings[kept], readings[i] = readings[i], readings[kept]
		kept++
	}
	return readings[:kept]
}

func shareSlot(a, b []expr.Field) bool {
	for i := range b {
		for j := range a {
			if a[j].Slot == b[i].Slot {
				return true
			}
		}
	}
	return false
}

// dropBareRecords leaves out records that no rule reads, whose times could only make others late. A device that has
// no other keeps its newest, as a sign of life.
func dropBareRecords(readings []detect.Reading) []detect.Reading {
	kept := 0
	for i := range readings {
		device := readings[i].Device
		onlySign := (i+1 == len(readings) || readings[i+1].Device != device) && (kept == 0 || readings[kept-1].Device != device)
		if len(readings[i].Fields) > 0 || onlySign {
			readings[kept], readings[i] = readings[i], readings[kept]
			kept++
		}
	}
	return readings[:kept]
}
