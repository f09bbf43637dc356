package table

import (
	"fmt"
	"strconv"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
)

func (r *Reader) readFields(reading *detect.Reading) error {
	reading.Fields = reading.Fields[:0]
	for _, field := range r.fields {
		cell := r.row.cell(field.column)
		if cell == "" {
			continue
		}
		text, isNumeric := cell, r.options.Schema.OnlyNumber(field.slot)
		// Where a field may be text, several points are more likely an address than thousands.
		if r.delimited != nil && (isNumeric || strings.Count(cell, ".") < 2) {
			var settled bool
			if text, settled = r.numbers.plain(field.column, cell); !settled && isNumeric {
				return needsFlag("the mark in %.40q could be decimal, or stand between thousands; give --decimal comma or --decimal point", cell)
			}
		}
		if isNumeric {
			text = boolAsDigit(text)
		}
		if value, ok := r.options.Value(field.slot, text); !ok {
			r.loseCell(field, cell)
		} else if value = typed(value, text); value.Known() {
			reading.Fields = append(reading.Fields, expr.Field{Slot: field.slot, Value: value})
		}
	}
	return nil
}

// boolAsDigit lets a boolean serve as a number, as it does in JSON.
func boolAsDigit(text string) string {
	switch {
	case text == "" || text[0] <= '9':
		return text
	case strings.EqualFold(text, "true"):
		return "1"
	case strings.EqualFold(text, "false"):
		return "0"
	default:
		return text
	}
}

// typed gives a cell the type that it would have in JSON. Text such as 007 or 1.10 stays text, since it may be a name.
func typed(value expr.Value, text string) expr.Value {
	var spelling [32]byte
	switch {
	case value.Kind != expr.KindText:
		return value
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return expr.Bool(len(text) == len("true"))
	case string(strconv.AppendFloat(spelling[:0], value.Num, 'f', -1, 64)) == text:
		return expr.Number(value.Num)
	default:
		return value
	}
}

func (r *Reader) loseCell(field binding, cell string) {
	r.options.Notify(NoticeCell, func() string {
		return fmt.Sprintf("%s:%d: %.60q is not a valid %s", r.name, r.row.line, cell, r.options.Schema.Name(field.slot))
	})
}
