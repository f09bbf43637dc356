// Package report draws a replay as one HTML page that needs no script and no other file.
package report

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/config"
)

// Limits on what is held while a replay runs.
const (
	// finestDetail is the most periods in one timeline. It is halved, down to coarsestDetail, to stay within maxItems.
	finestDetail   = 1024
	coarsestDetail = 8
	maxItems       = 400_000
	// maxSeries is how many charts are followed from the start. Past it a device is followed from its first alert, until
	// there are twice as many charts or sections.
	maxSeries      = 20_000
	maxListed      = 12
	maxNameBytes   = 120
	maxDetailBytes = 240
)

// Builder collects a replay's readings and alerts in bounded memory.
type Builder struct {
	config *detect.Config
	rules  []*rule
	byName map[string]*rule
	// charted marks the slots that some condition reads.
	charted  []bool
	sections map[subject]*section
	// raised holds the alarms that are not yet resolved, by their alert's id.
	raised map[string]alarm

	period                period
	detail, items, series int
	readings              int64
	// unfollowedReadings and unfollowedAlerts count what came after the limits were reached.
	unfollowedReadings, unfollowedAlerts int64
}

// subject is a device, or the key of a rule that groups by something else.
type subject struct {
	name string
	// keyedBy names the key's fields, and is empty for a device.
	keyedBy string
}

type section struct {
	subject
	// thresholds are the device's own.
	thresholds []expr.Value
	period     period
	readings   int64
	series     []series
	lanes      []*lane
	alerts     int64
	severity   detect.Severity
	listed     []listedAlert
}

// lane is one rule's alerts, or its timeouts, for one section.
type lane struct {
	rule     *rule
	timeouts bool
	timeline[episode]
}

type listedAlert struct {
	rule    *rule
	time    detect.Micros
	kind    detect.Kind
	alerts  int
	message string
}

type alarm struct {
	since detect.Micros
	rule  *rule
	// sections are those in which it is drawn.
	sections []*section
}

// New returns a Builder for the rules of a configuration.
func New(cfg *config.Config) *Builder {
	b := &Builder{
		config: cfg.Engine, byName: map[string]*rule{}, charted: make([]bool, cfg.Engine.Schema.Len()),
		sections: map[subject]*section{}, raised: map[string]alarm{}, period: noPeriod, detail: finestDetail,
	}
	for i := range b.config.Rules {
		r := newRule(b.config, i)
		b.rules, b.byName[r.Name] = append(b.rules, r), r
		for _, condition := range r.conditions {
			for _, slot := range condition.Fields() {
				b.charted[slot] = b.config.Schema.InPayload(slot)
			}
		}
	}
	return b
}

// Reading takes one accepted reading. It keeps no reference to its arguments.
func (b *Builder) Reading(device string, time detect.Micros, reading *detect.Reading) {
	b.readings++
	b.period = b.period.including(time)
	s := b.section(subject{name: device}, maxSeries)
	if s == nil {
		b.unfollowedReadings++
		return
	}
	s.readings++
	s.period = s.period.including(time)
	for _, field := range reading.Fields {
		if int(field.Slot) >= len(b.charted) || !b.charted[field.Slot] {
			continue
		}
		i, found := slices.BinarySearchFunc(s.series, field.Slot, func(s series, slot expr.Slot) int { return int(s.slot - slot) })
		if !found {
			s.series = slices.Insert(s.series, i, series{slot: field.Slot})
			b.series++
		}
		before := len(s.series[i].items)
		s.series[i].observe(time, field.Value, b.detail)
		b.grew(len(s.series[i].items) - before)
	}
}

// section finds a subject's section. It makes one only while there are fewer than limit sections and series.
func (b *Builder) section(wanted subject, limit int) *section {
	name := wanted.name
	if len(name) > maxNameBytes {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(name))
		wanted.name = fmt.Sprintf("%s %08x", clip(name, maxNameBytes), hash.Sum32())
	}
	s := b.sections[wanted]
	if s == nil && max(len(b.sections), b.series) < limit {
		wanted.name = strings.Clone(wanted.name)
		s = &section{subject: wanted, period: noPeriod, thresholds: b.config.ThresholdsFor(name)}
		b.sections[wanted] = s
	}
	return s
}

