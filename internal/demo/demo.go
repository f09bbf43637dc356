// Package demo runs the real agent against a loopback broker and simulated devices, and tells what happens.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"edgecep/internal/agent"
	"edgecep/internal/config"
	"edgecep/internal/control"
	"edgecep/internal/status"
	"edgecep/internal/term"
)

// patience is how long the slowest gateway may take over any one step.
const patience = time.Minute

//go:embed demo.toml
var configText string

// Options says how to run the demo.
type Options struct {
	// Out takes the story, and Log the agent's warnings.
	Out, Log io.Writer
	// Stay keeps everything running after the story, until the context ends.
	Stay bool
	// Program is how the user calls this binary.
	Program string
	Version string
}

type demo struct {
	Options
	style  term.Style
	broker *broker
	alerts chan []byte
	config *config.Config

	stopAgent context.CancelFunc
	agentDone chan error
	// sent counts the readings of the story.
	sent int64
}

// Run plays the demo and removes all that it made. Being interrupted is not an error.
func Run(ctx context.Context, options Options) error {
	folder, err := os.MkdirTemp("", "edgecep-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	d := &demo{Options: options, style: term.StyleFor(options.Out), alerts: make(chan []byte, 64)}
	ended := make(chan struct{})
	if d.broker, err = startBroker(d.alerts, ended); err != nil {
		return fmt.Errorf("cannot start the demo's broker: %w", err)
	}
	defer d.broker.Close()
	if d.config, err = writeConfig(folder, d.broker.address); err != nil {
		return err
	}

	err = d.play(ctx)
	if ctx.Err() != nil {
		err = nil
	}
	close(ended)
	return errors.Join(err, d.stop())
}

func writeConfig(folder, brokerAddress string) (*config.Config, error) {
	httpAddress, err := freeAddress()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(folder, "edgecep.toml")
	text := strings.NewReplacer("BROKER_ADDRESS", brokerAddress, "HTTP_ADDRESS", httpAddress).Replace(configText)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return config.Load(path, config.Options{})
}

// start runs the agent, and returns once it has subscribed.
func (d *demo) start(ctx context.Context) error {
	level := new(slog.LevelVar)
	level.Set(slog.LevelWarn)
	options := agent.Options{
		Config:  d.config,
		Logger:  slog.New(slog.NewTextHandler(d.Log, &slog.HandlerOptions{Level: level})),
		Level:   level,
		Version: d.Version,
	}
	running, stop := context.WithCancel(ctx)
	done := make(chan error, 1)
	d.stopAgent, d.agentDone = stop, done
	go func() {
		defer close(done)
		done <- agent.Run(running, options)
	}()
	return d.await(ctx, "connect", func(report *status.Report) bool { return report.Online })
}

// stop ends the agent, if it is running.
func (d *demo) stop() error {
	d.stopAgent()
	return <-d.agentDone
}

// await asks the agent for its status until it is as wanted.
func (d *demo) await(ctx context.Context, what string, wanted func(*status.Report) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client := control.Client{Socket: d.config.State.Socket}
	for {
		if report, err := client.Report(ctx, status.Query{Limit: 1}); err == nil && wanted(report) {
			return nil
		}
		select {
		case err := <-d.agentDone:
			return errors.Join(errors.New("the agent stopped"), err)
		case <-ctx.Done():
			return fmt.Errorf("the agent did not %s in %s", what, patience)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
