//go:build e2e

package fleet

import (
	"bytes"
	"os"
	"strings"
	"syscall"
	"testing"

	"edgecep/internal/testkit"
)

const (
	commandTopic = "edgecep/commands/" + testkit.ClientID
	replyTopic   = commandTopic + "/reply"
)

func TestStatusRunningAndStopped(t *testing.T) {
	s := startSite(t, "")
	s.client.Publish("sensors/warming", `{"temperature": 81}`)
	s.raise("boiler")
	wantAll(t, s.want(0, "gateway: online", "status"), "Alarms (1)", "Devices (2)", "warming")
	if text := s.want(0, "Alarms (0)", "status", "warm*"); !strings.Contains(text, "Devices (1)") {
		t.Errorf("the pattern did not narrow the devices:\n%s", text)
	}

	s.client.WaitAlerts(1)
	s.Kill() // This leaves the socket behind.
	before, err := os.ReadFile(s.StatePath())
	testkit.Must(t, err)
	report := s.report()
	if report.Running || report.Online || len(report.Alarms) != 1 || len(report.Devices) != 2 || report.Rules[0].PartialMatches != 1 {
		t.Errorf("the state file holds %+v", report)
	}
	s.want(0, "gateway: stopped", "status")
	if after, _ := os.ReadFile(s.StatePath()); !bytes.Equal(before, after) {
		t.Error("status changed the state file")
	}
	s.StartOnline()
}

func TestCommandsMakeNoStateFile(t *testing.T) {
	s := &site{t: t, Agent: testkit.NewAgent(t, testkit.Config("tcp://"+testkit.FreeAddress(t), rules))}
	s.want(1, "there is no state file", "status")
	s.want(1, "there is no state file", "mute", "*", "--for", "1h")
	s.want(1, "not running", "log-level", "debug")
	s.want(2, "unit", "mute", "*", "--for", "5")
	s.want(2, "the key is empty", "ack", "overheat", "")
	if files, _ := os.ReadDir(s.Dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestStatusExplainsAFailedReload(t *testing.T) {
	s := startSite(t, "[state]\npath = \"elsewhere.db\"\n")
	digest := s.report().Config.Digest
	s.Configure(testkit.Config(s.broker.URL(), "[state]\npath = \"elsewhere.db\"\n"+rules+"when = = \n"))
	s.Signal(syscall.SIGHUP)
	testkit.WaitFor(t, "the reload to fail", func() bool { return s.report().Config.ReloadError != "" })
	wantAll(t, s.want(0, "the last reload failed", "status"), "edgecep.toml:", digest)
}

func TestAcknowledgementAndMuteSurviveAKill(t *testing.T) {
	s := startSite(t, "")
	s.raise("seen")
	s.want(1, "the rules are: overheat", "ack", "overhaet")
	s.want(0, "acknowledged 1 alarm", "ack", "overheat", "seen")
	s.want(0, "muted", "mute", "over*", "quiet", "--for", "1h", "--reason", "descaling")
	s.Kill()
	s.StartOnline()

	s.raise("quiet")
	report := s.report()
	if held, seen := report.Alarms[0], report.Alarms[1]; held.Announced || !seen.Acknowledged || report.Mutes[0].Reason != "descaling" {
		t.Fatalf("after the kill: %+v, %+v", report.Alarms, report.Mutes)
	}
	s.raise("loud")
	if alerts := s.client.WaitAlerts(2); alerts[1].Key != "loud" {
		t.Fatalf("a muted alarm was announced: %+v", alerts)
	}
	s.want(0, "muted", "mute", "over*", "quiet", "--for", "200ms")
	s.client.WaitMessage("edgecep/alerts/overheat/quiet", `"kind":"alert"`)
}

func TestCommandsOnAStoppedAgentKeepTheirAlerts(t *testing.T) {
	s := startSite(t, "")
	s.want(0, "muted", "mute", "overheat", "quiet", "--for", "1h")
	s.raise("quiet")
	s.raise("retired")
	raised := s.client.WaitAlerts(1)[0]
	s.Stop()

	// Root's commands must leave the file to the service's user.
	const owner = 4321
	testkit.Must(t, os.Chown(s.StatePath(), owner, owner))
	s.want(0, "forgot 1 device (the agent is not running", "forget", "retired")
	s.want(0, "lifted 1 mute", "unmute", "*")
	s.want(0, "acknowledged 1 alarm", "ack", "*")
	info, err := os.Stat(s.StatePath())
	testkit.Must(t, err)
	if uid := info.Sys().(*syscall.Stat_t).Uid; uid != owner {
		t.Errorf("the state file now belongs to user %d", uid)
	}

	s.StartOnline()
	s.client.WaitMessage("edgecep/alerts/overheat/retired", `"resolves":"`+raised.ID)
	s.client.WaitMessage("edgecep/alerts/overheat/quiet", `"kind":"alert"`)
	if report := s.report(); len(report.Devices) != 1 || len(report.Alarms) != 1 || !report.Alarms[0].Acknowledged {
		t.Errorf("after the start: %+v, %+v", report.Devices, report.Alarms)
	}
}

func TestLogLevelChangesWhileRunning(t *testing.T) {
	s := startSite(t, "")
	s.want(2, "must be one of", "log-level", "loud")
	s.want(0, "now error", "log-level", "error")
	s.raise("unlogged")
	s.want(0, "now info", "log-level", "info")
	s.raise("noted")
	s.WaitLog("noted")
	if strings.Contains(s.Log.String(), "unlogged") || !strings.EqualFold(s.report().LogLevel, "info") {
		t.Errorf("the level is %s, and the log:\n%s", s.report().LogLevel, &s.Log)
	}
}

func TestCommandsOverMQTT(t *testing.T) {
	s := startSite(t, "")
	s.client.PublishAll(testkit.Message{Topic: commandTopic, Payload: `{"command": "mute", "rule": "*", "for": "1h"}`, Retained: true})
	s.raise("boiler")
	if mutes := s.report().Mutes; len(mutes) > 0 {
		t.Fatalf("commands are off by default, but there are mutes: %+v", mutes)
	}

	s.Stop()
	s.Configure(testkit.Config(s.broker.URL(), "commands = true\n"+rules))
	s.StartOnline()
	s.client.Publish(commandTopic, `{"id": 1, "command": "ack", "rule": "overheat", "kye": "other"}`)
	s.client.WaitMessage(replyTopic, `{"id":1,"ok":false`)
	s.client.Publish(commandTopic, `{"id": 2, "command": "ack", "rule": "overheat"}`)
	s.client.WaitMessage(replyTopic, `{"id":2,"ok":true,"count":1`)
	s.Kill()
	if report := s.report(); len(report.Mutes) > 0 || !report.Alarms[0].Acknowledged {
		t.Errorf("want the acknowledgement saved and the retained mute ignored: %+v, %+v", report.Alarms, report.Mutes)
	}
}

func TestQuietGrowsWhenNothingArrives(t *testing.T) {
	s := startSite(t, "[time]\nidle = \"15s\"\n") // Longer than the last status takes to go out.
	s.client.Publish("sensors/boiler", `{"temperature": 20}`)
	testkit.WaitFor(t, "the device to be idle", func() bool { return s.report().Selected.Idle == 1 })
}
