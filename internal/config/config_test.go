package config

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/nfa"
)

func mustParse(t *testing.T, text string, set ...string) *Config {
	t.Helper()
	cfg, err := Parse("site/edgecep.toml", []byte(text), Options{Set: set})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return cfg
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// writeFiles returns the path of edgecep.toml among the files.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(folder, "edgecep.toml")
}

func TestDefaults(t *testing.T) {
	cfg := mustParse(t, "")
	equal(t, "broker", cfg.MQTT.Broker, "tcp://127.0.0.1:1883")
	equal(t, "keepalive", cfg.MQTT.Keepalive, 10*time.Second)
	equal(t, "state", cfg.State, State{"site/edgecep.db", "site/edgecep.db.sock"})
	equal(t, "timing", cfg.Engine.Timing, detect.Timing{OutOfOrder: 5 * detect.Second, Idle: detect.Minute})
	equal(t, "max_jump", cfg.Engine.MaxJump, detect.Hour)
	equal(t, "limits", cfg.Engine.Limits, detect.DefaultLimits())
	equal(t, "payload", cfg.Ingest.MaxPayload, 256<<10)
	equal(t, "what is off", []any{cfg.HTTP.Listen, cfg.MQTT.Commands, cfg.HomeAssistant.Discovery}, []any{"", false, false})
	if cfg.RequireInputs() == nil {
		t.Error("a configuration with no input may run")
	}
}

func TestSettings(t *testing.T) {
	cfg := mustParse(t, `
mqtt = { client_id = "gw-7", prefix = "site/cep/", keepalive = "1m", commands = true }
state.path = "/var/lib/edgecep/state.db"
time = { out_of_order = "0s", idle = "2m", max_jump = "2h", timezone = "Europe/Berlin" }
log = { level = "debug", format = "json" }
homeassistant.discovery = true
[limits]
payload = "2MiB"
depth = 8
streams = 1
keys = 2
waiting = 3
partial_matches = 4
queued_alerts = 5
forget = "30d"
[[input]]
topic = "a/{device}"
idle = "1h"
dedupe = "2s"
[[override]]
devices = "lora-*"
out_of_order = "10m"
`)
	equal(t, "gateway", cfg.Gateway, "gw-7")
	equal(t, "ignored", cfg.Ingest.Ignore, []string{
		"site/cep/status/#", "site/cep/notices/#", "site/cep/commands/#", "site/cep/alarms/#", "homeassistant/binary_sensor/edgecep/#",
	})
	equal(t, "state", cfg.State.Path, "/var/lib/edgecep/state.db")
	equal(t, "zone", cfg.Engine.Zone.String(), "Europe/Berlin")
	equal(t, "log", cfg.Log, Log{slog.LevelDebug, true})
	equal(t, "limits", cfg.Engine.Limits, detect.Limits{Streams: 1, Keys: 2, Waiting: 3, PartialMatches: 4, Forget: 30 * detect.Day})
	equal(t, "other limits", []int{cfg.Ingest.MaxPayload, cfg.Ingest.MaxDepth, cfg.QueuedAlerts}, []int{2 << 20, 8, 5})
	equal(t, "input", cfg.Engine.Inputs, []detect.InputTiming{{Timing: detect.Timing{Idle: detect.Hour}, Dedupe: 2 * detect.Second}})
	equal(t, "override", cfg.Engine.Overrides, []detect.Override{{Devices: []string{"lora-*"}, OutOfOrder: new(10 * detect.Minute)}})
}

func TestAddresses(t *testing.T) {
	for written, want := range map[string]string{
		"host": "tcp://host:1883", "host:8883": "tls://host:8883", "mqtt://host:1884/": "tcp://host:1884",
		"mqtts://host": "tls://host:8883", "SSL://[::1]:9": "tls://[::1]:9", " tcp://host ": "tcp://host:1883",
	} {
		equal(t, written, mustParse(t, fmt.Sprintf("mqtt.broker = %q", written)).MQTT.Broker, want)
	}
	for written, want := range map[string]string{
		`9641`: "127.0.0.1:9641", `"9641"`: "127.0.0.1:9641", `":9641"`: "127.0.0.1:9641", `"0.0.0.0:80"`: "0.0.0.0:80",
	} {
		equal(t, written, mustParse(t, "http.listen = "+written).HTTP.Listen, want)
	}
}

