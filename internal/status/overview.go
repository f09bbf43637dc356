// Package status describes an agent to people and programs, and defines what they may ask of it.
package status

import "edgecep/detect"

// Agent is what an agent knows beside its engine. Its counts begin at each start.
type Agent struct {
	// Online is true while the agent is connected and subscribed.
	Online bool `json:"online"`
	// Running is false for what was read from the state file.
	Running    bool       `json:"running"`
	Gateway    string     `json:"gateway"`
	ClientID   string     `json:"client_id"`
	Version    string     `json:"version,omitempty"`
	Started    Time       `json:"started,omitzero"`
	LogLevel   string     `json:"log_level,omitempty"`
	Connection Connection `json:"connection"`
	Config     Config     `json:"config"`
	State      State      `json:"state"`
	// Queued is how many publications wait for the broker's acknowledgement.
	Queued int `json:"queued"`
}

// Connection describes the link to the broker.
type Connection struct {
	// Broker holds no password.
	Broker string `json:"broker"`
	// Problem says why the agent is not online, or which subscription was refused.
	Problem   string `json:"problem,omitempty"`
	Connects  int64  `json:"connects"`
	Received  int64  `json:"received"`
	Published int64  `json:"published"`
}

// Config identifies the configuration in use.
type Config struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
	Loaded Time   `json:"loaded,omitzero"`
	// ReloadError is why the last reload was refused; a reload that succeeds clears it.
	ReloadError string `json:"reload_error,omitempty"`
}

// State describes the state file.
type State struct {
	Path string `json:"path"`
	// Problem says why state is not being saved.
	Problem      string  `json:"problem,omitempty"`
	Commits      int64   `json:"commits"`
	BytesWritten int64   `json:"bytes_written"`
	FileBytes    int64   `json:"file_bytes"`
	LastCommit   Seconds `json:"last_commit_seconds"`
}

// Overview is an agent in totals, whose size does not grow with its devices. It is the retained MQTT status.
type Overview struct {
	Agent
	// Time is the gateway's clock, which for a stopped agent stands where it was last saved.
	Time     Time     `json:"time,omitzero"`
	Counters Counters `json:"counters"`
	Streams  int      `json:"streams"`
	Waiting  int      `json:"waiting"`
	Rules    []Rule   `json:"rules"`
	Mutes    []Mute   `json:"mutes"`
	Notices  []Notice `json:"notices"`
}

// Counters are totals since the state file was made.
type Counters struct {
	Readings   int64 `json:"readings"`
	Alerts     int64 `json:"alerts"`
	Suppressed int64 `json:"suppressed"`
}

// Rule is one rule's totals.
type Rule struct {
	Name           string `json:"name"`
	Keys           int    `json:"keys"`
	PartialMatches int    `json:"partial_matches"`
	Raised         int    `json:"raised"`
	Alerts         int64  `json:"alerts"`
}

// Mute is a mute in force.
type Mute struct {
	Rule   string `json:"rule"`
	Key    string `json:"key"`
	Reason string `json:"reason,omitempty"`
	Until  Time   `json:"until"`
}

// Notice is the total of one kind of notice, with the text of the latest.
type Notice struct {
	Kind   detect.NoticeKind `json:"kind"`
	Count  int               `json:"count"`
	Latest string            `json:"latest"`
}

// NewOverview joins an agent's own facts and its engine's.
func NewOverview(agent Agent, summary detect.Summary) Overview {
	totals := summary.Counters
	return Overview{
		Agent:    agent,
		Time:     Time(summary.Clock.Wall),
		Counters: Counters{Readings: totals.Readings, Alerts: totals.Alerts, Suppressed: totals.Suppressed},
		Streams:  summary.Streams,
		Waiting:  summary.Waiting,
		Rules:    convert(summary.Rules, func(r detect.RuleStatus) Rule { return Rule(r) }),
		Mutes: convert(summary.Mutes, func(m detect.Mute) Mute {
			return Mute{Rule: m.Rule, Key: m.Key, Reason: m.Reason, Until: Time(m.Until.Wall)}
		}),
		Notices: convert(totals.Notices, func(n detect.Notice) Notice {
			return Notice{Kind: n.Kind, Count: n.Count, Latest: n.Text}
		}),
	}
}

// Problems lists what keeps a running agent from its job.
func (a *Agent) Problems() []string {
	var problems []string
	switch {
	case !a.Running:
	case !a.Online && a.Connection.Problem == "":
		problems = append(problems, "not connected to the broker")
	case !a.Online:
		problems = append(problems, "not connected to the broker: "+a.Connection.Problem)
	case a.Connection.Problem != "":
		problems = append(problems, a.Connection.Problem)
	}
	if a.State.Problem != "" {
		problems = append(problems, "state is not being saved: "+a.State.Problem)
	}
	return problems
}

// convert never returns nil, so that an empty list is [] in JSON.
func convert[From, To any](from []From, each func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = each(item)
	}
	return to
}
