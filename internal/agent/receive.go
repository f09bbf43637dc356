package agent

import (
	"context"
	"log/slog"

	"edgecep/detect"
	"edgecep/internal/control"
	"edgecep/internal/ingest"
	"edgecep/internal/outbox"
	"edgecep/internal/pipeline"
	"edgecep/mqtt"
)

// leastBacklogOutage is the shortest outage that makes held messages a backlog, however small out_of_order is.
const leastBacklogOutage = 2 * detect.Second

func (l *loop) receive(m *mqtt.Message) {
	l.heard()
	c := &l.connection
	c.received++
	c.backlog.count++
	switch {
	case l.ring.repeats(m):
		l.pipeline.Notify(noticeRedelivered, 1, func() string { return "the broker sent a message again; it counts once" })
	case l.config.MQTT.Commands && m.Topic == l.commandTopic:
		l.obey(m)
	default:
		l.deliver(m)
	}
	l.saving.hold(m.Receipt, l.clock.given, l.now)
}

func (l *loop) deliver(m *mqtt.Message) {
	message := &l.delivery
	*message = pipeline.Message{
		Topic: m.Topic, Payload: m.Payload, Oversize: m.Oversize,
		Retained: m.Retained, Backlog: l.connection.backlog.active && !m.Retained,
	}
	l.recordMessage(message)
	outcome := l.pipeline.Deliver(message)
	if outcome.Status != ingest.Ignored { // Our own status, heard again, must not call for another.
		l.report.changed(l.now)
	}
	// One filter that covers two inputs also brings topics that nobody ever asked for. Those are no loss.
	if outcome.Status == ingest.NoInput && !matchesAny(l.following, m.Topic) {
		l.notify(noticeNoInput, "a message on %.200q was dropped: it came for an input that has since been edited or removed", m.Topic)
	}
	if l.log.Enabled(context.Background(), slog.LevelDebug) {
		l.log.Debug("message", "topic", m.Topic, "bytes", max(len(m.Payload), m.Oversize), "retained", m.Retained,
			"backlog", message.Backlog, "problem", outcome.Reason)
	}
}

// obey carries out a command that came over MQTT. The reply is sent once its effect is saved.
func (l *loop) obey(m *mqtt.Message) {
	reply := control.HandleMessage(m.Payload, m.Retained, l.apply)
	switch {
	case reply != nil:
		l.noteDropped(l.push(outbox.Item{Topic: m.Topic + "/reply", Payload: reply}))
	case m.Oversize > 0:
		l.notify(noticeIgnoredCommand, "a command of %d bytes is too large", m.Oversize)
	case m.Payload != "":
		l.notify(noticeIgnoredCommand, "a retained command was ignored, since it would be obeyed at every connection")
	}
}

// backlog tells what the broker held through an outage from what is new. Nothing marks where it ends, so it is taken in
// rounds: acknowledge everything, then probe. A broker with more to send fills its window before it answers.
type backlog struct {
	active, inRound bool
	// count is the messages of this round.
	count int
}

// betweenRounds reports whether everything must be acknowledged now.
func (b *backlog) betweenRounds() bool { return b.active && !b.inRound }

// beginRound reports whether a round begins, which needs a probe of its own.
func (b *backlog) beginRound(probing bool) bool {
	if !b.betweenRounds() || probing {
		return false
	}
	b.inRound, b.count = true, 0
	return true
}

func (b *backlog) endRound(window int) {
	if b.inRound {
		b.inRound, b.active = false, b.count >= max(window, 1)
	}
}