func TestSequenceRule(t *testing.T) {
	rule := mustParse(t, `
[[rule]]
name = "r"
key = ["site", "room"]
within = "10m"
after_match = "skip_to_last:a"
severity = "critical"
step = [
  { name = "a", when = "v < 3", times = "2+", until = "v > 4", consecutive = true },
  { name = "b", when = "t > avg(a.t)", times = [2, 4], link = "next", gap = "1m" },
]`).Engine.Rules[0]
	pattern := *rule.Sequence
	equal(t, "conditions", []string{pattern.Steps[0].Until.String(), pattern.Steps[1].When.String()}, []string{"v > 4", "t > avg(a.t)"})
	for i := range pattern.Steps {
		pattern.Steps[i].When, pattern.Steps[i].Until = nil, nil
	}
	equal(t, "steps", pattern.Steps, []nfa.Step{
		{Name: "a", Least: 2, Looping: true, Consecutive: true},
		{Name: "b", Least: 2, Most: 4, Looping: true, Link: nfa.Next, Gap: detect.Minute},
	})
	equal(t, "the rest", []any{pattern.Within, pattern.AfterMatch, pattern.SkipStep, len(pattern.Aggregates), len(rule.Key), rule.Severity},
		[]any{10 * detect.Minute, nfa.SkipToLast, "a", 1, 2, detect.Critical})
}

func TestTopicFields(t *testing.T) {
	schema := mustParse(t, `
input = [
  { topic = "a/{site}/{room}/{device}/{field}" },
  { topic = "b/{device}", fields = { room = "place.room" } },
]
rule = [{ name = "r", when = "site == 'x' and room == 'y' and temperature > 1" }]`).Engine.Schema
	for name, want := range map[string]bool{"site": false, "room": true, "temperature": true} {
		slot, _ := schema.Lookup(name)
		equal(t, name+" in payloads", schema.InPayload(slot), want)
	}
}

func TestSet(t *testing.T) {
	const text = "thresholds = { max_temp = 80, mode = 'auto', armed = true }"
	equal(t, "thresholds", mustParse(t, text, "max_temp=-5.5", "mode = off", "armed=false").Engine.ThresholdsFor("any")[0], expr.Number(-5.5))
	for set, want := range map[string]string{
		"max_tmp=1": `did you mean "max_temp"`, "max_temp=8,5": "is a number", "max_temp=": "is a number", "armed=1": "true or false", "max_temp": "NAME=VALUE",
	} {
		if _, err := Parse("c", []byte(text), Options{Set: []string{set}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--set %s: got %v, want %q", set, err, want)
		}
	}
}

func TestSecretsAreReadAndNeverShown(t *testing.T) {
	t.Setenv("EDGECEP_TEST_PASSWORD", "hunter2")
	for _, mqtt := range []string{
		"username = 'gw'\npassword_file = 'secret'",
		"username = 'gw'\npassword_env = 'EDGECEP_TEST_PASSWORD'",
		"broker = 'tcp://gw:hunter2@host'",
	} {
		cfg, err := Load(writeFiles(t, map[string]string{"edgecep.toml": "[mqtt]\n" + mqtt, "secret": "\uFEFFhunter2\r\n"}), Options{})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "credentials", cfg.MQTT.Username+":"+cfg.MQTT.Password.Reveal(), "gw:hunter2")
		encoded, _ := json.Marshal(cfg.MQTT)
		if shown := fmt.Sprintf("%v %+v %#v %s", cfg, cfg, cfg, encoded); strings.Contains(shown, "hunter2") {
			t.Errorf("the password shows in %s", shown)
		}
	}
	for _, line := range []string{
		`broker = "ws://gw:hunter2@host"`, `broker = "tcp://gw:hunter2/x@host"`, `broker = "tcp://gw:hunter2%@host"`, `broker = "tcp://gw:hunter2@host:0"`,
		`broker = tcp://gw:hunter2@host`, `broker = ["tcp://gw:hunter2@host"]`, `password = "hunter2"`, `password = hunter2`, `brokr = "gw:hunter2@"`,
		"username = 'gw'\npassword_file = 'hunter2'", "username = 'gw'\npassword_env = 'hunter2'",
	} {
		if _, err := Parse("c", []byte("[mqtt]\n"+line), Options{}); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want an error without the password", line, err)
		}
	}
	equal(t, "digest", mustParse(t, "mqtt.broker = 'gw:one@host'").Digest, mustParse(t, "mqtt.broker = 'gw:two@host'").Digest)
}

