package agent

import (
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/internal/outbox"
	"edgecep/mqtt"
)

// places is the settings that decide an alarm's retained topics. Discovery is empty without Home Assistant.
type places struct{ prefix, discovery, gateway string }

func (p places) String() string { return p.prefix + "\x00" + p.discovery + "\x00" + p.gateway }

func parsePlaces(text string) (p places) {
	p.prefix, text, _ = strings.Cut(text, "\x00")
	p.discovery, p.gateway, _ = strings.Cut(text, "\x00")
	return p
}

// followPlaces takes up the configuration's places.
func (s *state) followPlaces() {
	next := places{prefix: s.config.MQTT.Prefix, gateway: s.gateway}
	if s.config.HomeAssistant.Discovery {
		next.discovery = s.config.HomeAssistant.Prefix
	}
	if former := s.places; former != next && former != (places{}) {
		s.formerPlaces, s.rewrite = &former, true
	}
	s.places = next
}

// leaveFormerPlaces clears the topics that an edit has left behind, which would show their alarms raised for ever.
// The changes are those since the edit, which may itself have ended some alarms.
func (s *state) leaveFormerPlaces(changes []detect.AlarmChange) {
	if s.formerPlaces == nil {
		return
	}
	dropped := 0
	leave := func(alert *detect.Alert) {
		raised := detect.AlarmChange{Raised: true, Alert: alert}
		kept := s.alarmPublications(s.places, raised)
		for _, old := range s.alarmPublications(*s.formerPlaces, raised) {
			if !slices.ContainsFunc(kept, func(p mqtt.Publication) bool { return p.Topic == old.Topic }) {
				dropped += s.push(outbox.Item{Topic: old.Topic, Retain: true})
			}
		}
	}
	for _, change := range changes {
		leave(change.Alert)
	}
	for alarm := range s.pipeline.Alarms() {
		leave(alarm.Alert)
	}
	s.formerPlaces = nil
	s.noteDropped(dropped)
}
