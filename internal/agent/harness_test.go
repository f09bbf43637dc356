package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/status"
	"edgecep/mqtt"
	"edgecep/persist"
)

const (
	ms, second, minute = detect.Millisecond, detect.Second, detect.Minute

	untimedInput = "[[input]]\ntopic = \"sensors/{device}\"\n"
	timedInput   = untimedInput + "time = \"ts\"\n"
	hotRule      = "[[rule]]\nname = \"hot\"\nwhen = \"t > 80\"\n"
	threeHotRule = hotRule + "times = 3\nconsecutive = true\nwithin = \"1h\"\n"
	silentRule   = "[[rule]]\nname = \"gone\"\nsilent = \"5s\"\n"
)

// site is an agent with a fake clock, disk and broker. Time moves only in pass, and in commits.
type site struct {
	*loop
	t      *testing.T
	text   string
	time   instant
	disk   *fakeDisk
	broker *fakeBroker
	logged bytes.Buffer
	wakes  int
	// history lists commits, acknowledgements and alerts in order.
	history []string
}

func newSite(t *testing.T, text string) *site {
	s := &site{t: t, text: text, time: instant{wall: time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC).UnixMicro()}}
	s.disk = &fakeDisk{site: s, saved: map[string]string{}}
	s.broker = &fakeBroker{site: s, window: 20}
	return s
}

func startSite(t *testing.T, text string) *site {
	s := newSite(t, text)
	s.start()
	return s
}

func (s *site) load() (*config.Config, error) {
	return config.Parse("site.toml", []byte(s.text), config.Options{})
}

// start starts an agent on whatever is on the disk. Calling it again is a crash and a restart.
func (s *site) start() {
	s.t.Helper()
	cfg, err := s.load()
	if err != nil {
		s.t.Fatal(err)
	}
	s.broker.link, s.broker.events, s.time.uptime = nil, nil, 0
	options := Options{Config: cfg, Load: s.load, Logger: slog.New(slog.NewTextHandler(&s.logged, nil)), Level: new(slog.LevelVar)}
	s.loop, err = startLoop(options, s.disk, func() instant { return s.time }, s.broker.open)
	if err != nil {
		s.t.Fatal(err)
	}
	s.pump()
	s.history = nil
}

func (s *site) elapse(d detect.Micros) { s.time.uptime, s.time.wall = s.time.uptime+d, s.time.wall+d }

// pump lets the loop take what the broker has for it.
func (s *site) pump() {
	for turns := 0; len(s.broker.events) > 0 && !s.broker.stalled; turns++ {
		if turns > 100_000 {
			s.t.Fatal("the loop never rests")
		}
		s.turn(s.takeEvents)
	}
}

// pass lets time go by, waking the loop only when it asks.
func (s *site) pass(d detect.Micros) {
	end := s.time.uptime + d
	for turns := 0; s.nextWake() <= end; turns++ {
		if turns > 100_000 {
			s.t.Fatal("the loop spins")
		}
		s.elapse(max(s.nextWake()-s.time.uptime, 0))
		s.wakes++
		s.turn(s.takeEvents)
		s.pump()
	}
	s.elapse(max(end-s.time.uptime, 0))
}

func (s *site) read(device string, t int) {
	s.broker.accept("sensors/"+device, fmt.Sprintf(`{"ts":%d,"t":%d}`, s.time.wall/ms, t))
	s.pump()
}

// learnWindow shows the agent the broker's whole window and then a slow rate, so that neither prompts a commit.
func (s *site) learnWindow() {
	for range s.broker.window {
		s.broker.accept("sensors/idle", "")
	}
	s.pump()
	s.steady(3, minute, func(int) (string, int) { return "idle", 0 })
	s.pass(minute)
	s.history = nil
}

// steady sends readings at a fixed rate, however far behind the agent falls.
func (s *site) steady(count int, gap detect.Micros, reading func(i int) (device string, t int)) {
	for i, began := 0, s.time.uptime; i < count; i++ {
		s.pass(began + detect.Micros(i)*gap - s.time.uptime)
		device, t := reading(i)
		s.broker.accept("sensors/"+device, fmt.Sprintf(`{"ts":%d,"t":%d}`, s.time.wall/ms, t))
		if s.time.uptime < began+detect.Micros(i+1)*gap || i == count-1 {
			s.pump()
		}
	}
}

func (s *site) sent(prefix string) (found []mqtt.Publication) {
	for _, p := range s.broker.published {
		if strings.HasPrefix(p.Topic, prefix) {
			found = append(found, p)
		}
	}
	return found
}

type seenAlert struct {
	ID, Rule, Key, Kind string
	Approximate         bool
}

func decodeAll[T any](s *site, prefix string) (all []T) {
	s.t.Helper()
	for _, p := range s.sent(prefix) {
		var value T
		if err := json.Unmarshal(p.Payload, &value); err != nil {
			s.t.Fatal(err)
		}
		all = append(all, value)
	}
	return all
}

func (s *site) alerts() []seenAlert { return decodeAll[seenAlert](s, "edgecep/alerts/") }

func (s *site) expectAlerts(want ...string) {
	s.t.Helper()
	var got []string
	for _, alert := range s.alerts() {
		got = append(got, alert.Kind+" "+alert.Key)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("got alerts %q, want %q", got, want)
	}
}

func (s *site) status() status.Overview {
	all := decodeAll[status.Overview](s, "edgecep/status/")
	return all[len(all)-1]
}

// noticed returns the total of a kind over the published notices.
func (s *site) noticed(kind detect.NoticeKind) (count int) {
	for _, notice := range decodeAll[publishedNotice](s, "edgecep/notices/") {
		if notice.Kind == kind {
			count += notice.Count
		}
	}
	return count
}

type fakeDisk struct {
	site    *site
	saved   map[string]string
	delay   detect.Micros
	commits int
	// broken is what writes fail with. Behind stays set until a Replace succeeds.
	broken error
	behind bool
	damage *persist.Damage
	marked time.Time
}

func (d *fakeDisk) Records() records { return d.matching("") }

func (d *fakeDisk) RecordsOf(first byte) records { return d.matching(string(rune(first))) }

func (d *fakeDisk) matching(prefix string) records {
	return func(yield func(key, value []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(d.saved)) {
			if strings.HasPrefix(key, prefix) && !yield([]byte(key), []byte(d.saved[key])) {
				return
			}
		}
	}
}

func (d *fakeDisk) Damage() *persist.Damage { return d.damage }
func (d *fakeDisk) WantsReplace() bool      { return d.behind }
func (d *fakeDisk) Stats() persist.Stats    { return persist.Stats{Commits: int64(d.commits)} }

func (d *fakeDisk) MarkUnsaved()            { d.marked = time.UnixMicro(d.site.time.wall) }
func (d *fakeDisk) UnsavedSince() time.Time { return d.marked }

func (d *fakeDisk) Commit(changes ...records) error { return d.write(d.saved, changes) }

func (d *fakeDisk) Replace(all ...records) error { return d.write(map[string]string{}, all) }

func (d *fakeDisk) write(into map[string]string, all []records) error {
	if d.behind = d.broken != nil; d.behind {
		return d.broken
	}
	for _, changes := range all {
		for key, value := range changes {
			if into[string(key)] = string(value); value == nil {
				delete(into, string(key))
			}
		}
	}
	d.saved, d.marked = into, time.Time{}
	d.commits++
	d.site.elapse(d.delay)
	d.site.history = append(d.site.history, "commit")
	return nil
}
