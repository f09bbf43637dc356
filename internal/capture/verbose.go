package capture

import (
	"errors"
	"io"
	"strings"

	"edgecep/detect/expr"
	"edgecep/internal/pipeline"
)

// verboseReader reads the lines of mosquitto_sub -v: a topic, a space and the payload, neither of them quoted.
type verboseReader struct {
	source *Source
	joined []byte
	// batchTopic is that of the message before, if its payload was line protocol, whose further lines have no topic.
	batchTopic []byte
}

func (r *verboseReader) Next(event *Event) error {
	line, err := r.source.Line()
	for err == nil && (line == "" || line[0] <= '`' && (IsRemark(line) || strings.TrimSpace(line) == "")) {
		line, err = r.source.Line()
	}
	event.Kind, event.Timing, event.Line = Received, NoClock, r.source.Number()
	event.Message = pipeline.Message{NoArrival: true}
	space := strings.IndexByte(line, ' ')
	switch {
	case err != nil && errors.Is(err, errLongLine):
		event.unreadable(err.Error())
	case err != nil:
		return err
	case space <= 0:
		event.unreadable("it is not a topic, a space and a payload")
	case strings.HasPrefix(line[space:], " {") && line[len(line)-1] == '}':
		event.Message.Topic, event.Message.Payload = line[:space], line[space+1:]
		r.batchTopic = r.batchTopic[:0]
	default:
		return r.untangle(line, &event.Message)
	}
	return nil
}

// untangle reads a line whose topic may hold spaces, or whose payload may lie on several lines.
func (r *verboseReader) untangle(line string, m *pipeline.Message) (err error) {
	if len(r.batchTopic) > 0 && continuesBatch(line, Text(r.batchTopic)) {
		m.Topic, m.Payload = Text(r.batchTopic), line
		return nil
	}
	end := topicEnd(line)
	if opensJSON(line[end+1:]) {
		line, err = r.join(line)
	}
	m.Topic, m.Payload = line[:end], line[end+1:]
	r.batchTopic = r.batchTopic[:0]
	if m.Payload == "(null)" {
		m.Payload = ""
	} else if isLineProtocol(m.Payload) {
		r.batchTopic = append(r.batchTopic, m.Topic...)
	}
	return err
}

// topicEnd finds the space between topic and payload in a line that has at least one.
func topicEnd(line string) int {
	line = line[:max(len(strings.TrimRight(line, " ")), strings.IndexByte(line, ' ')+1)]
	first, last := strings.IndexByte(line, ' '), strings.LastIndexByte(line, ' ')
	if first == last {
		return first
	}
	if sign := strings.IndexAny(line[first:], `{["=`); sign >= 0 {
		if sign += first; line[sign-1] == ' ' && line[sign] != '=' {
			return sign - 1
		}
		return first
	}
	if word := line[last+1:]; word == "(null)" || expr.Text(word).IsNumeric() && !expr.Text(line[first:last]).IsNumeric() {
		return last
	}
	slash := max(first, strings.LastIndexByte(line[:last], '/'))
	return slash + strings.IndexByte(line[slash:], ' ')
}

func opensJSON(payload string) bool {
	payload = strings.TrimSpace(payload)
	return payload != "" && (payload[0] == '{' || payload[0] == '[') && !isJSON(payload)
}

// join adds the lines that can only be the rest of an indented JSON payload.
func (r *verboseReader) join(first string) (string, error) {
	r.joined = append(r.joined[:0], first...)
	for len(r.joined) <= maxLineBytes {
		line, err := r.source.Line()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, errLongLine) {
			return first, err
		}
		if line != "" && !strings.ContainsAny(line[:1], " \t\"{}[],") {
			r.source.unread()
			break
		}
		r.joined = append(append(r.joined, '\n'), line...)
	}
	return Text(r.joined), nil
}

// isLineProtocol recognises "measurement,tag=a field=1".
func isLineProtocol(text string) bool {
	_, fields, found := strings.Cut(text, " ")
	return found && strings.Contains(fields, "=") && !strings.ContainsAny(text[:1], `{["`)
}

func continuesBatch(line, topic string) bool {
	word, rest, _ := strings.Cut(line, " ")
	measurement, _, tagged := strings.Cut(word, ",")
	if !isLineProtocol(line) || word == topic || strings.Contains(measurement, "/") {
		return false
	}
	return tagged || !isLineProtocol(rest)
}
