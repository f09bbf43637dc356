package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"edgecep/internal/status"
	"edgecep/internal/term"
)

// pace lets a person follow the readings.
const pace = 150 * time.Millisecond

type step func(context.Context) error

func (d *demo) play(ctx context.Context) error {
	fmt.Fprintf(d.Out, "A real agent, with simulated devices.\n  broker       tcp://%s\n  status page  http://%s/\n",
		d.broker.address, d.config.HTTP.Listen)
	for _, next := range []step{
		d.start,

		d.heading("1. Overheat: three readings in a row above 80, until one is below 75"),
		d.send("boiler-1", "temperature", 82, 78, 81.5, 83, 85.2),
		d.nextAlert,
		d.send("boiler-1", "temperature", 72),
		d.nextAlert,

		d.heading("2. Low voltage: two readings below 3.0 within ten minutes"),
		d.send("pump-1", "voltage", 2.9, 3.3, 2.8),
		d.nextAlert,

		d.heading("3. A restart in the middle of a match"),
		d.send("boiler-2", "temperature", 84, 86.5),
		d.stopMidMatch,
		d.send("boiler-2", "temperature", 88),
		d.restart,
		d.nextAlert,
	} {
		if err := next(ctx); err != nil {
			return err
		}
	}
	if d.Stay {
		return d.stay(ctx)
	}
	fmt.Fprintf(d.Out, "\nTo keep it running and send readings of your own: %s demo --stay\n", d.Program)
	return nil
}

func (d *demo) heading(text string) step {
	return func(context.Context) error {
		fmt.Fprintf(d.Out, "\n%s\n", d.style.Paint(term.Bold, text))
		return nil
	}
}

func (d *demo) send(device, field string, values ...float64) step {
	return func(ctx context.Context) error {
		for _, value := range values {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pace):
			}
			fmt.Fprintf(d.Out, "   %-9s %s %g\n", device, field, value)
			if err := d.broker.report(device, fmt.Sprintf("%q: %g", field, value)); err != nil {
				return err
			}
			d.sent++
		}
		return nil
	}
}

func (d *demo) stopMidMatch(ctx context.Context) error {
	err := d.await(ctx, "take the readings", func(report *status.Report) bool {
		return report.Counters.Readings >= d.sent && report.Waiting == 0
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(d.Out, d.style.Paint(term.Yellow, "   The agent stops. Its partial match is on disk, and the broker keeps what comes next."))
	return d.stop()
}

func (d *demo) restart(ctx context.Context) error {
	fmt.Fprintln(d.Out, d.style.Paint(term.Yellow, "   The agent starts again."))
	return d.start(ctx)
}

func (d *demo) nextAlert(ctx context.Context) error {
	select {
	case payload := <-d.alerts:
		d.show(payload)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return fmt.Errorf("no alert came in %s", patience)
	}
}

// alert is what the demo shows of a published alert.
type alert struct {
	Kind, Rule, Key, Message string
	Steps                    map[string][]struct{ Fields map[string]json.RawMessage }
}

// show prints an alert as it came from the broker, where anyone may have published anything.
func (d *demo) show(payload []byte) {
	var a alert
	if json.Unmarshal(payload, &a) != nil {
		return
	}
	colour, message := term.Red, a.Message
	if a.Kind == "resolved" {
		colour, message = term.Green, a.Rule+" on "+a.Key
	}
	fmt.Fprintf(d.Out, "   %s %s\n", d.style.Paint(colour, fmt.Sprintf("%-9s", term.Safe(strings.ToUpper(a.Kind)))), term.Safe(message))
	if values := a.values(); len(values) > 1 {
		fmt.Fprintf(d.Out, "             %s\n", d.style.Paint(term.Dim, "its readings: "+term.Safe(strings.Join(values, ", "))))
	}
}

func (a *alert) values() (values []string) {
	for _, name := range slices.Sorted(maps.Keys(a.Steps)) {
		for _, reading := range a.Steps[name] {
			for _, field := range slices.Sorted(maps.Keys(reading.Fields)) {
				values = append(values, string(reading.Fields[field]))
			}
		}
	}
	return values
}
