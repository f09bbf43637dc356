package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"edgecep/internal/agent"
	"edgecep/internal/config"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long: `Run the agent: subscribe to the inputs, apply the rules and publish alerts.

It starts without a broker and reconnects for ever. SIGHUP reloads the configuration; SIGTERM stops it cleanly.
The log goes to standard error.`,
		Example: `  edgecep run -c site.toml
  edgecep run -c site.toml --record heard.jsonl   # later: edgecep replay -c site.toml heard.jsonl`,
		Args: onlyFlags,
	}
	path := configFlag(cmd)
	record := cmd.Flags().String("record", "", "add what is heard to `FILE`, in a form that replays exactly")
	recordMiB := cmd.Flags().Uint32("record-size", agent.DefaultRecordBytes>>20, "rename a recording to FILE.1 when it reaches this many `MiB`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *recordMiB == 0:
			return usageError(errors.New("--record-size must be at least 1"))
		case *record == "" && cmd.Flags().Changed("record-size"):
			return usageError(errors.New("--record-size needs --record"))
		}
		options := agent.Options{Record: *record, RecordBytes: int64(*recordMiB) << 20, Version: version}
		return runAgent(cmd.Context(), *path, options, cmd.ErrOrStderr())
	}
	return cmd
}

func runAgent(ctx context.Context, path string, options agent.Options, stderr io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.Reload = hangups(ctx)
	signal.Ignore(syscall.SIGPIPE) // A log that nobody reads must not stop the alerts.
	tuneRuntime()

	options.Load = func() (*config.Config, error) {
		cfg, err := config.Load(path, config.Options{})
		if err != nil {
			return nil, err
		}
		return cfg, cfg.RequireInputs()
	}
	var err error
	if options.Config, err = options.Load(); err != nil {
		return usageError(err)
	}
	options.Logger, options.Level = newAgentLogger(stderr, options.Config.Log)
	return agent.Run(ctx, options)
}

// hangups yields after each SIGHUP, until ctx ends.
func hangups(ctx context.Context) <-chan struct{} {
	signals, reloads := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-signals:
			case <-ctx.Done():
				return
			}
			select {
			case reloads <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	return reloads
}

// tuneRuntime suits Go to a gateway, unless the environment says otherwise. The work is one loop, so more threads only
// add wake-ups; and the heap is mostly long-lived state, which need not have as much again kept free beside it.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}
