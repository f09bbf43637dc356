package config

import (
	"cmp"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/window"
	"edgecep/internal/ingest"
	"edgecep/mqtt"
)

// ruleReader builds one rule.
type ruleReader struct {
	table
	rule       detect.Rule
	steps      []string
	aggregates expr.Aggregates
}

func (l *loader) readRules(file table) {
	for _, t := range file.tables("rule", "name", ruleSection) {
		r := ruleReader{table: t}
		r.readName()
		r.readKind()
		r.readGrouping()
		r.readAlerting()
		r.checkHysteresis()
		l.config.Engine.Rules = append(l.config.Engine.Rules, r.rule)
	}
}

func (r *ruleReader) readName() {
	r.require("name", `"overheat"`)
	r.rule.Name = r.name("name")
	if first, taken := r.loader.ruleNames[r.rule.Name]; taken && r.rule.Name != "" {
		r.errorf("name", "the rule at %s has the same name", first)
		return
	}
	r.loader.ruleNames[r.rule.Name] = r.position("name")
}

// kindAdvice says what to write in place of two keys that each decide a rule's kind.
var kindAdvice = map[[2]string]string{
	{"silent", "window"}: "a window with no readings is never judged, so keep silent alone",
	{"silent", "for"}:    "silent already says for how long",
	{"silent", "step"}:   `to miss a reading after another, end the steps with link = "not_followed_by"`,
	{"window", "for"}:    "for several windows in a row, use times with consecutive = true",
	{"window", "step"}:   "steps take single readings, and a window judges many at once",
	{"for", "step"}:      "for times one condition; to bound a sequence, use within",
}

func (r *ruleReader) readKind() {
	kinds := slices.DeleteFunc([]string{"silent", "window", "for", "step"}, func(key string) bool { return !r.has(key) })
	kind := "step"
	if len(kinds) > 0 {
		kind = kinds[0]
		for _, other := range kinds[1:] {
			r.errorf(other, "a rule cannot have both %s and %s: %s", kind, other, kindAdvice[[2]string{kind, other}])
		}
	}
	if kind != "silent" {
		r.refuse("lists the devices that a silent rule waits for, and this rule has no silent", "expect")
	}
	if kind != "step" {
		r.refuse("is for the steps of a sequence, and means nothing with "+kind, "link", "combinations", "optional", "greedy", "until", "gap")
		r.refuse("is for sequences, and means nothing with "+kind, "after_match", "on_timeout")
	}
	switch kind {
	case "silent":
		r.readSilence()
	case "window":
		r.readWindow()
	case "for":
		r.readFor()
	default:
		r.readSequence()
	}
}

func (r *ruleReader) readSilence() {
	r.refuse("means nothing with silent, which looks for no reading at all; to count only some readings, use where", "when")
	r.refuse("counts readings, and silent looks for none", "times", "consecutive")
	r.refuse("means nothing with silent, which already says for how long", "within")
	r.rule.Silence = &detect.Silence{Duration: r.period("silent", detect.Minute), Expect: r.texts("expect")}
	for _, name := range r.rule.Silence.Expect {
		if strings.ContainsAny(name, "*?") {
			r.errorf("expect", "expect takes whole names, not a pattern such as %q: a device that was never heard cannot be found by one", name)
		}
	}
	r.rule.Clear = r.condition(r.table, "clear", expr.InReading)
}

func (r *ruleReader) readFor() {
	r.refuse("counts readings, and for measures time; keep one of them", "times", "consecutive")
	r.refuse("bounds a sequence, and for already says for how long; keep one of them", "within")
	r.require("when", `"temperature > 8"`)
	r.rule.For = &detect.For{When: r.condition(r.table, "when", expr.InReading), Duration: r.duration("for", 0)}
	r.rule.Clear = r.condition(r.table, "clear", expr.InReading)
}

// mostWindows bounds the window ends that a key remembers.
const mostWindows = 10_000

