package status

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"edgecep/detect"
)

// sliceLength is how many devices or alarms are read before the rules get their turn again.
const sliceLength = 512

// Query narrows a Report.
type Query struct {
	// Device is a pattern; empty means every device.
	Device string
	// Limit bounds each list, to the most pressing alarms and the quietest devices. Zero is no bound.
	Limit int
}

// Report is an Overview with alarms and devices. It is read in slices, so it is not of one instant.
type Report struct {
	Overview
	Selected Selected `json:"selected"`
	Alarms   []Alarm  `json:"alarms,omitempty"`
	Devices  []Device `json:"devices,omitempty"`
}

// Selected sums up everything that the Query's pattern matches, whether listed or not.
type Selected struct {
	Alarms         int     `json:"alarms"`
	Unacknowledged int     `json:"unacknowledged"`
	Streams        int     `json:"streams"`
	Idle           int     `json:"idle"`
	Lag            Seconds `json:"max_watermark_lag_seconds"`
	ClockError     Seconds `json:"max_clock_error_seconds"`
	Lateness       Seconds `json:"max_lateness_seconds"`
}

// Alarm is a raised alarm.
type Alarm struct {
	ID       string `json:"id"`
	Rule     string `json:"rule"`
	Key      string `json:"key"`
	Severity string `json:"severity"`
	Since    Time   `json:"since"`
	Message  string `json:"message"`
	// Announced is false while a cooldown, a mute or a digest holds the alert back.
	Announced    bool `json:"announced"`
	Acknowledged bool `json:"acknowledged"`
}

// Standing says in a word or two what has become of the alarm's alert.
func (a *Alarm) Standing() string {
	switch {
	case a.Acknowledged:
		return "acknowledged"
	case a.Announced:
		return "raised"
	default:
		return "held back"
	}
}

// Device is one device on one topic; see detect.StreamStatus.
type Device struct {
	Device        string  `json:"device"`
	Topic         string  `json:"topic"`
	Readings      int64   `json:"readings"`
	Newest        Time    `json:"last_reading"`
	Watermark     Time    `json:"watermark"`
	Lag           Seconds `json:"watermark_lag_seconds"`
	ClockError    Seconds `json:"clock_error_seconds"`
	WorstLateness Seconds `json:"lateness_seconds"`
	Quiet         Seconds `json:"quiet_seconds"`
	Idle          bool    `json:"idle"`
	Waiting       int     `json:"waiting"`
}

// ReadOverview asks an agent for its totals alone.
func ReadOverview(ctx context.Context, source Inspector) (overview Overview, err error) {
	err = source.Inspect(ctx, func(agent Agent, engine Engine) { overview = NewOverview(agent, engine.Summary()) })
	return overview, err
}

// Collect reads a Report. Only copying is done in the agent's time; filtering and sorting are done in the caller's.
func Collect(ctx context.Context, source Inspector, query Query) (*Report, error) {
	overview, err := ReadOverview(ctx, source)
	if err != nil {
		return nil, err
	}
	report := &Report{Overview: overview}
	if err := report.collectAlarms(ctx, source, query); err != nil {
		return nil, err
	}
	if err := report.collectDevices(ctx, source, query); err != nil {
		return nil, err
	}
	return report, nil
}

func (r *Report) collectAlarms(ctx context.Context, source Inspector, query Query) error {
	list := shortlist[detect.AlarmStatus]{limit: query.Limit, compare: mostPressing}
	err := walk(ctx, source, Engine.Alarms, func(alarm detect.AlarmStatus) {
		if !query.concerns(alarm.Alert) {
			return
		}
		r.Selected.Alarms++
		if !alarm.Acknowledged {
			r.Selected.Unacknowledged++
		}
		list.add(alarm)
	})
	r.Alarms = convert(list.trim(), func(s detect.AlarmStatus) Alarm {
		a := s.Alert
		return Alarm{
			ID: a.ID, Rule: a.Rule, Key: a.Key, Severity: a.Severity.String(), Since: Time(a.Time), Message: a.Message,
			Announced: s.Announced, Acknowledged: s.Acknowledged,
		}
	})
	return err
}

