//go:build e2e

package test

import (
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"

	"edgecep/internal/testkit"
)

const (
	linkStatus  = "edgecep/status/" + testkit.ClientID
	linkNotices = "edgecep/notices/" + testkit.ClientID
	linkHot     = "[[rule]]\nname = \"hot\"\nwhen = \"temperature > 80\"\n"
	linkSilent  = "[[rule]]\nname = \"gone\"\nsilent = \"3s\"\nwhere = \"has(temperature)\"\n"
)

// startOnFaultyLink is startBehindProxy with a short keepalive, so that a dead link is found out soon.
func (s *site) startOnFaultyLink(rules string) *testkit.Proxy {
	link := s.broker.StartProxy(s.t)
	s.agent.Configure(testkit.Config(link.URL(), "keepalive = \"3s\"\n"+siteInputs+rules))
	s.agent.StartOnline()
	return link
}

func (s *site) heat(device string, times int) {
	s.t.Helper()
	for range times {
		s.Publish("untimed/"+device, `{"temperature":90}`)
	}
}

func (s *site) waitNotice(kind string) testkit.Status {
	s.t.Helper()
	return s.agent.WaitStatus("a notice of "+kind, func(status testkit.Status) bool { return status.Noticed(kind) > 0 })
}

func TestTheAgentStartsWithoutABrokerAndLeavesAWill(t *testing.T) {
	s := siteWith(t, linkHot)
	s.broker.Stop()
	s.agent.Start()
	s.waitNotice("broker_unreachable")
	s.broker.Start()
	s.broker.Connect(t, linkStatus).WaitMessage(linkStatus, `"online":true`)
	for _, end := range []func(){s.agent.Kill, s.agent.Stop} {
		watcher := s.broker.Connect(t, linkStatus)
		watcher.WaitMessage(linkStatus, `"online":true`)
		end()
		watcher.WaitMessage(linkStatus, `"online":false`)
		if last := s.broker.Connect(t, linkStatus).WaitMessage(linkStatus, `"online":false`); !last.Retained {
			t.Errorf("got %+v", last)
		}
		s.agent.StartOnline()
	}
}

func TestABrokerRestartWithOrWithoutItsSession(t *testing.T) {
	for _, keepsSession := range []bool{true, false} {
		t.Run(fmt.Sprint("keeps session ", keepsSession), func(t *testing.T) {
			s := siteWith(t, siteOverheat)
			s.agent.StartOnline()
			s.heat("raised", 3)
			s.heat("boiler", 2)
			s.settled()
			if keepsSession {
				s.broker.Stop()
				s.broker.Start()
				s.listen()
			} else {
				s.restartBroker()
			}
			s.waitNotice("disconnected")
			status := s.agent.WaitStatus("the agent to return", func(s testkit.Status) bool { return s.Online })
			s.heat("boiler", 1)
			s.requireAlerts("overheat boiler alert")
			s.broker.Connect(t, "edgecep/alarms/#").WaitMessage("edgecep/alarms/overheat/raised", `"kind":"alert"`)
			if lost := status.Noticed("session_lost") > 0; lost == keepsSession {
				t.Errorf("a lost session was reported: %v", lost)
			}
		})
	}
}

func TestTheAgentRecoversFromEveryLinkFault(t *testing.T) {
	for name, fault := range map[string]testkit.Fault{
		"cut":                       testkit.Refuse,
		"stalled":                   testkit.Stall,
		"half-open":                 testkit.LoseFromClient | testkit.LoseFromBroker,
		"our acknowledgements lost": testkit.LoseFromClient,
		"its acknowledgements lost": testkit.LoseFromBroker,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteWith(t, "")
			link := s.startOnFaultyLink(linkHot + "times = 2\nwithin = \"1h\"\n")
			s.heat("0", 1)
			s.waitSaved()
			if link.Set(fault); fault == testkit.Refuse {
				link.Cut()
			}
			s.heat("0", 1)
			s.heat("1", 2)
			s.heat("2", 2)
			s.heat("once", 1)
			s.waitNotice("disconnected")
			link.Set(testkit.Healthy)
			alerts := s.requireAlerts("hot 0 alert", "hot 1 alert", "hot 2 alert")
			if !slices.IsSortedFunc(alerts, func(a, b testkit.Alert) int { return strings.Compare(a.Key, b.Key) }) {
				t.Errorf("out of order: %+v", alerts)
			}
			s.WaitMessage(linkNotices, `"kind":"disconnected"`)
		})
	}
}

