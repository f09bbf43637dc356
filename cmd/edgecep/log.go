package main

import (
	"bytes"
	"io"
	"log/slog"
	"time"

	"edgecep/internal/config"
)

// logPatience is how long one line of the log may hold up the agent.
const logPatience = 500 * time.Millisecond

func newAgentLogger(w io.Writer, settings config.Log) (*slog.Logger, *slog.LevelVar) {
	level := new(slog.LevelVar)
	level.Set(settings.Level)
	loggerTo := func(w io.Writer, level slog.Leveler) *slog.Logger {
		if settings.JSON {
			return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
		}
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return loggerTo(&impatientLog{out: w, direct: loggerTo(w, slog.LevelWarn)}, level), level
}

// impatientLog drops lines while its reader is stuck, which must not stop the alerts. A slog handler calls it one line
// at a time.
type impatientLog struct {
	out    io.Writer
	direct *slog.Logger
	// written is closed once the last line handed to out has been taken.
	written chan struct{}
	dropped int
}

func (l *impatientLog) Write(line []byte) (int, error) {
	if l.stuck() {
		l.dropped++
		return len(line), nil
	}
	kept, dropped, written := bytes.Clone(line), l.dropped, make(chan struct{})
	l.dropped, l.written = 0, written
	go func() {
		defer close(written)
		if dropped > 0 {
			l.direct.Warn("lines were dropped while nothing read the log", "count", dropped)
		}
		_, _ = l.out.Write(kept) // There is nowhere to report a failure.
	}()
	select {
	case <-written:
	case <-time.After(logPatience):
	}
	return len(line), nil
}

func (l *impatientLog) stuck() bool {
	select {
	case <-l.written:
		return false
	default:
		return l.written != nil
	}
}
