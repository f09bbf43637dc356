package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/mqtt"
	"edgecep/persist"
)

func TestAnAlertIsSavedThenAcknowledgedThenPublishedThenStruckOut(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.pass(minute)
	s.history = nil
	s.read("a", 90)
	if want := []string{"commit", "acknowledge", "alert", "commit"}; !slices.Equal(s.history, want) {
		t.Errorf("got %q, want %q", s.history, want)
	}
	s.start()
	s.expectAlerts("alert a")
}

func TestAPartialMatchIsOnDiskWithinASecondAndNotAcknowledgedBefore(t *testing.T) {
	s := startSite(t, untimedInput+threeHotRule)
	s.learnWindow()
	s.read("a", 90)
	s.read("a", 91)
	s.pass(second)
	if len(s.history) == 0 || s.history[0] != "commit" || len(s.broker.inFlight) > 0 {
		t.Fatalf("got %q with %d unacknowledged", s.history, len(s.broker.inFlight))
	}
	s.start()
	s.read("a", 92)
	s.pass(second)
	s.expectAlerts("alert a")
}

func TestAnOrdinaryReadingIsSavedIfItStillWaitsAfterFiveSeconds(t *testing.T) {
	s := startSite(t, "[time]\nout_of_order = \"1m\"\nidle = \"5m\"\n"+timedInput+swingRule)
	s.learnWindow()
	s.read("idle", -5)
	if s.pass(4 * second); len(s.history) > 0 {
		t.Fatalf("got %q while the reading could still wait", s.history)
	}
	s.pass(second)
	s.broker.loseSession() // The power cut takes the broker too.
	s.start()
	s.broker.accept("sensors/idle", fmt.Sprintf(`{"ts":%d,"t":90}`, (s.time.wall-10*second)/ms))
	s.pump()
	s.pass(2 * minute)
	s.expectAlerts("alert idle")
}

func TestReadingsThatCannotMatterAreAcknowledgedWithoutWriting(t *testing.T) {
	for name, input := range map[string]string{"untimed": untimedInput, "timed": timedInput} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, input+threeHotRule)
			ordinary := func(int) (string, int) { return "a", 20 }
			s.steady(60, second, ordinary)
			before := s.disk.commits
			s.steady(600, second, ordinary)
			s.pass(6 * second)
			if commits := s.disk.commits - before; commits > 12 || len(s.broker.inFlight) > 0 {
				t.Errorf("%d commits in ten minutes, and %d unacknowledged", commits, len(s.broker.inFlight))
			}
		})
	}
}

func TestAnIdleAgentNeitherWritesNorWakes(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.read("a", 90)
	s.pass(5 * minute)
	commits, wakes, published := s.disk.commits, s.wakes, len(s.broker.published)
	for range 180 {
		s.pass(10 * second)
		s.broker.post(mqtt.Event{Kind: mqtt.Alive})
		s.pump()
	}
	if s.disk.commits != commits || s.wakes > wakes+2 || len(s.broker.published) != published {
		t.Errorf("%d commits, %d wakes and %d publications in half an hour", s.disk.commits-commits, s.wakes-wakes, len(s.broker.published)-published)
	}
}

func TestListeningTimeSurvivesACrashWhileASilenceIsTimed(t *testing.T) {
	s := startSite(t, untimedInput+strings.Replace(silentRule, "5s", "1h", 1))
	s.read("a", 20)
	for range 300 {
		s.pass(10 * second)
		s.broker.post(mqtt.Event{Kind: mqtt.Alive})
		s.pump()
	}
	if s.disk.commits > 55 {
		t.Errorf("%d commits in 50 minutes", s.disk.commits)
	}
	s.start()
	s.pass(9 * minute)
	s.expectAlerts()
	s.pass(3 * minute)
	s.expectAlerts("alert a")
}

const averageRule = "[[rule]]\nname = \"mean\"\nwindow = { size = \"1h\" }\nwhen = \"avg(t) > 80\"\n"

