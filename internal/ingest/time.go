package ingest

import (
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // Gateways often have no zone database.

	"edgecep/detect"
)

// lastTime is the end of the year 9999. Times are clamped to it, either side of 1970, so that sums cannot overflow.
const lastTime detect.Micros = 253402300800 * detect.Second

// unknownZone is the `timezone` under which a time that names no zone gives way to the arrival time.
const unknownZone = "unknown"

// LoadZone returns the zone that a name or an offset stands for, wherever users write one. The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	s := timeScanner{rest: name}
	if offset, ok := s.offset(); ok && s.rest == "" && !s.bad {
		return time.FixedZone(name, offset), nil
	}
	// "Local" would make a replay on a laptop differ from the gateway.
	if zone, err := time.LoadLocation(name); err == nil && name != "Local" {
		return zone, nil
	}
	return nil, fmt.Errorf(`timezone %q is unknown; write a name such as "Europe/Berlin" or "UTC", or an offset such as "+01:00"`, name)
}

// ParseTime reads a Unix time in s, ms, µs or ns, or an ISO 8601 time. One that names no zone is in zone (UTC if nil);
// if it falls in a repeated hour, other is the later instant that it could mean, and otherwise zero.
func ParseTime(text string, zone *time.Location) (t, other detect.Micros, ok bool) {
	s, ok := parseStamp(text, zone)
	return s.time, s.other, ok
}

type stamp struct {
	time, other detect.Micros
	// local is set if the text named no zone.
	local bool
}

func parseStamp(text string, zone *time.Location) (stamp, bool) {
	if isCompactTime(text) {
		return parseISO(text[:8]+"T"+text[8:], zone)
	}
	t, ok := parseEpoch(text)
	if ok {
		return stamp{time: t}, true
	}
	if trimmed := strings.TrimSpace(text); trimmed != text {
		return parseStamp(trimmed, zone)
	}
	if s, ok := parseISO(text, zone); ok {
		return s, true
	}
	n := textOrDigits(text)
	if n.kind != kindDigits {
		return stamp{}, false
	}
	return epochFloat(n.number())
}

// isCompactTime recognises 20260302091500, which as Unix milliseconds would be in the 27th century.
func isCompactTime(text string) bool {
	return len(text) == 14 && text[:2] == "20" && digitsEnd(text, 0) == len(text)
}

// Each unit's range starts in 1973, and the previous one's ends in 5138.
const (
	firstMillis = 1e11
	firstMicros = 1e14
	firstNanos  = 1e17
)

// parseEpoch reads digits and an optional fraction exactly, which a float64 cannot.
func parseEpoch(text string) (detect.Micros, bool) {
	i, whole := scanDigits(text, 0, 0)
	var millionths int64
	if i < len(text) {
		s := timeScanner{rest: text[i:]}
		if millionths = s.fraction(); s.rest != "" || s.bad {
			return 0, false
		}
	}
	switch {
	case i == 0 || i > 19:
		return 0, false
	case whole < firstMillis:
		return int64(whole)*detect.Second + millionths, true
	case whole < firstMicros:
		return int64(whole)*detect.Millisecond + millionths/1000, true
	case whole < firstNanos:
		return int64(whole), true
	default:
		return int64(whole / 1000), true
	}
}

func epochFloat(n float64) (stamp, bool) {
	switch size := math.Abs(n); {
	case size < firstMillis:
		n *= 1e6
	case size < firstMicros:
		n *= 1e3
	case size >= firstNanos:
		n /= 1e3
	}
	return clampTime(n)
}

func clampTime(micros float64) (stamp, bool) {
	if math.Abs(micros) < float64(lastTime) {
		return stamp{time: int64(math.RoundToEven(micros))}, true
	}
	return stamp{time: int64(math.Copysign(float64(lastTime), micros))}, !math.IsNaN(micros) && !math.IsInf(micros, 0)
}

