package discover

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/words"
	"edgecep/internal/ingest"
	"edgecep/internal/status"
	"edgecep/internal/term"
)

// How much of a survey is listed.
const (
	devicesListed = 40
	fieldsListed  = 12
	topicsListed  = 10
)

// Survey is what a sample shows.
type Survey struct {
	sample  *Sample
	inputs  []drafted
	devices map[string]*device
	// unread holds the topics on which no message gave a reading.
	unread []string
}

type device struct {
	name     string
	readings int
	fields   map[string]*span
	// latest is the time of the last reading on each topic; gaps are the times between them.
	latest            map[string]detect.Micros
	gaps, clockErrors []detect.Micros
}

// span is the range of a field's numbers, or if it had none, one of its values.
type span struct {
	low, high float64
	numbers   int
	other     string
}

func (s *span) include(low, high float64, count int) {
	if s.numbers == 0 {
		s.low, s.high = low, high
	}
	s.low, s.high, s.numbers = min(s.low, low), max(s.high, high), s.numbers+count
}

func (s *span) String() string {
	switch {
	case s.numbers == 0:
		return s.other
	case s.low == s.high:
		return number(s.low)
	default:
		return number(s.low) + " to " + number(s.high)
	}
}

// number rounds to six digits, and keeps a whole number's.
func number(n float64) string {
	if n == math.Trunc(n) && math.Abs(n) < 1e15 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'g', 6, 64)
}

// Survey infers inputs for the sample, and reads it through them. It fails if that gives no reading.
func (s *Sample) Survey() (*Survey, error) {
	survey := &Survey{sample: s, inputs: inferInputs(s.messages), devices: map[string]*device{}}
	var inputs []ingest.Input
	for _, input := range survey.inputs {
		inputs = append(inputs, input.Input)
	}
	p, gaveReading := newProbe(inputs...), map[string]bool{}
	for _, m := range s.messages {
		decoded := p.decode(m) == ingest.Decoded
		gaveReading[m.topic] = gaveReading[m.topic] || decoded
		for i := 0; decoded && i < len(p.decoded.Readings); i++ {
			survey.add(&p.decoded.Readings[i], m, p.schema)
		}
	}
	maps.DeleteFunc(gaveReading, func(_ string, gave bool) bool { return gave })
	survey.unread = slices.Sorted(maps.Keys(gaveReading))
	switch {
	case len(s.messages) == 0:
		return nil, ErrNoMessages
	case len(survey.devices) == 0:
		return nil, fmt.Errorf("none of %s held a reading in a known format; the first, on %.100q, was %.100q",
			words.Count(len(s.messages), "message"), s.messages[0].topic, s.messages[0].payload)
	}
	return survey, nil
}

// ErrNoMessages is an empty sample.
var ErrNoMessages = errors.New("no device's message was found outside " + strings.Join(notDevices, ", "))

func (s *Survey) add(r *detect.Reading, m message, schema *expr.Schema) {
	d := s.devices[r.Device]
	if d == nil {
		d = &device{name: strings.Clone(r.Device), fields: map[string]*span{}, latest: map[string]detect.Micros{}}
		s.devices[d.name] = d
	}
	d.readings++
	d.addTime(r, m)
	for _, field := range r.Fields {
		name := schema.Name(field.Slot)
		if d.fields[name] == nil {
			d.fields[name] = &span{other: showValue(field.Value)}
		}
		if n := field.Value.Float(); !math.IsNaN(n) && field.Value.Kind != expr.KindBool {
			d.fields[name].include(n, n, 1)
		}
	}
}

func (d *device) addTime(r *detect.Reading, m message) {
	at := m.arrival
	if r.Stamp == detect.Stamped {
		if at = r.Time; m.arrival != 0 {
			d.clockErrors = append(d.clockErrors, r.Time-m.arrival)
		}
	}
	if before := d.latest[m.topic]; before != 0 && at > before {
		d.gaps = append(d.gaps, at-before)
	}
	d.latest[m.topic] = max(at, d.latest[m.topic])
}

func median(values []detect.Micros) (detect.Micros, bool) {
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return values[len(values)/2], true
}

// rounded gives a median as a person would say it, or a dash if there is none.
func rounded(values []detect.Micros, unit detect.Micros) string {
	middle, ok := median(values)
	if !ok {
		return "-"
	}
	if max(middle, -middle) >= detect.Second/2 {
		unit = detect.Second
	}
	return status.Seconds(math.Round(float64(middle)/float64(unit)) * float64(unit)).String()
}

func (s *Survey) sortedDevices() []*device {
	return slices.SortedFunc(maps.Values(s.devices), func(a, b *device) int { return cmp.Compare(a.name, b.name) })
}

// Print lists the devices, and what was left out.
func (s *Survey) Print(w io.Writer) {
	fmt.Fprintf(w, "Found %s in %s", words.Count(len(s.devices), "device"), words.Count(len(s.sample.messages), "message"))
	if s.sample.cut {
		fmt.Fprint(w, ", which is as many as are studied")
	}
	fmt.Fprint(w, ".\n\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tREADINGS\tEVERY\tCLOCK ERROR\tFIELDS")
	devices := s.sortedDevices()
	for _, d := range devices[:min(len(devices), devicesListed)] {
		var fields []string
		for _, name := range slices.Sorted(maps.Keys(d.fields)) {
			fields = append(fields, name+" "+d.fields[name].String())
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", term.Safe(d.name), d.readings,
			rounded(d.gaps, detect.Millisecond), rounded(d.clockErrors, detect.Second), term.Safe(some(fields, fieldsListed)))
	}
	_ = table.Flush()
	if len(devices) > devicesListed {
		fmt.Fprintf(w, "and %d more\n", len(devices)-devicesListed)
	}
	if len(s.unread) > 0 {
		fmt.Fprintf(w, "\nNo readings on: %s\n", term.Safe(some(s.unread, topicsListed)))
	}
	if s.sample.unusable > 0 {
		fmt.Fprintf(w, "Empty, oversized or unreadable: %s\n", words.Count(s.sample.unusable, "message"))
	}
	for _, input := range s.inputs {
		if input.Preset != "" {
			fmt.Fprintf(w, "Recognised the preset %s.\n", input.Preset)
		}
	}
}

// some joins the first few items, and counts the rest.
func some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

func showValue(value expr.Value) string {
	if value.Kind == expr.KindText {
		return fmt.Sprintf("%.40q", value.Text)
	}
	return value.String()
}
