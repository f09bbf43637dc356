package agent

import (
	"math"
	"slices"
	"strings"

	"edgecep/mqtt"
)

// fakeBroker is a session with a broker that keeps a queue and a window, as Mosquitto does.
type fakeBroker struct {
	site    *site
	options mqtt.Options
	window  int
	// overshoots makes each acknowledgement release the whole queue, as Mosquitto 2.0.11 does.
	overshoots bool
	// down refuses connections, stalled holds back events, and deaf loses all that the agent sends.
	down, stalled, deaf bool
	refuseFilters       bool
	// closesAt says which publications make the broker close the connection.
	closesAt func(mqtt.Publication) bool

	link            *fakeLink
	hasSession      bool
	events          []mqtt.Event
	queue, inFlight []mqtt.Message
	longestQueue    int
	lastID          uint16
	published       []mqtt.Publication
}

func (b *fakeBroker) open(options mqtt.Options) session {
	b.options = options
	if !b.down {
		b.connect()
	}
	return b
}

func (b *fakeBroker) Ready() <-chan struct{} {
	ready := make(chan struct{})
	close(ready)
	return ready
}

func (b *fakeBroker) Take() (events []mqtt.Event) {
	if !b.stalled {
		events, b.events = b.events, nil
	}
	return events
}

func (b *fakeBroker) Follow(filters []string) {
	b.options.Filters = filters
	subscription := &mqtt.Subscription{Granted: filters}
	if b.refuseFilters {
		subscription = &mqtt.Subscription{Refused: filters}
	}
	b.post(mqtt.Event{Kind: mqtt.Subscribed, Subscription: subscription})
}

func (b *fakeBroker) Close() { b.link, b.events = nil, nil }

func (b *fakeBroker) post(event mqtt.Event) { b.events = append(b.events, event) }

func (b *fakeBroker) connect() {
	b.link, b.stalled, b.deaf = &fakeLink{b}, false, false
	b.post(mqtt.Event{Kind: mqtt.Connected, Link: b.link, Resumed: b.hasSession})
	b.hasSession = true
	for _, m := range b.inFlight {
		m.Duplicate = true
		b.post(mqtt.Event{Kind: mqtt.Received, Message: m})
	}
	b.fillWindow(b.window)
	b.Follow(b.options.Filters)
}

func (b *fakeBroker) disconnect(cause error) {
	if b.stalled {
		b.events, b.stalled = nil, false
	}
	b.link = nil
	b.post(mqtt.Event{Kind: mqtt.Disconnected, Err: cause})
}

func (b *fakeBroker) loseSession() {
	b.hasSession, b.queue, b.inFlight, b.lastID = false, nil, nil, 0
}

// accept takes a message from a device.
func (b *fakeBroker) accept(topic, payload string) {
	b.lastID = b.lastID%65535 + 1
	b.queue = append(b.queue, mqtt.Message{Topic: topic, Payload: payload, Receipt: mqtt.Receipt{ID: b.lastID, QoS: 1}})
	b.fillWindow(b.window)
	b.longestQueue = max(b.longestQueue, len(b.queue))
}

func (b *fakeBroker) fillWindow(window int) {
	for b.link != nil && len(b.queue) > 0 && len(b.inFlight) < window {
		b.post(mqtt.Event{Kind: mqtt.Received, Message: b.queue[0]})
		b.inFlight, b.queue = append(b.inFlight, b.queue[0]), b.queue[1:]
	}
}

type fakeLink struct{ *fakeBroker }

func (l *fakeLink) works() bool { return l.link == l && !l.deaf }

func (l *fakeLink) Acknowledge(receipts []mqtt.Receipt) {
	l.site.history = append(l.site.history, "acknowledge")
	if l.works() {
		l.inFlight = slices.DeleteFunc(l.inFlight, func(m mqtt.Message) bool { return slices.Contains(receipts, m.Receipt) })
		if l.fillWindow(l.window); l.overshoots {
			l.fillWindow(math.MaxInt)
		}
	}
}

func (l *fakeLink) Publish(p mqtt.Publication) {
	if strings.HasPrefix(p.Topic, "edgecep/alerts/") {
		l.site.history = append(l.site.history, "alert")
	}
	switch {
	case !l.works():
	case l.closesAt != nil && l.closesAt(p):
		l.disconnect(mqtt.ErrClosedByBroker)
		l.connect()
	default:
		l.published = append(l.published, p)
		l.post(mqtt.Event{Kind: mqtt.Confirmed})
	}
}

func (l *fakeLink) Probe() {
	if l.works() {
		l.post(mqtt.Event{Kind: mqtt.Answered})
	}
}
