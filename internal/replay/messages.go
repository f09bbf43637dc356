package replay

import (
	"errors"
	"fmt"
	"io"

	"edgecep/detect"
	"edgecep/internal/capture"
	"edgecep/internal/ingest"
)

// What a capture can lose before the pipeline sees it.
const (
	noticeLine    detect.NoticeKind = "unreadable_line"
	noticeCommand detect.NoticeKind = "command_not_applied"
	noticeConfig  detect.NoticeKind = "other_configuration"
	noticeGap     detect.NoticeKind = "recording_gap"
)

func (s *session) readMessages(events capture.Reader, name string) error {
	var event capture.Event
	for {
		if err := events.Next(&event); err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if event.Kind == capture.Began {
			s.begin(&event.Head, event.Clock)
		}
		if event.Timing != capture.NoClock {
			s.advance(&event)
		}
		if event.Kind != capture.Received {
			s.apply(&event, name)
		} else if err := s.deliver(&event); err != nil {
			return err
		}
		s.handled()
	}
}

// advance moves both clocks. Where only arrival times are known, all the time between them counts as listening.
func (s *session) advance(event *capture.Event) {
	now, before := event.Clock, s.pipeline.Clock()
	switch {
	case event.Timing == capture.BothClocks:
		now.Listening = max(now.Listening, before.Listening)
	case before.Wall == 0:
		now.Listening = before.Listening
	default:
		now.Listening = before.Listening + max(0, now.Wall-before.Wall)
	}
	s.pipeline.Advance(now)
}

func (s *session) deliver(event *capture.Event) error {
	message := &event.Message
	outcome := s.pipeline.Deliver(message)
	s.tally.messages++
	s.tally.sawBlank = s.tally.sawBlank || outcome.Blank
	if outcome.Status != ingest.Decoded {
		s.tally.passedOver(outcome.Status, message.Topic, outcome.Reason)
	} else if outcome.Untimed && message.NoArrival {
		return UsageError{fmt.Errorf("line %d: the reading on %q has no time of its own, and this capture has no arrival times; "+
			"set `time` on its input, or capture with mosquitto_sub -F %%j", event.Line, message.Topic)}
	}
	return nil
}

func (s *session) apply(event *capture.Event, name string) {
	switch event.Kind {
	case capture.Unreadable:
		s.tally.notice(noticeLine, event.Lines, func() string {
			if event.Line == 0 {
				return name + ": " + event.Problem
			}
			return fmt.Sprintf("%s:%d: %s", name, event.Line, event.Problem)
		})
	case capture.Stepped:
		s.pipeline.StepWall(event.Step)
	case capture.Commanded:
		if _, err := event.Command.Apply(s.pipeline.Engine); err != nil {
			s.tally.notice(noticeCommand, 1, func() string { return fmt.Sprintf("%s:%d: %v", name, event.Line, err) })
		}
	case capture.Began:
		s.warnOfDifferences(&event.Head, fmt.Sprintf("%s:%d", name, event.Line))
	case capture.Received, capture.Tick:
	}
}

// warnOfDifferences says why a stretch of recording may not give the live alerts.
func (s *session) warnOfDifferences(head *capture.Head, place string) {
	if head.Config != "" && head.Config != s.Config.Digest {
		s.tally.notice(noticeConfig, 1, func() string {
			return fmt.Sprintf("%s: from here the agent ran configuration %s and this is %s, so the alerts may not be the live ones",
				place, head.Config, s.Config.Digest)
		})
	}
	if head.AfterGap {
		s.tally.notice(noticeGap, 1, func() string { return place + ": the agent could not record what it heard before this" })
	}
}

// begin takes up the state that a recording starts from. After a mere rotation the replay's own state is kept,
// which is the same unless the rules have been edited.
func (s *session) begin(head *capture.Head, clock detect.Clock) {
	if head.Continues && s.pipeline.Clock() == clock {
		return
	}
	s.take()
	s.tally.count(s.pipeline.Summary().Counters, 1)
	s.start(head.Gateway, head.State)
	s.recording.replacedState = true
}

// recording is what a session knows once it has met the head of a recording.
type recording struct {
	replacedState bool
	// recent and older hold the latest alerts' ids.
	recent, older map[string]bool
}

// idsKept is well above the alerts that an agent can give between two commits.
const idsKept = 10_000

// isRepeat reports an alert that has been given before. An agent that was killed goes back to its last commit,
// and hears the messages since then again.
func (r *recording) isRepeat(alert *detect.Alert) bool {
	if !r.replacedState {
		return false
	}
	if r.recent[alert.ID] || r.older[alert.ID] {
		return true
	}
	if r.recent == nil || len(r.recent) >= idsKept {
		r.older, r.recent = r.recent, map[string]bool{}
	}
	r.recent[alert.ID] = true
	return false
}
