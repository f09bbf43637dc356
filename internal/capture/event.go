// Package capture reads files of MQTT messages as events, tells them from tables, and writes the agent's recordings.
package capture

import (
	"edgecep/detect"
	"edgecep/internal/pipeline"
	"edgecep/internal/status"
)

// Kind says what an Event is.
type Kind uint8

// The kinds of Event. Those after Unreadable occur only in recordings.
const (
	// Received is an MQTT message.
	Received Kind = iota
	// Unreadable is a line that gives no message.
	Unreadable
	// Tick only moves the clock.
	Tick
	// Stepped is a change of the gateway's clock.
	Stepped
	// Commanded is an operator's command.
	Commanded
	// Began heads a stretch of recording with the agent's state.
	Began
)

// Timing says how much of an Event's Clock is known.
type Timing uint8

// The timings.
const (
	NoClock Timing = iota
	WallOnly
	BothClocks
)

// Event is one thing that a capture tells. Its text is valid only until the next is read.
type Event struct {
	Kind   Kind
	Timing Timing
	Clock  detect.Clock
	// Line is where the event starts in its file.
	Line int

	Message pipeline.Message
	// Problem says why Lines lines were Unreadable.
	Problem string
	Lines   int
	Step    detect.Micros
	Command status.Command
	Head    Head
}

// Head is what a recording needs in order to replay alone.
type Head struct {
	Gateway string
	// Config is the digest of the agent's configuration, or empty if that is unknown.
	Config string
	// AfterGap is true if events before this could not be written.
	AfterGap bool
	// Continues is true if the agent ran on from the file before, and false if it had just started.
	Continues bool
	// State must be read, if at all, before the next Event.
	State pipeline.Records
}

// Reader gives a capture's events in order.
type Reader interface {
	// Next fills in the next event, or returns io.EOF.
	Next(event *Event) error
}

func (e *Event) unreadable(problem string) { e.Kind, e.Problem, e.Lines = Unreadable, problem, 1 }
