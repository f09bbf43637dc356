package replay

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"edgecep/detect"
	"edgecep/internal/capture"
	"edgecep/internal/pipeline"
	"edgecep/internal/status"
	"edgecep/internal/testkit"
)

const siteRules = overheat + `
clear = "temperature < 60"
remind = "2m"

[[input]]
topic = "plain/{device}"

[[rule]]
name = "quiet"
silent = "90s"

[[rule]]
name = "warm"
window = { size = "1m" }
when = "avg(temperature) > 75"
cooldown = "3m"
`

// site is an agent's pipeline and recorder, with a simulated clock.
type site struct {
	t        *testing.T
	random   *rand.Rand
	path     string
	maxBytes int64
	clock    detect.Clock
	pipeline *pipeline.Pipeline
	recorder *capture.Recorder
	// ids are the live alerts', and heads how many there were when each file of the recording began.
	ids   []string
	heads []int
}

func (s *site) boot(saved pipeline.Records) {
	s.pipeline = pipeline.New(parse(s.t, siteRules), "gw", saved)
	var err error
	s.recorder, err = capture.NewRecorder(s.path, s.maxBytes)
	testkit.Must(s.t, err)
	s.recorder.Begin("gw", s.pipeline.Clock(), s.pipeline.Snapshot())
}

func (s *site) pass(wall, listening detect.Micros) {
	s.clock.Wall, s.clock.Listening = s.clock.Wall+wall, s.clock.Listening+listening
	s.pipeline.Advance(s.clock)
}

func (s *site) take() {
	for _, alert := range s.pipeline.Take().Alerts {
		if !slices.Contains(s.ids, alert.ID) {
			s.ids = append(s.ids, alert.ID)
		}
	}
}

func (s *site) hear(m *pipeline.Message) {
	if s.recorder.Full() {
		s.take()
		s.heads = append(s.heads, len(s.ids))
		s.recorder.Clock(s.clock)
		s.recorder.Begin("gw", s.clock, s.pipeline.Snapshot())
	}
	s.recorder.Message(s.clock, m)
	s.pipeline.Deliver(m)
}

func (s *site) message() *pipeline.Message {
	device, temperature := s.random.IntN(3), 50+s.random.IntN(60)
	m := &pipeline.Message{Topic: fmt.Sprint("plain/p", device), Retained: s.random.IntN(20) == 0, Backlog: s.random.IntN(40) == 0}
	if s.random.IntN(2) == 0 {
		m.Topic = fmt.Sprintf("sensors/s%d/telemetry", device)
	}
	m.Payload = fmt.Sprintf(`{"ts":%d,"temperature":%d}`, s.clock.Wall-s.random.Int64N(7*detect.Second), temperature)
	return m
}

func (s *site) step() {
	elapsed := s.random.Int64N(10 * detect.Second)
	s.pass(elapsed, elapsed)
	switch s.random.IntN(60) {
	case 0:
		s.recorder.Clock(s.clock)
		s.pass(10*detect.Minute, 0)
		s.recorder.Clock(s.clock)
	case 1:
		by := s.random.Int64N(detect.Hour) - detect.Hour/2
		s.recorder.Clock(s.clock)
		s.recorder.Step(by)
		s.pipeline.StepWall(by)
		s.clock.Wall += by
	case 2:
		commands := []status.Command{{Action: status.ActionAck, Rule: "*"}, {Action: status.ActionMute, Rule: "warm", For: "2m"}, {Action: status.ActionForget, Device: "p1"}}
		command := commands[s.random.IntN(len(commands))]
		if _, err := command.Apply(s.pipeline.Engine); err == nil {
			s.recorder.Command(s.clock, command)
		}
	case 3:
		s.crash()
	default:
		s.hear(s.message())
	}
	s.take()
}

// crash goes back to a commit, after which the broker sends the messages since then again.
func (s *site) crash() {
	s.take()
	var saved [][2][]byte
	for key, value := range s.pipeline.Snapshot() {
		saved = append(saved, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
	}
	m := s.message()
	s.hear(m)
	s.take()
	testkit.Must(s.t, s.recorder.Close())
	s.boot(func(yield func(key, value []byte) bool) {
		for i := 0; i < len(saved) && yield(saved[i][0], saved[i][1]); i++ {
		}
	})
	s.pass(0, 0)
	s.hear(m)
}

func simulate(t *testing.T, seed uint64, maxBytes int64) *site {
	s := &site{t: t, random: rand.New(rand.NewPCG(seed, 0)), path: filepath.Join(t.TempDir(), "rec"), maxBytes: maxBytes}
	s.clock.Wall = start * detect.Second
	s.boot(nil)
	for range 600 {
		s.step()
	}
	s.pass(10*detect.Second, 10*detect.Second)
	s.recorder.Clock(s.clock)
	s.pipeline.Finish(false)
	s.take()
	testkit.Must(t, s.recorder.Close())
	return s
}

func TestRecordingReplaysToTheLiveAlerts(t *testing.T) {
	for seed := range uint64(10) {
		s := simulate(t, seed, 1<<30)
		if r := replayed(t, siteRules, "", Options{Inputs: []string{s.path}}); len(s.ids) < 20 || r.err != nil || !slices.Equal(r.ids, s.ids) {
			t.Errorf("seed %d: %v\nreplayed %s\nlive     %s", seed, r.err, r.ids, s.ids)
		}
	}
}

func TestRotatedFilesReplayTogetherAndAlone(t *testing.T) {
	for seed := range uint64(10) {
		s := simulate(t, seed, 20_000)
		for _, files := range [][]string{{s.path + ".1", s.path}, {s.path}} {
			r := replayed(t, siteRules, "", Options{Inputs: files})
			least := len(s.ids) - s.heads[len(s.heads)-1]
			if r.err != nil || len(files) == 2 && len(r.ids) <= least/2 || len(r.ids) > len(s.ids) || !slices.Equal(r.ids, s.ids[len(s.ids)-len(r.ids):]) {
				t.Errorf("seed %d, %d files: %v\nreplayed %s\nlive     %s", seed, len(files), r.err, r.ids, s.ids)
			}
		}
	}
}

func TestAGapInARecordingIsReported(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rec")
	recorder, err := capture.NewRecorder(path, 1<<30)
	testkit.Must(t, err)
	clock := detect.Clock{Wall: start * detect.Second}
	message := &pipeline.Message{Topic: "plain/p", Payload: `{"temperature":50}`}
	recorder.Begin("gw", clock, nil)
	testkit.Must(t, recorder.Close())
	if recorder.Message(clock, message); recorder.Flush() == nil {
		t.Fatal("a closed file took a message")
	}
	recorder.Begin("gw", clock, nil)
	recorder.Message(clock, message)
	testkit.Must(t, recorder.Close())
	var summary bytes.Buffer
	testkit.Must(t, Run(t.Context(), Options{Config: parse(t, siteRules), Inputs: []string{path}, Stdout: new(bytes.Buffer), Stderr: &summary}))
	if !bytes.Contains(summary.Bytes(), []byte("recording_gap")) {
		t.Errorf("the summary is:\n%s", &summary)
	}
}
