package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
)

// sessionMetric ties a node's death to its birth.
const sessionMetric = "bdSeq"

// sparkplugMessage is the state of decoding one message.
type sparkplugMessage struct {
	*Decoder
	id     birthID
	device string
	millis uint64
	// known is the sender's last birth, or nil; born is the one that this message makes, or nil.
	known, born *birth
	session     uint64
}

// parseSparkplug turns the metrics of a birth or data message into records.
func (d *Decoder) parseSparkplug(payload string) (int, error) {
	verb, id, err := sparkplugTopic(d.router.topic)
	if err != nil {
		return absent, err
	}
	s := sparkplugMessage{Decoder: d, id: id, device: id.String()}
	switch verb {
	case "NBIRTH", "DBIRTH":
		s.born = &birth{}
	case "NDATA", "DDATA":
		s.known = d.births.get(id)
	case "NDEATH", "DDEATH":
	default:
		d.outcome.Reason = "a Sparkplug command or host state is not a reading"
		return absent, nil
	}
	records := d.add("", node{kind: kindArray})
	err = s.readPayload(protoMessage{bytes: d.asBytes(payload), text: payload})
	d.finish(records)
	switch {
	case s.born != nil:
		s.saveBirth(err == nil)
	case strings.HasSuffix(verb, "DEATH") && err == nil:
		s.noteDeath()
		return absent, nil
	}
	return records, err
}

// sparkplugTopic reads spBv1.0/GROUP/VERB/NODE[/DEVICE], after any prefix that a bridge has added.
func sparkplugTopic(topic string) (verb string, id birthID, err error) {
	_, topic, ok := strings.Cut(topic, "spBv1.0/")
	group, topic, _ := strings.Cut(topic, "/")
	verb, topic, _ = strings.Cut(topic, "/")
	edge, device, _ := strings.Cut(topic, "/")
	switch {
	case group == "STATE":
		return group, id, nil
	case !ok || group == "" || edge == "" || strings.HasPrefix(verb, "D") != (device != ""):
		return "", id, errors.New("the topic is not spBv1.0/GROUP/TYPE/NODE, with /DEVICE for a device's message")
	case len(group)+len(topic) >= maxNameBytes:
		return "", id, fmt.Errorf("the device's name is longer than the limit of %d bytes", maxNameBytes)
	}
	return verb, birthID{group + "/" + edge, device}, nil
}

func (s *sparkplugMessage) readPayload(payload protoMessage) error {
	s.millis, _ = payload.find(payloadTimestamp)
	for f := (protoField{}); payload.next(&f); {
		if f.id == payloadMetrics {
			if err := s.readMetric(f.content, nil, s.maxDepth); err != nil {
				return err
			}
		}
	}
	if payload.broken {
		return errProtobuf
	}
	return nil
}

// readMetric reads a metric, which may be a member of a template instance.
func (s *sparkplugMessage) readMetric(message protoMessage, parent *metric, depthLeft int) error {
	var m metric
	if parent != nil {
		m.millis, m.historical = parent.millis, parent.historical
	}
	if err := m.read(message); err != nil {
		return err
	}
	if parent != nil && m.name != "" {
		m.name = parent.name + "/" + m.name
	}
	if !s.identify(&m) {
		return nil
	}
	switch {
	case m.value.id == metricTemplate:
		return s.readTemplate(m, depthLeft)
	case m.name == sessionMetric:
		s.session = m.value.number
	case s.isHousekeeping(m.name):
	case m.historical && !isSet(s.plan.Historical):
		s.lose(NoticeHistorical, func() string {
			return fmt.Sprintf("device %s: %s is marked as historical, so it is not a current value", quote(s.device), quote(m.name))
		})
	default:
		when := node{}
		if millis := cmp.Or(m.millis, s.millis); millis != 0 {
			when = instantNode(float64(millis) * 1e3)
		}
		s.addRecord(s.device, when, m.name, m.node(), "")
	}
	return nil
}

func (s *sparkplugMessage) readTemplate(instance metric, depthLeft int) error {
	members := instance.value.content
	if definition, _ := members.find(templateDefinition); definition != 0 {
		return nil
	}
	if depthLeft == 0 {
		return errTooDeep
	}
	for f := (protoField{}); members.next(&f); {
		if f.id == templateMetrics {
			if err := s.readMetric(f.content, &instance, depthLeft-1); err != nil {
				return err
			}
		}
	}
	if members.broken {
		return errProtobuf
	}
	return nil
}

// isHousekeeping picks out what a node announces only at birth, and would otherwise make it a device that falls silent.
func (s *sparkplugMessage) isHousekeeping(name string) bool {
	return strings.HasPrefix(name, "Node Control/") || s.id.device == "" && s.born != nil && strings.HasPrefix(name, "Properties/")
}

// identify notes a birth's metric, or completes a later one from the birth. It reports whether the metric can be read.
func (s *sparkplugMessage) identify(m *metric) bool {
	if info := s.known.find(m.metricInfo); info != nil {
		m.name, m.datatype = info.name, cmp.Or(m.datatype, info.datatype)
	}
	integer := m.value.id == metricInt || m.value.id == metricLong
	switch {
	case len(m.name) > maxNameBytes:
		s.lose(NoticeBadElement, func() string {
			return fmt.Sprintf("the metric's name %s is longer than the limit of %d bytes", quote(m.name), maxNameBytes)
		})
		return false
	case m.name == "" || m.datatype == 0 && integer && m.value.number > math.MaxInt32:
		s.lose(NoticeUnknownAlias, func() string {
			return fmt.Sprintf("no birth from %s described the metric %s; make the node send its birth again",
				quote(s.device), quote(cmp.Or(m.name, fmt.Sprint("alias ", m.alias))))
		})
		return false
	case s.born != nil:
		info := m.metricInfo
		info.name = strings.Clone(info.name)
		s.born.metrics = append(s.born.metrics, info)
	}
	return true
}

// saveBirth replaces what is known. Even a birth that cannot be read means that the old aliases may be wrong.
func (s *sparkplugMessage) saveBirth(readable bool) {
	if s.id.device == "" {
		s.births.removeNode(s.id.node)
	}
	s.born.session = s.session
	if !readable {
		s.births.remove(s.id)
	} else if !s.births.put(s.id, s.born) {
		s.lose(NoticeAliasLimit, func() string {
			return fmt.Sprintf("the birth of %s is not kept: the limit is %d metrics in all", quote(s.device), maxSavedMetrics)
		})
	}
}

// noteDeath keeps the aliases: a node that reuses its bdSeq can outlive its own will.
func (s *sparkplugMessage) noteDeath() {
	if b := s.births.get(s.id); b != nil && s.id.device == "" {
		if b.session != s.session {
			s.outcome.Reason = "the death is of an earlier session"
			return
		}
		b.dead = true
		s.births.put(s.id, b)
	}
	s.lose(NoticeDeath, func() string { return quote(s.device) + " has gone offline" })
}
