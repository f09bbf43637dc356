package ingest

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// now is 2026-03-02T09:15:00Z, when the tests' messages arrive.
const now = 1772442900 * detect.Second

// rig is a Decoder that describes what it decodes.
type rig struct {
	*Decoder
	message detect.Message
}

// newRig takes the keys of one or more inputs, and the fields that rules read: #name as a number, 'name as text.
func newRig(t testing.TB, keys, fields string) *rig {
	t.Helper()
	schema := expr.NewSchema()
	for name := range strings.FieldsSeq(fields) {
		if number, ok := strings.CutPrefix(name, "#"); ok {
			schema.Add(number, expr.AsNumber)
		} else if text, ok := strings.CutPrefix(name, "'"); ok {
			schema.Add(text, expr.AsText)
		} else {
			schema.Add(name, 0)
		}
	}
	return &rig{Decoder: New(resolve(t, keys), schema, Options{Ignore: []string{"edgecep/status/me"}})}
}

func parseInputs(t testing.TB, keys string) []Input {
	t.Helper()
	var file Preset
	meta, err := toml.Decode("[[input]]\n"+keys, &file)
	if err != nil || len(meta.Undecoded()) > 0 {
		t.Fatal(err, meta.Undecoded())
	}
	return file.Inputs
}

func resolve(t testing.TB, keys string) (all []Input) {
	t.Helper()
	for _, in := range parseInputs(t, keys) {
		inputs, problems := in.Resolve()
		if problems != nil {
			t.Fatal(problems)
		}
		all = append(all, inputs...)
	}
	return all
}

// describe gives "DEVICE[@SECONDS FROM now] FIELD=VALUE..." for each reading, then the status and the losses.
func (r *rig) describe(topic, payload string) string {
	outcome := r.Decode(topic, payload, now, &r.message)
	var parts []string
	for _, reading := range r.message.Readings {
		var fields []string
		for _, f := range reading.Fields {
			text := f.Value.String()
			if f.Value.Kind == expr.KindText {
				text = "'" + text + "'"
			}
			fields = append(fields, " "+r.schema.Name(f.Slot)+"="+text)
		}
		slices.Sort(fields)
		parts = append(parts, reading.Device+describeTime(reading)+strings.Join(fields, ""))
	}
	if outcome.Status != Decoded {
		parts = append(parts, map[Status]string{Ignored: "ignored", NoInput: "no input", Undecodable: "undecodable"}[outcome.Status])
	}
	for _, loss := range outcome.Losses {
		parts = append(parts, fmt.Sprintf("%d %s", loss.Count, loss.Kind))
	}
	return strings.Join(parts, "; ")
}

func describeTime(r detect.Reading) string {
	switch {
	case r.Stamp == detect.OnArrival:
		return ""
	case r.Stamp == detect.Unreadable:
		return "@?"
	case max(r.Time-now, now-r.Time) > detect.Day:
		return "@" + time.UnixMicro(r.Time).UTC().Format(time.RFC3339Nano)
	default:
		return fmt.Sprint("@", float64(r.Time-now)/1e6)
	}
}

// step is a topic, a payload, and the description that they should give.
type step [3]string

func (r *rig) expect(t *testing.T, steps ...step) {
	t.Helper()
	for _, s := range steps {
		if got := r.describe(s[0], s[1]); got != s[2] {
			t.Errorf("%s %s\n got %s\nwant %s", s[0], quoteUpTo(s[1], 200), got, s[2])
		}
	}
}

type scenario struct {
	name, keys, fields string
	steps              []step
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) { newRig(t, s.keys, s.fields).expect(t, s.steps...) })
	}
}

func unhex(text string) string {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return string(data)
}
