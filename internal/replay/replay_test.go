package replay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/testkit"
	"edgecep/persist"
)

const (
	input = `
[[input]]
topic = "sensors/{device}/telemetry"
time = "ts"
`
	overheat = input + `
[[rule]]
name = "overheat"
when = "temperature > 80"
times = 3
consecutive = true
within = "5m"
`
	start = 1772442000 // 2026-03-02T09:00:00Z
)

func parse(t testing.TB, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("edgecep.toml", []byte(text), config.Options{})
	testkit.Must(t, err)
	return cfg
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// result is what a replay gave. Its alerts are "rule key kind seconds".
type result struct {
	alerts, ids []string
	stderr      string
	err         error
}

// replayed runs the rules over options' inputs, or else over stdin.
func replayed(t *testing.T, rules, stdin string, options Options) (r result) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	options.Config, options.Stdin, options.Stdout, options.Stderr = parse(t, rules), strings.NewReader(stdin), &stdout, &stderr
	options.Table.Zone = TableZone(options.Config)
	if options.Inputs == nil {
		options.Inputs = []string{"-"}
	}
	r.err, r.stderr = Run(t.Context(), options), stderr.String()
	for line := range bytes.Lines(stdout.Bytes()) {
		var alert struct {
			ID, Rule, Key, Kind string
			Time                time.Time
		}
		testkit.Must(t, json.Unmarshal(line, &alert))
		r.alerts = append(r.alerts, fmt.Sprint(alert.Rule, " ", alert.Key, " ", alert.Kind, " ", alert.Time.Unix()-start))
		r.ids = append(r.ids, alert.ID)
	}
	return r
}

func (r result) expect(t *testing.T, alerts ...string) {
	t.Helper()
	if r.err != nil || !slices.Equal(r.alerts, alerts) {
		t.Errorf("got %q and %v, want %q\n%s", r.alerts, r.err, alerts, r.stderr)
	}
}

func (r result) says(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if said := fmt.Sprint(r.stderr, r.err); !strings.Contains(said, part) {
			t.Errorf("%q is not in:\n%s", part, said)
		}
	}
}

// hot returns a line of mosquitto_sub -v for each of the seconds.
func hot(device string, seconds ...int) (lines string) {
	for _, second := range seconds {
		lines += fmt.Sprintf("sensors/%s/telemetry {\"ts\":%d,\"temperature\":90}\n", device, start+second)
	}
	return lines
}

// arriving turns a line of -v into one of -F %j.
func arriving(second int, line string) string {
	topic, payload, _ := strings.Cut(strings.TrimSpace(line), " ")
	return fmt.Sprintf(`{"tst":%d,"topic":%q,"payload":%q}`+"\n", start+second, topic, payload)
}

func TestSummaryCountsEverything(t *testing.T) {
	r := replayed(t, overheat, hot("a", 0, 10, 20, 1)+"other/topic 1\ntorn\nsensors/a/telemetry {\x1b\n", Options{})
	r.expect(t, "overheat a alert 20")
	r.says(t, "Replayed 6 messages", "1  overheat: alert", "1  late", "1  no_input", "1  undecodable", "1  unreadable_line, such as stdin:6")
	if strings.Contains(r.stderr, "\x1b") {
		t.Errorf("a device's escape reached the terminal: %q", r.stderr)
	}
}

func TestEveryLineMovesTheClock(t *testing.T) {
	const silent = input + "[[rule]]\nname = 'quiet'\nsilent = '10m'"
	first, later := arriving(0, hot("a", 0)), arriving(700, "other/topic 1")
	replayed(t, silent, first+later, Options{}).expect(t, "quiet a alert 600")

	options := Options{State: filepath.Join(t.TempDir(), "db")}
	replayed(t, silent, first, options).expect(t)
	replayed(t, silent, later, options).expect(t, "quiet a alert 600")
}

func TestDrain(t *testing.T) {
	replayed(t, overheat+"on_timeout = true", hot("a", 0), Options{}).expect(t)
	replayed(t, overheat+"on_timeout = true", hot("a", 0), Options{Drain: true}).expect(t, "overheat a timeout 300")
}

