package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A drawing has this many units each way, and is stretched to the page. Its labels are placed by percentage.
const (
	drawingWidth  = 2000
	drawingHeight = 400
	// maxThresholds is how many lines one chart shows before they would hide its readings.
	maxThresholds = 12
)

func (p *page) openDrawing() {
	p.printf(`<svg viewBox="0 0 %d %d" preserveAspectRatio="none">`, drawingWidth, drawingHeight)
}

func across(within period, time int64) int {
	return int(math.Round(min(within.fraction(time), 1) * drawingWidth))
}

func (a valueAxis) down(value float64) int { return int(math.Round(a.fromTop(value) * drawingHeight)) }

// chart draws one field of a section, with the thresholds and alerts of the rules that read it.
func (p *page) chart(s *section, field *series, thresholds []threshold, times []tick) {
	all := field.extremes()
	low, high := all.low.value, all.high.value
	thresholds = slices.DeleteFunc(slices.Clone(thresholds), func(t threshold) bool {
		return t.Slot != field.slot || field.states != nil || math.Abs(t.Value) > maxDrawn
	})
	p.caption(field, all, thresholds)
	thresholds = thresholds[:min(len(thresholds), maxThresholds)]
	for _, t := range thresholds {
		low, high = min(low, t.Value), max(high, t.Value)
	}
	axis, class := newValueAxis(low, high), "chart"
	ticks := axis.ticks()
	if field.states != nil {
		axis, ticks = valueAxis{-0.5, float64(len(field.states)) - 0.5}, nil
		for level, state := range field.states {
			ticks = append(ticks, tick{axis.fromTop(float64(level)), state})
		}
		if len(field.states) <= 3 {
			class = `"chart low"`
		}
	}
	p.printf(`<svg class=%s role=img aria-label="%s over time">`, class, text(p.config.Schema.Name(field.slot)))
	for _, t := range ticks {
		p.printf(`<text x=-8 y=%.1f%%>%s</text>`, t.at*100, text(t.label))
	}
	p.openDrawing()
	p.grid(ticks, times)
	for _, lane := range s.lanes {
		if lane.rule.reads(field.slot) {
			p.marks(lane.rule, lane.items, s.period)
		}
	}
	p.printf(`<path class=line d="%s"/>`, trace(field, s.period, axis))
	for _, t := range thresholds {
		p.printf(`<path class="%s c%d" d="M0 %dH%d"/>`, t.class(), t.rule.colour, axis.down(t.Value), drawingWidth)
	}
	p.printf("</svg></svg>\n")
}

func (t threshold) class() string {
	if t.clears {
		return "clear"
	}
	return "limit"
}

func (p *page) caption(field *series, all extremes, thresholds []threshold) {
	p.printf("<p class=caption><b>%s</b>", text(p.config.Schema.Name(field.slot)))
	if field.states == nil {
		p.printf(" <span>%s to %s</span>", formatNumber(all.low.value, 6), formatNumber(all.high.value, 6))
	}
	for i, t := range thresholds {
		if i == maxThresholds {
			p.printf(" <span>and %d more thresholds</span>", len(thresholds)-i)
			break
		}
		verb := ""
		if t.clears {
			verb = " clears"
		}
		p.printf(` <span class="%s c%d" title="%s">%s%s at %s</span>`,
			t.class(), t.rule.colour, text(clip(t.Text, maxDetailBytes)), text(t.rule.Name), verb, formatNumber(t.Value, 6))
	}
	p.printf("</p>")
}

func (p *page) grid(values, times []tick) {
	p.printf(`<path class=grid d="`)
	for _, t := range values {
		p.printf("M0 %.0fH%d", t.at*drawingHeight, drawingWidth)
	}
	for _, t := range times {
		p.printf("M%.0f 0V%d", t.at*drawingWidth, drawingHeight)
	}
	p.printf(`"/>`)
}

// marks draws a line for each alert, and a band for each alarm. Their stroke keeps the shortest visible.
func (p *page) marks(r *rule, episodes []episode, within period) {
	p.printf(`<path class="marks c%d" d="`, r.colour)
	for _, e := range episodes {
		start := across(within, e.start)
		p.printf("M%d 0v%d", start, drawingHeight)
		if width := across(within, e.end) - start; width > 0 {
			p.printf("h%dV0z", width)
		}
	}
	p.printf(`"/>`)
}

// trace returns the path through a series. It lifts the pen where the device fell silent.
func trace(field *series, within period, axis valueAxis) []byte {
	var path []byte
	var x, y int
	silence := silenceWidth(field.items, within)
	for i, item := range field.items {
		points := item.inOrder()
		drawn := points[:]
		// The last value matters only before a pause, through which a spike would otherwise seem to last.
		if i+1 < len(field.items) && field.period(field.items[i+1]) == field.period(item)+1 {
			drawn = points[:2]
		}
		for j, point := range drawn {
			toX, toY := across(within, point.time), axis.down(point.value)
			switch dx, dy := toX-x, toY-y; {
			case j == 0 && (i == 0 || dx > silence && field.states == nil):
				// A line of no length shows as a dot, should no other follow.
				path = fmt.Appendf(path, "M%d %dl0 0", toX, toY)
			case field.states != nil && dy != 0:
				path = appendNumbers(path, dx, 0, 0, dy)
			case dx != 0 || dy != 0:
				path = appendNumbers(path, dx, dy)
			}
			x, y = toX, toY
		}
	}
	return path
}

func appendNumbers(path []byte, numbers ...int) []byte {
	for _, n := range numbers {
		if n >= 0 {
			path = append(path, ' ')
		}
		path = strconv.AppendInt(path, int64(n), 10)
	}
	return path
}

// silenceWidth is the distance, in drawing units, beyond which two neighbours are unusually far apart.
func silenceWidth(items []extremes, within period) int {
	gaps := make([]int, len(items))
	for i := 1; i < len(items); i++ {
		gaps[i] = across(within, items[i].at()) - across(within, items[i-1].at())
	}
	slices.Sort(gaps)
	return max(5*gaps[len(gaps)/2], drawingWidth/100)
}

// lane draws one rule's alerts as a strip. With tips, pointing at a mark gives its times.
func (p *page) lane(r *rule, episodes []episode, within period, tips bool) {
	p.printf("<svg class=lane>")
	p.openDrawing()
	if !tips {
		p.marks(r, episodes, within)
		episodes = nil
	}
	for _, e := range episodes {
		p.printf("<g><title>%s: %s</title>", plural(int64(e.alerts), "alert"), p.between(e.period))
		p.marks(r, []episode{e}, within)
		p.printf("</g>")
	}
	p.printf("</svg></svg>")
}

func (p *page) timeAxis(ticks []tick) {
	p.printf("<svg class=times>")
	for _, t := range ticks {
		p.printf("<text x=%.1f%% y=14>%s</text>", t.at*100, t.label)
	}
	p.printf("</svg>\n")
}
