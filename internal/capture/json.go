package capture

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"edgecep/internal/ingest"
	"edgecep/internal/pipeline"
	"edgecep/internal/status"
)

// jsonReader reads the lines of mosquitto_sub -F %j and %J, and recordings, which add keys of their own.
type jsonReader struct {
	objects Objects
	// reprinted is set by a payload that is not a string, which shows that the capture was made with %J.
	reprinted bool
	scratch   []byte
}

// jsonLine is the keys of one line that need more than copying into the Event.
type jsonLine struct {
	time, payload gjson.Result
	length        int64
	version       int64
	hasTopic      bool
	hasListening  bool
	isBase64      bool
	isStateRecord bool
	command       string
}

func (r *jsonReader) Next(event *Event) error {
	for {
		object, err := r.objects.Next()
		event.Kind, event.Timing, event.Line = Tick, NoClock, r.objects.Number()
		switch {
		case IsBadLine(err):
			event.unreadable(err.Error())
			return nil
		case errors.Is(err, io.EOF) && r.reprinted && r.objects.Blanks > 0:
			event.unreadable("%J leaves an empty line for a payload that is not JSON; capture with %j to keep it")
			event.Line, event.Lines, r.objects.Blanks = 0, r.objects.Blanks, 0
			return nil
		case err != nil:
			return err
		}
		var line jsonLine
		line.read(object, event)
		if !line.isStateRecord {
			return r.finish(&line, event)
		}
	}
}

func (l *jsonLine) read(object gjson.Result, event *Event) {
	event.Message, event.Head = pipeline.Message{}, Head{}
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "tst":
			l.time = value
		case "topic":
			event.Message.Topic, l.hasTopic = value.Str, true
		case "retain":
			event.Message.Retained = value.Bool()
		case "payloadlen":
			l.length = value.Int()
		case "payload":
			l.payload = value
		case "payload_base64":
			l.payload, l.isBase64 = value, true
		case "listening":
			event.Clock.Listening, l.hasListening = value.Int(), true
		case "backlog":
			event.Message.Backlog = value.Bool()
		case "oversize":
			event.Message.Oversize = int(value.Int())
		case "clock_step":
			event.Kind, event.Step = Stepped, value.Int()
		case "operator":
			event.Kind, l.command = Commanded, value.Raw
		case "edgecep_recording":
			event.Kind, l.version = Began, value.Int()
		case "gateway":
			event.Head.Gateway = value.Str
		case "config":
			event.Head.Config = value.Str
		case "after_gap":
			event.Head.AfterGap = value.Bool()
		case "continues":
			event.Head.Continues = value.Bool()
		case "saved_key":
			l.isStateRecord = true
		}
		return true
	})
}

func (r *jsonReader) finish(line *jsonLine, event *Event) error {
	if line.time.Exists() && !line.readClock(event) {
		event.unreadable(fmt.Sprintf("its arrival time %.40s is not a time", line.time.Raw))
		return nil
	}
	switch {
	case event.Kind == Began && line.version > recordingVersion:
		return errors.New("the recording was made by a newer release of edgecep")
	case event.Kind == Began:
		event.Head.Gateway, event.Head.State = strings.Clone(event.Head.Gateway), r.stateRecords
	case event.Kind == Commanded:
		event.Command = status.Command{}
		if err := json.Unmarshal([]byte(line.command), &event.Command); err != nil {
			event.unreadable("its command is malformed")
		}
	case line.hasTopic && line.payload.Exists():
		event.Kind, event.Message.NoArrival = Received, event.Timing == NoClock
		r.readPayload(line, event)
	case event.Kind == Tick && event.Timing != BothClocks:
		event.unreadable(`it lacks "topic" or "payload"`)
	}
	return nil
}

func (l *jsonLine) readClock(event *Event) (ok bool) {
	text := l.time.Str
	if l.time.Type == gjson.Number {
		text = l.time.Raw
	}
	if event.Clock.Wall, _, ok = ingest.ParseTime(text, time.UTC); !ok {
		return false
	}
	event.Timing = WallOnly
	if l.hasListening {
		event.Timing = BothClocks
	}
	return true
}

func (r *jsonReader) readPayload(line *jsonLine, event *Event) {
	payload := line.payload.Str
	switch {
	case line.isBase64:
		var err error
		if r.scratch, err = base64.StdEncoding.AppendDecode(r.scratch[:0], []byte(payload)); err != nil {
			event.unreadable("its payload is not base64")
		}
		payload = Text(r.scratch)
	case line.payload.Type == gjson.Null && line.length == 0:
	case line.payload.Type != gjson.String:
		payload, r.reprinted = line.payload.Raw, true
	case line.length > int64(len(payload)) && isBinary(payload):
		event.unreadable("mosquitto_sub cut its binary payload at a zero byte; edgecep run --record keeps those whole")
	}
	event.Message.Payload = payload
}

func isBinary(payload string) bool {
	return payload == "" || !utf8.ValidString(payload) || payload[0] < ' ' && payload[0] != '\n'
}

// stateRecords yields the records that follow a recording's head.
func (r *jsonReader) stateRecords(yield func(key, value []byte) bool) {
	for {
		line, err := r.objects.Line()
		if err != nil {
			return
		}
		if !strings.HasPrefix(line, `{"saved_key":`) || !strings.HasSuffix(line, `"}`) {
			r.objects.unread()
			return
		}
		key, keyErr := base64.StdEncoding.DecodeString(gjson.Get(line, "saved_key").Str)
		value, valueErr := base64.StdEncoding.DecodeString(gjson.Get(line, "saved_value").Str)
		if keyErr == nil && valueErr == nil && len(key) > 0 && !yield(key, value) {
			return
		}
	}
}
