package table

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/capture"
	"edgecep/internal/ingest"
)

var (
	errNotTime = errors.New("not a time")

	zonePattern = regexp.MustCompile(`(?i:UTC|GMT) *([-+] *[\d:.]+)?|([A-Z][a-z]+/[\w/-]+)`)
	// stepPattern finds a unit other than seconds in a column's name.
	stepPattern = regexp.MustCompile(`(?i)(^|[ _(\[/])(ms|[uµμ]s|(milli|micro)s\w*|min|minutes|h|hours)[)\]]?$`)
)

// year2000 is a Unix time. A smaller number is more likely a count since a logger was started.
const year2000 = 946_684_800

// Spreadsheets count days from the end of 1899; these are the counts of 1995 and 2064.
const firstSerialDay, lastSerialDay = 34_700, 60_000

// timeSpelling reads a time column.
type timeSpelling struct {
	options *Options
	zone    *time.Location
	// allowed holds the orders that fit every date so far; inDoubt is set while they disagree on one of them.
	allowed orders
	inDoubt bool
	// serials and others count the sampled times that could be a spreadsheet's day numbers, and those that could not.
	serials, others int
	// counts is set if one of them is too small for a Unix time.
	counts bool
	iso    []byte
	// stride is the latest difference between two rows' times, and rises how many more went forward than back.
	previous, stride detect.Micros
	rises            int64
	// inRepeatedHour holds each device's latest time in an hour that occurs twice.
	inRepeatedHour map[string]detect.Micros
}

func (s *timeSpelling) learn(text string) {
	n := timeNumber(text)
	s.counts = s.counts || n < year2000
	if n >= firstSerialDay && n <= lastSerialDay {
		s.serials++
	} else if !math.IsNaN(n) {
		s.others++
	}
	date := scanDate(text)
	if date.possible&s.allowed == 0 || date.parts[0] > 99 {
		return
	}
	s.allowed &= date.possible
	_, agreed := date.settle(s.allowed)
	s.inDoubt = s.allowed&(s.allowed-1) != 0 && (s.inDoubt || !agreed)
}

func timeNumber(text string) float64 { return expr.Text(strings.Replace(text, ",", ".", 1)).Num }

// read returns errNotTime, or an error that names the flag which would settle the text.
func (s *timeSpelling) read(text, device string) (detect.Micros, error) {
	t, other, err := s.parse(text)
	if err != nil {
		return 0, err
	}
	if other != 0 {
		t = s.pickInstant(min(t, other), max(t, other), device)
	}
	if t != s.previous && s.previous != 0 {
		s.stride, s.rises = max(t-s.previous, s.previous-t), s.rises+int64(cmp.Compare(t, s.previous))
	}
	s.previous = t
	return t, nil
}

// pickInstant reads a local time in the hour that a clock change repeats. A device's rows are in the first pass
// through that hour until their times go back; in a table that has its newest row first, the reverse.
func (s *timeSpelling) pickInstant(first, second detect.Micros, device string) detect.Micros {
	shift, direction := second-first, detect.Micros(1)
	if s.rises < 0 {
		first, second, direction = second, first, -1
	}
	t := first
	if before, known := s.inRepeatedHour[device]; known {
		back := (before - first) * direction
		if back > 0 && back < 2*shift || back == 0 && s.stride >= shift {
			t = second
		}
	}
	s.inRepeatedHour[strings.Clone(device)] = t
	return t
}

func (s *timeSpelling) parse(text string) (t, other detect.Micros, err error) {
	switch {
	case s.options.Step != 0:
		return s.count(text)
	case s.serials > 0 && s.others == 0 && !math.IsNaN(timeNumber(text)):
		return 0, 0, needsFlag("the time %q could be a spreadsheet's date or a count of seconds; "+
			"give --time-step 1d --time-start 1899-12-30 for the first, or --time-step 1s for the second", text)
	case isCompactDate(text):
		text += "000000"[len(text)-8:]
	case strings.Index(text, "E+") > 0 && len(text) < len("1.772442900E+09"):
		return 0, 0, errNotTime // A spreadsheet has rounded it, by days.
	}
	if t, other, ok := ingest.ParseTime(text, s.zone); ok {
		return t, other, nil
	}
	text, err = s.respell(text)
	if err != nil {
		return 0, 0, err
	}
	if t, other, ok := ingest.ParseTime(text, s.zone); ok {
		return t, other, nil
	}
	return 0, 0, errNotTime
}

// isCompactDate recognises 20260302 and 202603020900, which as Unix times would be far from today.
func isCompactDate(text string) bool {
	return (len(text) == 8 || len(text) == 12) && strings.HasPrefix(text, "20") && allDigits(text)
}

func (s *timeSpelling) respell(text string) (string, error) {
	date := scanDate(strings.ReplaceAll(text, "\u202f", " "))
	if date.possible == 0 {
		return strings.Replace(text, ",", ".", 1), nil
	}
	allowed := s.allowed
	if date.parts[0] > 99 {
		allowed = yearFirst
	}
	order, agreed := date.settle(allowed)
	if !agreed {
		return "", needsFlag("the date %.40q can be read in more than one order; give --date-order dmy, mdy or ymd", text)
	}
	var ok bool
	if s.iso, ok = date.appendISO(s.iso[:0], order); !ok || order == 0 {
		return "", errNotTime
	}
	return capture.Text(s.iso), nil
}

// count reads a counter, each unit of which is a step of time.
func (s *timeSpelling) count(text string) (t, other detect.Micros, err error) {
	const limit = 1e17 // three thousand years
	elapsed := timeNumber(text) * float64(s.options.Step)
	if !(math.Abs(elapsed) < limit) {
		return 0, 0, errNotTime
	}
	if s.options.Step < detect.Day {
		return s.options.Start + detect.Micros(math.Round(elapsed)), 0, nil
	}
	// Days are counted on the calendar, and their fractions are good to a millisecond at best.
	start := time.UnixMicro(s.options.Start).In(s.options.Zone)
	local := time.Date(start.Year(), start.Month(), start.Day(), start.Hour(), start.Minute(), start.Second(), 0, time.UTC)
	local = time.UnixMilli(local.UnixMilli() + int64(math.Round(elapsed/1000))).UTC()
	s.iso = local.AppendFormat(s.iso[:0], "2006-01-02T15:04:05.000")
	if t, other, ok := ingest.ParseTime(capture.Text(s.iso), s.zone); ok {
		return t, other, nil
	}
	return 0, 0, errNotTime
}

// zoneInName finds the zone in a column's name, such as "Time (UTC)", "Date Time, GMT+01:00" or "Time (Europe/Berlin)".
// It returns nil if there is none that can be read.
func zoneInName(name string) *time.Location {
	found := zonePattern.FindStringSubmatch(strings.ReplaceAll(name, "\u2212", "-"))
	if found == nil {
		return nil
	}
	zone, _ := ingest.LoadZone(without(found[1]+found[2], " "))
	return zone
}
