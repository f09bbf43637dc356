package status

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"edgecep/internal/term"
)

// WriteText writes the report for a person at a terminal.
func (r *Report) WriteText(w io.Writer) error {
	style := term.StyleFor(w)
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	colour := term.Yellow
	if r.Online {
		colour = term.Green
	}
	fmt.Fprintf(out, "%s: %s\n", style.Paint(term.Bold, term.Safe(r.Name())), style.Paint(colour, r.Condition()))
	for _, warning := range r.Warnings() {
		for line := range strings.SplitSeq(warning, "\n") {
			fmt.Fprintln(out, style.Paint(term.Red, "! "+term.Safe(line)))
		}
	}
	for _, fact := range r.Facts() {
		fmt.Fprintf(out, "  %s\t%s\n", fact.Name, term.Safe(fact.Text))
	}
	writeTable(out, style, r.AlarmTable())
	for _, table := range r.Tables() {
		if len(table.Rows) > 0 {
			writeTable(out, style, table)
		}
	}
	if r.Selected.Streams == 0 {
		fmt.Fprintln(out, "\nNo device to show.")
	}
	return out.Flush()
}

// Name is what to call the agent in a heading.
func (a *Agent) Name() string { return strings.TrimSpace("edgecep " + a.Gateway) }

func writeTable(out io.Writer, style term.Style, table Table) {
	fmt.Fprintf(out, "\n%s\n", style.Paint(term.Bold, table.Title))
	if len(table.Rows) == 0 {
		return
	}
	fmt.Fprintf(out, "  %s\n", strings.ToUpper(strings.Join(table.Columns, "\t")))
	for _, row := range table.Rows {
		cells := convert(row, func(cell string) string { return term.Safe(Clip(cell)) })
		fmt.Fprintf(out, "  %s\n", strings.Join(cells, "\t"))
	}
}