func (r *ruleReader) readWindow() {
	r.require("when", `"avg(temperature) > 80"`)
	w := &detect.Window{
		When:        r.condition(r.table, "when", expr.InWindow),
		Times:       r.count("times", 1, mostWindows),
		Consecutive: r.flag("consecutive"),
		Within:      r.period("within", 0),
	}
	r.rule.Window, r.rule.Clear = w, r.condition(r.table, "clear", expr.InWindow)
	w.Shape = r.readShape()
	if !r.has("times") {
		if w.Consecutive {
			r.errorf("consecutive", "consecutive needs times, the number of windows in a row")
		}
		r.refuse("needs times in a window rule, where it bounds the time from the first to the last of several windows", "within")
	}
	if least := detect.Micros(w.Times-1) * cmp.Or(w.Shape.Slide, w.Shape.Gap); w.Within > 0 && w.Within <= least {
		r.errorf("within", "the ends of %d windows span at least %s, so within must be longer than that", w.Times, expr.FormatDuration(least))
	}
}

func (r *ruleReader) readShape() window.Shape {
	if !r.fields["window"].isTable() {
		r.wrongType("window", `a table, such as { size = "5m" }, { size = "10m", slide = "1m" } or { gap = "15m" }`)
		return window.Shape{}
	}
	before := len(r.loader.problems)
	t := r.section("window", windowSection)
	shape := window.Shape{Size: t.period("size", 0), Gap: t.period("gap", 0), Aggregates: r.aggregates.List}
	shape.Slide = t.period("slide", shape.Size)
	if t.has("gap") {
		t.refuse("cannot go with gap: a session window lasts until its readings pause", "size", "slide")
	} else {
		t.require("size", `"5m"`)
	}
	if len(r.loader.problems) > before {
		return window.Shape{}
	}
	if err := shape.Check(); err != nil {
		r.errorf("window", "window: %v", err)
	}
	return shape
}

func (r *ruleReader) readGrouping() {
	r.refuseEmptyList("key")
	if r.rule.Key = r.fieldList("key", expr.AsText); len(r.rule.Key) == 0 {
		r.rule.Key = []expr.Slot{expr.DeviceSlot}
	}
	r.rule.Include = r.fieldList("include", 0)
	r.rule.Where = r.condition(r.table, "where", expr.InReading)
	r.rule.Carry = r.duration("carry", 0)
}

func (r *ruleReader) fieldList(key string, use expr.Use) []expr.Slot {
	var slots []expr.Slot
	for _, name := range r.texts(key) {
		switch {
		case r.loader.thresholds.has(name):
			r.errorf(key, "%s takes fields, and %s is a threshold", key, name)
			continue
		case strings.Contains(name, ",") && !r.loader.given.has(name):
			r.errorf(key, `%s takes several fields as a list, as in ["site", "room"], not as %q`, key, name)
		case strings.HasPrefix(name, "{"):
			r.errorf(key, "%s takes a field's name without braces, not %q", key, name)
		}
		slots = append(slots, r.loader.config.Engine.Schema.Add(name, use))
	}
	r.loader.mentions = append(r.loader.mentions, mention{table: r.table, key: key, slots: slots, certain: slots})
	return slots
}

func (r *ruleReader) readAlerting() {
	rule := &r.rule
	rule.Cooldown, rule.Digest, rule.Remind = r.duration("cooldown", 0), r.duration("digest", 0), r.duration("remind", 0)
	if rule.Remind > 0 && !rule.IsAlarm() && !r.has("clear") {
		r.errorf("remind", "remind repeats an alarm until it ends, and this rule is not an alarm; give it clear")
	}
	rule.Severity = choose(r.table, "severity", r.text("severity"), detect.Warning, detect.Info, detect.Warning, detect.Critical)
	if message := r.text("message"); message != "" {
		rule.Message = r.template("message", strings.TrimSpace(message))
	}
	rule.Topic = r.template("topic", cmp.Or(r.text("topic"), r.loader.config.MQTT.Prefix+"/alerts/{rule}/{key}"))
	if topic := r.text("topic"); topic != "" && rule.Topic != nil {
		r.checkTopic(topic)
	}
}

func (r *ruleReader) checkTopic(topic string) {
	if err := mqtt.CheckTopic(topic); err != nil {
		r.errorf("topic", "topic: no alert could be published there: %v", err)
	}
	for _, own := range r.loader.config.Ingest.Ignore {
		if ingest.MatchFilter(own, topic) {
			r.errorf("topic", "topic: the agent keeps %s for messages of its own", own)
		}
	}
}
