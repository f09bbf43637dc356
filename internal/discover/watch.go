package discover

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/config"
	"edgecep/internal/ingest"
	"edgecep/internal/status"
	"edgecep/internal/term"
	"edgecep/mqtt"
)

const (
	// topicsRemembered bounds the topics that are reported only once.
	topicsRemembered = 10_000
	// clockTolerance is how far a reading's time may be from its arrival without remark.
	clockTolerance = 2 * detect.Second
)

// Watcher prints messages as a configuration decodes them.
type Watcher struct {
	// Device is a pattern for the devices to show.
	Device string

	out     io.Writer
	style   term.Style
	config  *config.Config
	decoder *ingest.Decoder
	decoded detect.Message
	// readByRules is the number of fields that rules read; the decoder adds the others after them.
	readByRules int
	reported    map[string]bool
	lines       bytes.Buffer
}

// NewWatcher returns a Watcher of every device. It adds to cfg's schema, so no engine may use cfg.
func NewWatcher(cfg *config.Config, out io.Writer) *Watcher {
	options := cfg.Ingest
	options.AllFields = true
	return &Watcher{
		Device: "*", out: out, style: term.StyleFor(out), config: cfg, reported: map[string]bool{},
		readByRules: cfg.Engine.Schema.Len(), decoder: ingest.New(cfg.Inputs, cfg.Engine.Schema, options),
	}
}

// Watch prints what the broker sends until ctx ends. With no filters it takes every topic, because an input
// whose topic is wrong would otherwise show nothing at all.
func (w *Watcher) Watch(ctx context.Context, broker mqtt.Broker, filters []string, log io.Writer) error {
	if len(filters) == 0 {
		filters = append(slices.DeleteFunc(w.decoder.Filters(), func(f string) bool { return !strings.HasPrefix(f, "$") }), "#")
	}
	return mqtt.Listener{
		Broker: broker, Filters: filters, MaxPayload: cmp.Or(w.config.Ingest.MaxPayload, ingest.DefaultMaxPayload),
		OnMessage: func(m mqtt.Message) error { return w.show(m, time.Now().UnixMicro()) },
		OnChange: func(err error) {
			if err != nil {
				fmt.Fprintln(log, "Not listening:", term.Safe(err.Error()))
			} else {
				fmt.Fprintf(log, "Watching %s on %s. Fields in brackets are read by no rule.\n", term.Safe(strings.Join(filters, ", ")), broker.URL)
			}
		},
	}.Listen(ctx)
}

func (w *Watcher) show(m mqtt.Message, arrival detect.Micros) error {
	w.lines.Reset()
	clock := time.UnixMicro(arrival).Format(time.TimeOnly)
	outcome := w.decoder.Decode(m.Topic, m.Payload, arrival, &w.decoded)
	if m.Oversize > 0 && w.decoded.Input >= 0 {
		outcome = &ingest.Outcome{Status: ingest.Undecodable, Reason: fmt.Sprintf("%d bytes is over the payload limit", m.Oversize)}
	}
	if outcome.Status == ingest.Decoded {
		w.showReadings(clock, m.Retained, arrival, outcome.Losses)
	} else if w.Device == "*" {
		w.showRefusal(clock, m, outcome)
	}
	_, err := w.lines.WriteTo(w.out)
	return err
}

func (w *Watcher) showReadings(clock string, retained bool, arrival detect.Micros, losses []ingest.Loss) {
	for i := range w.decoded.Readings {
		r := &w.decoded.Readings[i]
		if !detect.MatchPattern(w.Device, r.Device) {
			continue
		}
		fmt.Fprintf(&w.lines, "%s  %s  %s", clock, w.style.Paint(term.Bold, fmt.Sprintf("%-16s", term.Safe(r.Device))), w.fields(r.Fields))
		if remarks := remarks(r, retained, arrival); len(remarks) > 0 {
			fmt.Fprint(&w.lines, "  ", w.style.Paint(term.Yellow, "("+strings.Join(remarks, "; ")+")"))
		}
		w.lines.WriteByte('\n')
	}
	if w.lines.Len() == 0 {
		return
	}
	for _, loss := range losses {
		fmt.Fprintf(&w.lines, "%s  %s\n", clock, w.style.Paint(term.Yellow, fmt.Sprintf("%s (%d): %s", loss.Kind, loss.Count, term.Safe(loss.Text))))
	}
}

func (w *Watcher) fields(fields []expr.Field) string {
	var read, unread []string
	for _, field := range fields {
		text := term.Safe(w.config.Engine.Schema.Name(field.Slot) + "=" + showValue(field.Value))
		if int(field.Slot) < w.readByRules {
			read = append(read, text)
		} else {
			unread = append(unread, text)
		}
	}
	if len(read) == 0 {
		read = append(read, w.style.Paint(term.Yellow, "no field that a rule reads"))
	}
	if len(unread) > 0 {
		read = append(read, w.style.Paint(term.Dim, "["+strings.Join(unread, " ")+"]"))
	}
	return strings.Join(read, " ")
}

func remarks(r *detect.Reading, retained bool, arrival detect.Micros) (all []string) {
	if retained {
		all = append(all, "retained")
	}
	switch offset := r.Time - arrival; {
	case r.Stamp == detect.Unreadable:
		all = append(all, "its time is missing or unreadable")
	case r.Stamp == detect.OnArrival:
	case offset > clockTolerance:
		all = append(all, fmt.Sprintf("stamped %s, %s ahead", detect.FormatTime(r.Time), status.Seconds(offset)))
	case offset < -clockTolerance:
		all = append(all, fmt.Sprintf("stamped %s, %s ago", detect.FormatTime(r.Time), status.Seconds(-offset)))
	}
	return all
}

// showRefusal says why a message gave no reading. A topic that is not ours is reported once.
func (w *Watcher) showRefusal(clock string, m mqtt.Message, outcome *ingest.Outcome) {
	colour, detail := term.Red, fmt.Sprintf("%s: %.80q", outcome.Reason, m.Payload)
	if outcome.Status != ingest.Undecodable {
		colour = term.Dim
	}
	if w.decoded.Input < 0 {
		if w.reported[m.Topic] {
			return
		} else if len(w.reported) >= topicsRemembered {
			clear(w.reported)
		}
		w.reported[strings.Clone(m.Topic)], detail = true, outcome.Reason+" (said once)"
	}
	fmt.Fprintf(&w.lines, "%s  %s\n", clock, w.style.Paint(colour, term.Safe(fmt.Sprintf("%.200s: no reading: %s", m.Topic, detail))))
}
