// Package homeassistant shows alarms to Home Assistant as problem sensors, by MQTT discovery.
package homeassistant

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"edgecep/detect"
	"edgecep/internal/status"
)

// Discovery describes one agent to Home Assistant.
type Discovery struct {
	// Prefix is Home Assistant's discovery prefix.
	Prefix  string
	Gateway string
	// StatusTopic holds the agent's retained status, from which its sensors take their availability.
	StatusTopic string
	Version     string
}

// Publication is a message to publish retained.
type Publication struct {
	Topic   string
	Payload []byte
}

type sensor struct {
	Name                 string `json:"name"`
	UniqueID             string `json:"unique_id"`
	DeviceClass          string `json:"device_class"`
	StateTopic           string `json:"state_topic"`
	ValueTemplate        string `json:"value_template"`
	AttributesTopic      string `json:"json_attributes_topic"`
	AvailabilityTopic    string `json:"availability_topic"`
	AvailabilityTemplate string `json:"availability_template"`
	QoS                  int    `json:"qos"`
	Device               device `json:"device"`
}

type device struct {
	Identifiers []string `json:"identifiers"`
	Name        string   `json:"name"`
	Model       string   `json:"model"`
	Version     string   `json:"sw_version,omitempty"`
}

type state struct {
	State    string      `json:"state"`
	Rule     string      `json:"rule"`
	Key      string      `json:"key"`
	Severity string      `json:"severity"`
	Message  string      `json:"message,omitempty"`
	Since    status.Time `json:"since,omitzero"`
}

// Publications returns what tells Home Assistant of a change. The sensor has a state topic of its own because the
// alarm's topic is cleared when it ends, which a restarted Home Assistant would show as unknown.
func (d Discovery) Publications(change detect.AlarmChange) []Publication {
	alert := change.Alert
	id := identifier(d.Gateway, alert.Rule, alert.Key)
	topic := d.Prefix + "/binary_sensor/edgecep/" + id
	now := state{State: "OFF", Rule: alert.Rule, Key: alert.Key, Severity: alert.Severity.String()}
	if !change.Raised {
		return []Publication{publication(topic+"/state", now)}
	}
	now.State, now.Message, now.Since = "ON", alert.Message, status.Time(alert.Time)
	return []Publication{publication(topic+"/state", now), publication(topic+"/config", sensor{
		Name:                 status.Clip(alert.Key + " " + alert.Rule),
		UniqueID:             "edgecep_" + id,
		DeviceClass:          "problem",
		StateTopic:           topic + "/state",
		ValueTemplate:        "{{ value_json.state }}",
		AttributesTopic:      topic + "/state",
		AvailabilityTopic:    d.StatusTopic,
		AvailabilityTemplate: "{{ 'online' if value_json.online else 'offline' }}",
		QoS:                  1,
		Device: device{
			Identifiers: []string{"edgecep_" + identifier(d.Gateway)},
			Name:        d.Gateway,
			Model:       "edgecep",
			Version:     d.Version,
		},
	})}
}

func publication[T sensor | state](topic string, payload T) Publication {
	text, _ := json.Marshal(payload) // Neither type can fail.
	return Publication{Topic: topic, Payload: text}
}

// identifier joins names in the few characters that Home Assistant allows. The hash keeps apart those that then look alike.
func identifier(names ...string) string {
	readable := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, strings.ToLower(strings.Join(names, "_")))
	return fmt.Sprintf("%.64s_%016x", readable, xxhash.Sum64String(fmt.Sprintf("%q", names)))
}
