package capture

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
	"unicode/utf8"

	"edgecep/detect"
	"edgecep/internal/pipeline"
	"edgecep/internal/status"
)

const (
	recordingVersion = 1
	headPrefix       = `{"edgecep_recording":`
	// retryAfter spaces the attempts to record again on a full disk, since each writes the whole state.
	retryAfter = detect.Minute
)

// Recorder writes what an agent hears, as JSON Lines. A full file is renamed to PATH.1, replacing the one before.
// A failed write loses events until the next Begin, and Flush reports it.
type Recorder struct {
	// Config is the digest of the configuration in use, which each Begin writes.
	Config string

	path     string
	maxBytes int64
	file     *os.File
	out      *bufio.Writer
	line     []byte
	// size leaves out the latest head, so that a state larger than maxBytes does not rotate at every message.
	size, headSize int64
	begun          bool
	now, failedAt  detect.Micros
	err            error
}

// NewRecorder opens a recording, to add to it if it exists. It refuses a file that holds anything else.
func NewRecorder(path string, maxBytes int64) (*Recorder, error) {
	r := &Recorder{path: path, maxBytes: maxBytes, out: bufio.NewWriterSize(nil, 32<<10)}
	if err := r.open(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Recorder) open() error {
	file, err := os.OpenFile(r.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	size, err := prepare(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	r.file, r.size, r.headSize = file, size, 0
	r.out.Reset(file)
	return nil
}

// prepare checks that file is a recording, ends a torn last line, and returns the size.
func prepare(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file", file.Name())
	}
	if info.Size() == 0 {
		return 0, file.Chmod(0o600)
	}
	start, last := make([]byte, min(info.Size(), int64(len(headPrefix)))), make([]byte, 1)
	if _, err := io.ReadFull(file, start); err != nil {
		return 0, err
	}
	if string(start) != headPrefix[:len(start)] {
		return 0, fmt.Errorf("%s exists and is not a recording; name another file", file.Name())
	}
	if len(start) < len(headPrefix) {
		return 0, file.Truncate(0)
	}
	if _, err := file.ReadAt(last, info.Size()-1); err != nil {
		return 0, err
	}
	if last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return info.Size(), errors.Join(err, file.Chmod(0o600))
}

// Full reports whether Begin is due: the file has reached its size, or it is time to try again after a failure.
func (r *Recorder) Full() bool {
	if r.err != nil {
		return r.now < r.failedAt || r.now-r.failedAt >= retryAfter
	}
	return r.size >= r.maxBytes
}

// Begin rotates a full file, and writes the state from which the following events replay.
func (r *Recorder) Begin(gateway string, clock detect.Clock, snapshot pipeline.Records) {
	r.now = clock.Wall
	continues := r.begun && r.size >= r.maxBytes && r.Flush() == nil
	afterGap := r.err != nil
	if r.err != nil || r.size+r.headSize >= r.maxBytes {
		r.err = nil
		r.fail(r.reopen())
	}
	r.begun = true
	r.size += r.headSize
	before := r.size
	line := strconv.AppendInt(append(r.line[:0], headPrefix...), recordingVersion, 10)
	line = appendText(appendClock(append(line, ','), clock), "gateway", gateway)
	if r.Config != "" {
		line = appendText(line, "config", r.Config)
	}
	r.write(appendFlag(appendFlag(line, "continues", continues), "after_gap", afterGap))
	if snapshot != nil {
		for key, value := range snapshot {
			line = base64.StdEncoding.AppendEncode(append(r.line[:0], `{"saved_key":"`...), key)
			r.write(appendBase64(append(line, '"'), "saved_value", value))
		}
	}
	r.size, r.headSize = before, r.size-before
}

func (r *Recorder) reopen() error {
	_ = r.file.Close() // Its contents are flushed, or already reported lost.
	if err := r.open(); err != nil || r.size < r.maxBytes {
		return err
	}
	if err := errors.Join(r.file.Close(), os.Rename(r.path, r.path+".1")); err != nil {
		return err
	}
	return r.open()
}

// Clock records that time has passed.
func (r *Recorder) Clock(clock detect.Clock) { r.write(r.start(clock)) }

// Step records that the gateway's clock was changed.
func (r *Recorder) Step(by detect.Micros) {
	r.write(strconv.AppendInt(append(r.line[:0], `{"clock_step":`...), by, 10))
}

// Message records a message that was delivered at clock.
func (r *Recorder) Message(clock detect.Clock, m *pipeline.Message) {
	line := appendText(r.start(clock), "topic", m.Topic)
	line = appendFlag(appendFlag(line, "retain", m.Retained), "backlog", m.Backlog)
	if m.Oversize > 0 {
		line = appendInt(line, "oversize", int64(m.Oversize))
	}
	if utf8.ValidString(m.Payload) {
		r.write(appendText(line, "payload", m.Payload))
	} else {
		r.write(appendBase64(line, "payload_base64", []byte(m.Payload)))
	}
}

// Command records a command that was carried out at clock.
func (r *Recorder) Command(clock detect.Clock, c status.Command) {
	encoded, _ := json.Marshal(c) // It holds only strings.
	r.write(append(appendKey(r.start(clock), "operator"), encoded...))
}

// Flush hands what is recorded to the operating system, and reports any failure since Begin.
func (r *Recorder) Flush() error {
	if r.err == nil {
		r.fail(r.out.Flush())
	}
	return r.err
}

// Close flushes and closes the file.
func (r *Recorder) Close() error { return errors.Join(r.Flush(), r.file.Close()) }

func (r *Recorder) start(clock detect.Clock) []byte {
	r.now = clock.Wall
	return appendClock(append(r.line[:0], '{'), clock)
}

func (r *Recorder) write(line []byte) {
	r.line = append(line, "}\n"...)
	if r.err == nil {
		n, err := r.out.Write(r.line)
		r.size += int64(n)
		r.fail(err)
	}
}

func (r *Recorder) fail(err error) {
	if err != nil {
		r.err, r.failedAt = fmt.Errorf("recording: %w", err), r.now
	}
}

func appendClock(line []byte, clock detect.Clock) []byte {
	line = time.UnixMicro(clock.Wall).UTC().AppendFormat(append(line, `"tst":"`...), time.RFC3339Nano)
	return appendInt(append(line, '"'), "listening", clock.Listening)
}

func appendKey(line []byte, key string) []byte {
	return append(append(append(line, `,"`...), key...), `":`...)
}

func appendInt(line []byte, key string, n int64) []byte {
	return strconv.AppendInt(appendKey(line, key), n, 10)
}

func appendFlag(line []byte, key string, set bool) []byte {
	if !set {
		return line
	}
	return appendInt(line, key, 1)
}

func appendBase64(line []byte, key string, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(appendKey(line, key), '"'), data), '"')
}

// appendText keeps every byte, where a JSON library would replace those that are not UTF-8.
func appendText(line []byte, key, text string) []byte {
	const hex = "0123456789abcdef"
	line = append(appendKey(line, key), '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			line = append(line, '\\', c)
		case c < ' ':
			line = append(line, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			line = append(line, c)
		}
	}
	return append(line, '"')
}
