package status

import (
	"math"
	"strconv"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// Time is microseconds since the Unix epoch, and RFC 3339 in JSON.
type Time detect.Micros

// latest is the last second that RFC 3339 can spell. A device may claim a later one.
const latest Time = 253_402_300_799_000_000

func (t Time) utc() time.Time { return time.UnixMicro(int64(min(max(t, 0), latest))).UTC() }

// String gives the time to the second, for people.
func (t Time) String() string { return t.utc().Format(time.RFC3339) }

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return t.utc().MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalText(text)
	*t = Time(parsed.UnixMicro())
	return err
}

// Seconds is a duration in microseconds, and a number of seconds in JSON.
type Seconds detect.Micros

// Float returns the number of seconds.
func (s Seconds) Float() float64 { return float64(s) / float64(detect.Second) }

// String rounds the duration to what a person would say.
func (s Seconds) String() string {
	sign, size := "", int64(s.abs())
	if s < 0 {
		sign = "-"
	}
	unit := detect.Millisecond
	switch {
	case size >= detect.Day:
		unit = detect.Hour
	case size >= detect.Hour:
		unit = detect.Minute
	case size >= detect.Second:
		unit = detect.Second
	case size < unit:
		return "0s"
	}
	return sign + expr.FormatDuration(size/unit*unit)
}

func (s Seconds) abs() Seconds { return max(s, -s, 0) }

// MarshalJSON implements json.Marshaler.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, s.Float(), 'f', -1, 64), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Seconds) UnmarshalJSON(text []byte) error {
	seconds, err := strconv.ParseFloat(string(text), 64)
	*s = Seconds(math.Round(seconds * float64(detect.Second)))
	return err
}
