//go:build e2e

package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"edgecep/internal/testkit"
)

var (
	workloadKills = flag.Int("kills", 25, "how many times to kill the agent in each of the two workloads")
	workloadSeed  = flag.Uint64("kill-seed", 1, "the seed of the readings and of the pauses before kills")
)

// workloadRules do not depend on when a reading arrives. One reading lost or counted twice changes all of a device's
// later "seventh" alerts.
const workloadRules = `
[[rule]]
name = "overheat"
when = "temperature > 80"
times = 3
consecutive = true
clear = "temperature < 75"

[[rule]]
name = "seventh"
when = "serial >= 0"
times = 7
`

const workloadTimedRules = `
[[rule]]
name = "warm"
when = "temperature > 74"
for = "30s"

[[rule]]
name = "average"
window = { size = "1m" }
when = "avg(temperature) > 80"

[[rule]]
name = "rise"
within = "25s"
on_timeout = true
step = [{ name = "cool", when = "temperature < 72" }, { name = "hot", when = "temperature > last(cool.temperature) + 15" }]
`

const (
	workloadDevices = 10
	// workloadRound is the messages published for each kill.
	workloadRound = 60
	// workloadQueue lets the broker hold all that is published while the agent is down.
	workloadQueue = "max_queued_messages 1000000"
)

// workloadMessages gives only half the devices a serial number, so that many readings need no saving.
func workloadMessages(input string, n int) []testkit.Message {
	r := rand.New(rand.NewPCG(*workloadSeed, 0))
	messages := make([]testkit.Message, n)
	for i := range messages {
		device, fields := i%workloadDevices, fmt.Sprintf(`"temperature":%d`, 70+r.IntN(21))
		if input == "timed" {
			fields += fmt.Sprintf(`,"ts":%d`, 1700000000+i)
		}
		if device%2 == 0 {
			fields += fmt.Sprintf(`,"serial":%d`, i)
		}
		messages[i] = testkit.Message{Topic: fmt.Sprintf("%s/d%d", input, device), Payload: "{" + fields + "}"}
	}
	return messages
}

// workloadOutcome says, for each id, what the alert is about and which readings it holds.
func workloadOutcome(t *testing.T, alerts []testkit.Alert) map[string]string {
	outcome := map[string]string{}
	for _, a := range alerts {
		text := fmt.Sprint(a.Rule, " ", a.Key, " ", a.Kind, " ", a.Resolves, " ", a.Values)
		for _, reading := range a.Steps[a.Rule] {
			text += fmt.Sprintf(" %s", reading.Fields)
		}
		if earlier, repeated := outcome[a.ID]; repeated && earlier != text {
			t.Fatalf("id %s is both %s and %s", a.ID, earlier, text)
		}
		outcome[a.ID] = text
	}
	return outcome
}

func TestKillsUnderLoadChangeNoAlert(t *testing.T) {
	for input, rules := range map[string]string{"untimed": workloadRules, "timed": workloadRules + workloadTimedRules} {
		t.Run(input, func(t *testing.T) {
			messages := workloadMessages(input, *workloadKills*workloadRound)
			calm := siteWith(t, rules, workloadQueue)
			calm.agent.StartOnline()
			calm.PublishAll(messages...)
			want := workloadOutcome(t, calm.settled())
			calm.agent.Stop()

			s := siteWith(t, rules, workloadQueue)
			s.publishBetweenKills(messages)
			heard := s.settled()
			got := workloadOutcome(t, heard)
			differing := 0
			for id, text := range want {
				if got[id] != text {
					if differing++; differing <= 5 {
						t.Errorf("alert %s should be %q, and is %q", id, text, got[id])
					}
				}
			}
			status := s.status()
			t.Logf("%d kills, %d messages: %d alerts undisturbed, %d with kills, %d missing or different; %d sent again",
				*workloadKills, len(messages), len(want), len(got), differing, len(heard)-len(got))
			if len(got) != len(want) || len(want) < len(messages)/20 || status.Noticed("state_damaged") > 0 {
				t.Fail()
			}
		})
	}
}

// publishBetweenKills kills the agent part of the way through each round: mostly at work, sometimes as it starts.
func (s *site) publishBetweenKills(messages []testkit.Message) {
	r := rand.New(rand.NewPCG(*workloadSeed, 1))
	s.agent.StartOnline()
	for round := range slices.Chunk(messages, workloadRound) {
		before := r.IntN(len(round))
		for burst := range slices.Chunk(round[:before], 1+r.IntN(30)) {
			s.PublishAll(burst...)
		}
		time.Sleep(time.Duration(r.Int64N(1 + r.Int64N(int64(20*time.Millisecond)))))
		s.agent.Kill()
		s.PublishAll(round[before:]...)

		connections := s.agent.Log.Count("session_resumed")
		s.agent.Start()
		if r.IntN(4) > 0 {
			testkit.WaitFor(s.t, "the agent to connect", func() bool { return s.agent.Log.Count("session_resumed") > connections })
		}
	}
}
