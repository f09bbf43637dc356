package discover

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"edgecep/detect/expr"
	"edgecep/internal/ingest"
)

// maxInputs keeps a draft readable; the shapes of topic with the most messages come first.
const maxInputs = 30

// commonLevels are the topic levels that say what kind of message follows, and name no device.
var commonLevels = strings.Fields(`telemetry data state status sensor sensors device devices up uplink event events
	value values json reading readings measurement measurements metrics report tele stat pub out tags`)

// drafted is an input, with what its author should know.
type drafted struct {
	ingest.Input
	example string
	// localTime is set if the payloads' times name no zone.
	localTime bool
}

// inferInputs returns inputs for the messages: presets where they fit, and one for each other shape of topic.
func inferInputs(messages []message) []drafted {
	var inputs []drafted
	for _, preset := range ingest.Presets() {
		if input, rest, ok := tryPreset(preset, messages); ok {
			inputs, messages = append(inputs, input), rest
		}
	}
	groups := groupByShape(messages)
	groups = groups[:min(len(groups), maxInputs)]
	// The first input that matches takes a message, so a narrow filter must come before a wide one.
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.wildcards(), b.wildcards()) })
	for _, g := range groups {
		input := g.input()
		if newProbe(input.Input).givesFields(g.messages[0]) {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// tryPreset reports whether a preset reads some of the messages, and returns those that are not its family's.
func tryPreset(preset ingest.Preset, messages []message) (input drafted, rest []message, ok bool) {
	input.Preset = preset.Name
	p := newProbe(input.Input)
	root, _, _ := strings.Cut(preset.Inputs[0].Topic, "/")
	family, _, _ := strings.Cut(preset.Name, "-")
	at := slices.IndexFunc(messages, func(m message) bool {
		// A preset's later topics are too plain to tell the family by.
		return p.givesFields(m) && (p.decoded.Input == 0 || strings.Contains(m.topic, family) || strings.HasPrefix(m.topic, root+"/"))
	})
	if at < 0 {
		return input, nil, false
	}
	input.example = messages[at].topic
	for _, m := range messages {
		if p.decode(m) == ingest.NoInput && !strings.HasPrefix(m.topic, root+"/") {
			rest = append(rest, m)
		}
	}
	return input, rest, true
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
	if !math.IsNaN(expr.Text(strings.Trim(text, `"`)).Num) {
		return encoding{bare: true}, true
	}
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
	for _, m := range messages {
		found, ok := known.of(m)
		if !ok {
			continue
		}
		g := newGroup(found, m.topic)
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

// newGroup takes the first level for a site or a family, unless the device's name could be nowhere else.
func newGroup(e encoding, topic string) *group {
	g := &group{encoding: e, levels: strings.Split(topic, "/")}
	names, needed := 0, 1
	for _, level := range g.levels {
		named := level != "" && !slices.Contains(commonLevels, strings.ToLower(level))
		if g.named = append(g.named, named); named {
			names++
		}
	}
	if e.bare {
		needed++
	}
	g.named[0] = g.named[0] && names <= needed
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

func (g *group) wildcards() int { return strings.Count(g.shape(), "+") }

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
