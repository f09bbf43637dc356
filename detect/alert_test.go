package detect_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/pipeline"
	"edgecep/mqtt"
)

// alertsFor sends device a's payloads ten seconds apart, and lets time run out.
func alertsFor(t *testing.T, rules string, payloads ...string) []*detect.Alert {
	t.Helper()
	s := newSite(parse(t, rules+scriptInputs), false)
	for _, payload := range payloads {
		s.send(pipeline.Message{Topic: "untimed/a", Payload: payload})
		s.wait(10 * detect.Second)
	}
	s.wait(detect.Hour)
	return s.alerts
}

func TestMessages(t *testing.T) {
	const head = "[thresholds]\nmax_temp = 80\n[[rule]]\nname = 'hot'\n"
	for rule, want := range map[string]string{
		"when = 't > max_temp'\ntimes = 2":                                                     "hot on a: t 83.46 (max_temp 80), 2 readings in 10s",
		"when = 't > max_temp'\nfor = '10s'":                                                   "hot on a: t 83.46 (max_temp 80) for 10s",
		"when = 'avg(t) > max_temp'\nwindow = { size = '1m' }":                                 "hot on a: avg(t) 82.23 (max_temp 80) over 1m",
		"silent = '5m'\nwhere = 't < max_temp + 10'":                                           "hot on a: no reading where t < max_temp + 10 for 5m",
		"when = 't > max_temp + 2'\nmessage = '{key} is at {t:.1} > {max_temp}'":               "a is at 83.5 > 80",
		"when = 't > max_temp + 2'\nmessage = '{{{i}}} {room} {absent}'":                       "{0.00123} 007 unknown",
		"when = 't > max_temp'\ntimes = 2\nmessage = '{count(hot)} {hot.t} {severity} {time}'": "2 83.46 warning 2026-03-02T09:00:10Z",
		"when = 'max(t) > max_temp'\nwindow = { size = '1m' }\nmessage = '{max( t )} {room}'":  "83.46 007",
	} {
		alerts := alertsFor(t, head+rule, `{"t":81}`, `{"t":83.456789,"i":0.00123456,"room":"007"}`)
		if len(alerts) != 1 || alerts[0].Message != want {
			t.Errorf("%s\n got %s\nwant %s", rule, asJSON(alerts), want)
		}
	}
}

func asJSON(alerts []*detect.Alert) (text []byte) {
	for _, alert := range alerts {
		text = alert.AppendJSON(text)
	}
	return text
}

func TestAnAlarmAsPublished(t *testing.T) {
	alerts := alertsFor(t, `
[[rule]]
name = "hot"
when = "t > 80"
clear = "t < 70"
severity = "critical"
include = ["door"]
topic = "{room}/{kind}"
`, `{"t":81,"door":true,"room":"a/b+"}`, `{"t":60}`)
	want := fmt.Sprintf(`{"id":"%s","gateway":"gw","rule":"hot","key":"a","kind":"alert","severity":"critical","time":"2026-03-02T09:00:00Z",`+
		`"message":"hot on a: t 81","steps":{"hot":[{"device":"a","time":"2026-03-02T09:00:00Z","fields":{"t":81,"door":true,"room":"a/b+"}}]}}`+
		`{"id":"%s","gateway":"gw","rule":"hot","key":"a","kind":"resolved","severity":"critical","time":"2026-03-02T09:00:10Z",`+
		`"message":"Resolved after 10s: hot on a: t 60","resolves":"%[1]s","steps":{"clear":[{"device":"a","time":"2026-03-02T09:00:10Z","fields":{"t":60}}]}}`,
		alerts[0].ID, alerts[1].ID)
	if string(asJSON(alerts)) != want {
		t.Errorf("got  %s\nwant %s", asJSON(alerts), want)
	}
	if alerts[0].Topic != "a%2Fb%2B/alert" || alerts[1].Topic != "a%2Fb%2B/resolved" {
		t.Errorf("topics %q and %q", alerts[0].Topic, alerts[1].Topic)
	}
}

func TestIdsDifferBetweenGatewaysAndAfterLostState(t *testing.T) {
	cfg, ids := parse(t, "[[rule]]\nname = 'hot'\nwhen = 't > 80'\n"+scriptInputs), map[string]bool{}
	for _, gateway := range []string{"north", "south"} {
		for salt := range uint64(2) {
			p := pipeline.New(cfg, gateway, nil)
			p.Reseed(salt)
			p.Advance(detect.Clock{Wall: start})
			p.Deliver(&pipeline.Message{Topic: "untimed/a", Payload: `{"t":81}`})
			ids[p.Take().Alerts[0].ID] = true
		}
	}
	if len(ids) != 4 {
		t.Errorf("four alerts have the ids %v", ids)
	}
}

func TestTemplateErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{t": "not closed", "t}": "has no {", "{}": "names nothing", "{t:.x}": "decimals", "{avg(t)}": "need a window",
	} {
		if _, err := detect.ParseTemplate(text, detect.TemplateScope{Schema: expr.NewSchema()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestMatchPattern(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"freezer-*", "freezer-1", true}, {"freezer-*", "freezer", false}, {"*", "", true}, {"*/2", "barn/cold/2", true},
		{"k?che", "küche", true}, {"a*b*c", "abxbc", true}, {"a*b", "abx", false}, {"", "a", false}, {"[a]", "[a]", true},
	} {
		if got := detect.MatchPattern(c.pattern, c.text); got != c.want {
			t.Errorf("%q against %q: %v", c.pattern, c.text, got)
		}
	}
}

func FuzzDevicesTextStaysText(f *testing.F) {
	for _, seed := range []string{"a/b", "+", "#", "$SYS", "\x00", "\xff", "\ufffe", "\u0085", `"\`, "{t}", "{{", "50%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		level := detect.EscapeTopic(text)
		if err := mqtt.CheckTopic("a/" + level); len(text) < 1000 && err != nil || strings.Contains(level, "/") || strings.HasPrefix(level, "$") {
			t.Errorf("%q became the level %q: %v", text, level, err)
		}
		var decoded struct{ Key string }
		err := json.Unmarshal((&detect.Alert{Key: text}).AppendJSON(nil), &decoded)
		if err != nil || utf8.ValidString(text) && decoded.Key != text {
			t.Errorf("%q came back as %q: %v", text, decoded.Key, err)
		}
		if template, err := detect.ParseTemplate(text, detect.TemplateScope{Schema: expr.NewSchema()}); (template == nil) == (err == nil) {
			t.Errorf("%q gave %v and %v", text, template, err)
		}
	})
}
