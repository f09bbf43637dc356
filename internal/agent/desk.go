package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"edgecep/internal/status"
)

var errStopping = errors.New("the agent is stopping")

// desk is the status.Source of a running agent: it takes other goroutines' requests to the loop.
type desk struct {
	loop     *loop
	requests chan func()
	closed   chan struct{}
}

func newDesk(l *loop) *desk {
	return &desk{loop: l, requests: make(chan func()), closed: make(chan struct{})}
}

func (d *desk) close() { close(d.closed) }

func (d *desk) isClosed() bool {
	select {
	case <-d.closed:
		return true
	default:
		return false
	}
}

// onLoop runs work between two messages. When it returns, work has finished or will never run.
func (d *desk) onLoop(ctx context.Context, work func()) error {
	done := make(chan struct{})
	select {
	case d.requests <- func() { work(); close(done) }:
		<-done
		return nil
	case <-d.closed:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Inspect implements status.Source.
func (d *desk) Inspect(ctx context.Context, look func(status.Agent, status.Engine)) error {
	return d.onLoop(ctx, func() { look(d.loop.describe(), d.loop.view()) })
}

// Execute implements status.Source.
func (d *desk) Execute(ctx context.Context, command status.Command) (result status.Result, err error) {
	if refused := d.onLoop(ctx, func() { result, err = d.loop.execute(command) }); refused != nil {
		return result, refused
	}
	return result, err
}

// SetLogLevel implements status.Source.
func (d *desk) SetLogLevel(level slog.Level) { d.loop.options.Level.Set(level) }

func (l *loop) execute(command status.Command) (status.Result, error) {
	// A mute's period starts now, not when the broker was last heard.
	l.clock.heard(l.now)
	result, err := l.apply(command)
	if err != nil {
		return result, err
	}
	if l.commit(); l.saving.failure != nil {
		return result, fmt.Errorf("%s, but a restart would undo that: %w", result.Text, l.saving.failure)
	}
	return result, nil
}

func (l *loop) apply(command status.Command) (status.Result, error) {
	result, err := command.Apply(l.pipeline.Engine)
	if err == nil {
		l.recording.command(l.pipeline.Clock(), command)
		l.log.Info(result.Text, "command", string(command.Action), "reason", command.Reason)
		l.report.urge(l.now)
	}
	return result, err
}