func TestKeepsUpWithASlowDiskWhateverTheWindow(t *testing.T) {
	for _, test := range []struct {
		window, perSecond int
		overshoots        bool
	}{{1, 25, false}, {10, 250, false}, {20, 500, false}, {100_000, 500, false}, {20, 1000, true}, {10, 1000, true}} {
		perSecond := test.perSecond
		s := newSite(t, untimedInput+averageRule)
		s.broker.window, s.broker.overshoots, s.disk.delay = test.window, test.overshoots, 30*ms
		s.start()
		began := s.time.uptime
		s.steady(40*perSecond, second/detect.Micros(perSecond), func(i int) (string, int) { return fmt.Sprint(i % 50), i })
		if took := s.time.uptime - began; s.broker.longestQueue > 300 || took > 41*second || len(s.broker.inFlight) > 300 {
			t.Errorf("%+v: the broker's queue reached %d, in %d µs", test, s.broker.longestQueue, took)
		}
	}
}

func TestCommitsAreAsRareAsTheWindowAndThePromiseAllow(t *testing.T) {
	for perSecond, most := range map[int]int{1: 130, 10: 320} {
		s := startSite(t, untimedInput+averageRule)
		s.steady(600*perSecond, second/detect.Micros(perSecond), func(i int) (string, int) { return "a", i })
		if s.disk.commits > most {
			t.Errorf("%d a second: %d commits in ten minutes", perSecond, s.disk.commits)
		}
	}
}

func TestHeavyTrafficSharesCommitsAndKeepsUp(t *testing.T) {
	const seconds = 5
	for _, test := range []struct {
		window, perSecond, mostCommits int
		overshoots                     bool
	}{{20, 5000, 80, true}, {200, 5000, 45, false}, {20, 20_000, 200, true}, {20, 3000, 200, false}} {
		s := newSite(t, untimedInput+hotRule)
		s.broker.window, s.broker.overshoots, s.disk.delay = test.window, test.overshoots, 4*ms
		s.start()
		s.steady(seconds*test.perSecond, second/detect.Micros(test.perSecond), func(i int) (string, int) {
			if i%50 == 0 {
				return fmt.Sprint(i), 90
			}
			return "a", 20
		})
		if s.disk.commits > seconds*test.mostCommits || s.broker.longestQueue > 400 {
			t.Errorf("%+v: %d commits a second, and the broker's queue reached %d", test, s.disk.commits/seconds, s.broker.longestQueue)
		}
	}
}

func TestAMessageSentAgainCountsOnce(t *testing.T) {
	s := startSite(t, untimedInput+threeHotRule)
	for range 2 {
		s.broker.deaf = true
		s.broker.accept("sensors/a", `{"t":90}`)
		s.pump()
		s.pass(second)
		s.start()
		s.pass(second)
	}
	s.expectAlerts()
	s.broker.accept("sensors/a", `{"t":90}`)
	s.pump()
	s.pass(second)
	s.expectAlerts("alert a")
}

func TestPacketIDsOfALostSessionAreForgotten(t *testing.T) {
	s := startSite(t, untimedInput+hotRule+"times = 2\nwithin = \"1h\"\n")
	s.broker.accept("sensors/a", `{"t":90}`)
	s.pump()
	s.pass(second)
	s.broker.loseSession()
	s.start()
	s.broker.stalled = true
	s.broker.accept("sensors/a", `{"t":90}`) // the same id and text, first seen with DUP set
	s.start()
	s.pass(second)
	s.expectAlerts("alert a")
	if s.noticed(noticeSessionLost) != 1 {
		t.Error("the lost session was not reported")
	}
}

