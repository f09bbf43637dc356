package homeassistant

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"edgecep/detect"
)

func publish(gateway, rule, key string, raised bool) []Publication {
	discovery := Discovery{Prefix: "homeassistant", Gateway: gateway, StatusTopic: "edgecep/status/c"}
	return discovery.Publications(detect.AlarmChange{Raised: raised, Alert: &detect.Alert{Rule: rule, Key: key, Message: "hot"}})
}

func TestAlarmIsAProblemSensor(t *testing.T) {
	raised, ended := publish("depot", "overheat", "boiler-1", true), publish("depot", "overheat", "boiler-1", false)
	var config sensor
	if err := json.Unmarshal(raised[1].Payload, &config); err != nil {
		t.Fatal(err)
	}
	if config.DeviceClass != "problem" || config.AvailabilityTopic != "edgecep/status/c" || config.Name != "boiler-1 overheat" {
		t.Errorf("the sensor is %s", raised[1].Payload)
	}
	for want, got := range map[string]Publication{`"state":"ON"`: raised[0], `"state":"OFF"`: ended[0]} {
		if got.Topic != config.StateTopic || !strings.Contains(string(got.Payload), want) {
			t.Errorf("got %s on %s, want %s on %s", got.Payload, got.Topic, want, config.StateTopic)
		}
	}
}

func TestEveryAlarmHasItsOwnValidTopic(t *testing.T) {
	valid := regexp.MustCompile(`^homeassistant/binary_sensor/edgecep/[a-z0-9_-]{1,100}/config$`)
	seen := map[string]bool{}
	for _, names := range [][3]string{
		{"g", "r", "a/b"}, {"g", "r", "a+b"}, {"g", "r", "A#B"}, {"g", "r_a", "b"}, {"h", "r", "a/b"},
		{"g", "r", "\x00\xffé"}, {"g", "r", strings.Repeat("x", 70_000)}, {"g", "r", strings.Repeat("x", 70_001)},
	} {
		topic := publish(names[0], names[1], names[2], true)[1].Topic
		if !valid.MatchString(topic) || seen[topic] {
			t.Errorf("%.20q has the topic %q", names, topic)
		}
		seen[topic] = true
	}
}
