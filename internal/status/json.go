package status

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes the report as one object, an alarm or a device to a line, without holding its text in memory.
func (r *Report) WriteJSON(w io.Writer) error {
	totals := *r
	totals.Alarms, totals.Devices = nil, nil
	head, err := json.Marshal(totals)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 32<<10)
	writePrintable(out, bytes.TrimSuffix(head, []byte("}")))
	if err := writeList(out, "alarms", r.Alarms); err != nil {
		return err
	}
	if err := writeList(out, "devices", r.Devices); err != nil {
		return err
	}
	fmt.Fprint(out, "}\n")
	return out.Flush()
}

func writeList[T any](out *bufio.Writer, name string, items []T) error {
	fmt.Fprintf(out, ",\n%q:[", name)
	separator := "\n"
	for i := range items {
		line, err := json.Marshal(&items[i])
		if err != nil {
			return err
		}
		if _, err := out.WriteString(separator); err != nil {
			return err
		}
		writePrintable(out, line)
		separator = ",\n"
	}
	return out.WriteByte(']')
}

// writePrintable escapes what encoding/json lets through and a terminal would act on, such as C1 controls.
func writePrintable(out *bufio.Writer, text []byte) {
	for {
		at := bytes.IndexFunc(text, func(r rune) bool { return r > '~' && !strconv.IsPrint(r) })
		if at < 0 {
			_, _ = out.Write(text) // Flush reports it.
			return
		}
		_, _ = out.Write(text[:at])
		r, size := utf8.DecodeRune(text[at:])
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
		text = text[at+size:]
	}
}
