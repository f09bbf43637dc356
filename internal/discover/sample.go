// Package discover shows what devices send: it drafts a configuration from a sample, and prints live readings.
package discover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/capture"
	"edgecep/internal/ingest"
	"edgecep/mqtt"
)

// A sample's bounds. More would show nothing new about the messages' shapes.
const (
	maxMessages = 200_000
	maxBytes    = 16 << 20
)

var errFull = errors.New("the sample is full")

// notDevices are the topics of edgecep itself, of brokers, and of Home Assistant's discovery.
var notDevices = []string{"edgecep/", "$SYS/", "homeassistant/"}

// message is one sampled message. Its arrival is zero if that says nothing about when it was sent.
type message struct {
	topic, payload string
	arrival        detect.Micros
}

// Sample is the messages from which a configuration is drafted.
type Sample struct {
	messages []message
	bytes    int
	// unusable counts the lines and messages that could not be kept, and cut is set if the input went on past the bounds.
	unusable int
	cut      bool
}

func (s *Sample) add(m message, retained bool) error {
	for _, prefix := range notDevices {
		if strings.HasPrefix(m.topic, prefix) {
			return nil
		}
	}
	switch {
	case m.payload == "" || len(m.payload) > ingest.DefaultMaxPayload || !utf8.ValidString(m.topic):
		s.unusable++
		return nil
	case len(s.messages) >= maxMessages || s.bytes >= maxBytes:
		s.cut = true
		return errFull
	case retained:
		m.arrival = 0
	}
	m.topic, m.payload = strings.Clone(m.topic), strings.Clone(m.payload)
	s.messages, s.bytes = append(s.messages, m), s.bytes+len(m.topic)+len(m.payload)
	return nil
}

// Listen adds what a broker sends until ctx ends.
func (s *Sample) Listen(ctx context.Context, broker mqtt.Broker, filters []string) error {
	err := mqtt.Listener{
		Broker: broker, Filters: filters, MaxPayload: ingest.DefaultMaxPayload,
		OnMessage: func(m mqtt.Message) error {
			return s.add(message{m.Topic, m.Payload, time.Now().UnixMicro()}, m.Retained)
		},
	}.Listen(ctx)
	if errors.Is(err, errFull) {
		return nil
	}
	return err
}

// Read adds the messages of a capture, which may be standard input.
func (s *Sample) Read(ctx context.Context, name string, stdin io.Reader) error {
	input, err := capture.Open(ctx, name, stdin)
	if err != nil {
		return err
	}
	defer input.Close()
	if err = s.read(input); errors.Is(err, io.EOF) || errors.Is(err, errFull) {
		return nil
	}
	return fmt.Errorf("%s: %w", capture.DisplayName(name), err)
}

func (s *Sample) read(input io.Reader) error {
	source, err := capture.NewSource(input)
	if err != nil {
		return err
	}
	defer source.Close()
	if source.Format.IsTable() {
		return errors.New("this is a table, which has no topics to make inputs from; `edgecep replay` reads it with only a [[rule]]")
	}
	events := source.Events()
	for err == nil {
		var event capture.Event
		switch err = events.Next(&event); {
		case err != nil:
		case event.Kind == capture.Received:
			m := &event.Message
			err = s.add(message{m.Topic, m.Payload, event.Clock.Wall}, m.Retained || m.Backlog)
		case event.Kind == capture.Unreadable:
			s.unusable += event.Lines
		}
	}
	return err
}

// probe decodes messages with every field that they hold.
type probe struct {
	schema  *expr.Schema
	decoder *ingest.Decoder
	decoded detect.Message
}

// newProbe leaves out any input that is not valid.
func newProbe(inputs ...ingest.Input) *probe {
	var resolved []ingest.Input
	for _, input := range inputs {
		if expanded, problems := input.Resolve(); len(problems) == 0 {
			resolved = append(resolved, expanded...)
		}
	}
	schema := expr.NewSchema()
	return &probe{schema: schema, decoder: ingest.New(resolved, schema, ingest.Options{AllFields: true})}
}

func (p *probe) decode(m message) ingest.Status {
	p.decoded.NoArrival = m.arrival == 0
	return p.decoder.Decode(m.topic, m.payload, m.arrival, &p.decoded).Status
}

// givesFields reports whether the message has a reading with a field.
func (p *probe) givesFields(m message) bool {
	return p.decode(m) == ingest.Decoded && slices.ContainsFunc(p.decoded.Readings, func(r detect.Reading) bool { return len(r.Fields) > 0 })
}
