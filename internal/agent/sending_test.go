package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/status"
	"edgecep/mqtt"
	"edgecep/persist"
)

const alarmRule = hotRule + "clear = \"t < 70\"\n"

func TestAnUnconfirmedAlertIsSentAgainInOrderAlsoAfterACrash(t *testing.T) {
	for _, crash := range []bool{false, true} {
		s := startSite(t, untimedInput+hotRule)
		s.broker.deaf = true
		s.steady(3, second, func(i int) (string, int) { return fmt.Sprint(i), 90 })
		if crash {
			s.start()
		} else {
			s.broker.disconnect(mqtt.ErrNoAnswer)
			s.broker.connect()
			s.pump()
		}
		s.pass(second)
		s.start()
		s.expectAlerts("alert 0", "alert 1", "alert 2")
	}
}

func TestAnAlertThatTheBrokerRefusesHoldsBackNoOther(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.broker.closesAt = func(p mqtt.Publication) bool { return strings.HasSuffix(p.Topic, "/poison") }
	for _, device := range []string{"a", "poison", "b"} {
		s.broker.accept("sensors/"+device, `{"t":90}`)
	}
	s.pump()
	s.pass(minute)
	s.expectAlerts("alert a", "alert b")
	if s.noticed(noticeUndeliverable) != 1 || s.outbox.Len() != 0 {
		t.Errorf("%d are still queued; the log says:\n%s", s.outbox.Len(), &s.logged)
	}
}

func TestAStatusThatTheBrokerRefusesHoldsBackNoAlert(t *testing.T) {
	s := newSite(t, untimedInput+hotRule)
	s.broker.closesAt = func(p mqtt.Publication) bool { return strings.HasPrefix(p.Topic, "edgecep/status/") }
	s.start()
	s.read("a", 90)
	s.pass(minute)
	s.expectAlerts("alert a")
}

func TestAFewLostConnectionsCostNoAlert(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	closings := 0
	s.broker.closesAt = func(p mqtt.Publication) bool {
		if !strings.HasPrefix(p.Topic, "edgecep/alerts/") {
			return false
		}
		closings++
		return closings < mostStrikes
	}
	s.read("a", 90)
	s.pass(second)
	s.expectAlerts("alert a")
}

func TestAnImpossibleTopicIsReplaced(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	alert := &detect.Alert{Rule: "hot", Key: strings.Repeat("k", 70_000), Kind: detect.KindAlert, Topic: "hot/\uffff"}
	s.turn(func() {
		s.queue(detect.Output{Alerts: []*detect.Alert{alert}, Alarms: []detect.AlarmChange{{Raised: true, Alert: alert}}})
	})
	s.pump()
	s.pass(second)
	if len(s.sent("edgecep/alerts/hot/key-")) != 1 || len(s.sent("edgecep/alarms/hot/key-")) != 1 || s.noticed(noticeTopicReplaced) != 1 {
		t.Errorf("got %.200v", s.broker.published)
	}
}

