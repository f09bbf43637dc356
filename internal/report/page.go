package report

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"time"

	"edgecep/detect"
	"edgecep/detect/words"
	"edgecep/internal/term"
)

// Limits on the page, which keep it to a few megabytes.
const (
	// maxDrawings counts charts and lanes.
	maxDrawings = 5000
	// The first sections start unfolded, and their drawings share featuredItems. The others' share otherItems.
	featuredSections = 20
	featuredItems    = 40_000
	otherItems       = 130_000
	// maxTips is the most marks that a lane has a tip for.
	maxTips = 200
)

//go:embed report.css
var stylesheet string

const head = `<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name=viewport content="width=device-width, initial-scale=1">
<link rel=icon href="data:,">
<title>%s</title>
<style>%s</style>
`

type page struct {
	*Builder
	out  *bufio.Writer
	zone *time.Location
}

// Write writes the page. The Builder cannot be used afterwards.
func (b *Builder) Write(w io.Writer, title string) error {
	for _, id := range slices.Sorted(maps.Keys(b.raised)) {
		alarm := b.raised[id]
		alarm.rule.unresolved++
		b.extend(alarm, b.period.end)
	}
	p := page{b, bufio.NewWriter(w), cmp.Or(b.config.Zone, time.UTC)}
	sections := slices.SortedFunc(maps.Values(b.sections), func(x, y *section) int {
		return cmp.Or(cmp.Compare(y.severity, x.severity), cmp.Compare(y.alerts, x.alerts),
			cmp.Compare(x.keyedBy, y.keyedBy), cmp.Compare(x.name, y.name))
	})
	p.printf(head, text(title), stylesheet)
	p.heading(title, sections)
	p.ruleTable()
	p.allSections(sections)
	return p.out.Flush()
}

// printf leaves errors to Flush.
func (p *page) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

// text makes anything safe inside an element or a quoted attribute, and shows its control characters.
func text(s string) string { return html.EscapeString(term.Safe(s)) }

func plural(n int64, noun string) string { return words.Grouped(n) + " " + words.Noun(n, noun) }

func (p *page) time(t detect.Micros) string {
	return time.UnixMicro(t).In(p.zone).Format(time.DateTime)
}

func (p *page) between(span period) string {
	if span.start == span.end {
		return p.time(span.start)
	}
	return p.time(span.start) + " to " + p.time(span.end)
}

func (p *page) heading(title string, sections []*section) {
	p.printf("<header><h1>%s</h1><p>edgecep replay", text(title))
	if !p.period.empty() {
		p.printf(" · %s %s", p.between(p.period), text(p.zone.String()))
	}
	var devices, alerted, alerts int64
	for _, s := range sections {
		if s.keyedBy == "" {
			devices++
			alerted += min(s.alerts, 1)
		}
	}
	for _, r := range p.rules {
		for _, e := range r.items {
			alerts += int64(e.alerts)
		}
	}
	followed := ""
	if p.unfollowedReadings > 0 {
		followed = " followed"
	}
	p.printf("</p></header>\n<ul class=tiles>")
	p.tile(p.readings, "reading", "")
	p.tile(devices, "device", followed)
	p.tile(alerts, "alert", "")
	p.tile(alerted, "device", " with alerts")
	p.printf("</ul>\n")
}

func (p *page) tile(n int64, noun, rest string) {
	p.printf("<li><b>%s</b>%s%s", words.Grouped(n), words.Noun(n, noun), rest)
}

func (p *page) ruleTable() {
	kinds := slices.DeleteFunc(
		[]detect.Kind{detect.KindAlert, detect.KindTimeout, detect.KindDigest, detect.KindReminder, detect.KindResolved},
		func(kind detect.Kind) bool {
			return kind != detect.KindAlert && !slices.ContainsFunc(p.rules, func(r *rule) bool { return r.counts[kind] > 0 })
		})
	p.printf("<div class=rules><table><tr><th>rule<th>severity")
	for _, kind := range kinds {
		p.printf("<th class=n>%s", kind)
	}
	p.printf("<th class=n>still raised<th class=when>when\n")
	for _, r := range p.rules {
		p.printf(`<tr><td class="rule c%d">%s<td>%s`, r.colour, text(r.Name), r.Severity)
		for _, kind := range kinds {
			p.printf("<td class=n>%s", words.Grouped(r.counts[kind]))
		}
		p.printf("<td class=n>%s<td>", words.Grouped(r.unresolved))
		p.lane(r, r.items, p.period, len(p.rules) <= featuredSections)
	}
	p.printf("</table>")
	if len(p.config.Thresholds) > 0 {
		p.printf("<p>Default thresholds:")
		for _, t := range p.config.Thresholds {
			p.printf(" <code>%s = %s</code>", text(t.Name), text(t.Value.String()))
		}
	}
	p.printf("</div>\n")
}

