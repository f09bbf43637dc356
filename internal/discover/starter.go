package discover

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// starter is the field that the first rule is about.
type starter struct {
	span
	name    string
	devices int
	// swing is the widest range of any one device.
	swing  float64
	period detect.Micros
}

// starterField picks a temperature if there is one, else a number that varies, on as many devices as possible.
func (s *Survey) starterField() (best *starter, ok bool) {
	fields := map[string]*starter{}
	for _, d := range s.devices {
		for name, seen := range d.fields {
			if seen.numbers == 0 || math.Abs(seen.high) > 1e9 || !isUsable(name) {
				continue
			}
			if fields[name] == nil {
				fields[name] = &starter{name: name}
			}
			fields[name].include(seen.low, seen.high, seen.numbers)
			fields[name].devices++
			fields[name].swing = max(fields[name].swing, seen.high-seen.low)
		}
	}
	if len(fields) == 0 {
		return nil, false
	}
	best = slices.MaxFunc(slices.Collect(maps.Values(fields)), func(a, b *starter) int {
		return cmp.Or(a.appeal()-b.appeal(), a.devices-b.devices, strings.Compare(b.name, a.name))
	})
	best.period = s.slowestPeriod(best.name)
	return best, true
}

// isUsable reports whether a field needs no quotes in a condition or a test.
func isUsable(field string) bool {
	isPlain := func(r rune) bool {
		return r == '.' || r == '_' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	if len(field) > 60 || strings.TrimFunc(field, isPlain) != "" {
		return false
	}
	condition, err := expr.Compile(field+" > 0", expr.Scope{Schema: expr.NewSchema(), Context: expr.InStep, Aggregates: &expr.Aggregates{}})
	return err == nil && len(condition.Reads()) == 1
}

func (s *starter) appeal() int {
	switch name := strings.ToLower(s.name); {
	case name == "temperature":
		return 3
	case strings.Contains(name, "temp"):
		return 2
	case s.swing > 0:
		return 1
	default:
		return 0
	}
}

// slowestPeriod is that of the devices which have the field, or of all if it is empty. A device that was heard only
// once is taken to be a slow one.
func (s *Survey) slowestPeriod(field string) (slowest detect.Micros) {
	for _, d := range s.devices {
		if field == "" || d.fields[field] != nil {
			period, _ := median(d.gaps)
			slowest = max(slowest, min(cmp.Or(period, detect.Hour), detect.Day))
		}
	}
	return slowest
}

// roomFor returns a round duration in which a device sends at least five readings.
func roomFor(period detect.Micros) detect.Micros {
	for _, minutes := range []detect.Micros{5, 15, 30, 60, 6 * 60, 24 * 60} {
		if minutes*detect.Minute >= 5*period {
			return minutes * detect.Minute
		}
	}
	return 7 * detect.Day
}

// limit returns a round number safely above what was seen, and a round step that suits it.
func (s *starter) limit() (limit, step float64) {
	margin := cmp.Or(max(s.swing/10, math.Abs(s.high)/20), 1)
	margin = min(max(margin, 0.001), 1e9)
	if step = math.Pow(10, math.Floor(math.Log10(margin))); margin >= 2*step {
		step *= 5
	}
	return math.Ceil((s.high+margin)/step) * step, step
}
