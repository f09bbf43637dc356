// Package pipeline joins the decoder and the engine. Every command that runs rules goes through it.
package pipeline

import (
	"fmt"
	"strings"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/ingest"
)

// The notices that a Pipeline adds to the engine's and the decoder's.
const (
	NoticeUndecodable detect.NoticeKind = "undecodable"
	NoticeOversize    detect.NoticeKind = "payload_limit"
)

// decoderRecord is the first byte of the decoder's record keys, and engineRecord of the engine's.
const (
	decoderRecord = 'i'
	engineRecord  = 'd'
)

// Records are saved state, as keys and values that are valid only until the next.
type Records = detect.Records

// Message is an MQTT message, live or recorded. A Pipeline keeps no reference to its text.
type Message struct {
	Topic, Payload               string
	Retained, Backlog, NoArrival bool
	// Oversize is the size of a payload that was discarded unread.
	Oversize int
}

// Pipeline turns messages into alerts.
type Pipeline struct {
	*detect.Engine
	decoder *ingest.Decoder
	decoded detect.Message
	// alertTopics begins the default topics of alerts, and ownMark follows the id in this gateway's.
	alertTopics, ownMark string
	// decoderStale is set when the decoder's saved records may differ from its own in ways that it does not know.
	decoderStale bool
}

// New returns a Pipeline that goes on from saved records, which may be nil or include other layers'.
func New(cfg *config.Config, gateway string, saved Records) *Pipeline {
	p := &Pipeline{ownMark: string(detect.AppendGateway(nil, gateway)) + `,"rule":`}
	p.configure(cfg)
	var unreadable []error
	p.Engine = detect.Restore(cfg.Engine, gateway, func(yield func(key, value []byte) bool) {
		if saved == nil {
			return
		}
		for key, value := range saved {
			switch {
			case len(key) == 0:
			case key[0] == decoderRecord:
				if err := p.decoder.Restore(key, value); err != nil {
					unreadable = append(unreadable, err)
				}
			case key[0] == engineRecord && !yield(key, value):
				return
			}
		}
	})
	for _, err := range unreadable {
		p.Notify(detect.NoticeStateRecord, 1, err.Error)
	}
	return p
}

func (p *Pipeline) configure(cfg *config.Config) {
	p.decoder = ingest.New(cfg.Inputs, cfg.Engine.Schema, cfg.Ingest)
	p.alertTopics = cfg.MQTT.Prefix + "/alerts/"
}

// Reconfigure goes on with another configuration, as a restart with it would. It replaces the Engine.
func (p *Pipeline) Reconfigure(cfg *config.Config) {
	old := p.decoder
	p.configure(cfg)
	p.Engine = p.Reconfigured(cfg.Engine)
	p.decoderStale = p.decoderStale || old.Unsaved()
	for key, value := range old.Snapshot() {
		if err := p.decoder.Restore(key, value); err != nil {
			p.Notify(detect.NoticeStateRecord, 1, err.Error)
		}
	}
}

// Filters returns the subscriptions that the inputs need.
func (p *Pipeline) Filters() []string { return p.decoder.Filters() }

// Decoder returns the decoder, whose rules for values apply to tables too.
func (p *Pipeline) Decoder() *ingest.Decoder { return p.decoder }

// Deliver decodes a message and gives its readings to the rules, at the time of the last Advance.
// The outcome is valid until the next call.
func (p *Pipeline) Deliver(m *Message) *ingest.Outcome {
	if m.Oversize > 0 {
		reason := fmt.Sprintf("its %d bytes are over the payload limit", m.Oversize)
		p.Notify(NoticeOversize, 1, func() string { return fmt.Sprintf("a message on %s was dropped: %s", quoted(m.Topic), reason) })
		return &ingest.Outcome{Status: ingest.Undecodable, Reason: reason}
	}
	if p.isOwnAlert(m) {
		return &ingest.Outcome{Status: ingest.Ignored, Reason: "it is one of this gateway's own alerts"}
	}
	out := &p.decoded
	out.Retained, out.Backlog, out.NoArrival = m.Retained, m.Backlog, m.NoArrival
	outcome := p.decoder.Decode(m.Topic, m.Payload, p.Clock().Wall, out)
	for _, loss := range outcome.Losses {
		p.Notify(loss.Kind, loss.Count, func() string { return fmt.Sprintf("on %s: %s", quoted(m.Topic), loss.Text) })
	}
	switch outcome.Status {
	case ingest.Undecodable:
		p.Notify(NoticeUndecodable, 1, func() string {
			return fmt.Sprintf("a message on %s could not be decoded: %s", quoted(m.Topic), outcome.Reason)
		})
	case ingest.Decoded:
		p.Receive(out)
	default:
	}
	return outcome
}

// quoted shows a topic in a notice, however long or odd it is.
func quoted(topic string) string { return fmt.Sprintf("%.200q", topic) }

// isOwnAlert keeps an input with a wide filter from feeding on the alerts that it causes. Other gateways' alerts pass.
func (p *Pipeline) isOwnAlert(m *Message) bool {
	const idEnd = len(`{"id":"0123456789abcdef"`)
	if len(m.Payload) > idEnd && strings.HasPrefix(m.Payload, `{"id":"`) && strings.HasPrefix(m.Payload[idEnd:], p.ownMark) {
		return true
	}
	return strings.HasPrefix(m.Topic, p.alertTopics) && !strings.Contains(m.Payload, `"gateway"`)
}

// Unsaved says how soon the state should be saved.
func (p *Pipeline) Unsaved() detect.Unsaved {
	if p.decoderStale || p.decoder.Unsaved() {
		return max(p.Engine.Unsaved(), detect.Matters)
	}
	return p.Engine.Unsaved()
}

// Changes returns the records that have changed since the last call, with a nil value for those deleted.
func (p *Pipeline) Changes() Records {
	return func(yield func(key, value []byte) bool) {
		changes := p.decoder.Changes()
		if p.decoderStale {
			p.decoderStale, changes = false, p.decoder.Snapshot()
		}
		chain(p.Engine.Changes(), changes)(yield)
	}
}

// Snapshot returns all the records, in an order that New can load.
func (p *Pipeline) Snapshot() Records { return chain(p.Engine.Snapshot(), p.decoder.Snapshot()) }

func chain(first, second Records) Records {
	return func(yield func(key, value []byte) bool) {
		for _, records := range []Records{first, second} {
			for key, value := range records {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}
