package discover

import (
	"slices"
	"strings"

	"edgecep/internal/ingest"
)

// maxInputs keeps a draft readable; the shapes of topic with the most messages come first.
const maxInputs = 30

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
	var own []drafted
	for _, g := range groups {
		input := g.input()
		isNew := !slices.ContainsFunc(own, func(other drafted) bool { return other.Topic == input.Topic })
		if isNew && newProbe(input.Input).givesFields(g.messages[0]) {
			own = append(own, input)
		}
	}
	// The first input that matches takes a message, so a narrow filter must come before a wide one.
	wildcards := func(d drafted) int { return strings.Count(d.Topic, "+") + strings.Count(d.Topic, "{") }
	slices.SortStableFunc(own, func(a, b drafted) int { return wildcards(a) - wildcards(b) })
	return append(inputs, own...)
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
