package ingest

import (
	"fmt"
	"strings"
	"testing"
)

type workload struct{ name, keys, fields, topic, payload string }

func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(format, "N", fmt.Sprint(i)))
	}
	return text.String()
}

const (
	typicalKeys    = "topic = \"sensors/{device}/telemetry\"\ntime = \"ts\"\n"
	typicalTopic   = "sensors/d12/telemetry"
	typicalPayload = `{"ts":1780000000000,"temperature":55.1,"voltage":3.31}`
)

// jsonWorkloads must decode without allocating.
var jsonWorkloads = []workload{
	{"json", typicalKeys, usual, typicalTopic, typicalPayload},
	{"json-iso-time", typicalKeys + `timezone = "Europe/Berlin"`, usual, typicalTopic, `{"ts":"2026-03-02 10:15:00","temperature":55.1,"voltage":3.31}`},
	{"json-10KB", typicalKeys, usual, typicalTopic, "{" + repeated(600, `"fieldN":12.345,`) + typicalPayload[1:]},
	{"json-500-fields", typicalKeys, repeated(500, "#fieldN "), typicalTopic, "{" + repeated(500, `"fieldN":12.345,`) + typicalPayload[1:]},
	{"json-500-inputs", repeated(500, "topic = \"siteN/{device}/+\"\n[[input]]\n") + typicalKeys, usual, typicalTopic, typicalPayload},
	{"json-batch-of-100", typicalKeys, usual, typicalTopic, "[" + repeated(99, `{"ts":178000000N,"temperature":55.1,"voltage":3.31},`) + typicalPayload + "]"},
	{"bare", `topic = "s/{device}/{field}"`, usual, "s/d12/temperature", "55.1"},
	{"zigbee2mqtt", `preset = "zigbee2mqtt"`, usual, "zigbee2mqtt/cellar", `{"battery":88,"humidity":71.2,"linkquality":96,"temperature":6.35,"voltage":2965}`},
	{"tasmota", `preset = "tasmota"`, usual, "tele/d12/SENSOR", `{"Time":"2026-03-02T10:15:00","DS18B20":{"Id":"0000AB12CD01","Temperature":61.3},"TempUnit":"C"}`},
}

var otherWorkloads = []workload{
	{"cbor", typicalKeys + `format = "cbor"`, usual, typicalTopic, unhex("a3 627473 1b0000019e70448800 6b74656d7065726174757265 fb404b8ccccccccccd 67766f6c74616765 fa4053d70a")},
	{"senml-json", formatKeys("senml"), usual, "t", `[{"bn":"d12","bt":1780000000,"n":"temperature","v":55.1},{"n":"voltage","v":3.31}]`},
	{"senml-cbor", formatKeys("senml"), usual, "t", unhex("82 a4 21 63643132 22 1a6a18a500 00 6b74656d7065726174757265 02 fb404b8ccccccccccd a2 00 67766f6c74616765 02 fa4053d70a")},
	{"senml-500-fields", formatKeys("senml"), repeated(500, "#fN "), "t", "[" + repeated(500, `{"n":"fN","v":1},`) + "{}]"},
	{"influx", formatKeys("influx"), usual, "t", "env,unit=d12 temperature=55.1,voltage=3.31 1780000000000000000\n"},
	{"sparkplug", sparkplugKeys, usual, deviceData, sparkplug(aliased(1, float(55.1)), aliased(2, float(3.31)))},
}

func (w workload) prepare(t testing.TB) func() {
	t.Helper()
	r := newRig(t, w.keys, w.fields)
	r.describe(deviceBirth, sparkplug(declared("temperature", 1, 9), declared("voltage", 2, 9)))
	if got := r.describe(w.topic, w.payload); !strings.Contains(got, "=") {
		t.Fatalf("%s gives %s", w.name, got)
	}
	return func() { r.Decode(w.topic, w.payload, now, &r.message) }
}

func TestJSONAllocatesNothing(t *testing.T) {
	for _, w := range jsonWorkloads {
		if n := testing.AllocsPerRun(10, w.prepare(t)); n > 0 {
			t.Errorf("%s: %v allocations", w.name, n)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, workloads := range [][]workload{jsonWorkloads, otherWorkloads} {
		for _, w := range workloads {
			b.Run(w.name, func(b *testing.B) {
				decode := w.prepare(b)
				b.ReportAllocs()
				for b.Loop() {
					decode()
				}
			})
		}
	}
}
