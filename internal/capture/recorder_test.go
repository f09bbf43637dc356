package capture

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/pipeline"
	"edgecep/internal/status"
	"edgecep/internal/testkit"
)

var noon = detect.Clock{Wall: 1772452800_000001, Listening: 7}

func stateOf(size int) pipeline.Records {
	return func(yield func(key, value []byte) bool) {
		_ = yield([]byte("d\x00"), bytes.Repeat([]byte{0xff}, size)) && yield([]byte("i1"), []byte{})
	}
}

func startRecorder(t *testing.T, path string, maxBytes int64, stateSize int) *Recorder {
	t.Helper()
	r, err := NewRecorder(path, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	r.Begin("gw", noon, stateOf(stateSize))
	return r
}

func recorded(t *testing.T, path string) []Event {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return readAll(t, bytes.NewReader(data))
}

func TestRecordingGivesBackWhatWasRecorded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rec")
	r := startRecorder(t, path, 1<<20, 3)
	messages := []pipeline.Message{
		{Topic: "a b/\"ü\xff", Payload: "{\"x\":\"\\n\"}\r\n\x00\u2028", Retained: true},
		{Topic: "a", Payload: "\x81\xa2\x00at", Backlog: true},
		{Topic: "a", Oversize: 1e8},
		{Topic: "a", Payload: "null"},
	}
	for i := range messages {
		r.Message(noon, &messages[i])
	}
	mute := status.Command{Action: status.ActionMute, Rule: "r*", For: "2h", Reason: "de\"frost"}
	r.Step(-5)
	r.Command(noon, mute)
	r.Clock(detect.Clock{Wall: 0, Listening: 9})
	testkit.Must(t, r.Close())

	events := recorded(t, path)
	if head := events[0]; len(events) != 8 || head.Kind != Began || head.Head.Gateway != "gw" || head.Head.Continues || head.Clock != noon {
		t.Fatalf("got %+v", events)
	}
	for i, want := range messages {
		if got := events[i+1]; got.Message != want || got.Clock != noon || got.Timing != BothClocks {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if events[5].Kind != Stepped || events[5].Step != -5 || events[6].Command != mute || events[7].Kind != Tick || events[7].Clock.Listening != 9 {
		t.Errorf("got %+v", events[5:])
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestHeadGivesTheState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rec")
	r := startRecorder(t, path, 1<<20, 2)
	r.Message(noon, &pipeline.Message{Topic: "next"})
	testkit.Must(t, r.Close())
	data, _ := os.ReadFile(path)
	source, err := NewSource(bytes.NewReader(data))
	testkit.Must(t, err)
	var event Event
	events := source.Events()
	testkit.Must(t, events.Next(&event))
	var got []string
	for key, value := range event.Head.State {
		got = append(got, fmt.Sprintf("%x=%x", key, value))
	}
	testkit.Must(t, events.Next(&event))
	expect(t, append(got, event.Message.Topic), []string{"6400=ffff", "6931=", "next"})
}

func TestRestartAddsToATornRecording(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rec")
	for _, topic := range []string{"first", "second"} {
		r := startRecorder(t, path, 1<<20, 3)
		r.Message(noon, &pipeline.Message{Topic: topic})
		r.Message(noon, &pipeline.Message{Topic: "torn"})
		testkit.Must(t, r.Close())
		info, _ := os.Stat(path)
		testkit.Must(t, os.Truncate(path, info.Size()-5))
	}
	expect(t, messagesOf(recorded(t, path)), []string{"first|", "1 unreadable", "second|", "1 unreadable"})
}

func TestRotationBoundsTheFilesAndLosesOnlyTheOldest(t *testing.T) {
	const maxBytes, total = 2000, 500
	for _, stateSize := range []int{10, 2 * maxBytes} {
		path := filepath.Join(t.TempDir(), "rec")
		r := startRecorder(t, path, maxBytes, stateSize)
		for i := range total {
			if r.Full() {
				r.Begin("gw", noon, stateOf(stateSize))
			}
			r.Message(noon, &pipeline.Message{Topic: "t", Payload: fmt.Sprint(i)})
		}
		testkit.Must(t, r.Close())
		older, newer := recorded(t, path+".1"), recorded(t, path)
		kept := messagesOf(append(older, newer...))
		if len(older) < 20 || !older[0].Head.Continues || !newer[0].Head.Continues || kept[0] != fmt.Sprint("t|", total-len(kept)) {
			t.Errorf("kept %q", kept)
		}
		files, _ := filepath.Glob(path + "*")
		if info, _ := os.Stat(path + ".1"); len(files) != 2 || info.Size() > int64(maxBytes+2*stateSize+400) {
			t.Errorf("files %q, the older of %d bytes", files, info.Size())
		}
	}
}

func TestRecorderLeavesOtherFilesAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "edgecep.toml")
	testkit.Must(t, os.WriteFile(path, []byte("[mqtt]"), 0o600))
	if _, err := NewRecorder(path, 1000); err == nil || !strings.Contains(err.Error(), "not a recording") {
		t.Errorf("got %v", err)
	}
}

func TestRecorderResumesAfterAFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rec")
	r := startRecorder(t, path, 1<<20, 3)
	testkit.Must(t, r.Flush())
	testkit.Must(t, r.file.Close())
	r.Message(noon, &pipeline.Message{Topic: "lost"})
	if r.Flush() == nil || r.Full() {
		t.Fatal("the failure must be reported, and not retried at once")
	}
	later := detect.Clock{Wall: noon.Wall + retryAfter}
	if r.Clock(later); !r.Full() {
		t.Fatal("no retry")
	}
	r.Begin("gw", later, stateOf(3))
	r.Message(later, &pipeline.Message{Topic: "kept"})
	testkit.Must(t, r.Close())
	events := recorded(t, path)
	expect(t, messagesOf(events), []string{"kept|"})
	if events[1].Kind != Began || events[1].Head.Continues {
		t.Errorf("after a gap, replay must take up the state again: %+v", events[1])
	}
}
