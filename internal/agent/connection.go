package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"edgecep/detect"
	"edgecep/internal/ingest"
	"edgecep/mqtt"
)

// connection is what the loop knows of the broker.
type connection struct {
	// link is nil between connections.
	link mqtt.Link
	// subscription is nil until the broker has answered on this link.
	subscription *mqtt.Subscription
	online       bool
	problem      string
	probing      bool
	// leaving is set while the agent winds up its session on purpose.
	leaving bool
	// hadSession says that the broker ought to know us.
	hadSession bool
	// lastHeard is the last turn that brought a sign of life.
	lastHeard detect.Micros
	backlog   backlog

	connects, received, published int64
}

func (l *loop) connect() {
	l.commandTopic, l.following = l.ownTopic("commands"), l.wantedFilters()
	l.session = l.openSession(mqtt.Options{
		Broker: Broker(l.config), ClientID: l.clientID, Keepalive: l.config.MQTT.Keepalive,
		MaxPayload: l.config.Ingest.MaxPayload, Will: l.will(), Filters: l.following, Held: l.filters,
	})
}

func (l *loop) wantedFilters() []string {
	filters := slices.Clone(l.pipeline.Filters())
	commands := l.ownTopic("commands")
	// With two filters for one topic, some brokers would send each command twice.
	if l.config.MQTT.Commands && !matchesAny(filters, commands) {
		filters = append(filters, commands)
	}
	return filters
}

func matchesAny(filters []string, topic string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return ingest.MatchFilter(filter, topic) })
}

func (l *loop) takeEvents() {
	events := l.session.Take()
	for i := range events {
		switch event := &events[i]; event.Kind {
		case mqtt.Received:
			l.receive(&event.Message)
		case mqtt.Confirmed:
			l.confirmed()
		case mqtt.Alive:
			l.heard()
		case mqtt.Answered:
			l.answered()
		case mqtt.Connected:
			l.connected(event.Link, event.Resumed)
		case mqtt.Subscribed:
			l.subscribed(event.Subscription)
		case mqtt.Disconnected:
			l.disconnected(event.Err)
		case mqtt.Unreachable:
			l.unreachable(event.Err)
		}
	}
}

// heard brings the clock up to a sign of life, once in a turn.
func (l *loop) heard() {
	if c := &l.connection; c.lastHeard != l.now {
		c.lastHeard = l.now
		l.clock.heard(l.now)
	}
	l.noteCaughtUp()
}

func (l *loop) noteCaughtUp() {
	if !l.connection.backlog.active {
		l.caughtUp = l.clock.wall(l.now)
	}
}

func (l *loop) probe() {
	if c := &l.connection; c.link != nil && !c.probing {
		c.probing = true
		c.link.Probe()
	}
}

// probeDue returns when the clock needs a sign of life: for a timer, or to end a wait that would otherwise cost a commit.
func (l *loop) probeDue() detect.Micros {
	switch {
	case l.connection.probing:
		return detect.Never
	case l.saving.level == detect.Waiting && l.saving.failure == nil:
		return l.clock.probeDue(l.saving.holdEnds())
	}
	return l.clock.probeDue(detect.Never)
}

func (l *loop) probeIfDue() {
	if l.connection.backlog.beginRound(l.connection.probing) || l.probeDue() <= l.now {
		l.probe()
	}
}

func (l *loop) answered() {
	c := &l.connection
	c.probing = false
	l.clock.answered(l.now)
	c.backlog.endRound(l.saving.window.most)
	l.noteCaughtUp()
}

func (l *loop) connected(link mqtt.Link, resumed bool) {
	l.outbox.SetConnected(true)
	c := &l.connection
	c.link = link
	c.connects++
	if resumed && l.clock.wall(l.now)-l.caughtUp > max(l.config.Engine.Timing.OutOfOrder, leastBacklogOutage) {
		c.backlog = backlog{active: true, inRound: true}
	}
	if !resumed {
		if c.hadSession {
			l.notify(noticeSessionLost, "the broker has no session for us, so any messages that it held are lost; "+
				"unless the broker or the client id is new, set persistence true in Mosquitto")
		}
		if l.ring.count > 0 {
			l.ring.reset()
			l.rewrite = true
		}
	}
	l.sending.restartAlarms() // Even a broker that has the session may have gone back to an earlier save.
	c.hadSession = true
	l.log.Info("connected", "broker", l.config.MQTT.Broker, "session_resumed", resumed)
}

func (l *loop) subscribed(subscription *mqtt.Subscription) {
	c := &l.connection
	if c.subscription == nil {
		c.backlog.endRound(l.saving.window.most)
	}
	l.noteCaughtUp()
	c.subscription, c.problem = subscription, ""
	if len(subscription.Refused) > 0 {
		c.problem = fmt.Sprintf("the broker refused the subscription to %q; check its access rules", subscription.Refused)
		l.notify(noticeRefused, "%s", c.problem)
	}
	if len(subscription.Downgraded) > 0 {
		l.notify(noticeDowngraded, "the broker gives %q only at QoS 0, so messages are lost while the agent is away", subscription.Downgraded)
	}
	// The answer may be to an earlier list than the one now wanted.
	l.setFilters(subscription.Granted, subscription.Refused, l.wantedFilters())

	online := slices.ContainsFunc(subscription.Granted, func(filter string) bool { return filter != l.commandTopic })
	if online && !c.online {
		l.clock.start(l.now)
	} else if !online {
		l.clock.stop()
	}
	c.online = online
	if online {
		l.log.Info("subscribed", "filters", subscription.Granted)
	}
	l.report.urge(l.now)
}

func (l *loop) disconnected(cause error) {
	blamed := errors.Is(cause, mqtt.ErrClosedByBroker) && l.blameFlight()
	switch {
	case blamed:
		cause = fmt.Errorf("%w while a publication was on its way", mqtt.ErrClosedByBroker)
	case errors.Is(cause, mqtt.ErrClientIDInUse):
		l.notify(noticeClientIDInUse, "%v; give each agent its own mqtt.client_id, and never copy a state file to another gateway", cause)
	}
	l.notify(noticeDisconnected, "lost the connection to %s: %v", l.config.MQTT.Broker, cause)
	l.dropLink()
	l.connection.problem = cause.Error()
}

// dropLink forgets all that belonged to one connection. The broker will send again what was not acknowledged.
func (l *loop) dropLink() {
	l.clock.stop()
	c := &l.connection
	c.link, c.subscription, c.online, c.probing, c.backlog = nil, nil, false, false, backlog{}
	l.saving.unacknowledged, l.saving.window = l.saving.unacknowledged[:0], window{}
	l.outbox.SetConnected(false)
	l.rewind()
}

// unreachable gives a notice for each new cause, not for each attempt.
func (l *loop) unreachable(cause error) {
	problem := cause.Error()
	if withoutDigits(problem) != withoutDigits(l.connection.problem) {
		l.notify(noticeUnreachable, "cannot connect to %s, and will keep trying: %s", l.config.MQTT.Broker, problem)
	}
	l.connection.problem = problem
}

// withoutDigits leaves out the ports and times by which two reports of one fault differ.
func withoutDigits(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), "")
}
