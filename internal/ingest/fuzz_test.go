package ingest

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"testing"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// checkPromises decodes a message and checks what detect.Message promises the engine.
func checkPromises(t *testing.T, r *rig, topic, payload string) {
	t.Helper()
	outcome := r.Decode(topic, payload, now, &r.message)
	readings := r.message.Readings
	if (outcome.Status == Decoded) != (len(readings) > 0) || outcome.Status != Decoded && outcome.Reason == "" || !slices.IsSortedFunc(readings, byTime) {
		t.Fatalf("%+v with %+v", outcome, readings)
	}
	for _, reading := range readings {
		if reading.Device == "" || len(reading.Device) > maxNameBytes || max(reading.Time, -reading.Time) > lastTime+detect.Day {
			t.Fatalf("%+v", reading)
		}
		for i, f := range reading.Fields {
			if f.Slot == expr.DeviceSlot || !f.Value.Known() || math.IsInf(f.Value.Num, 0) || len(f.Value.Text) > maxTextBytes ||
				slices.ContainsFunc(reading.Fields[:i], func(g expr.Field) bool { return g.Slot == f.Slot }) {
				t.Fatalf("%+v", reading)
			}
		}
	}
}

// FuzzMessages covers every format and preset, each seeded with its samples.
func FuzzMessages(f *testing.F) {
	sources := sortedKeys(sampleInputs)
	samples := loadSamples(f)
	var rigs []*rig
	for _, source := range sources {
		rigs = append(rigs, sampleRig(f, source, samples), newRig(f, sampleInputs[source], usual+" humidity"))
	}
	rigs = append(rigs, newRig(f, formatKeys("cbor")+`time = "t"`, "v v.1"))
	f.Add(uint8(len(rigs)-1), "t", unhex("a2 6174 c1fb41d452d9ec200000 6176 9f c48221196ab3 7f6161ff ff"))
	for _, s := range samples {
		if i := slices.Index(sources, s.Source); i >= 0 {
			f.Add(uint8(2*i), s.Topic, s.Payload)
			f.Add(uint8(2*i+1), s.Topic, s.Payload)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, topic, payload string) {
		checkPromises(t, rigs[int(which)%len(rigs)], topic, payload)
	})
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	for _, s := range loadSamples(f) {
		f.Add(s.Payload)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tr := tree{maxDepth: 10000}
		if _, err := tr.parseJSON(text); err != nil && json.Valid([]byte(text)) {
			t.Fatal(err)
		}
		for _, n := range tr.nodes {
			if want, _ := strconv.ParseFloat(n.text, 64); n.kind == kindDigits && n.number() != want {
				t.Fatalf("%s was read as %v", n.text, n.number())
			}
		}
	})
}

func FuzzTopics(f *testing.F) {
	f.Add("a/{site}/{device}/{device}/{field...}", "a/b/c//d/e")
	f.Add("+/#", "$SYS")
	f.Fuzz(func(t *testing.T, pattern, topic string) {
		inputs, problems := Input{Topic: pattern}.Resolve()
		if problems != nil {
			return
		}
		schema := expr.NewSchema()
		schema.Add("site", expr.FromTopic)
		r := &rig{Decoder: New(inputs, schema, Options{})}
		if checkPromises(t, r, topic, "1"); r.message.Input == 0 && !MatchFilter(r.Filters()[0], topic) {
			t.Fatalf("%q does not subscribe to it", r.Filters())
		}
	})
}

func FuzzTimes(f *testing.F) {
	for _, text := range []string{"2026-10-25 02:30:00", "9999-12-31T24:00:00-23:59", "1772442900.25", "-1e30"} {
		f.Add(text)
	}
	zone := Input{Timezone: "Europe/Berlin"}.Zone()
	f.Fuzz(func(t *testing.T, text string) {
		if got, other, ok := ParseTime(text, zone); ok && (max(got, -got) > lastTime+detect.Day || other != 0 && other <= got) {
			t.Fatalf("%d and %d", got, other)
		}
	})
}
