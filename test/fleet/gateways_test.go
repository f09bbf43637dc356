//go:build e2e

package fleet

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

// fromManual returns the part of docs/fleet.md that the pattern's group matches.
func fromManual(t *testing.T, pattern string) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/fleet.md")
	testkit.Must(t, err)
	found := regexp.MustCompile(pattern).FindSubmatch(manual)
	if found == nil {
		t.Fatalf("the manual has nothing like %s", pattern)
	}
	return string(found[1])
}

func TestCentreTakesAlertsOverBridges(t *testing.T) {
	centre := testkit.StartMosquitto(t)
	watcher := centre.Connect(t, "#")
	agent := testkit.NewAgent(t, fromManual(t, "(?s)(gateway = \"centre\".*?)```")+testkit.Config(centre.URL(), ""))
	agent.StartOnline()

	ids := map[string]bool{}
	for _, name := range []string{"depot-north", "depot-south"} {
		mapping := strings.ReplaceAll(fromManual(t, `(?m)^(topic edgecep/# .*)`), "depot-north", name)
		broker := testkit.StartMosquitto(t, "connection centre", "address "+centre.Address, "remote_clientid "+name, "cleansession false", mapping)
		testkit.NewAgent(t, "gateway = \""+name+"\"\n"+testkit.Config(broker.URL(), rules)).StartOnline()
		watcher.WaitMessage("sites/"+name+"/edgecep/status/", `"online":true`)
		overheat(broker.Connect(t), "boiler")

		var alert testkit.Alert
		message := watcher.WaitMessage("sites/"+name+"/edgecep/alerts/overheat/boiler", `"gateway":"`+name)
		testkit.Must(t, json.Unmarshal([]byte(message.Payload), &alert))
		ids[alert.ID] = true
	}

	alert := watcher.WaitAlerts(1)[0]
	if alert.Gateway != "centre" || alert.Steps["one"][0].Device != "depot-north" || alert.Steps["another"][0].Device != "depot-south" || len(ids) != 2 {
		t.Errorf("the sites' ids are %v, and the centre's alert is %+v", ids, alert)
	}
}

func TestAgentTakesAnothersAlertsButNotItsOwn(t *testing.T) {
	s := startSite(t, "")
	relay := testkit.NewAgent(t, `[mqtt]
broker = "`+s.broker.URL()+`"
client_id = "relay"
[[input]]
topic = "edgecep/alerts/#"
device = "gateway"
[[rule]]
name = "heard"
when = 'kind == "alert"'
`)
	relay.StartOnline()
	s.raise("boiler")
	s.client.WaitMessage("edgecep/alerts/heard/"+testkit.ClientID, `"gateway":"relay"`)
	status := relay.WaitStatus("its own alert to come back", func(s testkit.Status) bool { return s.Connection.Received >= 2 })
	if status.Counters.Readings != 1 || status.Counters.Alerts != 1 {
		t.Errorf("it fed on its own alert: %+v", status.Counters)
	}
}

func TestHomeAssistantSeesAlarmsAndAvailability(t *testing.T) {
	s := startSite(t, "")
	s.raise("boiler")
	s.client.WaitAlerts(1)
	s.Stop()
	if sent := s.client.Messages("homeassistant/"); len(sent) > 0 {
		t.Fatalf("discovery is off by default, but sent %v", sent)
	}

	s.Configure(testkit.Config(s.broker.URL(), "[homeassistant]\ndiscovery = true\n"+rules))
	s.StartOnline()
	var sensor struct {
		State        string `json:"state_topic"`
		Availability string `json:"availability_topic"`
	}
	discovery := s.client.WaitMessage("homeassistant/binary_sensor/", `"device_class":"problem"`)
	testkit.Must(t, json.Unmarshal([]byte(discovery.Payload), &sensor))
	s.client.WaitMessage(sensor.State, `"state":"ON"`)
	s.client.Publish("sensors/boiler", `{"temperature": 60}`)
	s.client.WaitMessage(sensor.State, `"state":"OFF"`)

	restarted := s.broker.Connect(t, "#")
	restarted.WaitMessage(discovery.Topic, "boiler overheat")
	restarted.WaitMessage(sensor.State, `"state":"OFF"`)
	restarted.WaitMessage(sensor.Availability, `"online":true`)
	s.Kill()
	restarted.WaitMessage(sensor.Availability, `"online":false`)
}
