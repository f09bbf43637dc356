package detect_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"edgecep/detect"
	"edgecep/internal/pipeline"
)

const twoRules = scriptInputs + `
[[rule]]
name = "overheat"
when = "t > 80"
times = 3
consecutive = true
within = "5m"

[[rule]]
name = "low-voltage"
when = "v < 3"
times = 2
within = "10m"
`

func (s *site) report(device, fields string) {
	s.send(pipeline.Message{Topic: "timed/" + device, Payload: fmt.Sprintf(`{"ts":%d,%s}`, s.clock.Wall, fields)})
}

func TestOnlyWhatCanMatterAsksToBeSaved(t *testing.T) {
	s := newSite(parse(t, twoRules), false)
	expect := func(when string, want detect.Unsaved) {
		t.Helper()
		if got := s.Unsaved(); got != want {
			t.Errorf("%s: Unsaved is %d, want %d", when, got, want)
		}
	}
	s.report("a", `"other":1`)
	expect("a reading that no rule sees", detect.Clean)
	s.report("a", `"t":20`)
	expect("a normal reading that an older hot one may yet precede", detect.Waiting)
	s.wait(2 * detect.Second)
	s.report("b", `"t":20`)
	s.wait(3 * detect.Second)
	if oldest := s.OldestUnsavedWait(); oldest <= 0 || oldest > 2*detect.Second {
		t.Errorf("with only the second reading waiting, the oldest wait began at %d", oldest)
	}
	s.wait(2 * detect.Second)
	expect("once they are released", detect.Clean)
	s.report("a", `"t":90`)
	s.wait(5 * detect.Second)
	expect("a partial match", detect.Urgent)
	s.save()
	expect("once saved", detect.Clean)
	if s.Counting() {
		t.Error("a partial match that cannot alert by itself asks for listening time to be saved")
	}
}

func TestChangesAddUpToTheSnapshot(t *testing.T) {
	s := run(t, simulate(1, 1), func(s *site, gap detect.Micros) detect.Micros {
		if gap%7 == 0 {
			s.save()
		}
		return 0
	})
	for _, wait := range []detect.Micros{0, 10 * detect.Day} {
		s.wait(wait)
		s.save()
		var keys []string
		for key := range s.Snapshot() {
			keys = append(keys, string(key))
		}
		slices.Sort(keys)
		sameLines(t, "records on disk", slices.Sorted(maps.Keys(s.disk)), keys)
	}
	alarmed := map[string]bool{}
	for alarm := range s.Alarms() {
		if alarm.Alert.Rule == "average" {
			alarmed[alarm.Alert.Key] = true
		}
	}
	for stream := range s.Streams() {
		if !alarmed[stream.Device] {
			t.Errorf("after ten quiet days, %s is remembered though no raised alarm waits on it", stream.Topic)
		}
	}
	if waiting := s.Summary().Waiting; waiting != 0 {
		t.Errorf("after ten quiet days, %d readings are waiting", waiting)
	}
}

// FuzzRestore damages one record of a busy site's state. The site must start, and go on working.
func FuzzRestore(f *testing.F) {
	cfg := parse(f, simulatedRules)
	busy := newSite(cfg, false)
	var now detect.Micros
	for _, h := range simulate(3, 3)[:400] {
		if busy.wait(h.at - now); h.message != nil {
			busy.send(*h.message)
		}
		now = h.at
	}
	busy.save()
	keys := slices.Sorted(maps.Keys(busy.disk))
	for i, key := range keys {
		f.Add(uint(i), busy.disk[key][:len(busy.disk[key])/2])
		f.Add(uint(i), []byte(nil))
	}
	f.Fuzz(func(t *testing.T, index uint, record []byte) {
		s := newSite(cfg, false)
		s.disk, s.clock = maps.Clone(busy.disk), busy.clock
		s.disk[keys[index%uint(len(keys))]] = bytes.Clone(record)
		s.boot()
		s.clock = s.Clock()
		for range 2 {
			s.send(pipeline.Message{Topic: "untimed/fresh", Payload: `{"v":2}`})
			s.wait(detect.Second)
		}
		s.wait(10 * detect.Minute)
		s.restart()
		if !slices.ContainsFunc(s.alerts, func(a *detect.Alert) bool { return a.Key == "fresh" }) {
			t.Error("a new device raised no alert")
		}
	})
}
