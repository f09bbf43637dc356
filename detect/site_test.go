package detect_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/pipeline"
)

// start is 2026-03-02T09:00:00Z, a Monday.
const start = 1_772_442_000 * detect.Second

// site is a gateway with a fake clock and a map for a disk.
type site struct {
	*pipeline.Pipeline
	config  *config.Config
	disk    map[string][]byte
	clock   detect.Clock
	offline bool
	// noArrival keeps the clock from the engine.
	noArrival bool
	alerts    []*detect.Alert
	alarms    []detect.AlarmChange
	notices   map[detect.NoticeKind]detect.Notice
}

func parse(t testing.TB, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("edgecep.toml", []byte(text), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func newSite(cfg *config.Config, noArrival bool) *site {
	s := &site{config: cfg, noArrival: noArrival, disk: map[string][]byte{}, clock: detect.Clock{Wall: start}, notices: map[detect.NoticeKind]detect.Notice{}}
	s.boot()
	return s
}

func (s *site) boot() {
	s.Pipeline = pipeline.New(s.config, "gw", func(yield func(key, value []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(s.disk)) {
			if !yield([]byte(key), s.disk[key]) {
				return
			}
		}
	})
	s.wait(0)
}

func (s *site) save() {
	for key, value := range s.Changes() {
		if value == nil {
			delete(s.disk, string(key))
		} else {
			s.disk[string(key)] = bytes.Clone(value)
		}
	}
}

func (s *site) restart() {
	s.save()
	s.boot()
}

func (s *site) wait(d detect.Micros) {
	if s.clock.Wall += d; !s.offline {
		s.clock.Listening += d
	}
	if !s.noArrival {
		s.Advance(s.clock)
	}
	s.collect()
}

func (s *site) setClock(by detect.Micros) {
	s.clock.Wall += by
	s.StepWall(by)
	s.collect()
}

func (s *site) send(m pipeline.Message) {
	m.NoArrival = s.noArrival
	s.Deliver(&m)
	s.collect()
}

func (s *site) collect() {
	out := s.Take()
	s.alerts, s.alarms = append(s.alerts, out.Alerts...), append(s.alarms, out.Alarms...)
	for _, notice := range out.Notices {
		notice.Count += s.notices[notice.Kind].Count
		s.notices[notice.Kind] = notice
	}
}

// published returns the alerts as JSON, sorted.
func (s *site) published(keep func(*detect.Alert) bool) (lines []string) {
	for _, alert := range s.alerts {
		if keep == nil || keep(alert) {
			lines = append(lines, string(alert.AppendJSON(nil)))
		}
	}
	slices.Sort(lines)
	return lines
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%s: %d lines, want %d; from line %d:\n got %q\nwant %q",
				what, len(got), len(want), i+1, got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
}