// timeScanner consumes a time's text. After a mistake, bad stays set.
type timeScanner struct {
	rest string
	bad  bool
}

func (s *timeScanner) skip(anyOf string) bool {
	if s.rest == "" || strings.IndexByte(anyOf, s.rest[0]) < 0 {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *timeScanner) atDigit() bool { return s.rest != "" && s.rest[0]-'0' <= 9 }

// number reads up to width digits. Firmware often leaves out leading zeros.
func (s *timeScanner) number(width, highest int) int {
	n := 0
	s.bad = s.bad || !s.atDigit()
	for ; width > 0 && s.atDigit(); width-- {
		n, s.rest = n*10+int(s.rest[0]-'0'), s.rest[1:]
	}
	s.bad = s.bad || n > highest
	return n
}

func (s *timeScanner) fraction() (millionths int64) {
	if !s.skip(".,") {
		return 0
	}
	s.bad = s.bad || !s.atDigit()
	for weight := int64(100000); s.atDigit(); weight /= 10 {
		millionths, s.rest = millionths+weight*int64(s.rest[0]-'0'), s.rest[1:]
	}
	return millionths
}

func (s *timeScanner) offset() (seconds int, ok bool) {
	west := strings.HasPrefix(s.rest, "-")
	if !s.skip("+-") {
		return 0, false
	}
	seconds = s.number(2, 23) * 3600
	if s.skip(":") || s.atDigit() {
		seconds += s.number(2, 59) * 60
	}
	if west {
		seconds = -seconds
	}
	return seconds, true
}

// zone reads Z, UTC, GMT or an offset. An offset after the name wins, as in mosquitto_sub's "Z+0100".
func (s *timeScanner) zone() (seconds int, named bool) {
	s.skip(" ")
	if named = s.skip("Zz"); strings.HasPrefix(s.rest, "UTC") || strings.HasPrefix(s.rest, "GMT") {
		s.rest, named = s.rest[3:], true
	}
	seconds, ok := s.offset()
	if ok && s.skip(" [") {
		s.rest = "" // Go and Java add the zone's name to its offset.
	}
	return seconds, named || ok
}

func parseISO(text string, zone *time.Location) (stamp, bool) {
	if digitsEnd(text, 0) < 4 {
		return stamp{}, false
	}
	s := timeScanner{rest: text}
	year := s.number(4, 9999)
	s.skip("-/")
	month := s.number(2, 12)
	s.skip("-/")
	day := s.number(2, 31)
	var hour, minute, second int
	var micros int64
	if s.skip("Tt ") {
		hour = s.number(2, 24)
		s.skip(":")
		minute = s.number(2, 59)
		if s.skip(":") || s.atDigit() {
			second, micros = s.number(2, 60), s.fraction()
		}
	}
	offset, named := s.zone()
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if s.bad || s.rest != "" || month == 0 || date.Day() != day || hour == 24 && minute+second > 0 {
		return stamp{}, false
	}
	wall := date.Unix() + int64(hour*3600+minute*60+second-offset)
	if named || zone == nil || zone == time.UTC {
		return stamp{time: wall*detect.Second + micros, local: !named}, true
	}
	first, last := instantsOf(wall, zone)
	result := stamp{time: first*detect.Second + micros, local: true}
	if last != first {
		result.other = last*detect.Second + micros
	}
	return result, true
}

// instantsOf returns when the clocks of a zone show wall. A time that was skipped is read with the offset before.
func instantsOf(wall int64, zone *time.Location) (first, last int64) {
	offsetAt := func(t int64) int64 {
		_, offset := time.Unix(t, 0).In(zone).Zone()
		return int64(offset)
	}
	const day = 24 * 3600
	before, after := offsetAt(wall-day), offsetAt(wall+day)
	first, last = wall-before, wall-after
	switch {
	case first == last || offsetAt(last) != after:
		return first, first
	case offsetAt(first) != before:
		return last, last
	default:
		return first, last
	}
}