func TestAFullDiskStopsOnlySaving(t *testing.T) {
	for _, fromTheStart := range []bool{false, true} {
		s := newSite(t, untimedInput+threeHotRule)
		full := errors.New("no space left on device")
		if fromTheStart {
			s.disk.broken = full
		}
		s.start()
		s.disk.broken = full
		s.steady(5, 10*second, func(i int) (string, int) { return "a", 90 + i })
		s.read("a", 95)
		s.expectAlerts("alert a", "alert a")
		s.read("a", 96)
		s.read("a", 97)
		if problem := s.status().State.Problem; problem != full.Error() || len(s.broker.inFlight) > 0 || s.noticed(noticeNotSaving) != 1 {
			t.Fatalf("the status says %q, with %d unacknowledged", problem, len(s.broker.inFlight))
		}
		s.disk.broken = nil
		s.pass(lastSaveRetry)
		if problem := s.status().State.Problem; problem != "" {
			t.Fatalf("the status still says %q", problem)
		}
		s.start()
		s.read("a", 99)
		s.pass(second)
		s.expectAlerts("alert a", "alert a", "alert a")
	}
}

func TestEndingOnAFullDiskIsReportedThenAndAtTheNextStart(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.pass(minute)
	s.disk.broken = errors.New("no space left")
	s.read("a", 90)
	s.pass(minute)
	if err := s.stop(); !errors.Is(err, s.disk.broken) || !strings.Contains(err.Error(), "since 2027-01-04T10:01:00Z are lost") {
		t.Errorf("stopping gave %v", err)
	}
	s.disk.broken = nil
	for range 2 {
		if s.start(); s.noticed(noticeStateLost) != 1 {
			t.Errorf("got %d notices of the loss", s.noticed(noticeStateLost))
		}
	}
}

func TestTheClientIDIsSavedBeforeUseAndNamesTheGateway(t *testing.T) {
	s := newSite(t, untimedInput+hotRule)
	s.broker.down = true
	s.start()
	id := s.broker.options.ClientID
	s.broker.down = false
	s.start()
	if id == "" || s.broker.options.ClientID != id || s.status().Gateway != id {
		t.Errorf("%q became %q, on gateway %q", id, s.broker.options.ClientID, s.status().Gateway)
	}
}

func TestIDsDoNotRepeatAfterDamage(t *testing.T) {
	s := startSite(t, "gateway = \"g\"\n"+untimedInput+hotRule)
	began := s.time
	s.read("a", 90)
	s.pass(second)
	s.disk.saved, s.disk.damage, s.time = map[string]string{}, &persist.Damage{Cause: "zeroed"}, began
	s.start()
	s.read("a", 90)
	s.pass(second)
	if alerts := s.alerts(); len(alerts) != 2 || alerts[0].ID == alerts[1].ID || s.noticed(noticeStateDamaged) != 1 {
		t.Errorf("got %+v", alerts)
	}
}

func TestRingSurvivesWrapsAndRestarts(t *testing.T) {
	numbered := func(n int) *mqtt.Message {
		return &mqtt.Message{Topic: "t", Payload: "same", Duplicate: true, Receipt: mqtt.Receipt{ID: uint16(n%65535 + 1), QoS: 1}}
	}
	r, disk := new(ring), map[string][]byte{}
	for n := range 70_000 {
		m := numbered(n)
		if m.Duplicate = n%101 == 0 || n > 69_900; r.repeats(m) {
			t.Fatalf("message %d was taken for a repeat", n)
		}
		if n%997 != 0 {
			continue
		}
		for key, value := range r.records(r.saved) {
			disk[string(key)] = slices.Clone(value)
		}
		r = new(ring)
		for _, value := range disk {
			r.restore(value)
		}
		if !r.repeats(numbered(n)) || !r.repeats(numbered(max(n-8000, 0))) {
			t.Fatalf("a repeat was missed at %d", n)
		}
	}
}

func FuzzRingBlock(f *testing.F) {
	f.Add([]byte("\x01abcdef"))
	f.Fuzz(func(t *testing.T, block []byte) {
		var r ring
		r.restore(block)
		m := &mqtt.Message{Topic: "t", Duplicate: true, Receipt: mqtt.Receipt{ID: 1, QoS: 1}}
		if r.repeats(m); !r.repeats(m) {
			t.Error("the ring no longer works")
		}
	})
}
