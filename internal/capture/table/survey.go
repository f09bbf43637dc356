package table

import (
	"errors"
	"io"
	"slices"
	"strings"

	"edgecep/internal/capture"
)

const (
	// topLines is how far down a header is looked for, and sampleRows how many rows show how values are spelt.
	topLines   = 200
	sampleRows = 1000
	topBytes   = 1 << 20
)

// candidate is one way to read the top of a delimited table.
type candidate struct {
	separator  byte
	headerLine int
	names      []string
	// merit is compared in order: columns found by name, lines of the usual width, and the header's cells.
	merit [3]int
}

// findHeader picks the separator and the line that name the most columns we need, passing over titles and notes.
func (r *Reader) findHeader() error {
	var top []string
	for size := 0; len(top) < topLines && size < topBytes; {
		line, err := r.source.Line()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		top, size = append(top, strings.Clone(line)), size+len(line)
	}
	best := candidate{separator: ','}
	for _, separator := range []byte(capture.Separators) {
		if c := r.trySeparator(top, separator); slices.Compare(c.merit[:], best.merit[:]) > 0 {
			best = c
		}
	}
	r.delimited = &delimited{source: r.source, separator: best.separator, headerLine: best.headerLine}
	r.header.extend(best.names)
	return nil
}

func (r *Reader) trySeparator(top []string, separator byte) candidate {
	best := candidate{separator: separator}
	linesOfWidth, usualWidth := map[int]int{}, 0
	firstOfWidth := map[int][]string{}
	for i := range top {
		cells, last := splitWrapped(top, i, separator)
		filled := len(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" }))
		if filled < 2 {
			continue
		}
		if linesOfWidth[len(cells)]++; linesOfWidth[len(cells)] == 1 {
			firstOfWidth[len(cells)] = cells
		}
		if linesOfWidth[len(cells)] > linesOfWidth[usualWidth] {
			usualWidth = len(cells)
		}
		var h header
		h.extend(cells)
		b := bind(&h, r.options)
		if merit := [3]int{b.byName, 0, filled}; b.byName > 0 && slices.Compare(merit[:], best.merit[:]) > 0 {
			best.headerLine, best.names, best.merit = last+1, cells, merit
		}
	}
	best.merit[1] = linesOfWidth[usualWidth]
	if best.names == nil {
		best.names = firstOfWidth[usualWidth]
	}
	return best
}

// splitWrapped splits the row that starts at lines[first], in which a name may have its unit on a line of its own.
func splitWrapped(lines []string, first int, separator byte) (cells []string, last int) {
	const mostLines = 20
	for last = first; last < min(len(lines), first+mostLines); last++ {
		if cells, closed := split(nil, strings.Join(lines[first:last+1], " "), separator); closed {
			return cells, last
		}
	}
	return nil, first
}

// findKeys meets the keys of the first records.
func (r *Reader) findKeys() error {
	return r.scan(func(count int) bool { return count < sampleRows })
}

// learnSpellings reads a sample for decimal marks, and as far as it takes to tell days from months.
func (r *Reader) learnSpellings() error {
	return r.scan(func(count int) bool {
		r.times.learn(r.timeText())
		if count >= sampleRows {
			return r.times.inDoubt
		}
		for column, cell := range r.row.cells {
			if column != r.time && column != r.date && column != r.device {
				r.numbers.learn(column, cell)
			}
		}
		return true
	})
}

// scan reads rows from the top for as long as visit returns true.
func (r *Reader) scan(visit func(count int) bool) error {
	rows := r.rowsFromTop()
	for count := 0; ; count++ {
		switch err := rows.next(&r.row); {
		case errors.Is(err, io.EOF):
			return nil
		case capture.IsBadLine(err):
		case err != nil:
			return err
		case !visit(count):
			return nil
		}
	}
}

func (r *Reader) rowsFromTop() rowReader {
	if r.delimited != nil {
		return r.delimited
	}
	r.records.objects = capture.Objects{Source: r.source}
	return r.records
}