func TestAnOutageLongerThanSilentBlamesNoHealthyDevice(t *testing.T) {
	for name, fault := range map[string]testkit.Fault{"cut": testkit.Refuse, "half-open": testkit.LoseFromClient | testkit.LoseFromBroker} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteWith(t, "")
			link := s.startOnFaultyLink(linkSilent)
			s.heat("healthy", 1)
			s.heat("dead", 1)
			s.waitSaved()
			if link.Set(fault); fault == testkit.Refuse {
				link.Cut()
			}
			began := time.Now()
			s.agent.WaitStatus("the outage to outlast silent", func(s testkit.Status) bool { return !s.Online && time.Since(began) > 4*time.Second })
			link.Set(testkit.Healthy)
			// The healthy device says nothing until the agent is back, as if it shared the broken link.
			s.agent.WaitStatus("the agent to return", func(s testkit.Status) bool { return s.Online })
			testkit.WaitFor(t, "the dead device's alarm", func() bool {
				s.heat("healthy", 1)
				return len(s.Alerts()) > 0
			})
			if alerts := s.Alerts(); len(alerts) != 1 || alerts[0].Key != "dead" {
				t.Errorf("got %+v", alerts)
			}
		})
	}
}

func TestTwoAgentsWithOneClientIDAreDiagnosed(t *testing.T) {
	s := siteWith(t, linkHot)
	s.agent.StartOnline()
	rival := testkit.NewAgent(t, testkit.Config(s.broker.URL(), siteInputs+linkHot))
	rival.Start()
	s.agent.WaitLog("notice=client_id_in_use")
	rival.WaitLog("notice=client_id_in_use")
	rival.Stop()
	s.heat("boiler", 1)
	s.requireAlerts("hot boiler alert")
}

// linkGate is access rules that can be changed while the broker runs, which Mosquitto has only with a plugin.
type linkGate struct {
	auth.AllowHook
	open atomic.Bool
}

func (g *linkGate) OnACLCheck(_ *mochi.Client, topic string, write bool) bool {
	return write || g.open.Load() || !strings.HasPrefix(topic, "untimed/")
}

func TestARefusedSubscriptionIsReportedAndRecovers(t *testing.T) {
	server, gate := mochi.New(&mochi.Options{Logger: slog.New(slog.DiscardHandler)}), new(linkGate)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, server.AddHook(gate, nil))
	testkit.Must(t, server.AddListener(listeners.NewNet("test", listener)))
	testkit.Must(t, server.Serve())
	t.Cleanup(func() { testkit.Must(t, server.Close()) })
	broker := testkit.Broker{Address: listener.Addr().String()}

	client, agent := broker.Connect(t, "edgecep/#"), testkit.NewAgent(t, testkit.Config(broker.URL(), siteInputs+linkHot))
	agent.Start()
	client.WaitMessage(linkNotices, "subscription_refused")
	agent.WaitStatus("the refusal", func(s testkit.Status) bool { return strings.Contains(s.Connection.Problem, "untimed/+") })
	gate.open.Store(true)
	agent.WaitStatus("the subscription", func(s testkit.Status) bool { return s.Online && s.Connection.Problem == "" })
	client.Publish("untimed/boiler", `{"temperature":90}`)
	client.WaitAlerts(1)
}