func drawings(sections ...*section) (n int) {
	for _, s := range sections {
		n += max(len(s.series)+len(s.lanes), 1)
	}
	return n
}

func (p *page) allSections(sections []*section) {
	shown := 0
	for n := 0; shown < len(sections) && n < maxDrawings; shown++ {
		n += drawings(sections[shown])
	}
	featured := sections[:min(shown, featuredSections)]
	p.sectionGroup(featured, featuredItems, true)
	p.sectionGroup(sections[len(featured):shown], otherItems, false)
	if rest := len(sections) - shown; rest > 0 {
		p.printf("<p class=note>Not drawn, to keep the page small: %s more, whose alerts are fewer or less severe.</p>\n", words.Grouped(rest))
	}
	if p.unfollowedReadings+p.unfollowedAlerts > 0 {
		p.printf("<p class=note>There were too many devices to follow them all, so some charts begin at their first alert. "+
			"Counted above but not drawn: %s and %s.</p>\n", plural(p.unfollowedReadings, "reading"), plural(p.unfollowedAlerts, "alert"))
	}
}

func (p *page) sectionGroup(sections []*section, items int, featured bool) {
	detail := max(items/max(drawings(sections...), 1), coarsestDetail)
	for _, s := range sections {
		p.section(s, detail, featured)
	}
}

func (p *page) section(s *section, detail int, featured bool) {
	p.summary(s, featured)
	if s.period.start == s.period.end {
		s.period = period{s.period.start - detect.Second, s.period.end + detect.Second}
	}
	var thresholds []threshold
	for _, r := range p.rules {
		thresholds = append(thresholds, r.thresholds(s)...)
	}
	for _, lane := range s.lanes {
		lane.coarsen(detail)
	}
	times := timeTicks(s.period, p.zone)
	for i := range s.series {
		s.series[i].coarsen(detail)
		p.chart(s, &s.series[i], thresholds, times)
	}
	for _, lane := range s.lanes {
		name := lane.rule.Name
		if lane.timeouts {
			name += " timeout"
		}
		p.printf(`<div class=strip><span title="%s">%[1]s</span>`, text(name))
		p.lane(lane.rule, lane.items, s.period, featured && len(lane.items) <= maxTips)
		p.printf("</div>")
	}
	if len(s.series)+len(s.lanes) == 0 {
		p.printf("<p class=note>It sent no field that a rule reads.</p>")
	} else {
		p.timeAxis(times)
	}
	p.alertList(s, featured)
	p.printf("</details>\n")
}

func (p *page) summary(s *section, open bool) {
	p.printf("<details")
	if open {
		p.printf(" open")
	}
	p.printf("><summary><h2>%s</h2>", text(s.name))
	if s.alerts > 0 {
		p.printf(` <b class=%s>%s</b>`, s.severity, plural(s.alerts, "alert"))
	}
	if s.keyedBy != "" {
		p.printf(" <span>key %s</span></summary>", text(s.keyedBy))
	} else {
		p.printf(" <span>%s</span></summary>", plural(s.readings, "reading"))
	}
}

func (p *page) alertList(s *section, featured bool) {
	if len(s.listed) == 0 {
		return
	}
	listed := s.listed
	if !featured {
		listed = listed[:min(len(listed), 2)]
	}
	rest := s.alerts
	p.printf("<table class=alerts>")
	for _, a := range listed {
		name := a.rule.Name
		if a.kind != detect.KindAlert {
			name += " " + string(a.kind)
		}
		p.printf(`<tr><td>%s<td class="rule c%d">%s<td>%s`, p.time(a.time), a.rule.colour, text(name), text(a.message))
		rest -= int64(a.alerts)
	}
	if rest > 0 {
		p.printf("<tr><td colspan=3>and %s more", words.Grouped(rest))
	}
	p.printf("</table>")
}
