package replay

import (
	"errors"
	"io"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/internal/capture"
	"edgecep/internal/capture/table"
	"edgecep/internal/config"
)

// tableTopic makes all of a device's rows one stream, whichever files they come from.
const tableTopic = "table"

// readTable adds a table's rows to those waiting, so that tables named one after another merge in time order.
func (s *session) readTable(source *capture.Source, name string) error {
	reader, err := table.NewReader(source, name, s.tableOptions())
	if err != nil {
		return err
	}
	var reading detect.Reading
	for {
		if err := reader.Next(&reading); errors.Is(err, io.EOF) {
			s.tally.table(name, reader)
			return nil
		} else if err != nil {
			return err
		}
		if err := s.rows.Add(&reading); err != nil {
			return err
		}
	}
}

func (s *session) feedRows() error {
	if s.rows.Len() == 0 {
		return nil
	}
	rows := s.rows
	defer rows.Close()
	s.rows = table.NewSorter()
	s.progress.restart("matching", rows.Len())
	message := detect.Message{Topic: tableTopic, Input: -1, NoArrival: true, Sorted: true, Readings: make([]detect.Reading, 1)}
	return rows.Each(func(reading *detect.Reading) error {
		message.Hash, message.Readings[0] = reading.Hash, *reading
		s.pipeline.Receive(&message)
		s.handled()
		const rowsPerFlush = 4096
		if s.tally.rows++; s.tally.rows%rowsPerFlush != 0 {
			return nil
		}
		s.progress.add(rowsPerFlush)
		return s.flush()
	})
}

// tableOptions lets a table use the names and the zone that the configuration's inputs have for payloads.
func (s *session) tableOptions() *table.Options {
	cfg := s.Config
	options := &table.Options{
		Flags: s.Table, Schema: cfg.Engine.Schema, FieldPaths: map[string][]string{}, Value: s.pipeline.Decoder().Cell,
		Notify: func(kind detect.NoticeKind, describe func() string) { s.tally.notice(kind, 1, describe) },
	}
	for _, input := range cfg.Inputs {
		if path := input.TimePath(); path != "" {
			options.TimePaths = append(options.TimePaths, path)
		}
		if len(input.Device) == 1 {
			options.DevicePaths = append(options.DevicePaths, input.Device[0])
		}
		for name, sources := range input.Fields {
			for _, source := range sources {
				// A value that the input would convert is not yet the field.
				if source.Unit == "" && input.Unit[name] == "" && input.Scale[name] == 0 && !strings.ContainsAny(source.Path, "*{!") {
					options.FieldPaths[name] = append(options.FieldPaths[name], source.Path)
				}
			}
		}
	}
	return options
}

// TableZone returns the zone of a table's local times if no flag gives one: that of the first input which has one.
func TableZone(cfg *config.Config) *time.Location {
	for _, input := range cfg.Inputs {
		if zone := input.Zone(); zone != nil && zone != time.UTC {
			return zone
		}
	}
	return time.UTC
}
