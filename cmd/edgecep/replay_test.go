package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

// typed runs a command line in the current folder, and returns its status and both of its outputs.
func typed(t *testing.T, line, stdin string) (int, string) {
	var out strings.Builder
	return Run(t.Context(), strings.Fields(line), strings.NewReader(stdin), &out, &out), out.String()
}

func TestReplayFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("edgecep.toml", []byte("thresholds.limit = 80\n[[rule]]\nname = 'hot'\nwhen = 'temperature > limit'"), 0o600); err != nil {
		t.Fatal(err)
	}
	const table = "n;when;mote;T\n2;02/03/2026 10:00;a;81,500\n"
	for _, c := range []struct {
		flags  string
		status int
		want   string
	}{
		{"--time when --date-order dmy --timezone Europe/Berlin --decimal comma", exitSuccess, `"key":"stdin","kind":"alert","severity":"warning","time":"2026-03-02T09:00:00Z"`},
		{"--time n --time-step 5s --time-start 2026-01-01 --device mote --decimal comma", exitSuccess, `"key":"a","kind":"alert","severity":"warning","time":"2026-01-01T00:00:10Z"`},
		{"--time n --decimal comma --set limit=85 --rule hot", exitSuccess, "temperature = 81.5"},
		{"--time n", exitUsage, "--decimal"},
		{"--time when", exitUsage, "--date-order"},
		{"--time mote", exitFailure, `"a" is not a time`},
		{"--timezone Mars/Olympus", exitUsage, "--timezone"},
		{"--time-step 5", exitUsage, "--time-step"},
		{"--time-start 2026-01-01", exitUsage, "--time-step"},
		{"--decimal dot", exitUsage, "comma or point"},
		{"--field T", exitUsage, "NAME=COLUMN"},
		{"--time n --decimal comma --field place=mote", exitSuccess, "1 alert"},
	} {
		if status, out := typed(t, "replay -c edgecep.toml --field temperature=T - "+c.flags, table); status != c.status || !strings.Contains(out, c.want) {
			t.Errorf("%s: exit status %d, want %d and %s in:\n%s", c.flags, status, c.status, c.want, out)
		}
	}
}

func TestInitFromACaptureNeverOverwrites(t *testing.T) {
	t.Chdir(t.TempDir())
	const capture = `sensors/a/telemetry {"ts":1772442000,"temperature":4}`
	for _, c := range []struct {
		line   string
		status int
	}{
		{"init - --broker tcp://me:secret@127.0.0.1:1", exitUsage},
		{"init -", exitSuccess},
		{"init -", exitUsage},
		{"check -c edgecep.toml", exitSuccess},
		{"test -c edgecep.toml", exitSuccess},
		{"replay -c edgecep.toml -", exitSuccess},
	} {
		if status, out := typed(t, c.line, capture); status != c.status || strings.Contains(out, "secret") {
			t.Errorf("%s: exit status %d, want %d:\n%s", c.line, status, c.status, out)
		}
	}
}

// firstWrite keeps what is written, and then ends a command.
type firstWrite struct {
	strings.Builder
	end context.CancelFunc
}

func (w *firstWrite) Write(data []byte) (int, error) {
	defer w.end()
	return w.Builder.Write(data)
}

func TestInitAndWatchListenToABroker(t *testing.T) {
	t.Chdir(t.TempDir())
	broker := testkit.StartEmbedded(t)
	broker.Connect(t).PublishAll(testkit.Message{Topic: "zigbee2mqtt/cellar", Payload: `{"temperature":4.5}`, Retained: true})
	testkit.WaitFor(t, "init to hear the device", func() bool {
		status, out := typed(t, "init --for 200ms --broker "+broker.URL(), "")
		return status == exitSuccess && strings.Contains(out, "preset zigbee2mqtt")
	})
	ctx, cancel := context.WithCancel(t.Context())
	stdout, stderr := &firstWrite{end: cancel}, &strings.Builder{}
	status := Run(ctx, strings.Fields("watch -c edgecep.toml --for 1m"), nil, stdout, stderr)
	if got := stdout.String(); status != exitSuccess || !strings.Contains(got, "cellar") || !strings.Contains(got, "temperature=4.5") {
		t.Errorf("exit status %d:\n%s%s", status, stdout, stderr)
	}
}