func TestTablesMergeInTimeOrder(t *testing.T) {
	const rule = "[[rule]]\nname = 'r'\nkey = 'site'\nwhen = 'temperature > 80'\ntimes = 3\nconsecutive = true"
	rows := func(text string) string {
		return "time,site,temperature\n" + strings.ReplaceAll(text, "T", "2026-03-02 09:00:")
	}
	a, b := write(t, "a.csv", rows("T50,x,90\nT10,x,90\nT30,x,90\n")), write(t, "b.csv", rows("T20,x,20\nT40,x,90\n"))
	replayed(t, rule, "", Options{Inputs: []string{a, b}}).expect(t, "r x alert 50")

	same := replayed(t, rule, rows("T00,x,90\nT00,x,90\nT00,x,91\nT01,x,90\n"), Options{})
	same.expect(t, "r x alert 1")
	same.says(t, "1  repeat")
}

func TestTablesUseTheInputsNamesAndZone(t *testing.T) {
	const rules = "[[input]]\ntopic = 'a'\ntime = 'at'\ndevice = 'id'\ntimezone = 'Europe/Berlin'\nfields = { temperature = 'temp' }\n" +
		"valid = { temperature = [0, 125] }\n[[rule]]\nname = 'r'\nwhen = 'temperature > 80'"
	r := replayed(t, rules, "at,id,temp\n2026-03-02 10:00:05,p,90\n2026-03-02 10:00:06,P,999", Options{})
	r.expect(t, "r p alert 5")
	r.says(t, "1  unreadable_cell", `"p" and "P" count as two devices`)
}

func TestUnderstandingNothingIsAnError(t *testing.T) {
	for _, c := range []struct {
		stdin, want    string
		fatalWithState bool
	}{
		{"", "no messages and no rows", false},
		{"other/topic 1", `"other/topic": no input takes the topic`, false},
		{`sensors/a/telemetry {"ts":1772442000,"temperature":"81 C"}`, "rules read temperature, but no reading", false},
		{"time,temperature\n2026-03-02,81 C", `"81 C" is not a valid temperature`, false},
		{"time,temp\n2026-03-02,81", "--field temperature=COLUMN", true},
		{"time,temperature\nnoon,81", `stdin:2: "noon" is not a time`, true},
	} {
		r := replayed(t, overheat, c.stdin, Options{})
		if r.says(t, c.want); r.err == nil {
			t.Errorf("%q: no error", c.stdin)
		}
		r = replayed(t, overheat, c.stdin, Options{State: filepath.Join(t.TempDir(), "db")})
		if r.says(t, c.want); (r.err != nil) != c.fatalWithState {
			t.Errorf("%q with a state file: %v", c.stdin, r.err)
		}
	}
	r := replayed(t, overheat+"[[rule]]\nname = 'low'\nwhen = 'voltage < 3'", hot("a", 0), Options{})
	r.expect(t)
	r.says(t, "warning: rules read voltage")
}

func TestAConfigurationWithNoRuleIsPointedOut(t *testing.T) {
	r := replayed(t, "", "time,temperature\n2026-03-02 09:00,81", Options{})
	r.expect(t)
	r.says(t, "warning: the configuration has no [[rule]]")
}

func TestAFailedProbeIsUnderstood(t *testing.T) {
	r := replayed(t, overheat, `sensors/a/telemetry {"ts":1772442000,"temperature":null}`, Options{})
	r.expect(t)
	r.says(t, "warning: rules read temperature, but no reading had a value")
}

func TestUsageErrors(t *testing.T) {
	kept := write(t, "capture", hot("a", 0))
	for want, r := range map[string]result{
		"mosquitto_sub -F %j":     replayed(t, strings.Replace(overheat, `time = "ts"`, "", 1), hot("a", 0), Options{}),
		"--date-order":            replayed(t, overheat, "time,temperature\n02/03/2026,1", Options{}),
		"no such file":            replayed(t, overheat, "", Options{Inputs: []string{kept + "x"}}),
		"--html " + kept:          replayed(t, overheat, "", Options{Inputs: []string{kept}, HTML: kept}),
		"--state " + kept:         replayed(t, overheat, "", Options{Inputs: []string{kept}, State: kept}),
		`did you mean "overheat"`: replayed(t, overheat, "", Options{Explain: &detect.Selector{Rule: "overheet"}}),
	} {
		r.says(t, want)
		if _, ok := errors.AsType[UsageError](r.err); !ok {
			t.Errorf("%s: not a usage error: %v", want, r.err)
		}
	}
}

func TestExplainIsNarrowedAndLeavesAlertsClean(t *testing.T) {
	r := replayed(t, overheat, hot("left", 0, 10, 20)+hot("right", 0, 10, 20), Options{Explain: &detect.Selector{Rule: "over*", Key: "left"}})
	r.expect(t, "overheat left alert 20", "overheat right alert 20")
	if r.says(t, "started", "temperature = 90"); strings.Contains(r.stderr, "right") {
		t.Errorf("another key was explained:\n%s", r.stderr)
	}
}

func TestPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	replayed(t, overheat, hot("boiler-7", 0, 10, 20), Options{HTML: path}).expect(t, "overheat boiler-7 alert 20")
	if page, err := os.ReadFile(path); err != nil || !bytes.Contains(page, []byte("boiler-7")) {
		t.Errorf("the page lacks the device: %v", err)
	}
}

func savedRecords(t *testing.T, path string) map[string]string {
	t.Helper()
	store, err := persist.Open(path, persist.Options{ReadOnly: true})
	testkit.Must(t, err)
	records := map[string]string{}
	for key, value := range store.Records() {
		records[string(key)] = string(value)
	}
	testkit.Must(t, store.Close())
	return records
}

func TestStateKeepsAnAgentsRecords(t *testing.T) {
	path, agents := filepath.Join(t.TempDir(), "db"), map[string]string{"ai": "client", "g": "site-4", "q\x01": "an alert", "z": ""}
	store, err := persist.Open(path, persist.Options{})
	testkit.Must(t, err)
	testkit.Must(t, store.Commit(func(yield func(key, value []byte) bool) {
		for key, value := range agents {
			yield([]byte(key), []byte(value))
		}
	}))
	if r := replayed(t, overheat, hot("a", 0), Options{State: path}); !errors.Is(r.err, persist.ErrLocked) {
		t.Errorf("a file in use gave %v", r.err)
	}
	testkit.Must(t, store.Close())

	replayed(t, overheat, hot("a", 0, 10), Options{State: path}).expect(t)
	before := savedRecords(t, path)
	failed := replayed(t, overheat, hot("a", 20), Options{State: path, Inputs: []string{"-", write(t, "bad.csv", "a,b\n1,2")}})
	if failed.err == nil || !maps.Equal(savedRecords(t, path), before) {
		t.Errorf("a failed replay changed the state: %v", failed.err)
	}
	halves, whole := replayed(t, overheat, hot("a", 20), Options{State: path, Drain: true}), replayed(t, "gateway = 'site-4'"+overheat, hot("a", 0, 10, 20), Options{})
	if len(whole.ids) != 1 || !slices.Equal(halves.ids, whole.ids) {
		t.Errorf("got ids %q, want %q", halves.ids, whole.ids)
	}
	after := savedRecords(t, path)
	maps.DeleteFunc(after, func(key, _ string) bool { return key[0] == 'd' })
	if !maps.Equal(after, agents) {
		t.Errorf("the agent's records are now %q", after)
	}
}

func TestAlertsComeOutWhileAPipeWaits(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, feed := io.Pipe()
	alerts, stdout := io.Pipe()
	defer feed.Close()
	var stderr bytes.Buffer
	options, done := Options{Config: parse(t, overheat), Inputs: []string{"-"}, Stdin: stdin, Stdout: stdout, Stderr: &stderr}, make(chan error)
	go func() { done <- Run(ctx, options) }()
	_, err := io.WriteString(feed, hot("a", 0, 10, 20, 30))
	testkit.Must(t, err)
	line, err := bufio.NewReader(alerts).ReadString('\n')
	testkit.Must(t, err)
	interrupt()
	if err := <-done; !errors.Is(err, errInterrupted) || !strings.Contains(line, `"overheat"`) || !strings.Contains(stderr.String(), "Replayed 4 messages") {
		t.Errorf("got %s, then %v and %s", line, err, &stderr)
	}
}

func TestTerminalTableKeepsDevicesTextHarmless(t *testing.T) {
	var out bytes.Buffer
	p := newPrinter(&out, io.Discard, &progress{})
	p.asTable = true
	p.alert(&detect.Alert{Rule: "hot", Key: "a\x1b[2J", Kind: detect.KindAlert, Time: start * detect.Second, Message: "x\ny", Assumed: true})
	testkit.Must(t, p.flush())
	want := `TIME RULE KEY KIND MESSAGE 2026-03-02T09:00:00Z hot a\x1b[2J alert x\ny (assumed)`
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got %s", got)
	}
}

func TestProgressBar(t *testing.T) {
	var out bytes.Buffer
	p := &progress{terminal: &out, stage: "reading", total: 200}
	p.add(100)
	p.clear()
	if want := eraseLine + "reading [===============               ]  50%" + eraseLine; out.String() != want {
		t.Errorf("got %q", &out)
	}
}
