// Package statustest stands in for an agent in tests of what reports on one.
package statustest

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync"

	"edgecep/detect"
	"edgecep/internal/status"
)

// Hostile is a device's name that would do harm wherever it was not escaped.
const Hostile = "<script>document.title='owned'</script>\"\\\x1b[2J\n\u009b\u202e"

// Source is a status.Source, and its own status.Engine.
type Source struct {
	sync.Mutex
	Agent   status.Agent
	Totals  detect.Summary
	Devices []detect.StreamStatus
	Raised  []detect.AlarmStatus
	Level   slog.Level
	// Err makes the Source fail, as a stopped agent does.
	Err error
	// MostAtOnce is the most devices that one Inspect has read.
	MostAtOnce int
	read       int
}

// New returns an online agent with two rules and no alarm. Its device d000007 has been quiet for 7 seconds.
func New(devices int) *Source {
	s := &Source{
		Agent:  status.Agent{Online: true, Running: true, Gateway: "depot", Version: "1.2.3"},
		Totals: detect.Summary{Streams: devices, Rules: []detect.RuleStatus{{Name: "overheat", PartialMatches: 2}, {Name: "silent"}}},
	}
	for i := range devices {
		quiet := detect.Micros(i) * detect.Second
		s.Devices = append(s.Devices, detect.StreamStatus{Device: fmt.Sprintf("d%06d", i), Topic: "t", Quiet: quiet, Idle: quiet >= detect.Minute})
	}
	return s
}

// Raise adds an announced alarm of the rule overheat.
func (s *Source) Raise(key string, severity detect.Severity) {
	alert := &detect.Alert{Rule: "overheat", Key: key, Severity: severity, Message: key + " is hot"}
	s.Raised = append(s.Raised, detect.AlarmStatus{Alert: alert, Announced: true})
}

func (s *Source) Inspect(_ context.Context, look func(status.Agent, status.Engine)) error {
	s.Lock()
	defer s.Unlock()
	if s.Err == nil {
		s.read = 0
		look(s.Agent, s)
		s.MostAtOnce = max(s.MostAtOnce, s.read)
	}
	return s.Err
}

func (s *Source) Execute(_ context.Context, command status.Command) (status.Result, error) {
	s.Lock()
	defer s.Unlock()
	return command.Apply(s)
}

func (s *Source) SetLogLevel(level slog.Level) {
	s.Lock()
	defer s.Unlock()
	s.Level = level
}

func (s *Source) Summary() detect.Summary { return s.Totals }

func (s *Source) Alarms() iter.Seq[detect.AlarmStatus] { return slices.Values(s.Raised) }

func (s *Source) Streams() iter.Seq[detect.StreamStatus] {
	return func(yield func(detect.StreamStatus) bool) {
		for _, device := range s.Devices {
			if s.read++; !yield(device) {
				return
			}
		}
	}
}

func (s *Source) Acknowledge(selector detect.Selector) (count int) {
	for i, alarm := range s.Raised {
		if detect.MatchPattern(selector.Key, alarm.Alert.Key) && !alarm.Acknowledged {
			s.Raised[i].Acknowledged = true
			count++
		}
	}
	return count
}

func (s *Source) Mute(selector detect.Selector, period detect.Micros, reason string) {
	s.Totals.Mutes = slices.DeleteFunc(s.Totals.Mutes, func(m detect.Mute) bool { return m.Selector == selector })
	if period > 0 {
		s.Totals.Mutes = append(s.Totals.Mutes, detect.Mute{Selector: selector, Reason: reason, Until: detect.Clock{Wall: period}})
	}
}

func (s *Source) Forget(pattern string) int {
	before := len(s.Devices)
	s.Devices = slices.DeleteFunc(s.Devices, func(d detect.StreamStatus) bool { return detect.MatchPattern(pattern, d.Device) })
	return before - len(s.Devices)
}
