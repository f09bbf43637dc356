//go:build e2e

package test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

// siteInputs takes readings with a time, without one, and in batches. The marker rule shows how far the agent has got.
const siteInputs = `
[time]
out_of_order = "500ms"

[[input]]
topic = "timed/{device}"
time = "ts"

[[input]]
topic = "untimed/{device}"

[[input]]
topic = "batch"
device = "id"

[[rule]]
name = "marker"
when = "marker != 'none'"
severity = "info"
topic = "marker"
`

const siteOverheat = `
[[rule]]
name = "overheat"
when = "temperature > 80"
times = 3
consecutive = true
within = "5m"
clear = "temperature < 75"
`

// site is Mosquitto, an agent, and a client that plays the devices and hears the alerts.
type site struct {
	*testkit.Client
	t      *testing.T
	broker *testkit.Mosquitto
	agent  *testkit.Agent
}

// siteWith does not start the agent.
func siteWith(t *testing.T, rules string, brokerSettings ...string) *site {
	s := &site{t: t, broker: testkit.StartMosquitto(t, brokerSettings...)}
	s.agent = testkit.NewAgent(t, testkit.Config(s.broker.URL(), siteInputs+rules))
	s.listen()
	return s
}

// reading publishes a temperature, stamped so many seconds into a morning long past.
func (s *site) reading(device string, second int, temperature float64) {
	s.t.Helper()
	s.Publish("timed/"+device, fmt.Sprintf(`{"ts":%d,"temperature":%g}`, 1772442000+second, temperature))
}

// settled waits until all that was published has been matched and its alerts heard, and returns them, repeats included.
func (s *site) settled() []testkit.Alert {
	s.t.Helper()
	s.waitSaved()
	s.agent.WaitStatus("the agent to finish", func(s testkit.Status) bool { return s.Waiting == 0 && s.Queued == 0 })
	heard := rand.Text()
	s.Publish("marker", heard)
	s.WaitMessage("marker", heard)
	return s.Alerts()
}

// requireAlerts requires these alerts, each as "RULE KEY KIND", in any order. A repeat with the same id counts once.
func (s *site) requireAlerts(want ...string) []testkit.Alert {
	s.t.Helper()
	alerts := testkit.Distinct(s.settled())
	var got []string
	for _, a := range alerts {
		got = append(got, a.Rule+" "+a.Key+" "+a.Kind)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.t.Fatalf("alerts %q, want %q", got, want)
	}
	return alerts
}

// waitSaved waits until all that was published is on disk, as it must be before the marker's alert is sent.
func (s *site) waitSaved() {
	s.t.Helper()
	marker := rand.Text()
	s.Publish("untimed/marker", `{"marker":"`+marker+`"}`)
	s.WaitMessage("marker", marker)
}

func (s *site) status() testkit.Status {
	s.t.Helper()
	return s.agent.WaitStatus("the status", func(testkit.Status) bool { return true })
}

// siteBatch is one message with a reading for each of n devices, numbered from first.
func siteBatch(prefix string, first, n int, fields string) testkit.Message {
	readings := make([]string, n)
	for i := range readings {
		readings[i] = fmt.Sprintf(`{"id":"%s%d",%s}`, prefix, first+i, fields)
	}
	return testkit.Message{Topic: "batch", Payload: "[" + strings.Join(readings, ",") + "]"}
}

// startBehindProxy starts the agent with these rules, on a link that can be made to fail.
func (s *site) startBehindProxy(rules string) *testkit.Proxy {
	link := s.broker.StartProxy(s.t)
	s.agent.Configure(testkit.Config(link.URL(), siteInputs+rules))
	s.agent.StartOnline()
	return link
}

// restartBroker makes the broker forget its sessions, and the site the alerts that it has heard.
func (s *site) restartBroker() {
	s.broker.Kill()
	s.broker.Start()
	s.listen()
}

func (s *site) listen() {
	s.Client = s.broker.Connect(s.t, "edgecep/alerts/#", "edgecep/notices/#", "marker")
}
