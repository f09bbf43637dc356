// Package table reads tables, as spreadsheets and loggers save them, as readings in time order.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/capture"
	"edgecep/internal/near"
)

// Flags is what a user says that a table does not. A column is given by name, or by number from 1.
type Flags struct {
	// Time may be DATE+CLOCK, to join two columns.
	Time, Device string
	// Fields maps a field to its column.
	Fields map[string]string
	// Zone is that of times that name none.
	Zone *time.Location
	// DateOrder is dmy, mdy or ymd, and Decimal is comma or point. If empty, the table must show them.
	DateOrder, Decimal string
	// Step makes the time column a count of that duration from Start.
	Step, Start detect.Micros
}

// Options says what to take from a table.
type Options struct {
	Flags
	Schema *expr.Schema
	// The paths are what the configuration's inputs call these things in payloads, and serve as column names too.
	TimePaths, DevicePaths []string
	FieldPaths             map[string][]string
	// Value reads a cell that is not empty. The value may share the text's memory.
	Value func(slot expr.Slot, text string) (expr.Value, bool)
	// Notify is told of each row and cell that gives nothing.
	Notify func(kind detect.NoticeKind, describe func() string)
}

// What can be amiss in a table.
const (
	NoticeRow     detect.NoticeKind = "unreadable_row"
	NoticeCell    detect.NoticeKind = "unreadable_cell"
	NoticeSimilar detect.NoticeKind = "similar_devices"
)

