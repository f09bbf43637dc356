package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"edgecep/detect/expr"
)

// senmlVersion is RFC 8428's. A pack of a later one must not be used.
const senmlVersion = 10

// senmlAbsolute is the time in seconds from which a SenML time is a date rather than an offset from now.
const senmlAbsolute = 1 << 28

// senmlBase is the base fields, which hold until a record replaces them.
type senmlBase struct {
	name, unit       string
	time, value, sum float64
}

// parseSenML resolves a pack, in JSON or CBOR, into records.
func (d *Decoder) parseSenML(payload string) (int, error) {
	parse := d.parseText
	if payload[0]>>5 == cborArray {
		parse = d.parseCBOR
	}
	pack, err := parse(payload)
	if err != nil {
		return absent, err
	}
	if d.nodes[pack].kind != kindArray {
		return absent, errors.New("a SenML pack must be an array of records")
	}
	var base senmlBase
	timed := d.hasSenMLTime(pack)
	records := d.add("", node{kind: kindArray})
	for i := pack + 1; i < d.next(pack); i = d.next(i) {
		if err := d.resolveSenML(i, &base, timed); err != nil {
			return absent, err
		}
	}
	d.finish(records)
	return records, nil
}

// senmlLabel returns the JSON label for a CBOR one.
func senmlLabel(key string) string {
	if key != "" && key[0] <= '9' {
		return senmlLabels[key]
	}
	return key
}

var senmlLabels = map[string]string{
	"-1": "bver", "-2": "bn", "-3": "bt", "-4": "bu", "-5": "bv", "-6": "bs",
	"0": "n", "1": "u", "2": "v", "3": "vs", "4": "vb", "5": "s", "6": "t", "8": "vd",
}

func (t *tree) hasSenMLTime(pack int) bool {
	for i := pack + 1; i < t.next(pack); i++ {
		if label := senmlLabel(t.nodes[i].key); label == "t" || label == "bt" {
			return true
		}
	}
	return false
}

// senmlRecord is a record as it was sent.
type senmlRecord struct {
	name, unit       string
	time             float64
	value, sum       node
	hasValue, hasSum bool
	// numeric is set for "v", to which the base value is added.
	numeric bool
}

func (t *tree) readSenML(at int, base *senmlBase) (r senmlRecord, err error) {
	if t.nodes[at].kind != kindObject {
		return r, errors.New("a SenML record must be an object")
	}
	for i := at + 1; i < t.next(at); i = t.next(i) {
		n := &t.nodes[i]
		switch label := senmlLabel(n.key); label {
		case "bn":
			base.name = n.spelling()
		case "bu":
			base.unit = n.spelling()
		case "bt":
			base.time = numberOf(n)
		case "bv":
			base.value = numberOf(n)
		case "bs":
			base.sum = numberOf(n)
		case "n":
			r.name = n.spelling()
		case "u":
			r.unit = n.spelling()
		case "t":
			r.time = numberOf(n)
		case "v":
			r.value, r.hasValue, r.numeric = *n, true, true
		case "vs", "vb", "vd":
			r.value, r.hasValue = *n, true
		case "s":
			r.sum, r.hasSum = *n, true
		default:
			if strings.HasSuffix(n.key, "_") || label == "bver" && numberOf(n) > senmlVersion {
				return r, fmt.Errorf("the SenML pack needs an extension: %s is %s", quote(n.key), quote(n.spelling()))
			}
		}
	}
	return r, nil
}

func numberOf(n *node) float64 {
	value, _ := nodeValue(n, expr.AsNumber)
	if value.Kind != expr.KindNumber {
		return math.NaN()
	}
	return value.Num
}

func (d *Decoder) resolveSenML(at int, base *senmlBase, timed bool) error {
	r, err := d.readSenML(at, base)
	if err != nil || !r.hasValue && !r.hasSum {
		return err
	}
	when := node{}
	if seconds := base.time + r.time; seconds >= senmlAbsolute {
		when = instantNode(seconds * 1e6)
	} else if timed {
		when, d.outcome.Untimed = instantNode(float64(d.arrival)+seconds*1e6), true
	}
	// Records that share a name are told apart by their units.
	unit := cmp.Or(r.unit, base.unit)
	name := cmp.Or(r.name, unit, bareName)
	if r.hasValue {
		if r.numeric {
			r.value = plus(r.value, base.value)
		}
		d.addRecord(base.name, when, name, r.value, unit)
		if r.hasSum {
			name = name[:min(len(name), maxNameBytes)] + "_sum"
		}
	}
	if r.hasSum {
		d.addRecord(base.name, when, name, plus(r.sum, base.sum), unit)
	}
	return nil
}

func plus(n node, base float64) node {
	if base == 0 {
		return n
	}
	return floatNode(tidy(numberOf(&n) + base))
}
