package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/status/statustest"
)

func request(source *statustest.Source, method, path string) (int, string) {
	recorder := httptest.NewRecorder()
	routes(source).ServeHTTP(recorder, httptest.NewRequest(method, path, nil))
	return recorder.Code, recorder.Body.String()
}

func wantAll(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("no %q in\n%s", part, body)
		}
	}
}

func TestNothingCanBeChanged(t *testing.T) {
	for _, path := range []string{"/", "/metrics", "/healthz", "/command"} {
		if code, _ := request(statustest.New(1), http.MethodPost, path); code != http.StatusMethodNotAllowed && code != http.StatusNotFound {
			t.Errorf("POST %s gave %d", path, code)
		}
	}
}

func TestHealth(t *testing.T) {
	for want, spoil := range map[string]func(*statustest.Source){
		"ok":                                   func(s *statustest.Source) { s.Agent.Config.ReloadError = "the old rules still run" },
		"not connected to the broker: refused": func(s *statustest.Source) { s.Agent.Online, s.Agent.Connection.Problem = false, "refused" },
		"state is not being saved: disk full":  func(s *statustest.Source) { s.Agent.State.Problem = "disk full" },
		"stopping":                             func(s *statustest.Source) { s.Err = errors.New("stopping") },
	} {
		source := statustest.New(0)
		spoil(source)
		code, body := request(source, http.MethodGet, "/healthz")
		if body != want+"\n" || (code == http.StatusOK) != (want == "ok") {
			t.Errorf("got %d %q, want %q", code, body, want)
		}
	}
}

func TestMetricsAreWellFormedAndNameNoDevice(t *testing.T) {
	source := statustest.New(5000)
	source.Devices[9].Lag = 2500 * detect.Millisecond
	source.Totals.Rules[1].Name = "a\"b\\c\nd\xff"
	source.Totals.Counters.Notices = []detect.Notice{{Kind: detect.NoticeLate, Count: 3, Text: "d000001"}}
	_, body := request(source, http.MethodGet, "/metrics")

	wantAll(t, body, "\nedgecep_watermark_lag_seconds 2.5\n", "\nedgecep_readings_late_total 3\n", "\nedgecep_streams 5000\n",
		`edgecep_partial_matches{rule="overheat"} 2`, `{rule="a\"b\\c\nd�"}`, "# TYPE edgecep_alerts_total counter\n")
	valid := regexp.MustCompile(`^(# HELP \w+ .+|# TYPE \w+ (gauge|counter)|\w+(\{\w+="([^"\\]|\\["\\n])*"\})? -?[0-9.]+)\n$`)
	for line := range strings.Lines(body) {
		if !valid.MatchString(line) || strings.Contains(line, "d0000") {
			t.Errorf("bad line %q", line)
		}
	}
}

func TestPageIsSmallAndInert(t *testing.T) {
	source := statustest.New(100_000)
	source.Agent.Gateway = statustest.Hostile
	source.Agent.Config.ReloadError = statustest.Hostile
	source.Devices[99_999].Device = statustest.Hostile + strings.Repeat("x", 100_000)
	source.Raise(statustest.Hostile, detect.Critical)

	for _, path := range []string{"/", "/?device=" + url.QueryEscape(statustest.Hostile)} {
		if _, body := request(source, http.MethodGet, path); strings.Contains(body, "<script") || len(body) > 20_000 {
			t.Errorf("%s gave %d bytes:\n%.20000s", path, len(body), body)
		}
	}
	_, body := request(source, http.MethodGet, "/")
	wantAll(t, body, "Devices (the 50 quietest of 100000)", "&lt;script&gt;")
	_, body = request(source, http.MethodGet, "/?device=01234")
	wantAll(t, body, "Devices (11)", "d001234", "d012349")
}
