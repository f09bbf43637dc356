package ingest

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"edgecep/detect/expr"
)

// flaw says why a value that was sent cannot be used. A device that says it has no value has no flaw.
type flaw string

const (
	notNumber   flaw = "is not a number"
	notScalar   flaw = "is an object or a list; name a path inside it"
	tooLong     flaw = "is longer than the limit of 1,024 bytes"
	sentinel    flaw = "is listed in missing"
	outOfRange  flaw = "is outside valid"
	voided      flaw = "is marked as void by its sender"
	unknownUnit flaw = "is in an unknown unit"
)

// meansNoValue reports whether text is one of the ways in which devices say that they have no number.
func meansNoValue(text string) bool {
	if text == "null" || text == "None" {
		return true
	}
	text = strings.TrimLeft(text, "+-")
	return strings.EqualFold(text, "nan") || strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity")
}

func nodeValue(n *node, use expr.Use) (expr.Value, flaw) {
	switch n.kind {
	case kindDigits:
		if len(n.text) > maxTextBytes {
			return expr.Value{}, tooLong
		}
		number := n.number()
		if use != expr.AsNumber && math.Abs(number) >= exactIntegers && digitsEnd(n.text, 1) == len(n.text) {
			return textValue(n.text, use) // An identifier, perhaps, which rounding would merge with its neighbours.
		}
		return expr.Number(number), ""
	case kindFloat:
		return expr.Number(n.num), ""
	case kindInstant:
		return expr.Number(n.num / 1e6), ""
	case kindVoid:
		return expr.Value{}, voided
	case kindBool:
		return expr.Bool(n.num != 0), ""
	case kindText:
		return textValue(n.text, use)
	case kindNull:
		return expr.Value{}, ""
	default:
		return expr.Value{}, notScalar
	}
}

// textValue keeps words such as None only in a field that is used as text, as in fault == "None".
func textValue(text string, use expr.Use) (expr.Value, flaw) {
	if len(text) > maxTextBytes {
		return expr.Value{}, tooLong
	}
	trimmed, onlyNumber := strings.TrimSpace(text), use == expr.AsNumber
	if n := textOrDigits(trimmed); onlyNumber && n.kind == kindDigits {
		return expr.Number(n.number()), ""
	}
	value := expr.Text(text)
	switch {
	case trimmed == "" || use&expr.AsText == 0 && meansNoValue(trimmed):
		return expr.Value{}, ""
	case !onlyNumber:
		return value, ""
	case math.IsNaN(value.Num):
		return expr.Value{}, notNumber
	default:
		return expr.Number(value.Num), ""
	}
}

// unitVoltsOrMillivolts is for senders that report mains in volts and batteries in millivolts under one name.
const unitVoltsOrMillivolts = "V or mV"

// No such meter reads this many volts, and no radio runs on so few millivolts.
const lowestMillivolts = 600

// units convert to degrees Celsius and volts.
var units = map[string]func(float64) float64{
	"C":  func(n float64) float64 { return n },
	"V":  func(n float64) float64 { return n },
	"F":  func(n float64) float64 { return tidy((n - 32) / 1.8) },
	"K":  func(n float64) float64 { return tidy(n - 273.15) },
	"mV": func(n float64) float64 { return n / 1000 },
	unitVoltsOrMillivolts: func(n float64) float64 {
		if n >= lowestMillivolts {
			return n / 1000
		}
		return n
	},
}

// tidy removes the rounding error that would put 46.4 °F above 8 °C.
func tidy(n float64) float64 { return math.Round(n*1e9) / 1e9 }

// conversion is what an input does to one field's numbers, in the order of its members.
type conversion struct {
	missing []float64
	int16   bool
	scale   float64
	valid   []float64
}

func (in Input) conversion(field string) *conversion {
	c := conversion{in.Missing[field], slices.Contains(in.Int16, field), in.Scale[field], in.Valid[field]}
	if c.missing == nil && !c.int16 && c.scale == 0 && c.valid == nil {
		return nil
	}
	return &c
}

// apply converts a value, with unit after the scale. Text that spells no number is left alone.
func (c *conversion) apply(value expr.Value, unit func(float64) float64) (expr.Value, flaw) {
	n := value.Float()
	if math.IsNaN(n) {
		return value, ""
	}
	c = cmp.Or(c, &noConversion)
	if slices.Contains(c.missing, n) {
		return expr.Value{}, sentinel
	}
	if c.int16 && n > math.MaxInt16 && n <= math.MaxUint16 {
		n -= 1 << 16
	}
	if c.scale != 0 {
		n = scaled(n, c.scale)
	}
	if unit != nil {
		n = unit(n)
	}
	switch {
	case c.valid != nil && (n < c.valid[0] || n > c.valid[1]):
		return expr.Value{}, outOfRange
	case n == value.Num:
		return value, ""
	default:
		return expr.Number(n), ""
	}
}

var noConversion conversion

// scaled divides where it can: 3 × 0.1 is above 0.3, but 3 / 10 is not.
func scaled(n, factor float64) float64 {
	if divisor := math.Round(1 / factor); divisor != 0 && 1/divisor == factor {
		return n / divisor
	}
	return n * factor
}

// Cell returns the value of a table's cell. Tables hold fields as rules read them, so of the inputs' keys only
// missing and valid apply. A row names no input, so a value is refused only if every input would refuse it; ok is then false.
func (d *Decoder) Cell(slot expr.Slot, text string) (value expr.Value, ok bool) {
	for len(d.cellChecks) <= int(slot) {
		d.cellChecks = append(d.cellChecks, d.checksOf(d.schema.Name(expr.Slot(len(d.cellChecks)))))
	}
	value, problem := textValue(text, d.schema.Uses(slot))
	accepts := func(check *conversion) bool {
		_, problem := check.apply(value, nil)
		return problem == ""
	}
	if checks := d.cellChecks[slot]; problem != "" || checks != nil && !slices.ContainsFunc(checks, accepts) {
		return expr.Value{}, false
	}
	return value, true
}

// checksOf returns each input's check of a field, or nil if some input takes any value.
func (d *Decoder) checksOf(field string) (checks []*conversion) {
	for _, p := range d.plans {
		missing, valid := p.Missing[field], p.Valid[field]
		if missing == nil && valid == nil {
			return nil
		}
		checks = append(checks, &conversion{missing: missing, valid: valid})
	}
	return checks
}
