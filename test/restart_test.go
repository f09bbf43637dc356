//go:build e2e

package test

import (
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

func TestAMatchSurvivesKillOnEveryProcessor(t *testing.T) {
	for _, target := range []testkit.Target{testkit.Native, testkit.ARMv6, testkit.ARMv7, testkit.ARM64, testkit.MIPSLE} {
		t.Run(target.Name, func(t *testing.T) {
			s := siteWith(t, siteOverheat)
			s.agent.Target = target
			s.agent.StartOnline()
			s.reading("boiler", 0, 81)
			s.reading("boiler", 10, 82)
			s.waitSaved()
			s.agent.Kill()
			s.reading("boiler", 20, 83)
			s.agent.Start()

			var held []string
			for _, reading := range s.requireAlerts("overheat boiler alert")[0].Steps["overheat"] {
				held = append(held, string(reading.Fields["temperature"]))
			}
			if got := strings.Join(held, " "); got != "81 82 83" {
				t.Errorf("the alert holds %s", got)
			}
		})
	}
}

func TestAnAlarmRaisedBeforeAKillIsResolvedOnceAfterIt(t *testing.T) {
	s := siteWith(t, siteOverheat)
	s.agent.StartOnline()
	for i := range 3 {
		s.reading("boiler", i, 90)
	}
	s.WaitAlerts(1)
	s.agent.Kill()
	s.agent.Start()
	for i, temperature := range []float64{90, 90, 90, 70, 70} {
		s.reading("boiler", 10+i, temperature)
	}
	alerts := s.requireAlerts("overheat boiler alert", "overheat boiler resolved")
	if alerts[1].Resolves != alerts[0].ID {
		t.Errorf("%s was raised, and %s resolved", alerts[0].ID, alerts[1].Resolves)
	}

	heard := len(s.Alerts())
	s.agent.Stop()
	s.agent.Start()
	if again := len(s.settled()) - heard; again != 0 {
		t.Errorf("a clean restart repeated %d alerts", again)
	}
}

func TestUnchangedRulesKeepTheirStateWhenTheConfigurationChanges(t *testing.T) {
	const before = `
[[rule]]
name = "edited"
when = "temperature > 60"
times = 3

[[rule]]
name = "removed"
when = "temperature > 60"
clear = "temperature < 0"

[[rule]]
name = "retuned"
when = "temperature > limit"
times = 3

[thresholds]
limit = 70
`
	const after = `
[thresholds]
limit = 72

[[rule]]
name = "added"
when = "humidity > 90 or temperature > 60"
times = 2

[[rule]]
name = "retuned"
when = "temperature > limit"
times = 3

[[rule]]
name = "edited"
when = "temperature > 61"
times = 3
`
	s := siteWith(t, siteOverheat+before)
	s.agent.StartOnline()
	s.reading("boiler", 0, 81)
	s.reading("boiler", 10, 82)
	s.settled()
	s.waitSaved()
	s.agent.Kill()
	s.agent.Configure(testkit.Config(s.broker.URL(), siteInputs+after+siteOverheat))
	s.agent.Start()
	s.reading("boiler", 20, 83)
	s.requireAlerts("overheat boiler alert", "retuned boiler alert", "removed boiler alert", "removed boiler resolved")
}
