//go:build e2e

package test

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"edgecep/internal/testkit"
)

func (s *site) reload(config string) {
	s.t.Helper()
	ends := func() int {
		return strings.Count(s.agent.Log.String(), "msg=reloaded") + s.status().Noticed("reload_failed")
	}
	before := ends()
	s.agent.Configure(testkit.Config(s.broker.URL(), config))
	s.agent.Signal(syscall.SIGHUP)
	testkit.WaitFor(s.t, "the reload", func() bool { return ends() > before })
}

func TestReloadsUnderLoadKeepMatchesAndLoseNoMessage(t *testing.T) {
	const devices, rounds = 500, 10
	rules := func(limit int) string {
		return fmt.Sprintf("[[rule]]\nname = \"hot\"\nwhen = \"temperature > limit\"\ntimes = %d\nwithin = \"1h\"\n[thresholds]\nlimit = %d\n", rounds, limit)
	}
	s := siteWith(t, rules(80), "max_queued_messages 0")
	s.agent.StartOnline()
	var want []string
	round := make([]testkit.Message, devices)
	for i := range round {
		round[i] = testkit.Message{Topic: fmt.Sprint("untimed/", i), Payload: `{"temperature":90}`}
		want = append(want, fmt.Sprintf("hot %d alert", i))
	}
	for i := range rounds {
		// The signal is sent, and not waited for, while messages are still arriving.
		s.PublishAll(round[:devices/2]...)
		s.agent.Configure(testkit.Config(s.broker.URL(), siteInputs+rules(70+i)))
		s.agent.Signal(syscall.SIGHUP)
		s.PublishAll(round[devices/2:]...)
	}
	s.requireAlerts(want...)
	s.agent.WaitLog("msg=reloaded")

	s.reload(siteInputs + rules(10) + "nonsense")
	s.broker.Connect(t, linkStatus).WaitMessage(linkStatus, `"reload_error"`)
	s.PublishAll(slices.Repeat([]testkit.Message{{Topic: "untimed/mild", Payload: `{"temperature":50}`}}, rounds)...)
	s.requireAlerts(want...)
}

func TestSubscriptionsFollowTheInputsAcrossReloadsAndRestarts(t *testing.T) {
	input := func(name string) string {
		return siteInputs + linkHot + "[[input]]\ntopic = \"" + name + "/{device}\"\n"
	}
	s := siteWith(t, "")
	s.agent.Configure(testkit.Config(s.broker.URL(), input("first")))
	s.agent.StartOnline()
	expectOnly := func(name string) {
		t.Helper()
		s.agent.WaitLog(name + "/+")
		before := s.status().Connection.Received
		for _, other := range []string{"first", "second", "third"} {
			s.Publish(other+"/"+other, `{"temperature":90}`)
		}
		s.WaitMessage("edgecep/alerts/hot/"+name, "")
		if s.waitSaved(); s.status().Connection.Received != before+2 {
			t.Errorf("with %s, the broker still sends another input's messages", name)
		}
	}
	expectOnly("first")
	s.reload(input("second"))
	expectOnly("second")
	s.agent.Kill()
	s.agent.Configure(testkit.Config(s.broker.URL(), input("third")))
	s.agent.StartOnline()
	s.waitSaved()
	expectOnly("third")
}

func TestSystemdHearsFromTheLoop(t *testing.T) {
	s := siteWith(t, linkHot)
	s.broker.Stop()
	path := filepath.Join(s.agent.Dir, "notify")
	socket, err := net.ListenPacket("unixgram", path)
	testkit.Must(t, err)
	defer socket.Close()
	testkit.Must(t, socket.SetDeadline(time.Now().Add(testkit.Patience)))
	hear := func(want string) {
		t.Helper()
		for news, n := make([]byte, 100), 0; string(news[:n]) != want; {
			n, _, err = socket.ReadFrom(news)
			testkit.Must(t, err)
		}
	}
	s.agent.Env = []string{"NOTIFY_SOCKET=" + path, "WATCHDOG_USEC=300000"}
	s.agent.Start()
	hear("READY=1")
	hear("WATCHDOG=1")
	s.agent.Signal(syscall.SIGHUP)
	hear("RELOADING=1")
	hear("READY=1")
	s.agent.Stop()
	hear("STOPPING=1")
}

func TestARecordingReplaysToTheLiveAlerts(t *testing.T) {
	s := siteWith(t, "")
	link := s.broker.StartProxy(t)
	s.agent.Configure(testkit.Config(link.URL(), siteInputs+siteOverheat+strings.Replace(linkSilent, "3s", "1500ms", 1)))
	recording := filepath.Join(s.agent.Dir, "heard.jsonl")
	s.agent.StartOnline("--record", recording)

	s.PublishAll(testkit.Message{Topic: "untimed/kept", Payload: `{"temperature":90}`, Retained: true})
	for _, second := range []int{0, 20, 10, 20, 30, 40} {
		s.reading("stamped", second, 90)
	}
	s.heat("plain", 2)
	s.Publish("untimed/plain", "{junk\xff")
	s.waitSaved()
	link.Set(testkit.Refuse)
	link.Cut()
	s.heat("plain", 1)
	cut := time.Now()
	testkit.WaitFor(t, "a backlog to age", func() bool { return time.Since(cut) > 2*time.Second })
	link.Set(testkit.Healthy)
	s.WaitMessage("edgecep/alerts/overheat/plain", `"approximate":true`)
	s.WaitMessage("edgecep/alerts/gone/plain", "")
	if result := s.agent.Command("mute", "overheat", "muted", "--for", "1h"); result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	s.agent.Stop()
	s.agent.StartOnline("--record", recording)
	s.heat("muted", 3)
	s.Publish("untimed/plain", `{"temperature":20}`)
	s.WaitMessage("edgecep/alerts/gone/muted", "")
	s.settled()
	s.agent.Stop()

	var live, replayed []string
	for _, m := range s.Messages("edgecep/alerts/") {
		live = append(live, m.Payload)
	}
	result := s.agent.Command("replay", recording)
	for line := range strings.Lines(result.Stdout) {
		var alert testkit.Alert
		if testkit.Must(t, json.Unmarshal([]byte(line), &alert)); alert.Rule != "marker" {
			replayed = append(replayed, strings.TrimSpace(line))
		}
	}
	slices.Sort(live)
	if slices.Sort(replayed); len(live) < 8 || !slices.Equal(slices.Compact(live), replayed) {
		t.Errorf("live:\n%s\nreplayed:\n%s\n%s", strings.Join(live, "\n"), strings.Join(replayed, "\n"), result.Stderr)
	}
}
