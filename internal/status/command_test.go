package status_test

import (
	"strconv"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/status"
	"edgecep/internal/status/statustest"
)

func TestCommandsInTurn(t *testing.T) {
	source := statustest.New(12)
	source.Raise("a", detect.Warning)
	source.Raise("b", detect.Warning)
	for _, step := range []struct {
		command status.Command
		want    string
	}{
		{status.Command{Action: "ack", Rule: "overheat", Key: "a"}, "acknowledged 1 alarm"},
		{status.Command{Action: "ack", Rule: "*"}, "acknowledged 1 alarm"},
		{status.Command{Action: "ack", Rule: "*"}, "no alarm of"},
		{status.Command{Action: "ack", Rule: "overhaet"}, `error: no rule matches "overhaet"; the rules are: overheat, silent`},
		{status.Command{Action: "ack"}, "error: ack needs a rule"},
		{status.Command{Action: "ack", Rule: "*", Device: "a"}, "error: ack and unmute take rule and key"},
		{status.Command{Action: "mute", Rule: "overheat", For: "90m"}, `muted rule "overheat", key "*" for 1h30m`},
		{status.Command{Action: "mute", Rule: "silent", Key: "a", For: "1d"}, "muted"},
		{status.Command{Action: "mute", Rule: "other", For: "1d"}, "error: no rule matches"},
		{status.Command{Action: "mute", Rule: "*"}, "error: mute needs to be told for how long"},
		{status.Command{Action: "mute", Rule: "*", For: "0s"}, "error: a mute lasts more than 0s"},
		{status.Command{Action: "mute", Rule: "*", For: "400d"}, "error: a mute lasts"},
		{status.Command{Action: "mute", Rule: "*", For: "5"}, "error: "},
		{status.Command{Action: "mute", Rule: "*", For: "5m", Reason: strings.Repeat("x", 2000)}, "error: a pattern or reason"},
		{status.Command{Action: "unmute", Rule: "overheat", Key: "a"}, "error: there is no mute"},
		{status.Command{Action: "unmute", Rule: "*"}, "lifted 2 mutes"},
		{status.Command{Action: "forget", Device: "d00001?"}, "forgot 2 devices"},
		{status.Command{Action: "forget", Device: "d00001?"}, "error: no known device"},
		{status.Command{Action: "forget"}, "error: forget needs a device"},
		{status.Command{Action: "reboot"}, `error: the command is "reboot"`},
	} {
		result, err := step.command.Apply(source)
		if err != nil {
			result.Text = "error: " + err.Error()
		}
		if !strings.HasPrefix(result.Text, step.want) {
			t.Errorf("%v gave %q, want %q", step.command, result.Text, step.want)
		}
	}
}

func TestMutesAreBoundedButCanBeRenewed(t *testing.T) {
	source := statustest.New(0)
	mute := func(key int) error {
		_, err := status.Command{Action: status.ActionMute, Rule: "*", Key: strconv.Itoa(key), For: "1h"}.Apply(source)
		return err
	}
	for key := range 1000 {
		if err := mute(key); err != nil {
			t.Fatal(err)
		}
	}
	if another, again := mute(1000), mute(7); another == nil || again != nil {
		t.Errorf("at the limit, a new mute gave %v and an old one %v", another, again)
	}
}
