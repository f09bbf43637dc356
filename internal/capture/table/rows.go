package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"edgecep/internal/capture"
)

const (
	// maxCellLines is how many lines a quoted cell may span. Past it the quote is a mistake that would swallow the file.
	maxCellLines = 50
	maxPathBytes = 64
	maxKeys      = 2000
)

// row is one row's cells, valid until the next is read.
type row struct {
	cells []string
	// hash is equal for identical rows.
	hash uint64
	line int
}

func (r *row) cell(index int) string {
	if index < 0 || index >= len(r.cells) {
		return ""
	}
	return r.cells[index]
}

// rowReader fills in a row, or returns io.EOF.
type rowReader interface{ next(*row) error }

// delimited reads rows with separators. Unlike encoding/csv it allocates nothing, and stops at a quote left open.
type delimited struct {
	source    *capture.Source
	separator byte
	// headerLine and those above it are passed over.
	headerLine int
	joined     []byte
}

func (d *delimited) next(r *row) error {
	line, err := d.source.Line()
	for err == nil && d.source.Number() <= d.headerLine {
		line, err = d.source.Line()
	}
	r.line = d.source.Number()
	if err != nil {
		return err
	}
	var closed bool
	for r.cells, closed = split(r.cells[:0], line, d.separator); !closed; r.cells, closed = split(r.cells[:0], line, d.separator) {
		d.joined = append(append(d.joined[:0], line...), '\n')
		more, err := d.source.Line()
		if errors.Is(err, io.EOF) || d.source.Number()-r.line > maxCellLines {
			return fmt.Errorf("line %d opens a quote that is never closed", r.line)
		} else if err != nil {
			return err
		}
		d.joined = append(d.joined, more...)
		line = capture.Text(d.joined)
	}
	r.hash = xxhash.Sum64String(line)
	return nil
}

// split appends a line's cells, trimmed and unquoted. It reports false if the line ends inside quotes.
func split(cells []string, line string, separator byte) ([]string, bool) {
	for {
		cell := ""
		if rest := strings.TrimLeft(line, " "); strings.HasPrefix(rest, `"`) {
			var closed bool
			cell, line, closed = unquote(rest[1:])
			// A quote in the middle of a later line's cell does not close this one, or the rows between would vanish.
			if after := strings.TrimLeft(line, " "); !closed || after != "" && after[0] != separator && strings.Contains(cell, "\n") {
				return cells, false
			}
		}
		end := strings.IndexByte(line, separator)
		if end < 0 {
			return append(cells, strings.TrimSpace(cell+line)), true
		}
		cells, line = append(cells, strings.TrimSpace(cell+line[:end])), line[end+1:]
	}
}

func unquote(text string) (cell, rest string, closed bool) {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i+1:], `"`) {
			return strings.ReplaceAll(text[:i], `""`, `"`), text[i+1:], true
		}
		i++
	}
	return "", "", false
}

// records reads JSON objects as rows. Each key becomes a column when it is first met; a nested one is named by its path.
type records struct {
	objects capture.Objects
	names   []string
	index   map[string]int
}

func (j *records) next(r *row) error {
	object, err := j.objects.Next()
	r.line = j.objects.Number()
	if err != nil {
		return err
	}
	clear(r.cells)
	r.hash = xxhash.Sum64String(object.Raw)
	j.fill(r, "", object)
	if len(j.index) > maxKeys {
		return fmt.Errorf("line %d: the records have more than %d different keys, so they are not rows of one table", r.line, maxKeys)
	}
	return nil
}

func (j *records) fill(r *row, prefix string, object gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() && len(prefix) < maxPathBytes {
			j.fill(r, prefix+key.Str+".", value)
			return true
		}
		column := j.column(prefix + key.Str)
		for len(r.cells) <= column {
			r.cells = append(r.cells, "")
		}
		if value.Type == gjson.String {
			r.cells[column] = strings.TrimSpace(value.Str)
		} else if value.Type != gjson.Null {
			r.cells[column] = value.Raw
		}
		return len(j.index) <= maxKeys
	})
}

func (j *records) column(key string) int {
	if column, ok := j.index[key]; ok {
		return column
	}
	key = strings.Clone(key)
	j.index[key], j.names = len(j.names), append(j.names, key)
	return j.index[key]
}
