package agent

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"edgecep/detect"
	"edgecep/internal/pipeline"
	"edgecep/mqtt"
)

// farewell is how long the agent goes on sending what is queued once it is to leave a broker.
const farewell = 2 * time.Second

// longAgo is a wall time before any outage.
const longAgo detect.Micros = 1

// session is the part of an mqtt.Session that the loop uses.
type session interface {
	Ready() <-chan struct{}
	Take() []mqtt.Event
	Follow(filters []string)
	Close()
}

// loop is the agent. All of it belongs to one goroutine, but for desk.
type loop struct {
	*state
	options Options
	log     *slog.Logger
	desk    *desk

	systemTime func() instant
	// now is the uptime at which the present turn began, or its commit ended.
	now   detect.Micros
	clock clock

	openSession func(mqtt.Options) session
	session     session
	connection  connection
	saving      saving
	sending     sending
	notices     noticeBoard
	report      report
	recording   recording

	commandTopic string
	// following is the filters that the session was last given.
	following []string
	// delivery is reused, so that a message costs no allocation.
	delivery pipeline.Message
}

// startLoop loads the state, saves it to settle the client id and try the disk, and opens the session.
func startLoop(options Options, saved store, systemTime func() instant, openSession func(mqtt.Options) session) (*loop, error) {
	l := &loop{
		state: loadState(options.Config, saved, options.Version), options: options, log: options.Logger,
		systemTime: systemTime, openSession: openSession, saving: saving{urgentSince: detect.Never},
		sending: sending{bannedUntil: map[string]detect.Micros{}},
	}
	now, last := systemTime(), l.pipeline.Clock()
	l.now, l.clock, l.desk = now.uptime, newClock(l, now, last.Listening), newDesk(l)
	l.report = report{started: now.wall, loaded: now.wall, due: detect.Never}
	l.connection = connection{hadSession: l.caughtUp != 0, lastHeard: -1}
	if now.wall < l.caughtUp {
		l.caughtUp = longAgo // How long the agent was away cannot be known.
	}
	if err := l.openRecording(); err != nil {
		return nil, err
	}
	l.pipeline.Advance(detect.Clock{Wall: now.wall, Listening: last.Listening})
	l.beginRecording()
	l.setFilters(l.filters, l.wantedFilters())
	l.commit()
	l.log.Info("started", "version", options.Version, "gateway", l.gateway, "client_id", l.clientID,
		"broker", l.config.MQTT.Broker, "rules", len(l.config.Engine.Rules), "state", l.config.State.Path)
	l.logWarnings()
	l.connect()
	l.settle()
	return l, nil
}

func (l *loop) run(ctx context.Context) error {
	supervisor := newSupervisor()
	supervisor.tell("READY=1")
	var alarm alarmClock
	for {
		select {
		case <-l.session.Ready():
			l.turn(l.takeEvents)
		case <-alarm.set(l.nextWake(), l.systemTime):
			alarm.rang()
			l.turn(l.takeEvents)
		case request := <-l.desk.requests:
			l.turn(request)
		case <-l.options.Reload:
			supervisor.tell("RELOADING=1")
			l.turn(l.reload)
			supervisor.tell("READY=1")
		case <-supervisor.watchdog:
			supervisor.tell("WATCHDOG=1")
		case <-ctx.Done():
			supervisor.tell("STOPPING=1")
			return l.stop()
		}
	}
}

// turn is one round of the loop: read the time, do some work, and settle what follows from it.
func (l *loop) turn(work func()) {
	now := l.systemTime()
	l.now = now.uptime
	if by := l.clock.step(now); by != 0 {
		l.pipeline.StepWall(by)
		if l.caughtUp > longAgo {
			l.caughtUp += by
		}
		l.recording.step(by)
	}
	l.clock.tick(l.now)
	work()
	l.settle()
}

// settle saves, acknowledges and publishes whatever is due, in that order.
func (l *loop) settle() {
	l.collect()
	l.flushRecording()
	l.saveAndAcknowledge()
	l.probeIfDue()
	l.notices.report(l.now, l.connection.leaving, l.logNotice)
	l.send()
}

// collect takes the engine's output.
func (l *loop) collect() {
	for {
		output := l.pipeline.Take()
		for _, notice := range output.Notices {
			l.notices.add(notice, l.now)
		}
		l.leaveFormerPlaces(output.Alarms)
		if len(output.Alerts)+len(output.Alarms) == 0 {
			return
		}
		for _, alert := range output.Alerts {
			l.log.Info(string(alert.Kind), "rule", alert.Rule, "key", alert.Key, "severity", alert.Severity.String(),
				"id", alert.ID, "message", alert.Message)
		}
		l.recording.clock(l.pipeline.Clock())
		l.report.changed(l.now)
		l.queue(output) // This may give notices in turn.
	}
}

// nextWake returns the uptime at which there is work even if nothing happens.
func (l *loop) nextWake() detect.Micros {
	return min(l.probeDue(), l.clock.due(), l.commitDue(), l.notices.due(), l.statusDue())
}

func (l *loop) advance(to detect.Clock, edge bool) {
	l.pipeline.Advance(to)
	if edge {
		l.recording.clock(to)
	}
}

func (l *loop) nextTimer() detect.Micros { return l.pipeline.NextTimer() }

// stop fails if the state could not be saved.
func (l *loop) stop() error {
	l.desk.close()
	l.leaveBroker()
	l.closeRecording()
	l.log.Info("stopped", "queued", l.outbox.Len())
	if s := &l.saving; s.failure != nil {
		return fmt.Errorf("%s: %w", lostSince(time.UnixMicro(l.clock.wall(s.failedAt))), s.failure)
	}
	return nil
}

// leaveBroker sends what it can in a short while, saves, and ends the session with the status saying offline.
func (l *loop) leaveBroker() {
	c := &l.connection
	l.turn(func() {
		c.leaving = true
		l.report.urge(l.now)
		l.probe()
	})
	deadline := time.After(farewell)
	for waiting := true; waiting && c.link != nil && (c.probing || len(l.sending.flight) > 0); {
		select {
		case <-l.session.Ready():
			l.turn(l.takeEvents)
		case <-deadline:
			waiting = false
		}
	}
	l.turn(l.takeEvents)
	l.clock.stop()
	l.commit()
	l.session.Close()
	l.dropLink()
	l.notices.report(l.now, true, l.logNotice)
	c.leaving = false
}

// alarmClock is a timer that is only ever brought forward. Ringing early is harmless, and cheaper than setting it at
// every turn.
type alarmClock struct {
	timer *time.Timer
	at    detect.Micros
}

func (a *alarmClock) set(at detect.Micros, now func() instant) <-chan time.Time {
	if a.timer == nil {
		a.timer, a.at = time.NewTimer(0), 0
	}
	if at < a.at {
		a.at = at
		a.timer.Reset(time.Duration(min(at-now().uptime, detect.Day)) * time.Microsecond)
	}
	return a.timer.C
}

func (a *alarmClock) rang() { a.at = detect.Never }
