package capture

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// Format is what a Source holds.
type Format uint8

// The formats.
const (
	// Verbose is the output of mosquitto_sub -v, or nothing at all.
	Verbose Format = iota
	// JSONMessages is the output of mosquitto_sub -F %j or %J, or a recording.
	JSONMessages
	// JSONRecords is a table with a JSON object for each row.
	JSONRecords
	// Delimited is a table with separators between its cells.
	Delimited
)

// Separators are those of a Delimited table, the least likely to occur inside a cell first.
const Separators = "\t;|,"

const linesToIdentify = 200

// IsTable reports whether the format holds rows rather than messages.
func (f Format) IsTable() bool { return f == JSONRecords || f == Delimited }

// Events reads a Source that is not a table.
func (s *Source) Events() Reader {
	if s.Format == JSONMessages {
		return &jsonReader{objects: Objects{Source: s}}
	}
	return &verboseReader{source: s}
}

// identify stops at the first line that leaves no doubt, so that a pipe from a live broker is not kept waiting.
func (s *Source) identify() error {
	s.findEnding()
	messages, rows := 0, 0
	for messages+rows < linesToIdentify {
		line, err := s.Line()
		line = strings.TrimSpace(line)
		switch {
		case errors.Is(err, io.EOF):
			s.vote(messages, rows)
			return nil
		case err != nil && !errors.Is(err, errLongLine):
			return err
		case line == "" || IsRemark(line):
		case line == "[" || strings.HasPrefix(strings.TrimLeft(line, "[ "), "{"):
			s.unread()
			return s.identifyJSON()
		case hasJSONPayload(line):
			return nil
		case looksLikeMessage(line):
			messages++
		case strings.ContainsAny(line, Separators) && !isLineProtocol(line):
			rows++
		}
		if s.number >= 10*linesToIdentify {
			break
		}
	}
	s.vote(messages, rows)
	return nil
}

func (s *Source) vote(messages, rows int) {
	if rows > 0 && rows >= messages {
		s.Format = Delimited
	}
}

// findEnding notices a file whose lines end in a bare carriage return, as Excel for Mac saves them.
func (s *Source) findEnding() {
	_, _ = s.in.Peek(1)
	start, _ := s.in.Peek(s.in.Buffered())
	if bytes.IndexByte(start, '\n') < 0 && bytes.Count(start, []byte("\r")) > 1 {
		s.ending = '\r'
	}
}

func (s *Source) identifyJSON() error {
	s.Format = JSONMessages
	objects := Objects{Source: s}
	for range linesToIdentify {
		object, err := objects.Next()
		switch {
		case err == nil:
			if !isEvent(object) {
				s.Format = JSONRecords
			}
			return nil
		case errors.Is(err, io.EOF):
			return nil
		case !IsBadLine(err):
			return err
		}
	}
	return nil
}

func isEvent(object gjson.Result) bool {
	has := func(key string) bool { return object.Get(key).Exists() }
	return has("topic") && (has("payload") || has("payload_base64")) || has("payloadlen") ||
		has("tst") && (has("listening") || has("topic") || has("payload")) || has("saved_key") || has("clock_step")
}

// IsRemark recognises comments and Markdown's code fences.
func IsRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "// ") || strings.HasPrefix(line, "```")
}

func hasJSONPayload(line string) bool {
	topic, payload, found := strings.Cut(line, " {")
	root, _, _ := strings.Cut(topic, "/")
	return found && !isNumeric(root) && !strings.ContainsAny(root, Separators) && !strings.Contains(topic, `"`) && (payload == "" || strings.Contains(payload, `":`))
}

// isNumeric reports whether text could be a date, or the start of one.
func isNumeric(text string) bool { return text != "" && strings.Trim(text, "0123456789/-.") == "" }

func looksLikeMessage(line string) bool {
	topic, payload, found := strings.Cut(line, " ")
	if !found || isNumeric(topic) || strings.ContainsAny(topic, Separators+`"`) {
		return false
	}
	return strings.Contains(topic, "/") || strings.ContainsAny(payload, "=[") || !strings.ContainsAny(payload, Separators)
}
