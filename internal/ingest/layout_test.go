package ingest

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// checkLayout decodes a payload after another that may lend it its layout. That must make no difference.
func checkLayout(t *testing.T, taught, fresh *rig, topic, lesson, payload string) {
	t.Helper()
	forgetLayouts := func(r *rig) {
		for _, p := range r.plans {
			if p.paths != nil {
				p.layout = layout{}
			}
		}
	}
	forgetLayouts(taught)
	forgetLayouts(fresh)
	taught.describe(topic, lesson)
	if got, want := taught.describe(topic, payload), fresh.describe(topic, payload); got != want {
		t.Fatalf("after %s\n%s gives %s\nwant %s", lesson, payload, got, want)
	}
}

func TestALayoutChangesNoResult(t *testing.T) {
	samples, rng, fitted := loadSamples(t), rand.New(rand.NewPCG(1, 1)), 0
	edits := []string{"", "7", "-", ".", "e9", `"`, `\`, `\u00e9`, "null", " ", ",", "[", "{", "}", "x"}
	for _, s := range samples {
		if sampleInputs[s.Source] == "" || s.Payload == "" || s.Payload[0] != '{' {
			continue
		}
		taught, fresh := sampleRig(t, s.Source, samples), sampleRig(t, s.Source, samples)
		for range 200 {
			at := rng.IntN(len(s.Payload))
			edited := s.Payload[:at] + edits[rng.IntN(len(edits))] + s.Payload[at+rng.IntN(2):]
			checkLayout(t, taught, fresh, s.Topic, edited, s.Payload)
			checkLayout(t, taught, fresh, s.Topic, s.Payload, edited)
			if slices.ContainsFunc(taught.plans, func(p *plan) bool { return p.paths != nil && p.layout.fill(edited) }) {
				fitted++
			}
		}
	}
	if fitted < 100 {
		t.Errorf("only %d edited payloads fitted a layout", fitted)
	}
}

func FuzzLayouts(f *testing.F) {
	keys := typicalKeys + `fields = { voltage = ["a.b", "*.v"] }`
	taught, fresh := newRig(f, keys, usual), newRig(f, keys, usual)
	f.Add(typicalPayload, `{"ts":1780000000001,"temperature":-5,"voltage":3e1}`)
	f.Add(`{"a":{"b":"1","c\"":[1,"x",-inf]},"x" : {"v":2}}`, `{"a":{"b":"[1]","c\"":[1,"",-inf]},"x" : {"v":2}}`)
	f.Fuzz(func(t *testing.T, lesson, payload string) {
		checkLayout(t, taught, fresh, typicalTopic, lesson, payload)
	})
}
