package replay

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"edgecep/detect"
	"edgecep/internal/term"
)

// printer writes alerts to standard output and explanations to standard error, in order.
type printer struct {
	alerts, notes *bufio.Writer
	// asTable is set on a terminal.
	asTable, headed       bool
	alertStyle, noteStyle term.Style
	line                  []byte
	// ruleWidth and keyWidth are the widest so far.
	ruleWidth, keyWidth int
}

func newPrinter(stdout, stderr io.Writer, progress *progress) *printer {
	return &printer{
		alerts: bufio.NewWriterSize(progress.above(stdout), 64<<10), notes: bufio.NewWriterSize(progress.above(stderr), 64<<10),
		asTable: term.IsTerminal(stdout), alertStyle: term.StyleFor(stdout), noteStyle: term.StyleFor(stderr),
		ruleWidth: 14, keyWidth: 14,
	}
}

// flush reports any write that has failed.
func (p *printer) flush() error { return cmp.Or(p.alerts.Flush(), p.notes.Flush()) }

func (p *printer) alert(alert *detect.Alert) {
	_ = p.notes.Flush()
	if !p.asTable {
		p.line = append(alert.AppendJSON(p.line[:0]), '\n')
		_, _ = p.alerts.Write(p.line)
		return
	}
	if !p.headed {
		p.headed = true
		fmt.Fprintln(p.alerts, p.alertStyle.Paint(term.Bold, p.columns("TIME", "RULE", "KEY")+fmt.Sprintf("%-10s  MESSAGE", "KIND")))
	}
	kind := p.alertStyle.Paint(colourOf(alert), fmt.Sprintf("%-10s", alert.Kind))
	fmt.Fprintf(p.alerts, "%s%s  %s%s\n", p.columns(detect.FormatTime(alert.Time), alert.Rule, alert.Key), kind, term.Safe(alert.Message), caveats(alert))
}

func colourOf(alert *detect.Alert) term.Colour {
	switch {
	case alert.Kind == detect.KindResolved:
		return term.Green
	case alert.Severity == detect.Critical:
		return term.Red
	case alert.Severity == detect.Warning:
		return term.Yellow
	default:
		return term.Dim
	}
}

func caveats(alert *detect.Alert) (text string) {
	if alert.Suppressed > 0 {
		text += fmt.Sprintf(" (%d suppressed)", alert.Suppressed)
	}
	if alert.Approximate {
		text += " (approximate)"
	}
	if alert.Assumed {
		text += " (assumed)"
	}
	return text
}

func (p *printer) columns(time, rule, key string) string {
	const widest = 32
	rule, key = term.Safe(rule), term.Safe(key)
	p.ruleWidth, p.keyWidth = min(widest, max(p.ruleWidth, len(rule))), min(widest, max(p.keyWidth, len(key)))
	return fmt.Sprintf("%-24s  %-*s  %-*s  ", time, p.ruleWidth, rule, p.keyWidth, key)
}

func (p *printer) say(line string) {
	_ = p.alerts.Flush()
	fmt.Fprintln(p.notes, line)
}

// explain prints a decision if it is selected. What happens before any rule sees a reading matters to them all.
func (s *session) explain(trace detect.Trace) {
	if trace.Rule != "" && !detect.MatchPattern(s.Explain.Rule, trace.Rule) || !detect.MatchPattern(s.Explain.Key, trace.Key) {
		return
	}
	s.tally.explained++
	colour := term.Bold
	if trace.Action == detect.ActionIgnored || trace.Action == detect.ActionFiltered {
		colour = term.Dim
	}
	action := s.out.noteStyle.Paint(colour, fmt.Sprintf("%-10s", trace.Action))
	s.out.say(s.out.columns(detect.FormatTime(trace.Time), cmp.Or(trace.Rule, "-"), trace.Key) + action + "  " + term.Safe(trace.Detail))
}
