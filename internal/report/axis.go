package report

import (
	"math"
	"strconv"
	"time"

	"edgecep/detect"
)

// tick is a label at a fraction of an axis's length.
type tick struct {
	at    float64
	label string
}

// valueAxis runs up a chart.
type valueAxis struct{ low, high float64 }

// newValueAxis leaves a margin around the values.
func newValueAxis(low, high float64) valueAxis {
	margin := (high - low) * 0.08
	if size := max(math.Abs(low), math.Abs(high)); margin <= max(size*1e-12, 1/maxDrawn) {
		margin = max(size*0.05, 0.5)
	}
	return valueAxis{low - margin, high + margin}
}

// fromTop returns a value's place, from 0 at the top to 1 at the bottom.
func (a valueAxis) fromTop(value float64) float64 { return (a.high - value) / (a.high - a.low) }

// ticks labels up to seven round values.
func (a valueAxis) ticks() []tick {
	least := (a.high - a.low) / 7
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= least {
			step *= factor
			break
		}
	}
	var ticks []tick
	// A label at the very bottom would touch those below the chart.
	for n := math.Ceil((a.low + least/5) / step); n*step <= a.high; n++ {
		ticks = append(ticks, tick{a.fromTop(n * step), formatNumber(n*step, 12)})
	}
	return ticks
}

func formatNumber(n float64, digits int) string {
	// Rounding first lets the usual notation be used for large whole numbers. Adding zero turns -0 into 0.
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n+0, 'e', digits-1, 64), 64)
	if size := math.Abs(n); size != 0 && (size < 1e-4 || size >= 1e9) {
		return strconv.FormatFloat(n, 'g', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

const (
	maxTimeTicks = 7
	month        = 31 * detect.Day
)

var timeSteps = []detect.Micros{
	detect.Second, 2 * detect.Second, 5 * detect.Second, 15 * detect.Second, 30 * detect.Second,
	detect.Minute, 2 * detect.Minute, 5 * detect.Minute, 10 * detect.Minute, 15 * detect.Minute, 30 * detect.Minute,
	detect.Hour, 2 * detect.Hour, 3 * detect.Hour, 6 * detect.Hour, 12 * detect.Hour,
	detect.Day, 2 * detect.Day, 4 * detect.Day, 7 * detect.Day, 14 * detect.Day,
	month, 2 * month, 3 * month, 6 * month, 12 * month,
}

// timeTicks labels round times on the clock and calendar of a zone.
func timeTicks(p period, zone *time.Location) []tick {
	least := p.end/maxTimeTicks - p.start/maxTimeTicks
	step := (least/(12*month) + 1) * 12 * month
	for _, candidate := range timeSteps {
		if candidate >= least {
			step = candidate
			break
		}
	}
	start := time.UnixMicro(p.start).In(zone)
	var ticks []tick
	// The first few candidates may lie before the start.
	for i := range detect.Micros(2*maxTimeTicks + 2) {
		t, layout := roundTime(start, step, i)
		if at := p.fraction(t.UnixMicro()); at >= 0 && at <= 1 && (ticks == nil || at > ticks[len(ticks)-1].at) {
			ticks = append(ticks, tick{at, t.Format(layout)})
		}
	}
	return ticks
}

// roundTime returns the time that is i steps after the last round one before start, and a layout that suits it.
func roundTime(start time.Time, step, i detect.Micros) (t time.Time, layout string) {
	year, monthOfYear, day := start.Date()
	switch {
	case step >= month:
		months := step / month
		first := (int64(monthOfYear-1)/months + i) * months
		return time.Date(year, time.Month(first+1), 1, 0, 0, 0, 0, start.Location()), "Jan 2006"
	case step >= detect.Day:
		return time.Date(year, monthOfYear, day+int(i*step/detect.Day), 0, 0, 0, 0, start.Location()), "2 Jan"
	}
	hour, minute, second := start.Clock()
	seconds := int(step / detect.Second)
	t = time.Date(year, monthOfYear, day, 0, 0, ((hour*3600+minute*60+second)/seconds+int(i))*seconds, 0, start.Location())
	switch {
	case step < detect.Minute:
		return t, time.TimeOnly
	case t.Hour() == 0 && t.Minute() == 0:
		return t, "2 Jan"
	}
	return t, "15:04"
}