var (
	dateOrders   = map[string]orders{"": anyOrder, "dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst}
	decimalMarks = map[string]marks{"": 0, "point": point, "comma": comma}
)

// FlagError is a table that cannot be read without another flag, or a flag that does not fit.
type FlagError struct{ error }

func needsFlag(format string, args ...any) error { return FlagError{fmt.Errorf(format, args...)} }

// Check reports a flag that no table could fit.
func (f *Flags) Check(schema *expr.Schema) error {
	if _, ok := dateOrders[f.DateOrder]; !ok {
		return needsFlag("--date-order is %q; it must be dmy, mdy or ymd", f.DateOrder)
	}
	if _, ok := decimalMarks[f.Decimal]; !ok {
		return needsFlag("--decimal is %q; it must be comma or point", f.Decimal)
	}
	return f.checkFields(schema)
}

// checkFields lets flags describe columns that no rule reads, unless they look meant for a field that has no flag.
func (f *Flags) checkFields(schema *expr.Schema) error {
	var unnamed []string
	for slot := range schema.Len() {
		if name := schema.Name(expr.Slot(slot)); f.Fields[name] == "" {
			unnamed = append(unnamed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Fields)) {
		column, hint := f.Fields[name], near.Hint(name, unnamed)
		switch slot, read := schema.Lookup(name); {
		case read && slot == expr.DeviceSlot:
			return needsFlag("--field %s=%s: name the device's column with --device", name, column)
		case read:
		case hint != "":
			return needsFlag("--field %s=%s: no rule reads a field %q%s", name, column, name, hint)
		case slices.Contains(unnamed, column):
			return needsFlag("--field %s=%s: no rule reads a field %q; the order is --field NAME=COLUMN", name, column, name)
		}
	}
	return nil
}

// Reader reads one table's rows, in the order of the file.
type Reader struct {
	source  *capture.Source
	options *Options
	name    string
	// One of delimited and records is set.
	delimited *delimited
	records   *records
	rows      rowReader
	row       row
	header    header
	layout
	times   timeSpelling
	numbers numberSpelling
	namer   deviceNamer
	// fileDevice is the device of a table with no such column.
	fileDevice string
	joined     []byte
}

// NewReader finds the table's columns, and how it spells dates and numbers.
func NewReader(source *capture.Source, name string, options *Options) (*Reader, error) {
	base := strings.TrimSuffix(filepath.Base(name), ".gz")
	r := &Reader{
		source: source, options: options, name: name, fileDevice: cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base),
		times:   timeSpelling{options: options, allowed: dateOrders[options.DateOrder], inRepeatedHour: map[string]detect.Micros{}},
		namer:   deviceNamer{map[string]string{}, map[string]string{}},
		numbers: numberSpelling{given: decimalMarks[options.Decimal], inColumn: map[int]marks{}},
	}
	find := r.findHeader
	if source.Format == capture.JSONRecords {
		r.records, find = &records{index: map[string]int{}}, r.findKeys
	}
	if err := source.Look(find); err != nil {
		return nil, err
	}
	if err := r.bind(); err != nil {
		return nil, err
	}
	r.times.zone = cmp.Or(zoneInName(r.header.name(r.time)), options.Zone)
	if err := source.Look(r.learnSpellings); err != nil {
		return nil, err
	}
	if r.times.counts && r.times.others > 0 && options.Step == 0 && stepPattern.MatchString(r.header.name(r.time)) {
		return nil, needsFlag("%s seems to count something other than seconds; say what with --time-step, such as 1ms or 1m", r.header.describe(r.time))
	}
	r.rows = r.rowsFromTop()
	return r, nil
}

func (r *Reader) bind() error {
	if r.records != nil {
		r.header.extend(r.records.names)
	}
	b := bind(&r.header, r.options)
	r.layout = b.layout
	return b.err
}

// Columns lists the table's column names.
func (r *Reader) Columns() string { return r.header.String() }

// HasColumnFor reports whether a column gives the field.
func (r *Reader) HasColumnFor(slot expr.Slot) bool {
	return slices.ContainsFunc(r.fields, func(b binding) bool { return b.slot == slot })
}

// Describe says how time and device were found.
func (r *Reader) Describe() string {
	text := fmt.Sprintf("time from %s (%s unless it names a zone), ", r.header.describe(r.time), r.times.zone)
	if r.times.others > 0 {
		text = fmt.Sprintf("time from %s (Unix time; --time-step makes it a counter), ", r.header.describe(r.time))
	}
	if r.options.Step != 0 {
		text = fmt.Sprintf("time from %s in steps of %s, ", r.header.describe(r.time), expr.FormatDuration(r.options.Step))
	}
	if r.device == noColumn {
		return text + fmt.Sprintf("one device %q (--device names a column)", r.fileDevice)
	}
	return text + "device from " + r.header.describe(r.device)
}

// Next fills in the next reading, which is valid until the next call, or returns io.EOF.
func (r *Reader) Next(reading *detect.Reading) error {
	for {
		err := r.rows.next(&r.row)
		if capture.IsBadLine(err) {
			r.loseRow("%s", err.Error())
			continue
		} else if err != nil {
			return err
		}
		if r.records != nil && len(r.records.names) > len(r.header.names) {
			if err := r.bind(); err != nil {
				return err
			}
		}
		if ok, err := r.read(reading); ok {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", r.row.line, err)
		}
	}
}

func (r *Reader) read(reading *detect.Reading) (ok bool, err error) {
	first := slices.IndexFunc(r.row.cells, isFilled)
	if first < 0 {
		return false, nil
	}
	reading.Device, reading.Hash = r.fileDevice, r.row.hash
	if r.device != noColumn {
		reading.Device = r.deviceName(r.row.cell(r.device))
	}
	text := r.timeText()
	reading.Time, err = r.times.read(text, reading.Device)
	switch width := len(r.header.names); {
	case errors.Is(err, errNotTime):
		if r.movesColumns() {
			return false, errors.New("this second header puts the columns in another order; split the file here, and give both parts")
		}
		if !capture.IsRemark(r.row.cells[first]) {
			r.loseRow("%.60q is not a time (--time names the column)", text)
		}
	case err != nil:
		return false, err
	case r.lacksClock(text):
		return false, needsFlag("%s has only the date, and %s may be its time of day; give --time %d+%d to join them, or --time %[3]d",
			r.header.describe(r.time), r.header.describe(r.time+1), r.time+1, r.time+2)
	case reading.Device == "":
		r.loseRow("%s is empty, or longer than 256 bytes", r.header.describe(r.device))
	case r.delimited != nil && width > 0 && len(r.row.cells) > width && slices.ContainsFunc(r.row.cells[width:], isFilled):
		r.loseRow("%s", "it has more cells than the header; a cell that holds the separator needs quotes")
	default:
		err = r.readFields(reading)
		return err == nil, err
	}
	return false, nil
}

// movesColumns reports a header further down, as in logs joined end to end, under which cells would be misread.
func (r *Reader) movesColumns() bool {
	at := func(column int) int {
		return slices.IndexFunc(r.row.cells, func(cell string) bool { return cell != "" && cell == r.header.name(column) })
	}
	moved := func(column int) bool { return at(column) >= 0 && r.row.cell(column) != r.header.name(column) }
	return r.delimited != nil && r.delimited.headerLine > 0 && at(r.time) >= 0 &&
		(moved(r.device) || slices.ContainsFunc(r.fields, func(b binding) bool { return moved(b.column) }))
}

func isFilled(cell string) bool { return cell != "" }

// timeText returns the row's time cell, after its date cell if it is only a time of day.
func (r *Reader) timeText() string {
	text := r.row.cell(r.time)
	if r.date == noColumn || r.date == r.time || !isTimeOfDay(text) {
		return text
	}
	r.joined = append(append(append(r.joined[:0], r.row.cell(r.date)...), ' '), text...)
	return capture.Text(r.joined)
}

// lacksClock reports a bare date beside a time of day whose column has no usual name. All rows would fall on midnight.
func (r *Reader) lacksClock(text string) bool {
	if r.date != r.time || r.options.Time != "" || strings.Contains(text, ":") {
		return false
	}
	date, next := scanDate(text), r.row.cell(r.time+1)
	return date.possible != 0 && date.rest == "" && next != "" && clockPattern.FindString(next) == next
}

func isTimeOfDay(text string) bool {
	hour := text[:min(len("09:"), len(text))]
	return strings.Contains(hour, ":") || strings.Contains(hour, ".") && len(text) <= len("09.00.00")
}

func (r *Reader) loseRow(format, detail string) {
	r.options.Notify(NoticeRow, func() string { return fmt.Sprintf("%s:%d: "+format, r.name, r.row.line, detail) })
}