func TestSkipSecrets(t *testing.T) {
	text := []byte("mqtt = { username = 'gw', password_file = 'absent', ca = 'absent.pem' }")
	if _, err := Parse("c", text, Options{SkipSecrets: true}); err != nil {
		t.Error(err)
	}
	if _, err := Parse("c", text, Options{}); err == nil || strings.Count(err.Error(), "no such file") != 2 {
		t.Errorf("got %v, want both missing files", err)
	}
}

func TestInclude(t *testing.T) {
	files := map[string]string{
		"rules.d/b.toml":     "[[rule]]\nname = 'b'\nwhen = 'v > limit'\n[[test]]\nreadings = '0s d v=1'",
		"rules.d/a.toml":     "[thresholds]\nlimit = 1\n[[rule]]\nname = 'a'\nwhen = 'v > 1'",
		"rules.d/._a.toml":   "\x00junk",
		"rules.d/a.toml.bak": "junk",
	}
	for _, include := range []string{`"rules.d"`, `"rules.d/*.toml"`, `["rules.d/a.toml", "rules.d", "*.toml"]`} {
		files["edgecep.toml"] = "include = " + include + "\n[[rule]]\nname = 'main'\nwhen = 'v < limit'"
		cfg, err := Load(writeFiles(t, files), Options{})
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, rule := range cfg.Engine.Rules {
			names = append(names, rule.Name)
		}
		equal(t, include, names, []string{"main", "a", "b"})
		equal(t, "rules of an included test", cfg.Tests[0].Rules, []string{"b"})
	}

	before, _ := Load(writeFiles(t, files), Options{})
	files["rules.d/a.toml"] += "\n# edited"
	if after, _ := Load(writeFiles(t, files), Options{}); after.Digest == before.Digest {
		t.Error("an edit of an included file keeps the digest")
	}
	files["rules.d/c.toml"] = "[mqtt]\n[thresholds]\nlimit = 2\n[[rule]]\nname = 'main'\nwhen = 'v > 1'"
	_, err := Load(writeFiles(t, files), Options{})
	for _, want := range []string{"c.toml:1: unknown key", "c.toml:3: [thresholds]: limit is already defined at", "c.toml:5: rule \"main\": the rule at"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFindStateInBrokenFile(t *testing.T) {
	for _, broken := range []string{"", "withn = 1", "[[rule]\nname = ", "[[rule]]\nwhen = '''"} {
		path := writeFiles(t, map[string]string{"edgecep.toml": "[state]\r\n# here\r\npath = '/data/s.db'\r\n[time]\r\n" + broken})
		equal(t, broken, FindState(path), State{"/data/s.db", "/data/s.db.sock"})
	}
	equal(t, "no file", FindState("absent/edgecep.toml").Path, "absent/edgecep.db")
}

func TestWindowsFileGivesTheSameResult(t *testing.T) {
	text, err := os.ReadFile("../../configs/edgecep.toml")
	if err != nil {
		t.Fatal(err)
	}
	clean, saved := mustParse(t, string(text)), mustParse(t, "\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n"))
	for i, test := range clean.Tests {
		equal(t, "test", fmt.Sprint(saved.Tests[i].Readings, saved.Tests[i].Alerts), fmt.Sprint(test.Readings, test.Alerts))
	}
	for i := range clean.Engine.Rules {
		equal(t, "rule", saved.Describe(&saved.Engine.Rules[i]), clean.Describe(&clean.Engine.Rules[i]))
	}
}

func TestDescribe(t *testing.T) {
	for rule, want := range map[string]string{
		`when = "t>8", times = 3, consecutive = true, within = "5m", clear = "t<6"`: "For each device, raise an alarm (warning) when " +
			"3 readings in a row have t > 8, in less than 5m; resolve it when t < 6.",
		`when = "t>8", for = "10m", remind = "1h"`: "For each device, raise an alarm (warning) when t > 8 has held for 10m; " +
			"resolve it when that no longer holds. Remind every 1h.",
		`silent = "5m", where = "has(t)", key = "site"`: "For each site, among readings where has(t), raise an alarm (warning) when " +
			"no reading comes for 5m; resolve it at the next reading.",
		`window = { size = "6m", slide = "1m" }, when = "avg(t)>8", times = 2, consecutive = true`: "For each device, alert (warning) when " +
			"avg(t) > 8 holds in 2 windows of 6m (sliding by 1m) in a row.",
		`within = "1m", step = [{ name = "a", when = "v<3" }, { name = "b", when = "v>3", link = "not_followed_by" }]`: "For each device, " +
			"alert (warning) when a reading has v < 3 (a), then no reading has v > 3 (b), in less than 1m.",
	} {
		cfg := mustParse(t, "rule = [{ name = 'r', "+rule+" }]")
		equal(t, rule, cfg.Describe(&cfg.Engine.Rules[0]), want)
	}
}

func TestEveryKeyIsInTheReference(t *testing.T) {
	reference, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range sections {
		for _, key := range s.keys {
			forms := []string{"`" + key + "`", "`[" + key + "]`", "`[[" + key + "]]`"}
			if !slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(string(reference), form) }) {
				t.Errorf("docs/configuration.md lacks %s of %s", key, s.header)
			}
		}
	}
}

