package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/outbox"
	"edgecep/internal/status"
	"edgecep/persist"
)

// ReportStopped reports on an agent that is not running, from its state file, which it does not change.
func ReportStopped(ctx context.Context, cfg *config.Config, query status.Query) (*status.Report, error) {
	store, err := openExisting(cfg, persist.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	s := loadState(cfg, store, "")
	if err := store.Err(); err != nil {
		return nil, err
	}
	return status.Collect(ctx, stopped{s}, query)
}

// ExecuteStopped applies a command to the state file of an agent that is not running. The alerts that it causes are
// queued there for the next start. So are the notices that the start would have given, which also go to warn.
func ExecuteStopped(cfg *config.Config, command status.Command, version string, warn func(string)) (result status.Result, err error) {
	store, err := openExisting(cfg, persist.Options{})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return loadState(cfg, store, version).executeStopped(command, time.Now().UnixMicro(), warn)
}

func (s *state) executeStopped(command status.Command, wall detect.Micros, warn func(string)) (status.Result, error) {
	s.pipeline.Advance(detect.Clock{Wall: wall, Listening: s.pipeline.Clock().Listening})
	result, err := command.Apply(s.pipeline.Engine)
	if err != nil && s.store.Damage() == nil { // A damaged file has been replaced already, and that must be told.
		return result, err
	}
	output, dropped := s.pipeline.Take(), 0
	for _, notice := range output.Notices {
		warn(notice.Text)
		p := s.noticePublication(notice, wall)
		dropped += s.push(outbox.Item{Topic: p.Topic, Payload: p.Payload})
	}
	s.noteDropped(dropped)
	s.leaveFormerPlaces(output.Alarms)
	s.queue(output)
	return result, errors.Join(err, s.save())
}

// openExisting never makes a file: one that root made would lock the service's own user out.
func openExisting(cfg *config.Config, options persist.Options) (*persist.Store, error) {
	if _, err := os.Stat(cfg.State.Path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the agent is not running, and there is no state file at %s", cfg.State.Path)
	}
	return persist.Open(cfg.State.Path, options)
}

// stopped is the status.Inspector of a state that nothing else is using.
type stopped struct{ *state }

func (s stopped) Inspect(ctx context.Context, look func(status.Agent, status.Engine)) error {
	look(s.describe(), s.pipeline.Engine)
	return ctx.Err()
}
