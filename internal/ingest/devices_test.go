package ingest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// sample is a line of testdata/payloads.jsonl, whose expectations are model-labelled and in the sender's units.
type sample struct {
	Source, Topic, Payload, Received string
	Hex                              string `json:"payload_hex"`
	Expect                           []struct {
		Device, Time string
		Fields       map[string]json.RawMessage
	}
}

func loadSamples(t testing.TB) (samples []sample) {
	t.Helper()
	data, err := os.ReadFile("testdata/payloads.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var s sample
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		s.Payload += unhex(s.Hex)
		samples = append(samples, s)
	}
	return samples
}

// sampleInputs has the configuration for each source. A scale of 1 keeps Zigbee's millivolts.
var sampleInputs = map[string]string{
	"zigbee2mqtt": `topic = "zigbee2mqtt/{device}/{field}"
		exclude = ["+/bridge/#", "+/Barn/#"]
		[[input]]
		preset = "zigbee2mqtt"
		scale = { voltage = 1 }`,
	"tasmota": `preset = "tasmota"
		timezone = "Europe/Berlin"`,
	"shelly-gen1": `preset = "shelly"`,
	"shelly-gen2": `preset = "shelly-gen2"`,
	"esphome":     `preset = "esphome"`,
	"rtl_433": `preset = "rtl_433"
		timezone = "Europe/Berlin"
		[[input]]
		topic = "rtl_433/+/devices/{device}/{device}/{device}/{field}"`,
	"ttn-v3":              `preset = "ttn"`,
	"chirpstack-v4":       `preset = "chirpstack"`,
	"victron":             `preset = "victron"`,
	"thingsboard-gateway": `preset = "thingsboard-gateway"`,
	"thin-edge":           `preset = "thin-edge"`,
	"telegraf-json": `preset = "telegraf"
		device = "unit"`,
	"influx-line": `preset = "telegraf"
		device = "tags.unit"`,
	"senml-json": `topic = "senml/#"
		format = "senml"`,
	"senml-cbor": `topic = "senml/#"
		format = "senml"`,
	"sparkplug-b": `format = "sparkplug"
		historical = true`,
	"openmqttgateway": `topic = "home/+/BTtoMQTT/{device}"
		skip_empty = true
		one_stream = true
		dedupe = "2s"`,
	"homie": `topic = "homie/{device}/{field}/{field}"
		ignore = { field = "*$*" }`,
	"teltonika-modbus": `topic = "+/modbus"
		each = "Modbus"
		device = "server_name"
		time = "timestamp"
		name = "name"
		value = "data"`,
	"moxa": `topic = "moxa/tags"
		each = "data"
		device = "deviceName"
		time = "ts"
		name = "tagName"
		value = "tagValue"`,
	"advantech": `topic = "Advantech/{device}/data"
		time = "t"
		valid_if = { ai1 = "ai_st1", ai2 = "ai_st2" }`,
}

// sampleRig reads every field that some sample of the source expects.
func sampleRig(t testing.TB, source string, samples []sample) *rig {
	t.Helper()
	var fields []string
	for _, s := range samples {
		if s.Source != source {
			continue
		}
		for _, reading := range s.Expect {
			for _, name := range sortedKeys(reading.Fields) {
				if name != "state" {
					name = "#" + name
				}
				fields = append(fields, name)
			}
		}
	}
	return newRig(t, sampleInputs[source], strings.Join(fields, " "))
}

func TestEverySampleGivesItsReadings(t *testing.T) {
	samples := loadSamples(t)
	rigs := map[string]*rig{}
	for i, s := range samples {
		if s.Source == "ruuvi-gateway" {
			continue // Its readings are inside a hex frame.
		}
		if rigs[s.Source] == nil {
			rigs[s.Source] = sampleRig(t, s.Source, samples)
		}
		r := rigs[s.Source]
		r.Decode(s.Topic, s.Payload, mustTime(t, cmp.Or(s.Received, "2026-03-02T09:15:00Z")), &r.message)
		got, want := r.facts(s), s.facts(t)
		if !slices.Equal(got, want) {
			t.Errorf("line %d, %s:\n got %q\nwant %q", i+1, s.Topic, got, want)
		}
	}
	if len(rigs) != len(sampleInputs) {
		t.Errorf("%d sources met, %d configured", len(rigs), len(sampleInputs))
	}
}

func mustTime(t *testing.T, text string) detect.Micros {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMicro()
}

// facts lists the devices and their timed values, however these are grouped into readings.
func (s sample) facts(t *testing.T) (facts []string) {
	t.Helper()
	for _, reading := range s.Expect {
		var when detect.Micros
		if reading.Time != "" {
			when = mustTime(t, reading.Time)
		}
		facts = append(facts, reading.Device)
		for name, raw := range reading.Fields {
			value := strings.Trim(string(raw), `"`)
			if n, err := strconv.ParseFloat(value, 64); err == nil {
				value = expr.Number(n).String()
			}
			if value != "null" {
				facts = append(facts, fmt.Sprint(reading.Device, "@", when, " ", name, "=", value))
			}
		}
	}
	return unique(facts)
}

func (s sample) mentions(field string) bool {
	for _, reading := range s.Expect {
		if reading.Fields[field] != nil {
			return true
		}
	}
	return false
}

func (r *rig) facts(s sample) (facts []string) {
	const year2000 = 946684800 * detect.Second
	for _, reading := range r.message.Readings {
		if reading.Time < year2000 {
			reading.Time = 0 // An unset clock, which the engine replaces.
		}
		facts = append(facts, reading.Device)
		for _, f := range reading.Fields {
			if name := r.schema.Name(f.Slot); s.mentions(name) {
				facts = append(facts, fmt.Sprint(reading.Device, "@", reading.Time, " ", name, "=", f.Value))
			}
		}
	}
	return unique(facts)
}
