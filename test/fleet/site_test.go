//go:build e2e

// Package fleet tests what operators use, through the real binary and Mosquitto.
package fleet

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"edgecep/internal/status"
	"edgecep/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const rules = `
[[input]]
topic = "sensors/{device}"

[[rule]]
name = "overheat"
when = "temperature > 80"
times = 2
clear = "temperature < 75"
`

// site is a broker, an agent that has subscribed, and a client that hears everything.
type site struct {
	*testkit.Agent
	t      *testing.T
	broker *testkit.Mosquitto
	client *testkit.Client
}

// startSite takes more of the configuration, which begins inside [mqtt].
func startSite(t *testing.T, settings string) *site {
	t.Helper()
	s := &site{t: t, broker: testkit.StartMosquitto(t)}
	s.client = s.broker.Connect(t, "edgecep/#", "homeassistant/#")
	s.Agent = testkit.NewAgent(t, testkit.Config(s.broker.URL(), settings+rules))
	s.StartOnline()
	return s
}

func overheat(client *testkit.Client, device string) {
	client.Publish("sensors/"+device, `{"temperature": 81}`)
	client.Publish("sensors/"+device, `{"temperature": 82}`)
}

// raise returns once the device's alarm is raised, whether or not it is announced.
func (s *site) raise(device string) {
	s.t.Helper()
	overheat(s.client, device)
	testkit.WaitFor(s.t, "the alarm", func() bool { return len(s.report(device).Alarms) == 1 })
}

// want runs a command, and requires an exit status and some text in its output.
func (s *site) want(exit int, text, command string, args ...string) string {
	s.t.Helper()
	result := s.Command(command, args...)
	if result.Status != exit || !strings.Contains(result.Stdout+result.Stderr, text) {
		s.t.Fatalf("%s %q gave %+v, want %d and %q", command, args, result, exit, text)
	}
	return result.Stdout
}

func (s *site) report(args ...string) (report status.Report) {
	s.t.Helper()
	testkit.Must(s.t, json.Unmarshal([]byte(s.want(0, "", "status", append(args, "--json")...)), &report))
	return report
}

// listenOnLoopback returns the settings for an HTTP listener that name only its port, and its URL.
func listenOnLoopback(t *testing.T) (settings, url string) {
	address := testkit.FreeAddress(t)
	return "[http]\nlisten = \"" + strings.TrimPrefix(address, "127.0.0.1") + "\"\n", "http://" + address
}

func get(t *testing.T, url string) (int, string) {
	t.Helper()
	response, err := http.Get(url)
	testkit.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return response.StatusCode, string(body)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%.5000s", part, text)
		}
	}
}