func (b *Builder) grew(items int) {
	for b.items += items; b.items > maxItems && b.detail > coarsestDetail; {
		b.detail, b.items = b.detail/2, 0
		for _, s := range b.sections {
			for i := range s.series {
				b.items += s.series[i].shrink(b.detail)
			}
			for _, lane := range s.lanes {
				b.items += lane.shrink(b.detail)
			}
		}
	}
}

// Alert takes one alert of any kind.
func (b *Builder) Alert(a *detect.Alert) {
	r := b.byName[a.Rule]
	if r == nil {
		// A rule that saved state knew is gone, and its alarms were resolved.
		return
	}
	r.counts[a.Kind]++
	b.period = b.period.including(a.Time)
	switch a.Kind {
	case detect.KindAlert, detect.KindTimeout:
		sections := b.mark(r, a, a.Key, 1)
		if a.Kind == detect.KindAlert && r.IsAlarm() {
			b.raised[a.ID] = alarm{a.Time, r, sections}
		}
	case detect.KindResolved:
		if alarm, ok := b.raised[a.Resolves]; ok {
			b.extend(alarm, a.Time)
			delete(b.raised, a.Resolves)
		}
	case detect.KindDigest:
		for _, count := range a.Counts {
			b.mark(r, a, count.Name, int(count.Value.Num))
		}
	case detect.KindReminder:
	}
}

// mark draws alerts in the sections of their key and of the devices that caused them, and returns those.
func (b *Builder) mark(r *rule, a *detect.Alert, key string, alerts int) []*section {
	moment := episode{period{a.Time, a.Time}, alerts}
	r.add(moment, ruleDetail)
	var marked []*section
	for _, subject := range subjectsOf(a, subject{key, r.keyedBy}) {
		s := b.section(subject, 2*maxSeries)
		if s == nil {
			continue
		}
		marked = append(marked, s)
		s.alerts, s.severity = s.alerts+int64(alerts), max(s.severity, a.Severity)
		b.draw(s, r, a.Kind == detect.KindTimeout, moment)
		// Lists get shorter as there come to be more of them.
		if len(s.listed) < max(1, maxListed*1000/max(len(b.sections), 1000)) {
			s.listed = append(s.listed, listedAlert{r, a.Time, a.Kind, alerts, clip(a.Message, maxDetailBytes)})
		}
	}
	if marked == nil {
		b.unfollowedAlerts += int64(alerts)
	}
	return marked
}

func subjectsOf(a *detect.Alert, key subject) []subject {
	subjects := []subject{key}
	for _, step := range a.Steps {
		for _, reading := range step.Readings {
			if device := (subject{name: reading.Device}); key.keyedBy != "" && !slices.Contains(subjects, device) {
				subjects = append(subjects, device)
			}
		}
	}
	return subjects
}

func (b *Builder) extend(a alarm, until detect.Micros) {
	span := episode{period: period{a.since, max(a.since, until)}}
	a.rule.add(span, ruleDetail)
	for _, s := range a.sections {
		b.draw(s, a.rule, false, span)
	}
}

func (b *Builder) draw(s *section, r *rule, timeouts bool, e episode) {
	i := slices.IndexFunc(s.lanes, func(l *lane) bool { return l.rule == r && l.timeouts == timeouts })
	if i < 0 {
		i, s.lanes = len(s.lanes), append(s.lanes, &lane{rule: r, timeouts: timeouts})
	}
	// An alarm's end does not widen the chart: one that is still raised ends with the replay, by any device's clock.
	s.period = s.period.including(e.start)
	before := len(s.lanes[i].items)
	s.lanes[i].add(e, b.detail)
	b.grew(len(s.lanes[i].items) - before)
}

// clip copies text, cut to a length in bytes.
func clip(text string, length int) string {
	if len(text) <= length {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}
