// Package replay runs recorded messages and tables through the agent's own pipeline.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"edgecep/detect"
	"edgecep/internal/capture"
	"edgecep/internal/capture/table"
	"edgecep/internal/config"
	"edgecep/internal/pipeline"
	"edgecep/internal/report"
	"edgecep/internal/term"
)

// Options says what to replay, and what to do besides printing alerts.
type Options struct {
	Config *config.Config
	// Inputs are paths; "-" is Stdin.
	Inputs []string
	Table  table.Flags
	// State is the path of a state file to start from and save to, and HTML that of a report to write. Either may be empty.
	State, HTML string
	Drain       bool
	// Explain is nil, or selects the rules and keys to explain.
	Explain *detect.Selector

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// UsageError is a replay that needs other flags, inputs or configuration.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

var errInterrupted = errors.New("interrupted before the end of the input; no state or report was written")

// eventsPerTake trades the cost of collecting the engine's output against the memory that it waits in.
const eventsPerTake = 256

// session is one replay.
type session struct {
	Options
	ctx      context.Context
	pipeline *pipeline.Pipeline
	state    *stateFile
	out      *printer
	progress *progress
	tally    *tally
	page     *report.Builder
	// rows holds the tables that have been read and not yet fed.
	rows      *table.Sorter
	recording recording
	untaken   int
}

// Run replays the inputs in order. After a failure the state file is as it was.
func Run(ctx context.Context, options Options) error {
	size, err := check(&options)
	if err != nil {
		return UsageError{err}
	}
	s := &session{Options: options, ctx: ctx, tally: newTally(options.Config.Engine), rows: table.NewSorter()}
	defer func() { s.rows.Close() }()
	s.progress = newProgress(options.Stderr, size)
	s.out = newPrinter(options.Stdout, options.Stderr, s.progress)
	if options.HTML != "" {
		s.page = report.New(options.Config)
	}
	if s.state, err = openState(options.State, s.tally); err != nil {
		return err
	}
	saved := s.state.load()
	s.start(s.state.gateway, saved)
	err = s.run()
	s.progress.clear()
	return errors.Join(err, s.state.close())
}

func (s *session) run() error {
	err := s.feed()
	if flushed := s.flush(); err == nil {
		err = flushed
	}
	if err != nil && !errors.Is(err, errInterrupted) {
		return explained(err)
	}
	s.progress.clear()
	s.tally.count(s.pipeline.Summary().Counters, 1)
	s.tally.print(s.Stderr, s.Explain != nil)
	if err != nil {
		return errInterrupted
	}
	if problem, fatal := s.tally.verdict(s.State != ""); fatal {
		return problem
	} else if problem != nil {
		fmt.Fprintln(s.Stderr, "warning:", term.Safe(problem.Error()))
	}
	if err := s.writePage(); err != nil {
		return err
	}
	return s.state.save(s.pipeline)
}

func (s *session) feed() error {
	for _, name := range s.Inputs {
		if err := s.readInput(name); err != nil {
			return err
		}
	}
	if err := s.feedRows(); err != nil {
		return err
	}
	if s.State == "" || s.Drain {
		s.pipeline.Finish(s.Drain)
	}
	return nil
}

func explained(err error) error {
	if _, ok := errors.AsType[table.FlagError](err); ok {
		return UsageError{err}
	}
	return err
}

// start makes the pipeline from saved records, which may be nil.
func (s *session) start(gateway string, saved pipeline.Records) {
	s.state.gateway = cmp.Or(s.Config.Gateway, gateway)
	s.pipeline = pipeline.New(s.Config, s.state.gateway, saved)
	s.tally.count(s.pipeline.Summary().Counters, -1)
	s.observe()
}

func (s *session) readInput(name string) error {
	input, err := capture.Open(s.ctx, name, s.Stdin)
	if err != nil {
		return err
	}
	defer input.Close()
	name = capture.DisplayName(name)
	source, err := capture.NewSource(&meter{input, s})
	if err == nil {
		defer source.Close()
		if source.Format.IsTable() {
			err = s.readTable(source, name)
		} else if err = s.feedRows(); err == nil {
			err = s.readMessages(source.Events(), name)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// meter does a session's chores before each read of its input, which on a pipe may wait for long.
type meter struct {
	input   io.Reader
	session *session
}

func (m *meter) Read(buffer []byte) (int, error) {
	if err := m.session.flush(); err != nil {
		return 0, err
	}
	n, err := m.input.Read(buffer)
	m.session.progress.add(int64(n))
	return n, err
}

// handled follows each event.
func (s *session) handled() {
	if s.untaken++; s.untaken >= eventsPerTake || s.Explain != nil {
		s.take()
	}
}

func (s *session) take() {
	s.untaken = 0
	output := s.pipeline.Take()
	for _, alert := range output.Alerts {
		if s.recording.isRepeat(alert) {
			continue
		}
		s.tally.alert(alert)
		s.out.alert(alert)
		if s.page != nil {
			s.page.Alert(alert)
		}
	}
	for _, notice := range output.Notices {
		s.tally.notice(notice.Kind, notice.Count, func() string { return notice.Text })
	}
	if s.tally.watching && len(s.tally.unseen) == 0 {
		s.observe()
	}
}

// flush prints all that is due, and reports whether the replay should stop.
func (s *session) flush() error {
	s.take()
	if s.ctx.Err() != nil {
		return cmp.Or(s.out.flush(), errInterrupted)
	}
	return s.out.flush()
}

// observe asks the engine for no more than is still needed, since being observed takes time.
func (s *session) observe() {
	var observer detect.Observer
	if s.Explain != nil {
		observer.Trace = s.explain
	}
	if s.tally.watching = len(s.tally.unseen) > 0; s.tally.watching || s.page != nil {
		observer.Reading = s.sawReading
	}
	s.pipeline.Observe(observer)
}

func (s *session) sawReading(device string, time detect.Micros, reading *detect.Reading) {
	s.tally.saw(reading)
	if s.page != nil {
		s.page.Reading(device, time, reading)
	}
}
