package status

import (
	"context"
	"iter"
	"log/slog"

	"edgecep/detect"
)

// Inspector is an agent, running or stopped, that can be looked at.
type Inspector interface {
	// Inspect calls look between two messages. When it returns, look has finished or will never be called.
	Inspect(ctx context.Context, look func(Agent, Engine)) error
}

// Source is a running agent. Its methods may be called from any goroutine, and fail once it has ended.
type Source interface {
	Inspector
	// Execute applies a command, and returns once its effect and the alerts that it caused are saved.
	Execute(ctx context.Context, command Command) (Result, error)
	SetLogLevel(level slog.Level)
}

// Engine is the part of a detect.Engine that reports and commands use.
type Engine interface {
	Summary() detect.Summary
	Streams() iter.Seq[detect.StreamStatus]
	Alarms() iter.Seq[detect.AlarmStatus]
	Acknowledge(detect.Selector) int
	Mute(selector detect.Selector, period detect.Micros, reason string)
	Forget(devicePattern string) int
}
