package detect_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/pipeline"
)

const scriptInputs = `
[[input]]
topic = "timed/{device}/#"
time = "ts"

[[input]]
topic = "untimed/{device}/#"
`

// TestScripts runs testdata/*.txt. Each script is "== title", a configuration, and after "--" its lines:
//
//	20s a temperature=81     20 s after the start, device a reports; a/heat is a second topic
//	                         ts=-1h is its clock's error; ts=unset, ts=never (no key "time"); retained; backlog
//	20s tick                 also: offline, online, clock BY, mute KEY PERIOD, ack KEY, forget KEY, drain, edit OLD NEW
//	> alert warm a 20s       what the line above publishes, then: approximate, assumed, suppressed=N
//	! late 2                 the count of a kind of notice so far
//
// A title that ends in "(no arrival times)" delivers the messages as a capture without them would.
// Every script must also hold, with the same ids, with a restart after every line and with extra ticks.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, script := range strings.Split("\n"+string(text), "\n== ")[1:] {
			title, script, _ := strings.Cut(script, "\n")
			t.Run(title, func(t *testing.T) {
				noArrival := strings.HasSuffix(title, "(no arrival times)")
				want := (&player{t: t, noArrival: noArrival}).play(script)
				sameLines(t, "with restarts", (&player{t: t, noArrival: noArrival, restarts: true}).play(script), want)
				sameLines(t, "with ticks", (&player{t: t, noArrival: noArrival, ticks: true}).play(script), want)
			})
		}
	}
}

type player struct {
	*site
	t                          *testing.T
	noArrival, restarts, ticks bool
	configText                 string
	now                        detect.Micros
}

func (p *player) play(script string) []string {
	rules, lines, _ := strings.Cut(script, "\n--\n")
	p.configText = rules + scriptInputs
	p.site = newSite(parse(p.t, p.configText), p.noArrival)
	var got, want []string
	for line := range strings.Lines(lines) {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] == ">":
			want = append(want, strings.Join(words, " "))
		case words[0] == "!":
			if count := strconv.Itoa(p.notices[detect.NoticeKind(words[1])].Count); count != words[2] {
				p.t.Errorf("%s notices: %s, want %s", words[1], count, words[2])
			}
		default:
			before := len(p.alerts)
			p.do(words)
			got, want = append(got, strings.Join(words, " ")), append(want, strings.Join(words, " "))
			for _, alert := range p.alerts[before:] {
				got = append(got, brief(alert))
			}
		}
	}
	sameLines(p.t, fmt.Sprintf("restarts %v, ticks %v", p.restarts, p.ticks), got, want)
	ids := map[string]bool{}
	for _, alert := range p.alerts {
		if ids[alert.ID] {
			p.t.Errorf("id %s is used twice", alert.ID)
		}
		ids[alert.ID] = true
	}
	return p.published(nil)
}

func (p *player) duration(text string) detect.Micros {
	d, err := expr.ParseDuration(strings.TrimLeft(text, "+-"))
	if err != nil {
		p.t.Fatal(err)
	}
	if text[0] == '-' {
		return -d
	}
	return d
}

func (p *player) do(words []string) {
	elapsed := p.duration(words[0]) - p.now
	p.now += elapsed
	if p.ticks {
		for range 7 {
			p.wait(elapsed / 8)
		}
		elapsed -= elapsed / 8 * 7
	}
	p.wait(elapsed)
	switch words[1] {
	case "tick":
	case "offline", "online":
		p.offline = words[1] == "offline"
	case "clock":
		p.setClock(p.duration(words[2]))
	case "mute":
		p.Mute(detect.Selector{Rule: "*", Key: words[2]}, p.duration(words[3]), "repairs")
	case "ack":
		p.Acknowledge(detect.Selector{Rule: "*", Key: words[2]})
	case "forget":
		p.Forget(words[2])
	case "drain", "finish":
		p.Finish(words[1] == "drain")
	case "edit":
		p.edit(words[2], words[3])
	default:
		p.send(p.message(words[1], words[2:]))
	}
	if p.collect(); p.restarts {
		p.restart()
	}
}

func (p *player) edit(from, to string) {
	if !strings.Contains(p.configText, from) {
		p.t.Fatalf("the configuration has no %q", from)
	}
	p.configText = strings.Replace(p.configText, from, to, 1)
	if p.config = parse(p.t, p.configText); p.restarts {
		p.restart()
	} else {
		p.Reconfigure(p.config)
	}
}

func (p *player) message(device string, words []string) pipeline.Message {
	m := pipeline.Message{Retained: slices.Contains(words, "retained"), Backlog: slices.Contains(words, "backlog")}
	prefix, stamp, fields := "timed/", (start+p.now)/detect.Millisecond, []string{}
	for _, word := range words {
		switch name, value, isField := strings.Cut(word, "="); {
		case word == "ts=never":
			prefix, stamp = "untimed/", 0
		case word == "ts=unset":
			stamp = 19
		case name == "ts":
			stamp += p.duration(value) / detect.Millisecond
		case isField:
			fields = append(fields, fmt.Sprintf("%q:%q", name, value))
		}
	}
	m.Topic, m.Payload = prefix+device, fmt.Sprintf("{%s}", strings.Join(append(fields, fmt.Sprint(`"ts":`, stamp)), ","))
	return m
}

func brief(a *detect.Alert) string {
	offset := expr.FormatDuration(max(a.Time-start, start-a.Time))
	if a.Time < start {
		offset = "-" + offset
	}
	line := fmt.Sprintf("> %s %s %s %s", a.Kind, a.Rule, a.Key, offset)
	if a.Approximate {
		line += " approximate"
	}
	if a.Assumed {
		line += " assumed"
	}
	if a.Suppressed > 0 {
		line += fmt.Sprint(" suppressed=", a.Suppressed)
	}
	for _, count := range a.Counts {
		line += fmt.Sprintf(" %s=%s", count.Name, count.Value)
	}
	return line
}