func TestEveryInputKeyRefusesADate(t *testing.T) {
	for _, key := range inputKeys {
		if _, err := Parse("c", []byte("[[input]]\n"+key+" = 2024-01-01"), Options{}); err == nil || !strings.Contains(err.Error(), "c:2: input 1: "+key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, rules := range []int{500, 5000} {
		var text strings.Builder
		for i := range rules {
			fmt.Fprintf(&text, "thresholds.max_%d = %d\n", i, i)
		}
		for i := range rules {
			fmt.Fprintf(&text, "[[rule]]\nname = 'r%d'\nwhen = 'inlet_%[1]d - outlet_%[1]d > max_%[1]d'\ntimes = 3\nwithin = '5m'\n", i)
		}
		b.Run(fmt.Sprint(rules, " rules"), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse("c", []byte(text.String()), Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestZonesAreWrittenAlikeEverywhere(t *testing.T) {
	for _, table := range []string{"[time]", "[[input]]\ntopic = \"a\""} {
		for zone, valid := range map[string]bool{"Europe/Berlin": true, "+05:30": true, "UTC": true, "Local": false, "Berlin": false} {
			_, err := Parse("a.toml", []byte(table+"\ntimezone = \""+zone+"\"\n"), Options{})
			if (err == nil) != valid {
				t.Errorf("%s in %s: %v", zone, table, err)
			}
		}
	}
}

func TestDoubtfulTopicsAreWarnedOf(t *testing.T) {
	for topics, want := range map[string]string{
		"s/#,s/{device}/x": "an earlier input", "s/{device}/+,s/{device}/x": "an earlier input", "s/{device...},s/a": "an earlier input",
		"s/{device}/x,s/#": "", "s/{device...},s": "", "s/+/x,s/a/+": "", "#,$SYS/x": "",
		"s/*/x": "no wildcard", "s/x ": "a space", "s/{device_id}": "write {device}", "s/{id}/{device}": "",
	} {
		text := "[[rule]]\nname = \"r\"\nwhen = \"v > 1\"\n"
		for topic := range strings.SplitSeq(topics, ",") {
			text += "[[input]]\ntopic = \"" + topic + "\"\n"
		}
		cfg, err := Parse("a.toml", []byte(text), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(cfg.Warnings); !strings.Contains(got, want) || want == "" && len(cfg.Warnings) > 0 {
			t.Errorf("%s: got %s, want %q", topics, got, want)
		}
	}
}
