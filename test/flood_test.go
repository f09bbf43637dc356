//go:build e2e

package test

import (
	"fmt"
	"testing"

	"edgecep/internal/testkit"
)

func TestWithTheBrokerAwayTheLeastSevereAlertsGoFirst(t *testing.T) {
	const rules = `
[limits]
queued_alerts = 5 # Fifty, since the link seems sound while they are queued.

[[rule]]
name = "door"
when = "open"
severity = "info"

[[rule]]
name = "warm"
when = "temperature > 8"

[[rule]]
name = "leak"
when = "wet"
severity = "critical"
`
	s := siteWith(t, rules)
	link := s.startBehindProxy(rules)
	link.Set(testkit.LoseFromClient)
	s.PublishAll(
		siteBatch("early", 0, 10, `"wet":true`), siteBatch("d", 0, 300, `"open":true`), siteBatch("d", 0, 100, `"temperature":9`),
		siteBatch("d", 300, 300, `"open":true`), siteBatch("late", 0, 10, `"wet":true`))
	status := s.agent.WaitStatus("every alert", func(s testkit.Status) bool { return s.Counters.Alerts == 720 })
	if status.Queued != 50 || status.Noticed("queue_limit") != 670 {
		t.Errorf("%d queued and %d dropped", status.Queued, status.Noticed("queue_limit"))
	}
	s.agent.Kill()
	link.Set(testkit.Refuse)
	s.agent.Start()
	s.agent.WaitStatus("a start without the broker", func(s testkit.Status) bool { return s.Connection.Problem != "" })
	link.Set(testkit.Healthy)

	s.WaitAlerts(50)
	alerts, heard := testkit.Distinct(s.settled()), map[string]int{}
	for i, a := range alerts {
		if heard[a.Rule]++; (a.Rule == "leak") != (i < 20) {
			t.Errorf("alert %d is %s for %s", i, a.Rule, a.Key)
		}
	}
	if heard["leak"] != 20 || heard["warm"] != 30 || len(alerts) != 50 {
		t.Errorf("heard %v", heard)
	}
}

func TestAFloodLosesNothing(t *testing.T) {
	const n = 35_000
	s := siteWith(t, workloadRules, workloadQueue)
	s.agent.StartOnline()
	// The whole flood waits at the broker, and comes as fast as the agent takes it.
	s.agent.Stop()
	s.PublishAll(workloadMessages("untimed", n)...)
	s.agent.Start()
	sevenths := 0
	for _, a := range testkit.Distinct(s.settled()) {
		if a.Rule == "seventh" {
			sevenths++
		}
	}
	peak := s.agent.PeakMemory()
	t.Logf("peak memory %d MiB", peak>>20)
	if sevenths != n/2/7 || peak > 40<<20 {
		t.Errorf("%d of %d alerts", sevenths, n/2/7)
	}
}

func TestAMillionMadeUpDevicesDoNotBlindTheRealOnes(t *testing.T) {
	const names, batch, limit = 1_000_000, 2000, 200_000
	s := siteWith(t, siteOverheat)
	s.agent.StartOnline()
	s.reading("boiler", 0, 70)
	s.reading("boiler", 1, 81)
	// The pump and the marker are established by having been heard twice, and have nothing under way.
	for i := range 2 {
		s.reading("pump", i, 70)
		s.waitSaved()
	}
	var peakAtLimit int64
	for first := 0; first < names; first += batch {
		s.PublishAll(siteBatch("made-up-", first, batch, `"temperature":99`))
		if first == limit {
			s.waitSaved()
			peakAtLimit = s.agent.PeakMemory()
		}
	}
	for i := range 3 {
		s.reading("pump", 2+i, 90)
	}
	s.reading("boiler", 2, 82)
	s.reading("boiler", 3, 83)
	s.requireAlerts("overheat boiler alert", "overheat pump alert")

	status, peak, size := s.status(), s.agent.PeakMemory(), len(s.stateFile())
	t.Logf("%d streams, %d refused; peak memory %d MiB at the limit and %d MiB at the end; a file of %d MiB",
		status.Streams, status.Noticed("stream_limit"), peakAtLimit>>20, peak>>20, size>>20)
	if status.Streams > limit || status.Noticed("stream_limit") < names-limit || peak > 2*peakAtLimit || size > 600*limit {
		t.Fail()
	}
}

func TestABacklogWithMoreAlertsThanTheQueueHoldsLosesNone(t *testing.T) {
	const alerts = 25_000
	s := siteWith(t, "[[rule]]\nname = \"hot\"\nwhen = \"temperature > 80\"\n", workloadQueue)
	s.agent.StartOnline()
	s.agent.Stop()
	messages := make([]testkit.Message, alerts)
	for i := range messages {
		messages[i] = testkit.Message{Topic: fmt.Sprint("untimed/d", i%100), Payload: `{"temperature":90}`}
	}
	s.PublishAll(messages...)
	s.agent.StartOnline()
	if got := len(testkit.Distinct(s.settled())); got != alerts {
		t.Errorf("%d alerts, want %d; %d were dropped from the queue", got, alerts, s.status().Noticed("queue_limit"))
	}
}
