package agent

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"edgecep/detect"
	"edgecep/internal/homeassistant"
	"edgecep/internal/outbox"
	"edgecep/mqtt"
)

// ownTopic returns this agent's topic for status, notices or commands.
func (s *state) ownTopic(kind string) string {
	return s.config.MQTT.Prefix + "/" + kind + "/" + s.clientID
}

// queue puts the engine's alerts and alarm changes in the outbox.
func (s *state) queue(output detect.Output) {
	dropped, renamed := 0, 0
	for _, alert := range output.Alerts {
		topic := s.places.publishable(alert.Topic, "alerts", alert)
		if topic != alert.Topic {
			renamed++
		}
		dropped += s.push(outbox.Item{
			Topic: topic, Payload: alert.AppendJSON(nil), Severity: uint8(alert.Severity), Group: alert.Rule + "\x00" + alert.Key,
		})
	}
	for _, change := range output.Alarms {
		// A raised alarm can be stated again later, so it gives way to alerts. An ended one cannot.
		severity := change.Alert.Severity
		if change.Raised {
			severity = detect.Info
		} else {
			s.endings.add(change.Alert, s.pipeline.Clock().Listening)
		}
		for _, p := range s.alarmPublications(s.places, change) {
			dropped += s.push(outbox.Item{Topic: p.Topic, Payload: p.Payload, Retain: true, Severity: uint8(severity)})
		}
	}
	s.noteDropped(dropped)
	if renamed > 0 {
		s.pipeline.Notify(noticeTopicReplaced, renamed, func() string {
			return "an alert's topic was not one that a broker takes; it is published under " + s.config.MQTT.Prefix + "/alerts/ instead"
		})
	}
}

func (s *state) push(item outbox.Item) (dropped int) {
	s.queued = true
	return s.outbox.Push(item)
}

func (s *state) noteDropped(count int) {
	if count == 0 {
		return
	}
	s.overflowed = true
	s.pipeline.Notify(noticeQueueLimit, count, func() string {
		return fmt.Sprintf("the outgoing queue is full (limits.queued_alerts is %d); the oldest of the least severe were dropped",
			s.config.QueuedAlerts)
	})
}

// alarmPublications returns the retained messages that show an alarm's present state.
func (s *state) alarmPublications(at places, change detect.AlarmChange) []mqtt.Publication {
	alert := change.Alert
	topic := at.prefix + "/alarms/" + detect.EscapeTopic(alert.Rule) + "/" + detect.EscapeTopic(alert.Key)
	all := []mqtt.Publication{{Topic: at.publishable(topic, "alarms", alert), Retain: true}}
	if change.Raised {
		all[0].Payload = alert.AppendJSON(nil)
	}
	if at.discovery != "" {
		discovery := homeassistant.Discovery{Prefix: at.discovery, Gateway: at.gateway, StatusTopic: s.ownTopic("status"), Version: s.version}
		for _, p := range discovery.Publications(change) {
			all = append(all, mqtt.Publication{Topic: p.Topic, Payload: p.Payload, Retain: true})
		}
	}
	return all
}

// publishable returns topic, or if a broker would refuse that, one that stands for the alert's rule and key.
func (p places) publishable(topic, kind string, alert *detect.Alert) string {
	if mqtt.CheckTopic(topic) == nil {
		return topic
	}
	return fmt.Sprintf("%s/%s/%s/key-%016x", p.prefix, kind, detect.EscapeTopic(alert.Rule), xxhash.Sum64String(alert.Key))
}
