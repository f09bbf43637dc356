// Package ruletest runs a configuration's [[test]] tables on the same pipeline as the agent.
package ruletest

import (
	"cmp"
	"context"
	"slices"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/config"
	"edgecep/internal/ingest"
	"edgecep/internal/pipeline"
)

// Result is the outcome of one test.
type Result struct {
	Test *config.Test
	// Mistakes holds what is wrong with the test itself, such as a rule that does not exist.
	Mistakes []config.Problem
	// Lines holds the expected and the actual alerts, in time order.
	Lines []Line
	// Notices holds the first of each kind, which may explain a failure.
	Notices []detect.Notice
}

// Passed reports whether exactly the expected alerts came.
func (r *Result) Passed() bool {
	return len(r.Mistakes) == 0 && !slices.ContainsFunc(r.Lines, func(line Line) bool { return line.Verdict != Came })
}

// run is one test in progress.
type run struct {
	Result
	cfg      *config.Config
	pipeline *pipeline.Pipeline
	// cells applies the inputs' valid and missing, as for a table.
	cells  *ingest.Decoder
	alerts []*detect.Alert
}

// arrival is one reading of a line that may repeat.
type arrival struct {
	time detect.Micros
	line *config.TestReading
}

// Run feeds the test's readings to a new engine, each arriving at its own time. It fails only if ctx ends.
func Run(ctx context.Context, cfg *config.Config, test *config.Test) (Result, error) {
	r := run{
		Result: Result{Test: test}, cfg: cfg,
		pipeline: pipeline.New(cfg, cmp.Or(cfg.Gateway, "test"), nil),
		cells:    ingest.New(test.Inputs, cfg.Engine.Schema, cfg.Ingest),
	}
	r.checkRules()
	r.checkFields()
	r.advance(0)
	for i, next := range arrivals(test) {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		r.advance(next.time)
		if next.line.Topic != "" {
			r.deliver(next)
		} else {
			r.receive(next, uint64(i)+1)
		}
		r.collect()
	}
	r.advance(test.Until + longestDelay(cfg.Engine))
	r.Lines = compare(test, r.alerts)
	return r.Result, nil
}

func arrivals(test *config.Test) []arrival {
	var all []arrival
	for i := range test.Readings {
		line := &test.Readings[i]
		for time := line.From; time <= line.To; time += line.Every {
			all = append(all, arrival{time, line})
		}
	}
	slices.SortStableFunc(all, func(a, b arrival) int { return cmp.Compare(a.time, b.time) })
	return all
}

// longestDelay bounds how long after its own time an alert is published: a deadline waits for a quiet stream to go idle.
func longestDelay(engine *detect.Config) detect.Micros {
	longest := engine.Timing
	note := func(outOfOrder, idle *detect.Micros) {
		longest.OutOfOrder = max(longest.OutOfOrder, *cmp.Or(outOfOrder, &longest.OutOfOrder))
		longest.Idle = max(longest.Idle, *cmp.Or(idle, &longest.Idle))
	}
	for _, input := range engine.Inputs {
		note(&input.OutOfOrder, &input.Idle)
	}
	for _, override := range engine.Overrides {
		note(override.OutOfOrder, override.Idle)
	}
	return longest.Idle + 2*longest.OutOfOrder
}

func (r *run) advance(to detect.Micros) {
	r.pipeline.Advance(detect.Clock{Wall: r.Test.Start + to, Listening: to})
	r.collect()
}

func (r *run) deliver(next arrival) {
	line := next.line
	outcome := r.pipeline.Deliver(&pipeline.Message{Topic: line.Topic, Payload: line.Payload})
	if next.time == line.From && (outcome.Status == ingest.NoInput || outcome.Status == ingest.Undecodable) {
		r.mistake(line.Line, "the message on %s gives no reading: %s", line.Topic, outcome.Reason)
	}
}

func (r *run) receive(next arrival, serial uint64) {
	reading := detect.Reading{Device: next.line.Device, Stamp: detect.Stamped, Time: r.Test.Start + next.time, Hash: serial}
	for _, field := range next.line.Fields {
		slot, isRead := r.cfg.Engine.Schema.Lookup(field.Name)
		if !isRead || slot == expr.DeviceSlot {
			continue
		}
		if value, ok := r.cells.Cell(slot, field.Value.String()); ok && value.Known() {
			reading.Fields = append(reading.Fields, expr.Field{Slot: slot, Value: field.Value})
		}
	}
	r.pipeline.Receive(&detect.Message{Topic: "test/" + reading.Device, Input: -1, Hash: serial, Readings: []detect.Reading{reading}})
}

func (r *run) collect() {
	output := r.pipeline.Take()
	for _, alert := range output.Alerts {
		if r.counts(alert.Rule) && alert.Time-r.Test.Start <= r.Test.Until {
			r.alerts = append(r.alerts, alert)
		}
	}
	for _, notice := range output.Notices {
		if !slices.ContainsFunc(r.Notices, func(known detect.Notice) bool { return known.Kind == notice.Kind }) {
			r.Notices = append(r.Notices, notice)
		}
	}
}

func (r *run) counts(rule string) bool {
	return len(r.Test.Rules) == 0 || slices.Contains(r.Test.Rules, rule)
}
