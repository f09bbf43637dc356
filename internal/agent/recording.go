package agent

import (
	"cmp"

	"edgecep/detect"
	"edgecep/internal/capture"
	"edgecep/internal/pipeline"
	"edgecep/internal/status"
)

// recording gives a recorder, if there is one, everything that the engine is told.
type recording struct {
	recorder *capture.Recorder
	failing  bool
}

func (r *recording) clock(clock detect.Clock) {
	if r.recorder != nil {
		r.recorder.Clock(clock)
	}
}

func (r *recording) step(by detect.Micros) {
	if r.recorder != nil {
		r.recorder.Step(by)
	}
}

func (r *recording) command(clock detect.Clock, command status.Command) {
	if r.recorder != nil {
		r.recorder.Command(clock, command)
	}
}

func (l *loop) openRecording() (err error) {
	if l.options.Record == "" {
		return nil
	}
	l.recording.recorder, err = capture.NewRecorder(l.options.Record, cmp.Or(l.options.RecordBytes, DefaultRecordBytes))
	return err
}

// beginRecording writes the state from which what follows replays.
func (l *loop) beginRecording() {
	if recorder := l.recording.recorder; recorder != nil {
		recorder.Config = l.config.Digest
		recorder.Begin(l.gateway, l.pipeline.Clock(), l.pipeline.Snapshot())
	}
}

func (l *loop) recordMessage(message *pipeline.Message) {
	recorder := l.recording.recorder
	if recorder == nil {
		return
	}
	if recorder.Full() {
		recorder.Clock(l.pipeline.Clock())
		l.beginRecording()
	}
	recorder.Message(l.pipeline.Clock(), message)
}

func (l *loop) flushRecording() {
	r := &l.recording
	if r.recorder == nil {
		return
	}
	err := r.recorder.Flush()
	if err != nil && !r.failing {
		l.notify(noticeRecording, "the recording has a gap, and is tried again each minute: %v", err)
	}
	r.failing = err != nil
}

func (l *loop) closeRecording() {
	if recorder := l.recording.recorder; recorder != nil {
		if err := recorder.Close(); err != nil {
			l.log.Warn("the end of the recording was lost", "error", err)
		}
	}
}
