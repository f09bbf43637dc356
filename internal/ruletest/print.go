package ruletest

import (
	"fmt"
	"slices"
	"strings"

	"edgecep/internal/term"
)

// mostLines keeps a test that gives a storm of alerts from filling the screen.
const mostLines = 40

// Format gives one line for a test that passed. For one that failed, it adds the difference.
func (r *Result) Format(style term.Style) string {
	name := term.Safe(r.Test.Name)
	if r.Passed() {
		return fmt.Sprintf("%s   %s\n", style.Paint(term.Green, "ok"), name)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s (%s)\n", style.Paint(term.Red, "FAIL"), name, term.Safe(fmt.Sprint(r.Test.Position)))
	for _, mistake := range r.Mistakes {
		fmt.Fprintf(&text, "     %s\n", mistake)
	}
	lines := r.Lines
	if len(lines) > mostLines {
		lines = slices.DeleteFunc(slices.Clone(lines), func(line Line) bool { return line.Verdict == Came })
	}
	for _, line := range lines[:min(len(lines), mostLines)] {
		label := [...]string{Came: "as expected", Missing: "missing", Unexpected: "unexpected"}[line.Verdict]
		colour := [...]term.Colour{Came: term.Dim, Missing: term.Red, Unexpected: term.Yellow}[line.Verdict]
		fmt.Fprintf(&text, "     %s\n", style.Paint(colour, fmt.Sprintf("%-12s %s", label, term.Safe(line.Text))))
	}
	if len(lines) > mostLines {
		fmt.Fprintf(&text, "     and %d more differences\n", len(lines)-mostLines)
	}
	for _, notice := range r.Notices {
		fmt.Fprintf(&text, "     %-12s %s\n", "notice", term.Safe(notice.Text))
	}
	return text.String()
}
