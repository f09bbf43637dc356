// Package agent is the live side: one loop that takes messages, steps the rules, saves, acknowledges and publishes,
// in that order. Everything else reaches the rules by asking the loop.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"time"

	"edgecep/internal/config"
	"edgecep/internal/control"
	"edgecep/internal/web"
	"edgecep/mqtt"
	"edgecep/persist"
)

// DefaultRecordBytes is the size at which a recording is rotated, unless told otherwise.
const DefaultRecordBytes = 64 << 20

// Options describe an agent. Only Config is required.
type Options struct {
	Config *config.Config
	// Load reads the configuration again, whenever Reload yields.
	Load   func() (*config.Config, error)
	Reload <-chan struct{}
	// Record is the path of a recording, which is rotated at RecordBytes.
	Record      string
	RecordBytes int64
	Logger      *slog.Logger
	// Level is the level of Logger.
	Level   *slog.LevelVar
	Version string
}

// Run runs the agent until ctx ends. It fails only at the start, or if it ends unable to save: troubles in between are
// reported and outlived.
func Run(ctx context.Context, options Options) error {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.Level = cmp.Or(options.Level, new(slog.LevelVar))
	cfg := options.Config
	store, err := persist.Open(cfg.State.Path, persist.Options{})
	if err != nil {
		return err
	}
	l, err := startLoop(options, store, systemTime(), func(o mqtt.Options) session { return mqtt.Open(o) })
	if err != nil {
		return errors.Join(err, store.Close())
	}
	debug.FreeOSMemory() // Loading leaves garbage that an idle agent would never collect.

	defer control.Start(cfg.State.Socket, l.desk, options.Logger)()
	if cfg.HTTP.Listen != "" {
		defer web.Start(cfg.HTTP.Listen, l.desk, options.Logger)()
	}
	return errors.Join(l.run(ctx), store.Close())
}

// Broker returns the broker that a configuration names.
func Broker(cfg *config.Config) mqtt.Broker {
	m := cfg.MQTT
	return mqtt.Broker{URL: m.Broker, Username: m.Username, Password: m.Password.Reveal(), CA: m.CA, Cert: m.Cert, Key: m.Key}
}

func systemTime() func() instant {
	began := time.Now()
	return func() instant {
		now := time.Now()
		return instant{uptime: now.Sub(began).Microseconds(), wall: now.UnixMicro()}
	}
}
