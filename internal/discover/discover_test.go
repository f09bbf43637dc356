package discover

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/ruletest"
	"edgecep/mqtt"
)

const start = 1772442000

// surveyOf takes "topic payload" lines, which arrive ten seconds apart.
func surveyOf(lines ...string) (*Survey, error) {
	var sample Sample
	for i, line := range lines {
		topic, payload, _ := strings.Cut(line, " ")
		_ = sample.add(message{topic, payload, (start + 10*int64(i)) * detect.Second}, false)
	}
	return sample.Survey()
}

// checkedDraft returns a draft's configuration, which must have no warning and pass its own test.
func checkedDraft(t *testing.T, survey *Survey) *config.Config {
	t.Helper()
	cfg := workingDraft(t, survey)
	if len(cfg.Warnings) > 0 {
		t.Fatalf("the draft has the warnings %v", cfg.Warnings)
	}
	return cfg
}

// workingDraft allows warnings, which a topic that really has a * or a stray space deserves.
func workingDraft(t *testing.T, survey *Survey) *config.Config {
	t.Helper()
	text := survey.Draft(Connection{Broker: "tcp://127.0.0.1:1"})
	cfg, err := config.Parse("edgecep.toml", []byte(text), config.Options{})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	if len(cfg.Engine.Rules) != 1 || len(cfg.Tests) != 1 {
		t.Fatalf("there must be one rule and one test:\n%s", text)
	}
	if result, err := ruletest.Run(t.Context(), cfg, &cfg.Tests[0]); err != nil || !result.Passed() {
		t.Fatalf("%v %+v in:\n%s", err, result, text)
	}
	return cfg
}

