package agent

import (
	"encoding/json"
	"iter"
	"strings"

	"edgecep/detect"
	"edgecep/internal/status"
	"edgecep/mqtt"
)

// statusPause is the least time between two statuses that differ only in their counters.
const statusPause = 10 * detect.Second

// report is what the status says beyond the engine, and when it is next published.
type report struct {
	// started and loaded are wall times.
	started, loaded detect.Micros
	reloadError     string
	due, published  detect.Micros
}

// changed asks for a status with newer counters.
func (r *report) changed(now detect.Micros) {
	r.due = min(r.due, max(now+detect.Second, r.published+statusPause))
}

// urge asks for a status by a given time.
func (r *report) urge(by detect.Micros) { r.due = min(r.due, by) }

func (l *loop) statusDue() detect.Micros {
	if !l.canSend() {
		return detect.Never
	}
	return l.report.due
}

// describe returns what is known with or without a running agent.
func (s *state) describe() status.Agent {
	stats := s.store.Stats()
	return status.Agent{
		Gateway: s.gateway, ClientID: s.clientID, Version: s.version, Queued: s.outbox.Len(),
		Connection: status.Connection{Broker: s.config.MQTT.Broker},
		Config:     status.Config{Path: s.config.Path, Digest: s.config.Digest},
		State: status.State{
			Path: s.config.State.Path, Commits: stats.Commits, BytesWritten: stats.BytesWritten,
			FileBytes: stats.FileBytes, LastCommit: status.Seconds(stats.LastCommit.Microseconds()),
		},
	}
}

func (l *loop) describe() status.Agent {
	agent, c := l.state.describe(), &l.connection
	agent.Online, agent.Running = c.online && !c.leaving, !l.desk.isClosed()
	agent.Started, agent.LogLevel = status.Time(l.report.started), strings.ToLower(l.options.Level.Level().String())
	agent.Connection.Problem = c.problem
	agent.Connection.Connects, agent.Connection.Received, agent.Connection.Published = c.connects, c.received, c.published
	agent.Config.Loaded, agent.Config.ReloadError = status.Time(l.report.loaded), l.report.reloadError
	if l.saving.failure != nil {
		agent.State.Problem = l.saving.failure.Error()
	}
	return agent
}

// view is the engine as of now. Its own clock stands where the broker was last heard.
type view struct {
	*detect.Engine
	now detect.Clock
}

func (l *loop) view() view { return view{l.pipeline.Engine, l.clock.presumed(l.now)} }

func (v view) Streams() iter.Seq[detect.StreamStatus] { return v.StreamsAt(v.now.Listening) }

func (v view) Summary() detect.Summary {
	summary := v.Engine.Summary()
	summary.Clock = v.now
	return summary
}

func (l *loop) takeStatus() mqtt.Publication {
	l.report.due, l.report.published = detect.Never, l.now
	overview := status.NewOverview(l.describe(), l.view().Summary())
	return mqtt.Publication{Topic: l.ownTopic("status"), Payload: encode(overview), Retain: true}
}

// lastWill is the status that the broker publishes when it loses the agent.
type lastWill struct {
	Online   bool   `json:"online"`
	Gateway  string `json:"gateway"`
	ClientID string `json:"client_id"`
}

func (s *state) will() mqtt.Publication {
	return mqtt.Publication{Topic: s.ownTopic("status"), Payload: encode(lastWill{Gateway: s.gateway, ClientID: s.clientID}), Retain: true}
}

type publishedNotice struct {
	Gateway string            `json:"gateway"`
	Time    status.Time       `json:"time"`
	Kind    detect.NoticeKind `json:"kind"`
	Count   int               `json:"count"`
	Message string            `json:"message"`
}

func (s *state) noticePublication(notice detect.Notice, wall detect.Micros) mqtt.Publication {
	return mqtt.Publication{Topic: s.ownTopic("notices"), Payload: encode(publishedNotice{
		Gateway: s.gateway, Time: status.Time(wall), Kind: notice.Kind, Count: notice.Count, Message: notice.Text,
	})}
}

func (l *loop) logNotice(notice detect.Notice) {
	l.log.Warn(notice.Text, "notice", string(notice.Kind), "count", notice.Count)
	l.report.urge(l.now + detect.Second)
}

func encode[T status.Overview | lastWill | publishedNotice](value T) []byte {
	text, _ := json.Marshal(value) // None of these types can fail.
	return text
}
