package agent

import (
	"fmt"
	"slices"
	"testing"

	"edgecep/detect"
	"edgecep/mqtt"
)

func TestASilenceIsPublishedOnTime(t *testing.T) {
	s := startSite(t, untimedInput+silentRule)
	s.read("a", 20)
	s.pass(5*second - ms)
	s.expectAlerts()
	s.pass(2 * ms)
	s.expectAlerts("alert a")
}

func TestAHalfOpenLinkMakesNoDeviceSilent(t *testing.T) {
	s := startSite(t, untimedInput+silentRule)
	s.read("a", 20)
	s.read("dead", 20)
	s.broker.stalled = true
	s.pass(15 * second)
	s.broker.disconnect(mqtt.ErrNoAnswer)
	s.pump()
	s.pass(detect.Hour)
	s.broker.connect()
	s.pump()
	s.pass(4 * second)
	s.read("a", 21)
	s.expectAlerts()
	s.pass(2 * second)
	s.expectAlerts("alert dead")
}

func TestAStalledLinkMakesNoDeviceSilent(t *testing.T) {
	for _, stall := range []detect.Micros{5100 * ms, 5900 * ms, 9 * second} {
		s := startSite(t, untimedInput+silentRule)
		s.read("a", 20)
		s.read("b", 20)
		s.pass(2 * second)
		s.broker.stalled = true
		s.read("a", 21)
		s.read("b", 21)
		s.pass(stall - 2*second)
		// What the link held trickles through, one event in a turn.
		held := s.broker.events
		s.broker.events, s.broker.stalled = nil, false
		for _, event := range held {
			s.broker.post(event)
			s.pump()
			s.pass(10 * ms)
		}
		s.pass(3 * second)
		s.expectAlerts()
	}
}

func TestTimersFireOnALinkThatIsAlwaysSlow(t *testing.T) {
	s := startSite(t, untimedInput+silentRule)
	s.read("a", 20)
	for range 5 {
		s.broker.stalled = true
		for waited := 0; !s.connection.probing && waited < 100; waited++ {
			s.pass(100 * ms)
		}
		s.pass(2 * second)
		s.broker.stalled = false
		s.pump()
	}
	s.expectAlerts("alert a")
}

func TestNobodyIsSilentWhileTheSubscriptionIsRefused(t *testing.T) {
	s := newSite(t, untimedInput+silentRule+"expect = [\"a\"]\n")
	s.broker.refuseFilters = true
	s.start()
	s.pass(minute)
	s.expectAlerts()
	if status := s.status(); status.Online || status.Connection.Problem == "" || s.noticed(noticeRefused) != 1 {
		t.Fatalf("got %+v", status.Agent)
	}
	s.broker.refuseFilters = false
	s.broker.Follow(s.broker.options.Filters)
	s.pump()
	s.pass(6 * second)
	s.expectAlerts("alert a")
}

func TestSettingTheDateKeepsTrueAges(t *testing.T) {
	for _, by := range []detect.Micros{365 * detect.Day, -365 * detect.Day} {
		for _, inOutage := range []bool{false, true} {
			s := startSite(t, untimedInput+threeHotRule)
			s.read("a", 90)
			s.read("a", 91)
			if inOutage {
				s.broker.disconnect(mqtt.ErrClosedByBroker)
				s.pump()
			}
			s.time.wall += by
			s.pass(second)
			if inOutage {
				s.broker.connect()
			}
			s.read("a", 92)
			s.pass(second)
			s.expectAlerts("alert a")
			if s.noticed(detect.NoticeGatewayClock) != 1 {
				t.Error("the step was not reported")
			}
		}
	}
}

func TestOnlyWhatWasHeldThroughALongOutageIsABacklog(t *testing.T) {
	for _, test := range []struct {
		outage       detect.Micros
		held, window int
	}{{minute, 1, 20}, {minute, 20, 20}, {minute, 75, 20}, {minute, 7, 1}, {minute, 400, 100_000}, {second, 75, 20}} {
		s := startSite(t, untimedInput+hotRule)
		s.broker.window = test.window
		s.broker.disconnect(mqtt.ErrClosedByBroker)
		for i := range test.held {
			s.read(fmt.Sprint(i), 90)
		}
		s.pass(test.outage)
		s.broker.connect()
		s.pump()
		s.pass(2 * second)
		s.read("live", 90)
		s.pass(second)

		var got []bool
		for _, alert := range s.alerts() {
			got = append(got, alert.Approximate)
		}
		if want := append(slices.Repeat([]bool{test.outage == minute}, test.held), false); !slices.Equal(got, want) {
			t.Errorf("%+v: approximate is %v", test, got)
		}
	}
}

func TestABacklogIsStillOneAfterAStartWithoutTheBroker(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	if err := s.stop(); err != nil {
		t.Fatal(err)
	}
	s.read("a", 90)
	s.elapse(detect.Hour)
	for _, s.broker.down = range []bool{true, false} {
		s.start()
	}
	s.pass(second)
	if alerts := s.alerts(); len(alerts) != 1 || !alerts[0].Approximate {
		t.Errorf("got %+v", alerts)
	}
}