func TestAlarmTopicsFollowTheAlarmAndReturnAfterTheBrokerForgets(t *testing.T) {
	s := startSite(t, untimedInput+alarmRule)
	s.read("a", 90)
	s.read("b", 90)
	s.pass(second)
	s.read("b", 60)
	s.pass(second)
	if b := s.sent("edgecep/alarms/hot/b"); len(b) != 2 || len(b[0].Payload) == 0 || len(b[1].Payload) > 0 || !b[1].Retain {
		t.Fatalf("got %+v", b)
	}
	for _, temperature := range []int{90, 60, 90} {
		s.read("c", temperature)
		s.pass(second)
	}
	reconnect := func() {
		s.broker.disconnect(mqtt.ErrClosedByBroker)
		s.broker.connect()
		s.pump()
	}
	expectStated := func(event func(), want string) {
		t.Helper()
		s.broker.published = nil
		event()
		var got []string
		for _, p := range s.sent("edgecep/alarms/") {
			got = append(got, fmt.Sprintf("%s=%v", strings.TrimPrefix(p.Topic, "edgecep/alarms/hot/"), len(p.Payload) > 0 && p.Retain))
		}
		if slices.Sort(got); fmt.Sprint(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
		s.expectAlerts()
	}
	expectStated(reconnect, "[a=true b=false c=true]")
	expectStated(s.start, "[a=true b=false c=true]")
	s.pass(endingLife)
	s.read("d", 60)
	s.broker.loseSession()
	expectStated(reconnect, "[a=true c=true]")
}

func TestTheLatestEndingsSurviveRestarts(t *testing.T) {
	s := startSite(t, untimedInput+alarmRule)
	for i := range mostEndings + 10 {
		s.read(fmt.Sprint(i), 90)
		s.read(fmt.Sprint(i), 60)
		s.pass(second)
	}
	for range 2 {
		s.broker.published = nil
		if s.start(); len(s.sent("edgecep/alarms/")) != mostEndings || len(s.sent("edgecep/alarms/hot/265")) != 1 {
			t.Errorf("cleared %d topics", len(s.sent("edgecep/alarms/")))
		}
	}
}

func TestAFullQueueCountsWhatItDropsAndStatesEveryAlarmLater(t *testing.T) {
	s := startSite(t, "[limits]\nqueued_alerts = 1\n"+untimedInput+alarmRule) // Ten while connected.
	s.broker.window = 100
	for i := range 30 {
		s.broker.accept(fmt.Sprint("sensors/", i), `{"t":90}`)
	}
	s.pump()
	s.pass(minute)
	if alerts, alarms, dropped := len(s.alerts()), len(s.sent("edgecep/alarms/")), s.noticed(noticeQueueLimit); alerts != 10 || alarms != 30 || dropped != 50 {
		t.Errorf("%d alerts, %d alarms, %d dropped", alerts, alarms, dropped)
	}
}

func TestNoticesAreRateLimitedAndKeepTheirCounts(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	for range 6000 {
		s.broker.accept("sensors/a", "{junk")
		s.pump()
		s.pass(100 * ms)
	}
	s.pass(lastNoticePause)
	notices := decodeAll[publishedNotice](s, "edgecep/notices/")
	if len(notices) > 12 || s.noticed(notices[0].Kind) != 6000 || strings.Count(s.logged.String(), "notice=") != len(notices) {
		t.Errorf("got %+v", notices)
	}
}

func TestReload(t *testing.T) {
	s := startSite(t, "[thresholds]\nlimit = 80\n"+untimedInput+strings.Replace(threeHotRule, "80", "limit", 1))
	s.read("a", 90)
	s.read("a", 91)
	good, digest := s.text, s.status().Config.Digest

	s.text += "nonsense"
	s.turn(s.reload)
	if config := s.status().Config; config.Digest != digest || config.ReloadError == "" {
		t.Fatalf("after a bad file: %+v", config)
	}
	s.text = strings.NewReplacer("80", "50", "sensors/", "probes/").Replace(good)
	s.turn(s.reload)
	s.broker.accept("probes/a", `{"t":60}`)
	s.pump()
	s.pass(second)
	s.expectAlerts("alert a")
	if config := s.status().Config; config.Digest == digest || config.ReloadError != "" || s.broker.options.Filters[0] != "probes/+" {
		t.Errorf("after a good file: %+v, following %q", config, s.broker.options.Filters)
	}
}

func TestEveryFailedReloadIsLoggedAtOnce(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.text += "nonsense"
	for want := 1; want <= 3; want++ {
		if s.turn(s.reload); strings.Count(s.logged.String(), "was not reloaded") != want {
			t.Fatalf("after %d reloads the log is:\n%s", want, &s.logged)
		}
	}
}

func TestReloadMovesToAnotherBrokerButKeepsItsIdentity(t *testing.T) {
	s := startSite(t, "[mqtt]\nclient_id = \"one\"\nbroker = \"tcp://127.0.0.1:1\"\n"+untimedInput+hotRule)
	s.text = strings.NewReplacer(":1", ":2", "one", "two").Replace(s.text)
	s.turn(s.reload)
	s.pump()
	s.read("a", 90)
	s.pass(second)
	s.expectAlerts("alert a")
	if o := s.broker.options; o.Broker.URL != "tcp://127.0.0.1:2" || o.ClientID != "one" || s.noticed(noticeNeedsRestart) != 1 || !s.status().Online {
		t.Errorf("got %+v", o)
	}
}

func TestFiltersOfAnEarlierRunAreHandedOverForRemoval(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.text = strings.Replace(s.text, "sensors/", "probes/", 1)
	for _, want := range []string{"[probes/+ sensors/+]", "[probes/+]"} {
		if s.start(); fmt.Sprint(s.broker.options.Held) != want {
			t.Errorf("held %q, want %s", s.broker.options.Held, want)
		}
	}
}

func TestMessagesHeldForARemovedInputAreCounted(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.text = "[[input]]\ntopic = 'p/{device}/a'\n[[input]]\ntopic = 'p/b/{device}'\n" + hotRule
	s.broker.accept("sensors/a", `{"t":90}`)
	s.turn(s.reload)
	s.broker.accept("p/neither/input", `{"t":90}`)
	s.pump()
	s.pass(minute)
	s.broker.accept("sensors/a", `{"t":90}`)
	if s.start(); s.noticed(noticeNoInput) != 2 {
		t.Errorf("counted %d of 2", s.noticed(noticeNoInput))
	}
}

func TestAnEditLeavesNoAlarmRaisedOnAFormerTopic(t *testing.T) {
	const before = "gateway = 'one'\nmqtt.prefix = 'edgecep'\nhomeassistant.discovery = true\n" + untimedInput + hotRule + "clear = 't < 70'\n"
	for _, edit := range [][]string{{"edgecep", "site"}, {"true", "false"}, {"one", "two"}, {"edgecep", "site", "true", "false", "hot", "warm"}} {
		for _, restart := range []bool{false, true} {
			s := startSite(t, before)
			s.read("a", 90)
			s.pass(second)
			if s.text = strings.NewReplacer(edit...).Replace(before); restart {
				s.start()
			} else {
				s.turn(s.reload)
			}
			s.read("a", 60)
			s.pass(second)
			retained := map[string]string{}
			for _, p := range s.broker.published {
				retained[p.Topic] = string(p.Payload)
			}
			for topic, payload := range retained {
				if payload != "" && strings.Contains(topic, "/alarms/") || strings.Contains(payload, `"ON"`) {
					t.Errorf("%q, restart %v: %s still has %s", edit, restart, topic, payload)
				}
			}
		}
	}
}

func TestACommandToAStoppedAgentDoesNotHideDamage(t *testing.T) {
	for rule, fails := range map[string]bool{"hot": false, "misspelt": true} {
		s := startSite(t, untimedInput+hotRule)
		s.disk.damage = &persist.Damage{Cause: "it is cut short"}
		var warnings string
		_, err := loadState(s.config, s.disk, "").executeStopped(status.Command{Action: status.ActionAck, Rule: rule}, s.time.wall,
			func(notice string) { warnings += notice })
		s.disk.damage = nil
		if s.start(); (err != nil) != fails || !strings.Contains(warnings, "cut short") || s.noticed(noticeStateDamaged) != 1 {
			t.Errorf("%s: got %v, warnings %q and %d notices", rule, err, warnings, s.noticed(noticeStateDamaged))
		}
	}
}

func TestStoppingSavesAcknowledgesAndSaysOffline(t *testing.T) {
	s := startSite(t, untimedInput+threeHotRule)
	s.read("a", 90)
	s.pass(second)
	s.read("a", 91)
	if err := s.stop(); err != nil {
		t.Fatal(err)
	}
	if status := s.status(); status.Online || status.Running || len(s.broker.inFlight) > 0 {
		t.Fatalf("got %+v with %d unacknowledged", status.Agent, len(s.broker.inFlight))
	}
	s.start()
	s.read("a", 92)
	s.pass(second)
	s.expectAlerts("alert a")
}

func TestCommandsOverMQTTAreObeyedOnlyWhenSwitchedOn(t *testing.T) {
	for on, want := range map[bool][]string{true: nil, false: {"alert a"}} {
		s := startSite(t, fmt.Sprintf("[mqtt]\nclient_id = \"g\"\ncommands = %v\n", on)+untimedInput+hotRule)
		s.broker.accept("edgecep/commands/g", `{"command":"mute","rule":"hot","for":"1h"}`)
		s.pump()
		s.pass(100 * ms)
		s.start()
		s.read("a", 90)
		s.pass(second)
		if s.expectAlerts(want...); (len(s.sent("edgecep/commands/g/reply")) > 0) != on {
			t.Errorf("commands = %v: got replies %+v", on, s.sent("edgecep/commands/"))
		}
	}
}

func TestAMuteRunsFromWhenItIsGiven(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.pass(9 * second)
	s.turn(func() {
		if _, err := s.execute(status.Command{Action: status.ActionMute, Rule: "hot", For: "5s"}); err != nil {
			t.Fatal(err)
		}
	})
	for _, wait := range []detect.Micros{4 * second, 2 * second} {
		s.pass(wait)
		s.read("a", 90)
	}
	s.pass(second)
	s.expectAlerts("alert a")
}
