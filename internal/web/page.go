package web

import (
	"bufio"
	_ "embed"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"

	"edgecep/internal/status"
	"edgecep/internal/term"
)

const pageRows = 50

//go:embed page.css
var stylesheet string

// The page has no script, and asks for nothing more.
const pageHead = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="30">
<link rel="icon" href="data:,">
<title>%s</title>
<style>%s</style>
`

func writePage(out *bufio.Writer, r *http.Request, source status.Inspector) error {
	search := strings.TrimSpace(r.FormValue("device"))
	query := status.Query{Limit: pageRows}
	if search != "" {
		query.Device = "*" + status.Clip(search) + "*"
	}
	report, err := status.Collect(r.Context(), source, query)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, pageHead, text(report.Name()), stylesheet)
	writeHeading(out, report)
	fmt.Fprintf(out, `<form><input type="search" name="device" value="%s" placeholder="Find a device" aria-label="Find a device">`+
		"<button>Find</button></form>\n", html.EscapeString(search))
	writeAlarms(out, report)
	for _, table := range report.Tables() {
		writeTable(out, table)
	}
	fmt.Fprint(out, "<h2>Gateway</h2><dl>\n")
	for _, fact := range report.Facts() {
		fmt.Fprintf(out, "<dt>%s</dt><dd>%s</dd>\n", fact.Name, text(fact.Text))
	}
	fmt.Fprintf(out, `</dl><footer>As of %s · <a href="metrics">metrics</a> · <a href="healthz">health</a></footer>`, report.Time)
	return nil
}

func writeHeading(out io.Writer, report *status.Report) {
	fmt.Fprintf(out, `<header><h1>%s</h1><span class="badge %s">%[2]s</span></header>`+"\n", text(report.Name()), report.Condition())
	for _, warning := range report.Warnings() {
		fmt.Fprint(out, `<p class="card critical" role="alert">`)
		for line := range strings.SplitSeq(warning, "\n") {
			fmt.Fprint(out, text(line), "<br>")
		}
		fmt.Fprint(out, "</p>\n")
	}
	fmt.Fprintf(out, `<ul class="tiles"><li><b>%d</b>alarms<li><b>%d</b>devices<li><b>%d</b>idle<li><b>%d</b>queued</ul>`+"\n",
		report.Selected.Alarms, report.Selected.Streams, report.Selected.Idle, report.Queued)
}

func writeAlarms(out io.Writer, report *status.Report) {
	fmt.Fprintf(out, "<h2>%s</h2>\n", report.AlarmTable().Title)
	if len(report.Alarms) == 0 {
		fmt.Fprint(out, `<p class="card">None is raised.</p>`)
	}
	for _, alarm := range report.Alarms {
		class := alarm.Severity
		if alarm.Acknowledged {
			class = "acknowledged"
		}
		fmt.Fprintf(out, `<article class="card %s"><h3><bdi>%s</bdi> · %s</h3><p>%s</p><small>%s · %s · since <time>%s</time></small></article>`+"\n",
			class, text(alarm.Key), text(alarm.Rule), text(alarm.Message), alarm.Severity, alarm.Standing(), alarm.Since)
	}
}

func writeTable(out io.Writer, table status.Table) {
	if len(table.Rows) == 0 {
		return
	}
	fmt.Fprintf(out, `<h2>%s</h2><div class="scroll" tabindex="0"><table><tr><th>%s`+"\n", table.Title, strings.Join(table.Columns, "<th>"))
	for _, row := range table.Rows {
		fmt.Fprint(out, "<tr>")
		for _, cell := range row {
			fmt.Fprint(out, "<td>", text(cell))
		}
		fmt.Fprintln(out)
	}
	fmt.Fprint(out, "</table></div>\n")
}

// text makes anything, whoever sent it, short and inert.
func text(s string) string { return html.EscapeString(term.Safe(status.Clip(s))) }
