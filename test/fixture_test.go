package test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"edgecep/internal/agent"
	"edgecep/internal/config"
	"edgecep/internal/testkit"
	"edgecep/persist"
)

var fixtureUpdate = flag.Bool("update", false, "write the state file of the current format")

// fixtureRules must not change while a state file that was written with them is kept. Nothing in them depends on how much
// time has passed since.
const fixtureRules = `
[time]
out_of_order = "1m"

[[input]]
topic = "sensors/{device}"
time = "ts"

[[rule]]
name = "overheat"
when = "temperature > 80"
times = 3
consecutive = true
within = "1h"
clear = "temperature < 75"

[[rule]]
name = "current"
window = { size = "10m" }
when = "sum(current) > 10"
`

func fixturePath(version int) string { return fmt.Sprintf("testdata/state-%d.db", version) }

func fixtureReading(device string, minute int, fields string) testkit.Message {
	return testkit.Message{Topic: "sensors/" + device, Payload: fmt.Sprintf(`{"ts":%d,%s}`, 1772442000+60*minute, fields)}
}

// fixtureBefore leaves, for the boiler, a partial match and a waiting reading; for the motor, an open window and a waiting
// reading; and for the oven, a raised alarm whose alert is queued.
var fixtureBefore = []testkit.Message{
	fixtureReading("boiler", 0, `"temperature":81`), fixtureReading("boiler", 1, `"temperature":82`),
	fixtureReading("motor", 0, `"current":4`), fixtureReading("motor", 1, `"current":5`),
	fixtureReading("oven", 0, `"temperature":91`), fixtureReading("oven", 1, `"temperature":92`),
	fixtureReading("oven", 2, `"temperature":93`), fixtureReading("oven", 3, `"temperature":94`),
}

var fixtureAfter = []testkit.Message{
	fixtureReading("boiler", 2, `"temperature":83`), fixtureReading("boiler", 3, `"temperature":84`),
	fixtureReading("motor", 2, `"current":6`), fixtureReading("motor", 11, `"current":0`),
	fixtureReading("oven", 4, `"temperature":70`), fixtureReading("oven", 5, `"temperature":70`),
}

func TestAStateFileOfEveryFormatGoesOn(t *testing.T) {
	if *fixtureUpdate {
		fixtureWrite(t, fixturePath(persist.FormatVersion))
	}
	for version := 1; version <= persist.FormatVersion; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			broker := testkit.StartEmbedded(t)
			client := broker.Connect(t, "edgecep/#")
			fixtureRun(t, broker, fixturePath(version))
			status := client.WaitMessage("edgecep/status/", `"online":true`)
			client.PublishAll(fixtureAfter...)

			alerts := client.WaitAlerts(4)
			var got []string
			for _, a := range alerts {
				text := fmt.Sprint(a.Time[11:16], " ", a.Key, " ", a.Kind, " ", a.Values)
				for _, reading := range a.Steps[a.Rule] {
					text += " " + string(reading.Fields["temperature"])
				}
				got = append(got, text)
			}
			want := []string{
				"09:02 oven alert map[] 91 92 93", "09:02 boiler alert map[] 81 82 83",
				"09:10 motor alert map[sum(current):15]", "09:04 oven resolved map[]",
			}
			if !slices.Equal(got, want) || alerts[3].Resolves != alerts[0].ID {
				t.Errorf("alerts %q, want %q; %s resolves %s", got, want, alerts[3].Resolves, alerts[0].ID)
			}
			if status.Topic != "edgecep/status/"+alerts[0].Gateway {
				t.Errorf("the client id changed from %s to that of %s", alerts[0].Gateway, status.Topic)
			}
			for _, loss := range []string{"state_damaged", "state_record_unreadable", "rule_changed"} {
				if strings.Contains(status.Payload, loss) {
					t.Errorf("the file did not open whole: %s", status.Payload)
				}
			}
		})
	}
}

func fixtureConfig(broker testkit.Broker) string {
	return fmt.Sprintf("[mqtt]\nbroker = %q\n%s", broker.URL(), fixtureRules)
}

// fixtureRun runs an agent in this process, on a copy of the state file.
func fixtureRun(t *testing.T, broker testkit.Broker, statePath string) {
	cfg, err := config.Parse(filepath.Join(testkit.ShortDir(t), "edgecep.toml"), []byte(fixtureConfig(broker)), config.Options{})
	testkit.Must(t, err)
	fixtureCopy(t, statePath, cfg.State.Path)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- agent.Run(ctx, agent.Options{Config: cfg}) }()
	t.Cleanup(func() {
		stop()
		testkit.Must(t, <-ended)
	})
}

func fixtureCopy(t *testing.T, from, to string) {
	file, err := os.ReadFile(from)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(to, file, 0o600))
}

// fixtureWrite makes a state file with the real binary, which stops with the broker out of reach.
func fixtureWrite(t *testing.T, path string) {
	broker := testkit.StartEmbedded(t)
	link := broker.StartProxy(t)
	a := testkit.NewAgent(t, fixtureConfig(link.Broker))
	a.StartOnline()
	link.Set(testkit.LoseFromClient)
	broker.Connect(t).PublishAll(fixtureBefore...)
	a.WaitStatus("the alert", func(s testkit.Status) bool { return s.Counters.Alerts == 1 && s.Waiting == 3 })
	a.Stop()
	fixtureCopy(t, a.StatePath(), path)
}
