package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"edgecep/detect/expr"
)

// The names that give time and device without a flag, folded. Those of a later list count only if none of an earlier does.
var (
	timeNames = [][]string{
		{"time", "timestamp", "datetime", "ts"},
		{"timeutc", "datetimeutc", "timestamputc", "unixtime", "epoch", "createdat"},
		{"dateandtime", "localtime", "timeofday"},
		{"date"},
	}
	deviceNames = [][]string{{"device", "deviceid", "sensor"}, {"sensorid", "devicename", "sensorname"}}
)

const noColumn = -1

// header is a table's column names. It is empty if the table has none.
type header struct{ names, folded []string }

func (h *header) extend(names []string) {
	for _, name := range names[len(h.names):] {
		h.names, h.folded = append(h.names, strings.Clone(name)), append(h.folded, fold(name))
	}
}

// fold reduces a name to its letters and digits, without a unit: "Device ID" to deviceid, "Temp. (°C)" to temp.
func fold(name string) string {
	if unit := strings.IndexAny(name, "([（［,°"); unit > 0 {
		name = name[:unit]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, strings.Clone(name))
}

func (h *header) where(is func(column int) bool) (columns []int) {
	for column := range h.names {
		if is(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// named returns the columns that come nearest to having the name.
func (h *header) named(name string) []int {
	if columns := h.where(func(c int) bool { return strings.EqualFold(h.names[c], name) }); len(columns) > 0 {
		return columns
	}
	folded := fold(name)
	return h.where(func(c int) bool { return folded != "" && h.folded[c] == folded })
}

// given finds the columns that a flag's value means: a number from 1, or a name.
func (h *header) given(value string) []int {
	if number, err := strconv.Atoi(value); err == nil && number > 0 {
		return []int{number - 1}
	}
	if columns := h.where(func(c int) bool { return h.names[c] == value }); len(columns) > 0 {
		return columns
	}
	return h.named(value)
}

func (h *header) anyNamed(names []string) []int {
	for _, name := range names {
		if columns := h.named(name); len(columns) > 0 {
			return columns
		}
	}
	return nil
}

// usual finds columns by their usual names, leaving out those that rules read as fields.
func (h *header) usual(names [][]string, fields []binding) []int {
	for _, tier := range names {
		columns := h.where(func(c int) bool {
			return slices.Contains(tier, h.folded[c]) && !slices.ContainsFunc(fields, func(b binding) bool { return b.column == c })
		})
		if len(columns) > 0 {
			return columns
		}
	}
	return nil
}

// name is empty for a column that has none, and for noColumn.
func (h *header) name(column int) string { return (&row{cells: h.names}).cell(column) }

func (h *header) describe(column int) string {
	if name := h.name(column); name != "" {
		return fmt.Sprintf("%.60q", name)
	}
	return fmt.Sprint("column ", column+1)
}

func (h *header) String() string {
	const most = 30
	var names []string
	for _, column := range h.where(func(c int) bool { return c < most && h.names[c] != "" }) {
		names = append(names, h.describe(column))
	}
	if len(h.names) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

// binding ties a field to its column.
type binding struct {
	slot   expr.Slot
	column int
}

// layout is what a table's columns mean. The date is set if it may stand apart from the time of day.
type layout struct {
	time, date, device int
	fields             []binding
}

// binder finds a layout, and keeps the first reason why there is none.
type binder struct {
	*header
	options *Options
	layout
	// byName counts what was found by name, which tells a header from the rows around it.
	byName int
	err    error
}

func bind(h *header, options *Options) *binder {
	b := &binder{header: h, options: options}
	for slot := expr.DeviceSlot + 1; int(slot) < options.Schema.Len(); slot++ {
		b.bindField(slot)
	}
	b.bindTime()
	b.device = b.choose("the device", "--device ", options.Device, func() []int {
		if columns := h.anyNamed(options.DevicePaths); len(columns) > 0 {
			return columns
		}
		return h.usual(deviceNames, b.fields)
	})
	return b
}

func (b *binder) bindField(slot expr.Slot) {
	name := b.options.Schema.Name(slot)
	column := b.choose(name, "--field "+name+"=", b.options.Fields[name], func() []int {
		return b.anyNamed(append([]string{name}, b.options.FieldPaths[name]...))
	})
	if column != noColumn {
		b.fields = append(b.fields, binding{slot, column})
	}
}

func (b *binder) bindTime() {
	timeFlag, dateFlag := b.options.Time, ""
	if date, clock, joined := strings.Cut(timeFlag, "+"); joined && len(b.given(timeFlag)) == 0 {
		timeFlag, dateFlag = clock, date
	}
	b.time = b.choose("the time", "--time ", timeFlag, func() []int {
		if columns := b.anyNamed(b.options.TimePaths); len(columns) > 0 {
			return columns
		}
		return b.usual(timeNames, nil)
	})
	b.date = b.choose("the date", "--time ", dateFlag, func() []int {
		dates := b.named("date")
		return dates[:min(1, len(dates))]
	})
	if b.time == noColumn {
		b.refuse("no column among %s gives the time; say which does with --time COLUMN, by name or number", b.header)
	}
}

// choose returns the one column that a flag names, or else that find finds.
func (b *binder) choose(what, flag, value string, find func() []int) int {
	columns := b.given(value)
	if value == "" {
		columns = find()
	}
	if len(columns) == 0 {
		if value != "" {
			b.refuse("%s%s: there is no such column among %s", flag, value, b.header)
		}
		return noColumn
	}
	if _, err := strconv.Atoi(value); err != nil {
		b.byName++
	}
	if len(columns) > 1 {
		b.refuse("%s could be %s (column %d) or %s (column %d); say which with %sCOLUMN, by name or number",
			what, b.describe(columns[0]), columns[0]+1, b.describe(columns[1]), columns[1]+1, flag)
	}
	return columns[0]
}

func (b *binder) refuse(format string, args ...any) {
	if b.err == nil {
		b.err = needsFlag(format, args...)
	}
}