func (r *Report) collectDevices(ctx context.Context, source Inspector, query Query) error {
	list := shortlist[Device]{limit: query.Limit, compare: quietest}
	if query == (Query{}) {
		list.items = make([]Device, 0, r.Streams) // Growing it would double the peak.
	}
	err := walk(ctx, source, Engine.Streams, func(s detect.StreamStatus) {
		if !query.matches(s.Device) {
			return
		}
		device := Device{
			Device: s.Device, Topic: s.Topic, Readings: s.Readings, Newest: Time(s.Newest), Watermark: Time(s.Watermark),
			Lag: Seconds(s.Lag), ClockError: Seconds(s.ClockError), WorstLateness: Seconds(s.WorstLateness),
			Quiet: Seconds(s.Quiet), Idle: s.Idle, Waiting: s.Waiting,
		}
		r.Selected.add(&device)
		list.add(device)
	})
	r.Devices = list.items
	if query.Limit > 0 {
		r.Devices = list.trim()
	}
	slices.SortFunc(r.Devices, byName)
	return err
}

func (s *Selected) add(device *Device) {
	s.Streams++
	if device.Idle {
		s.Idle++
	}
	s.Lag = max(s.Lag, device.Lag)
	s.ClockError = max(s.ClockError, device.ClockError.abs())
	s.Lateness = max(s.Lateness, device.WorstLateness)
}

func (q Query) matches(device string) bool {
	return q.Device == "" || detect.MatchPattern(q.Device, device)
}

// concerns also looks at an alert's readings, since a rule's key need not be the device.
func (q Query) concerns(alert *detect.Alert) bool {
	return q.matches(alert.Key) || slices.ContainsFunc(alert.Steps, func(step detect.StepReadings) bool {
		return slices.ContainsFunc(step.Readings, func(r detect.AlertReading) bool { return q.matches(r.Device) })
	})
}

func mostPressing(a, b detect.AlarmStatus) int {
	if a.Acknowledged != b.Acknowledged {
		if b.Acknowledged {
			return -1
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(b.Alert.Severity, a.Alert.Severity),
		cmp.Compare(b.Alert.Time, a.Alert.Time),
		strings.Compare(a.Alert.Rule, b.Alert.Rule),
		strings.Compare(a.Alert.Key, b.Alert.Key),
	)
}

func quietest(a, b Device) int {
	if a.Quiet != b.Quiet {
		return cmp.Compare(b.Quiet, a.Quiet)
	}
	return byName(a, b)
}

func byName(a, b Device) int {
	if order := strings.Compare(a.Device, b.Device); order != 0 {
		return order
	}
	return strings.Compare(a.Topic, b.Topic)
}

// walk visits the items of one of the engine's lists, borrowing the engine for a slice at a time.
func walk[T any](ctx context.Context, source Inspector, list func(Engine) iter.Seq[T], visit func(T)) error {
	var engine Engine
	next, stop := iter.Pull(func(yield func([]T) bool) {
		slice := make([]T, 0, sliceLength)
		for item := range list(engine) {
			if slice = append(slice, item); len(slice) == sliceLength {
				if !yield(slice) {
					return
				}
				slice = slice[:0]
			}
		}
		yield(slice)
	})
	defer stop()
	for more := true; more; {
		var slice []T
		err := source.Inspect(ctx, func(_ Agent, current Engine) {
			engine = current
			slice, more = next()
		})
		if err != nil {
			return err
		}
		for _, item := range slice {
			visit(item)
		}
	}
	return nil
}

// shortlist keeps the first items in an order, in memory that depends only on its limit.
type shortlist[T any] struct {
	limit   int
	compare func(a, b T) int
	items   []T
	// full means that items[limit-1] is the last that could still be kept.
	full bool
}

func (s *shortlist[T]) add(item T) {
	if s.full && s.compare(item, s.items[s.limit-1]) >= 0 {
		return
	}
	s.items = append(s.items, item)
	if s.limit > 0 && len(s.items)/2 >= s.limit {
		s.trim()
	}
}

func (s *shortlist[T]) trim() []T {
	slices.SortFunc(s.items, s.compare)
	if s.limit > 0 && len(s.items) > s.limit {
		s.items, s.full = s.items[:s.limit], true
	}
	return s.items
}
