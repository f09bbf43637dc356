//go:build e2e

package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

func TestJunkIsCountedAndAcknowledgedAndHarmsNothing(t *testing.T) {
	s := siteWith(t, siteOverheat)
	s.agent.StartOnline()
	s.heat("boiler", 2)
	s.Publish("untimed/boiler", strings.Repeat("x", 100<<20))
	junk := []string{strings.Repeat("[", 100_000), strings.Repeat(`{"a":`, 20_000), "{\x00\xff\xfe", `{"temperature":9`}
	// More than the broker's window, which would close if these were not acknowledged.
	for _, payload := range slices.Repeat(junk, 10) {
		s.Publish("untimed/boiler", payload)
	}
	s.Publish("untimed/boiler", `{"temperature":1e999}`)
	s.heat("boiler", 1)
	s.requireAlerts("overheat boiler alert")

	status, peak := s.status(), s.agent.PeakMemory()
	t.Logf("peak memory %.1f MiB", float64(peak)/(1<<20))
	if status.Noticed("payload_limit") != 1 || status.Noticed("undecodable") != 40 || status.Noticed("disconnected") > 0 || peak > 40<<20 {
		t.Errorf("got %+v", status.Notices)
	}
	s.agent.Stop()
	s.agent.StartOnline()
	if s.waitSaved(); s.status().Connection.Received != 1 {
		t.Error("the broker sent something again")
	}
}

func TestNoDeviceNameJamsTheQueue(t *testing.T) {
	s := siteWith(t, linkHot+"clear = \"temperature < 70\"\n")
	s.agent.StartOnline()
	names := []string{"a+b", "#", "nul\x00", "a/b", "$SYS", "\uffff", "\u0085", "\U0010ffff", strings.Repeat("/", 250), "plain"}
	var want []string
	for _, name := range names {
		quoted, err := json.Marshal(name)
		testkit.Must(t, err)
		s.Publish("batch", fmt.Sprintf(`{"id":%s,"temperature":90}`, quoted))
		want = append(want, "hot "+name+" alert")
	}
	s.requireAlerts(want...)
	if s.status().Noticed("disconnected") > 0 {
		t.Error("the broker closed the connection")
	}
}

func TestAnAlertTooLargeForTheBrokerHoldsBackNoOther(t *testing.T) {
	s := siteWith(t, linkHot+"include = [\"note\"]\nmessage = \"{note}{note}{note}{note}\"\n", "max_packet_size 2000")
	s.agent.StartOnline()
	s.Publish("batch", `[{"id":"before","temperature":90},{"id":"wordy","temperature":90,"note":"`+strings.Repeat("x", 1000)+`"},{"id":"after","temperature":90}]`)
	s.requireAlerts("hot before alert", "hot after alert")
	if status := s.status(); status.Noticed("undeliverable") != 1 || status.Noticed("client_id_in_use") > 0 {
		t.Errorf("got %+v", status.Notices)
	}
}