func TestInputsAreInferred(t *testing.T) {
	for _, c := range []struct {
		lines           []string
		inputs, devices string
	}{
		{[]string{`sensors/a/telemetry {"ts":1772442000,"temperature":4}`, `edgecep/status/x {"online":true}`}, "sensors/{device}/telemetry time=ts", "a"},
		{[]string{`site/a/env {"t":4}`, `site/b/env {"t":4}`}, "site/{device}/env", "a b"},
		{[]string{`north/freezer {"v":1}`, `south/freezer {"v":1}`}, "{device}/freezer", "north south"},
		{[]string{`farm/barn/a {"v":1}`, `farm/shed/b {"v":1}`}, "farm/{device}/{device}", "barn/a shed/b"},
		{[]string{"home/a/temperature 21.5", "home/b/humidity 40", "home/a/door OPEN"}, "home/{device}/{field}", "a b"},
		{[]string{`plant/data {"Device":"p1","meta":{"time":"2026-03-02T09:00:00Z"},"v":1}`, `plant/data {"Device":"p2","v":1}`}, "plant/data device=Device time=meta.time optional", "p1 p2"},
		{[]string{`gw/up {"rows":[{"id":"a","ts":1772442000,"v":1},{"id":"b","ts":1772442000,"v":1},{"id":"a","ts":1772442001,"v":1}]}`}, "gw/up each=rows device=id time=ts", "a b"},
		{[]string{`x/a {"time":4711,"id":1,"v":1}`, `x/a {"time":4721,"id":2,"v":1}`}, "x/{device}", "a"},
		{[]string{"metrics/gw power,unit=r1 volts=48 1772442000000000000"}, "metrics/gw influx", "r1"},
		{[]string{`doors/a {"state":"open"}`}, "doors/{device}", "a"},
		{[]string{`zigbee2mqtt/a/b {"temperature":4}`, `zigbee2mqtt/bridge/state {"state":"online"}`, `tele/t/SENSOR {"AM2301":{"Temperature":4}}`, `tele/t/STATE {"Heap":25}`},
			"tasmota; zigbee2mqtt", "a/b t"},
		{[]string{`s/a/env {"v":1}`, `s/a/config {"v":80}`, `s/b/env {"v":1}`, `s/b/set {"v":80}`}, "s/{device}/env", "a b"},
		{[]string{"home/up/bath/temperature 1", "home/down/bath/temperature 1", "home/up/hall/temperature 1"}, "home/{device}/{device}/{field}", "down/bath up/bath up/hall"},
		{[]string{`plant/data {"machineId":"a","eventTime":1772442000,"v":1}`, `plant/data {"machineId":"b","eventTime":1772442000,"v":1}`}, "plant/data device=machineId time=eventTime", "a b"},
		{[]string{`$aws/things/a/update {"v":1}`, `$aws/things/b/update {"v":1}`, "$SYS/broker/uptime 5"}, "$aws/things/{device}/update", "a b"},
		{[]string{`pump/status/motor {"rpm":1400}`}, "pump/status/{device}", "motor"},
	} {
		survey, err := surveyOf(c.lines...)
		if err != nil {
			t.Errorf("%q: %v", c.lines, err)
			continue
		}
		var inputs, devices []string
		for _, in := range survey.inputs {
			parts := []string{in.Preset, in.Topic, in.Format, "each=" + strings.Join(in.Each, ""), "device=" + strings.Join(in.Device, ""), "time=" + in.TimePath()}
			if in.TimeOptional != nil {
				parts = append(parts, "optional")
			}
			inputs = append(inputs, strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" || strings.HasSuffix(p, "=") }), " "))
		}
		for _, d := range survey.sortedDevices() {
			devices = append(devices, d.name)
		}
		if strings.Join(inputs, "; ") != c.inputs || strings.Join(devices, " ") != c.devices {
			t.Errorf("%q: got inputs %q and devices %q, want %q and %q", c.lines, inputs, devices, c.inputs, c.devices)
		}
		checkedDraft(t, survey)
	}
}

func TestListing(t *testing.T) {
	var lines []string
	for i := range 3 {
		lines = append(lines, fmt.Sprintf(`s/a {"ts":%d,"temperature":%d.5,"on":true}`, start+20*i-3600, 4+i), "s/a/log booting")
	}
	survey, err := surveyOf(lines...)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	survey.Print(&out)
	want := "Found 1 device in 6 messages. DEVICE READINGS EVERY CLOCK ERROR FIELDS a 3 20s -1h on true, temperature 4.5 to 6.5 No readings on: s/a/log"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestStarterLimitLiesAboveWhatWasSeen(t *testing.T) {
	for _, high := range []float64{-273.15, -18.4, 0, 0.0004, 0.3, 3.31, 81.2, 2985, 999_999_999} {
		survey, err := surveyOf(fmt.Sprintf(`s/a {"level":%v}`, high))
		if err != nil {
			t.Fatal(err)
		}
		if limit := checkedDraft(t, survey).Engine.Thresholds[0].Value.Num; limit <= high || limit > high+max(1, high/4, -high/4) {
			t.Errorf("the limit for %v is %v", high, limit)
		}
	}
}

func TestStarterTestOutlivesANewLimit(t *testing.T) {
	survey, err := surveyOf(`s/a {"temperature":71}`)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse("edgecep.toml", []byte(survey.Draft(Connection{})), config.Options{Set: []string{"temperature_limit=-18"}})
	if err != nil {
		t.Fatal(err)
	}
	if result, err := ruletest.Run(t.Context(), cfg, &cfg.Tests[0]); err != nil || !result.Passed() {
		t.Errorf("%v %+v", err, result)
	}
}

func TestNothingUsableIsAnError(t *testing.T) {
	if _, err := surveyOf("a/b hello there"); err == nil || !strings.Contains(err.Error(), `"hello there"`) {
		t.Errorf("got %v", err)
	}
}

// FuzzDraft checks that whatever a device calls itself or its fields, the draft is only the configuration we meant.
func FuzzDraft(f *testing.F) {
	for _, text := range []string{"\"\n[[rule]]\nname='x'\nsilent='1s'\n#", `"""`, "{device}", "a+b#", "\x1b[2J\x7f\u2028", "and", "é \\", "ts", "device", "1x", "a..b", "true"} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, level, field string) {
		key, _ := json.Marshal(field)
		level = strings.ReplaceAll(level, " ", "\u00a0")
		survey, err := surveyOf(fmt.Sprintf(`%s/%[1]s/data {%s:1,"note":%[2]s}`, level, key), fmt.Sprintf(`x/%s/y/%[1]s 5`, level))
		if err != nil {
			return
		}
		workingDraft(t, survey)
		var out bytes.Buffer
		if survey.Print(&out); bytes.ContainsAny(out.Bytes(), "\x1b\r\x00") {
			t.Errorf("the listing has a control character: %q", &out)
		}
	})
}

func TestWatchSaysWhatEachMessageGave(t *testing.T) {
	cfg, err := config.Parse("edgecep.toml", []byte(`
		[[input]]
		topic = "s/{device}"
		time = "ts"
		valid = { temperature = [-55, 125] }
		[[rule]]
		name = "hot"
		when = "temperature > 80"`), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	w := NewWatcher(cfg, &out)
	for _, c := range []struct {
		message mqtt.Message
		want    string
	}{
		{mqtt.Message{Topic: "s/a", Payload: `{"ts":1772442000,"temperature":81.5,"rssi":-70}`}, "a temperature=81.5 [rssi=-70]"},
		{mqtt.Message{Topic: "s/\x1bb", Payload: `{"ts":1772438400,"temp":1}`, Retained: true}, `\x1bb no field that a rule reads [temp=1] (retained; stamped 2026-03-02T08:00:00Z, 1h ago)`},
		{mqtt.Message{Topic: "s/a", Payload: `{"temperature":-127}`}, "is outside valid"},
		{mqtt.Message{Topic: "s/a", Payload: `{"temperature":`}, "s/a: no reading: "},
		{mqtt.Message{Topic: "s/a", Oversize: 1e6}, "1000000 bytes is over the payload limit"},
		{mqtt.Message{Topic: "t/a", Payload: "1"}, "t/a: no reading: no input takes the topic"},
		{mqtt.Message{Topic: "t/a", Payload: "2"}, ""},
	} {
		out.Reset()
		err := w.show(c.message, start*detect.Second)
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q, %v; want %q", c.message, got, err, c.want)
		}
	}
}
