package detect

import (
	"iter"
	"slices"
)

// Counters are an Engine's totals since its state was made.
type Counters struct {
	Readings int64
	Alerts   int64
	// Suppressed counts the alerts that a cooldown or a mute kept back.
	Suppressed int64
	// Notices holds a total for each kind that has occurred, sorted by kind. Text is the latest.
	Notices []Notice
}

// Summary is an Engine's state in totals. It costs time in proportion to the rules, not the devices.
type Summary struct {
	Clock    Clock
	Counters Counters
	Streams  int
	Waiting  int
	Rules    []RuleStatus
	Mutes    []Mute
}

// RuleStatus is one rule's totals.
type RuleStatus struct {
	Name           string
	Keys           int
	PartialMatches int
	Raised         int
	Alerts         int64
}

// StreamStatus is what is known of one device on one topic.
type StreamStatus struct {
	Device, Topic string
	Readings      int64
	// Newest and Watermark are on the device's clock.
	Newest, Watermark Micros
	// Lag is how far the watermark is behind the stream's expected time.
	Lag Micros
	// ClockError is the newest reading's time less its arrival time.
	ClockError Micros
	// WorstLateness is the least out_of_order that would have covered every reading.
	WorstLateness Micros
	// Quiet is the listening time since the last sign of life.
	Quiet   Micros
	Idle    bool
	Waiting int
}

// AlarmStatus is one raised alarm.
type AlarmStatus struct {
	Alert *Alert
	// Announced is false while a cooldown, a mute or a digest holds the alert back.
	Announced    bool
	Acknowledged bool
}

// Selector picks rules and keys by pattern, in which * is any text and ? one character.
type Selector struct {
	Rule, Key string
}

// Mute keeps the selected alerts back until either of the gateway's clocks reaches Until.
type Mute struct {
	Selector
	Reason string
	Until  Clock
}

// Summary returns the Engine's totals.
func (e *Engine) Summary() Summary {
	summary := Summary{Clock: e.clock, Counters: e.counters, Streams: e.streams.len(), Waiting: e.waiting, Mutes: slices.Clone(e.mutes)}
	summary.Counters.Notices = slices.Clone(e.counters.Notices)
	for _, r := range e.rules.all {
		summary.Rules = append(summary.Rules, RuleStatus{r.Name, len(r.keys), r.partials, r.raised, r.alerts})
	}
	return summary
}

// Streams lists the streams in no order. The Engine may be called between one and the next.
func (e *Engine) Streams() iter.Seq[StreamStatus] { return e.StreamsAt(0) }

// StreamsAt is like Streams, as of a listening time that the Engine may not have reached. It fires no timer.
func (e *Engine) StreamsAt(listening Micros) iter.Seq[StreamStatus] {
	return func(yield func(StreamStatus) bool) {
		for s := range e.streams.all() {
			now := max(listening, e.clock.Listening)
			if !yield(StreamStatus{
				Device: s.device, Topic: s.topic, Readings: s.readings, Newest: s.newest, Watermark: s.watermark(),
				Lag: s.expected(now) - s.watermark(), ClockError: s.clockError, WorstLateness: s.worstLateness,
				Quiet: now - s.heardAt, Idle: s.idle(now), Waiting: int(s.queue.count),
			}) {
				return
			}
		}
	}
}

// Alarms lists the raised alarms in no order. The Engine may be called between one and the next.
func (e *Engine) Alarms() iter.Seq[AlarmStatus] {
	return func(yield func(AlarmStatus) bool) {
		for _, r := range e.rules.all {
			if r.raised == 0 {
				continue
			}
			for _, k := range r.keys {
				if a := k.alarm; a != nil && !yield(AlarmStatus{a.alert, a.disposal == announced, a.acknowledged}) {
					return
				}
			}
		}
	}
}
