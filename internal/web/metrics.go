package web

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"edgecep/detect"
	"edgecep/internal/status"
)

// writeMetrics labels by rule and by kind of notice, never by device, so devices cannot add series.
func writeMetrics(out *bufio.Writer, request *http.Request, source status.Inspector) error {
	report, err := status.Collect(request.Context(), source, status.Query{Limit: 1})
	if err != nil {
		return err
	}
	declare(out, "build_info", "The running version.")
	sample(out, "build_info", "version", report.Version, 1)
	for _, m := range totals(report) {
		declare(out, m.name, m.help)
		sample(out, m.name, "", "", m.value)
	}
	for _, m := range ruleMetrics {
		declare(out, m.name, m.help)
		for _, rule := range report.Rules {
			sample(out, m.name, "rule", rule.Name, float64(m.value(rule)))
		}
	}
	declare(out, "notices_total", "What was dropped, corrected or found amiss, by kind.")
	for _, notice := range report.Notices {
		sample(out, "notices_total", "kind", string(notice.Kind), float64(notice.Count))
	}
	return nil
}

type metric struct {
	name, help string
	value      float64
}

func totals(r *status.Report) []metric {
	return []metric{
		{"online", "Whether the agent is connected and subscribed.", truth(r.Online)},
		{"start_time_seconds", "When the agent started.", status.Seconds(r.Started).Float()},
		{"config_reload_ok", "Whether the last reload succeeded.", truth(r.Config.ReloadError == "")},
		{"connects_total", "Connections to the broker.", float64(r.Connection.Connects)},
		{"messages_received_total", "Messages from the broker.", float64(r.Connection.Received)},
		{"messages_published_total", "Messages that the broker has acknowledged.", float64(r.Connection.Published)},
		{"queue_depth", "Messages that wait to be published.", float64(r.Queued)},
		{"readings_total", "Readings taken.", float64(r.Counters.Readings)},
		{"readings_late_total", "Readings that came too late to be matched.", notices(r, detect.NoticeLate)},
		{"readings_dropped_total", "Readings refused at the limit on streams or keys.",
			notices(r, detect.NoticeStreamLimit) + notices(r, detect.NoticeKeyLimit)},
		{"readings_waiting", "Readings that wait for stragglers.", float64(r.Waiting)},
		{"alerts_suppressed_total", "Alerts kept back by a cooldown or a mute.", float64(r.Counters.Suppressed)},
		{"alarms_unacknowledged", "Raised alarms that nobody has acknowledged.", float64(r.Selected.Unacknowledged)},
		{"mutes", "Mutes in force.", float64(len(r.Mutes))},
		{"streams", "Known streams, each one device on one topic.", float64(r.Streams)},
		{"streams_idle", "Streams that have gone idle.", float64(r.Selected.Idle)},
		{"watermark_lag_seconds", "The furthest that a watermark is behind its stream's expected time.", r.Selected.Lag.Float()},
		{"clock_error_seconds", "The largest difference between a device's clock and the gateway's.", r.Selected.ClockError.Float()},
		{"lateness_seconds", "The least out_of_order that would have covered every reading.", r.Selected.Lateness.Float()},
		{"state_ok", "Whether state is being saved.", truth(r.State.Problem == "")},
		{"state_commits_total", "Commits to the state file.", float64(r.State.Commits)},
		{"state_last_commit_seconds", "How long the last commit took.", r.State.LastCommit.Float()},
		{"state_written_bytes_total", "Bytes written to the state file.", float64(r.State.BytesWritten)},
		{"state_file_bytes", "The size of the state file.", float64(r.State.FileBytes)},
	}
}

var ruleMetrics = []struct {
	name, help string
	value      func(status.Rule) int64
}{
	{"alerts_total", "Alerts given.", func(r status.Rule) int64 { return r.Alerts }},
	{"alarms_raised", "Alarms now raised.", func(r status.Rule) int64 { return int64(r.Raised) }},
	{"partial_matches", "Matches in progress.", func(r status.Rule) int64 { return int64(r.PartialMatches) }},
	{"keys", "Keys that have state.", func(r status.Rule) int64 { return int64(r.Keys) }},
}

func notices(report *status.Report, kind detect.NoticeKind) float64 {
	for _, notice := range report.Notices {
		if notice.Kind == kind {
			return float64(notice.Count)
		}
	}
	return 0
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func declare(out io.Writer, name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(out, "# HELP edgecep_%s %s\n# TYPE edgecep_%[1]s %[3]s\n", name, help, kind)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func sample(out io.Writer, name, label, text string, value float64) {
	if label != "" {
		name += "{" + label + `="` + labelEscaper.Replace(strings.ToValidUTF8(text, "\uFFFD")) + `"}`
	}
	fmt.Fprintf(out, "edgecep_%s %s\n", name, strconv.FormatFloat(value, 'f', -1, 64))
}
