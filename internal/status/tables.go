package status

import (
	"fmt"
	"strconv"

	"edgecep/detect/words"
)

// Table is a part of a Report as people read it, on a terminal or on the page. Its text is not yet escaped.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]string
}

// Fact is a line of a Report's heading.
type Fact struct{ Name, Text string }

// Condition says in a word how the agent is.
func (a *Agent) Condition() string {
	switch {
	case !a.Running:
		return "stopped"
	case a.Online:
		return "online"
	default:
		return "offline"
	}
}

// Warnings lists the Problems, and what else an operator should mend.
func (a *Agent) Warnings() []string {
	warnings := a.Problems()
	if a.Config.ReloadError != "" {
		warnings = append(warnings, "the last reload failed, so the configuration before it still runs:\n"+a.Config.ReloadError)
	}
	return warnings
}

// Facts describes the agent itself.
func (o *Overview) Facts() []Fact {
	agent := fmt.Sprintf("version %s, started %s, log level %s", o.Version, o.Started, o.LogLevel)
	config := fmt.Sprintf("%s (%s), loaded %s", o.Config.Path, o.Config.Digest, o.Config.Loaded)
	if !o.Running {
		agent = "not running; this is what its state file holds"
		config = fmt.Sprintf("%s (%s)", o.Config.Path, o.Config.Digest)
	}
	return []Fact{
		{"Agent", agent},
		{"Broker", o.Connection.Broker + " as " + o.ClientID},
		{"Configuration", config},
		{"State", fmt.Sprintf("%s, %d KiB", o.State.Path, o.State.FileBytes>>10)},
		{"Readings", fmt.Sprintf("%d taken, %d waiting for stragglers", o.Counters.Readings, o.Waiting)},
		{"Alerts", fmt.Sprintf("%d given, %d suppressed; %s queued",
			o.Counters.Alerts, o.Counters.Suppressed, words.Count(o.Queued, "message"))},
	}
}

// AlarmTable lists the raised alarms.
func (r *Report) AlarmTable() Table {
	return Table{
		Title:   title("Alarms", len(r.Alarms), r.Selected.Alarms, "most pressing"),
		Columns: []string{"rule", "key", "severity", "since", "state", "message"},
		Rows: convert(r.Alarms, func(a Alarm) []string {
			return []string{a.Rule, a.Key, a.Severity, a.Since.String(), a.Standing(), a.Message}
		}),
	}
}

// Tables lists what there is beside the alarms.
func (r *Report) Tables() []Table {
	return []Table{{
		Title:   "Mutes",
		Columns: []string{"rule", "key", "until", "reason"},
		Rows:    convert(r.Mutes, func(m Mute) []string { return []string{m.Rule, m.Key, m.Until.String(), m.Reason} }),
	}, {
		Title:   "Rules",
		Columns: []string{"rule", "partial matches", "raised", "alerts"},
		Rows: convert(r.Rules, func(r Rule) []string {
			return []string{r.Name, strconv.Itoa(r.PartialMatches), strconv.Itoa(r.Raised), strconv.FormatInt(r.Alerts, 10)}
		}),
	}, {
		Title:   title("Devices", len(r.Devices), r.Selected.Streams, "quietest"),
		Columns: []string{"device", "quiet", "last reading", "watermark", "clock error", "lateness", "topic"},
		Rows:    convert(r.Devices, deviceRow),
	}, {
		Title:   "Notices",
		Columns: []string{"kind", "count", "latest"},
		Rows:    convert(r.Notices, func(n Notice) []string { return []string{string(n.Kind), strconv.Itoa(n.Count), n.Latest} }),
	}}
}

func deviceRow(d Device) []string {
	quiet := d.Quiet.String()
	if d.Idle {
		quiet += " (idle)"
	}
	return []string{d.Device, quiet, d.Newest.String(), d.Watermark.String(), d.ClockError.String(), d.WorstLateness.String(), d.Topic}
}

func title(name string, listed, total int, order string) string {
	if listed < total {
		return fmt.Sprintf("%s (the %d %s of %d)", name, listed, order, total)
	}
	return fmt.Sprintf("%s (%d)", name, total)
}

// Clip shortens a device's text, which may be as long as a message, to what a table can show.
func Clip(text string) string {
	const most = 240
	count := 0
	for at := range text {
		if count++; count > most {
			return text[:at] + "…"
		}
	}
	return text
}
