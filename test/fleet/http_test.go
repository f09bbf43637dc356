//go:build e2e

package fleet

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

func TestMetricsAndHealthFollowTheAgent(t *testing.T) {
	settings, url := listenOnLoopback(t)
	s := startSite(t, settings)
	s.WaitLog(url)
	s.client.Publish("sensors/warming", `{"temperature": 81}`)
	s.client.Publish("sensors/broken", `{"temperature": `)
	s.raise("boiler")

	_, metrics := get(t, url+"/metrics")
	wantAll(t, metrics, "\nedgecep_online 1\n", "\nedgecep_readings_total 3\n", `edgecep_notices_total{kind="undecodable"} 1`,
		`edgecep_alarms_raised{rule="overheat"} 1`, `edgecep_partial_matches{rule="overheat"} 1`)
	for _, name := range []string{"state_commits_total", "state_written_bytes_total", "state_last_commit_seconds"} {
		if strings.Contains(metrics, "\nedgecep_"+name+" 0\n") {
			t.Errorf("%s is 0 after an alert", name)
		}
	}

	waitHealth := func(wantCode int, wantText string) {
		t.Helper()
		testkit.WaitFor(t, wantText, func() bool {
			code, text := get(t, url+"/healthz")
			return code == wantCode && strings.HasPrefix(text, wantText)
		})
	}
	waitHealth(http.StatusOK, "ok")
	s.broker.Stop()
	waitHealth(http.StatusServiceUnavailable, "not connected to the broker")
	s.broker.Start()
	waitHealth(http.StatusOK, "ok")
}

func TestRulesRunWhenThePortIsTaken(t *testing.T) {
	settings, url := listenOnLoopback(t)
	squatter, err := net.Listen("tcp", strings.TrimPrefix(url, "http://"))
	testkit.Must(t, err)
	defer squatter.Close()
	s := startSite(t, settings)
	s.WaitLog("cannot listen")
	s.raise("boiler")
	s.client.WaitAlerts(1)
}

func TestPageOnAPhone(t *testing.T) {
	const hostile = `<img src=x onerror=alert(1)>"'&amp;`
	settings, url := listenOnLoopback(t)
	s := startSite(t, settings)
	s.raise(hostile)
	s.raise(strings.Repeat("long", 50))

	browser := testkit.StartBrowser(t)
	browser.Open(url+"/", 360, 740)
	var page struct {
		Text            string
		Width, Elements int
	}
	browser.Eval(`({text: document.body.innerText, width: document.documentElement.scrollWidth,
		elements: document.querySelectorAll("img, script").length})`, &page)
	wantAll(t, page.Text, "online", "Alarms (2)", hostile+" · overheat")
	fetched := slices.DeleteFunc(browser.Requests, func(request string) bool { return strings.HasPrefix(request, "data:") })
	if page.Width > 360 || page.Elements > 0 || len(browser.Problems) > 0 || len(fetched) != 1 {
		t.Errorf("the page is %d wide with %d foreign elements; it asked for %v, with the problems %v",
			page.Width, page.Elements, fetched, browser.Problems)
	}
}

func TestStatusAndPageOf100000Devices(t *testing.T) {
	const devices = 100_000
	settings, url := listenOnLoopback(t)
	s := startSite(t, settings+"[[input]]\ntopic = \"batch\"\ndevice = \"id\"\n")
	for first := 0; first < devices; first += 1000 {
		var readings []string
		for i := range 1000 {
			readings = append(readings, fmt.Sprintf(`{"id": "d%06d", "temperature": 20}`, first+i))
		}
		s.client.Publish("batch", "["+strings.Join(readings, ",")+"]")
	}
	testkit.WaitFor(t, "every device", func() bool { return s.report("--limit", "1").Streams == devices })

	text := s.want(0, "Devices (the 40 quietest of 100000)", "status")
	_, page := get(t, url+"/")
	_, metrics := get(t, url+"/metrics")
	if size := max(len(text), len(page), len(metrics)); size > 20_000 {
		t.Errorf("an answer has %d bytes", size)
	}
	if listed := s.report().Devices; len(listed) != devices || listed[devices-1].Device != "d099999" {
		t.Errorf("the JSON lists %d devices", len(listed))
	}

	// Nobody reads this answer, which is larger than any buffer on its way.
	unread := testkit.Native.Command(t, "status", "--json", "-c", s.ConfigPath())
	pipe, err := unread.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, unread.Start())
	_, err = pipe.Read(make([]byte, 1))
	testkit.Must(t, err)
	s.raise("boiler")
	s.client.WaitAlerts(1)
	s.Stop()
	pipe.Close()
	if unread.Wait() == nil {
		t.Error("an answer that was cut short passed as whole")
	}
}
