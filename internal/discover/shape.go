package discover

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"edgecep/detect/expr"
	"edgecep/internal/ingest"
)

// commonLevels are the topic levels that say what kind of message follows, and name no device.
var commonLevels = strings.Fields(`telemetry data state status sensor sensors device devices up uplink event events
	value values json reading readings measurement measurements metrics report tele stat result pub out tags`)

// orderLevels mark topics that carry orders and settings, in which a temperature is not a measured one.
var orderLevels = strings.Fields("set get cmd cmnd command commands config settings discovery")

func isOrder(topic string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(topic), "/"), func(level string) bool { return slices.Contains(orderLevels, level) })
}

// encoding is a payload format, and whether the payloads are bare values.
type encoding struct {
	format string
	bare   bool
}

// encodings tells a message's encoding by trying each.
type encodings map[string]*probe

func (e encodings) of(m message) (encoding, bool) {
	text := strings.TrimSpace(m.payload)
	if expr.Text(strings.Trim(text, `"`)).IsNumeric() {
		return encoding{bare: true}, true
	}
	m.topic = strings.TrimPrefix(m.topic, "$") // The probes' filter # would not take it.
	formats := []string{"senml", "cbor", "influx"}
	if strings.HasPrefix(m.topic, "spBv1.0/") {
		formats = []string{"sparkplug"}
	} else if strings.HasPrefix(text, "{") {
		formats = []string{""}
	} else if strings.HasPrefix(text, "[") {
		formats = []string{"senml", ""}
	}
	for _, format := range formats {
		// Nearly any short text is also some CBOR value.
		if format == "cbor" && utf8.ValidString(text) {
			continue
		}
		if e[format] == nil {
			e[format] = newProbe(ingest.Input{Topic: "#", Format: format})
		}
		if e[format].givesFields(m) {
			return encoding{format: format}, true
		}
	}
	return encoding{}, false
}

// group is the messages of one encoding whose topics differ only in names.
type group struct {
	encoding
	// levels are the first topic's; named and varies say which are names, and which differ between topics.
	levels        []string
	named, varies []bool
	messages      []message
}

func groupByShape(messages []message) []*group {
	groups, known := map[string]*group{}, encodings{}
	distinguishing := distinguishingRoots(messages)
	for _, m := range messages {
		found, ok := known.of(m)
		if !ok || isOrder(m.topic) {
			continue
		}
		g := newGroup(found, m.topic, distinguishing)
		shape, levels := g.shape(), g.levels
		if groups[shape] == nil {
			groups[shape] = g
		}
		g = groups[shape]
		for i := range min(len(levels), len(g.levels)) {
			g.varies[i] = g.varies[i] || levels[i] != g.levels[i]
		}
		g.messages = append(g.messages, m)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(len(b.messages)-len(a.messages), strings.Compare(a.shape(), b.shape()))
	})
}

// distinguishingRoots returns the first levels that alone tell two topics apart.
func distinguishingRoots(messages []message) map[string]bool {
	roots, rootOf := map[string]bool{}, map[string]string{}
	for _, m := range messages {
		root, rest, _ := strings.Cut(m.topic, "/")
		if other, seen := rootOf[rest]; seen && other != root {
			roots[root], roots[other] = true, true
		}
		rootOf[rest] = root
	}
	return roots
}

// newGroup takes the first level for a site or a family, unless a device's name needs it.
func newGroup(e encoding, topic string, distinguishing map[string]bool) *group {
	g := &group{encoding: e, levels: strings.Split(topic, "/")}
	names, needed := 0, 1
	for i, level := range g.levels {
		// Before the last level, as in home/up/bath, "up" is a place.
		named := level != "" && !slices.Contains(commonLevels, strings.ToLower(level)) || level == "up" && i > 0 && i < len(g.levels)-2
		if g.named = append(g.named, named); named {
			names++
		}
	}
	if e.bare {
		needed++
	}
	g.named[0] = g.named[0] && names <= needed || distinguishing[g.levels[0]]
	g.varies = make([]bool, len(g.levels))
	return g
}

func (g *group) shape() string {
	if g.format == "sparkplug" {
		return g.format
	}
	parts := []string{g.format, strconv.FormatBool(g.bare)}
	for i, level := range g.levels {
		if g.named[i] {
			level = "+"
		}
		parts = append(parts, level)
	}
	return strings.Join(parts, "/")
}

func (g *group) input() drafted {
	input := drafted{Input: ingest.Input{Format: g.format}, example: g.messages[0].topic}
	if g.format == "sparkplug" {
		return input
	}
	if g.format == "" && !g.bare {
		findPaths(&input, g.messages)
	}
	input.Topic = g.pattern(input.Device == nil && (g.format == "" || g.format == "cbor"))
	return input
}

// pattern writes the topic. A bare value's last name is its field; the device runs from the first name that varies
// to the last.
func (g *group) pattern(namesDevice bool) string {
	levels := slices.Clone(g.levels)
	var names []int
	for i, level := range levels {
		if g.varies[i] || strings.ContainsAny(level, "{}+#") || strings.ContainsFunc(level, unicode.IsControl) {
			levels[i] = "+"
		}
		if g.named[i] {
			names = append(names, i)
		}
	}
	if g.bare && len(names) > 1 {
		levels[names[len(names)-1]], names = "{field}", names[:len(names)-1]
	}
	if !namesDevice || len(names) == 0 {
		return strings.Join(levels, "/")
	}
	first, last := names[len(names)-1], names[len(names)-1]
	if varying := slices.DeleteFunc(names, func(i int) bool { return !g.varies[i] }); len(varying) > 0 {
		first, last = varying[0], varying[len(varying)-1]
	}
	// A wildcard for the only fixed level would take every topic of this depth.
	if first == 0 && !g.varies[0] && len(levels) == 1 {
		return levels[0]
	}
	for i := first; i <= last; i++ {
		levels[i] = "{device}"
	}
	return strings.Join(levels, "/")
}
