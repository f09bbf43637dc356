package agent

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"edgecep/internal/replay"
	"edgecep/internal/testkit"
)

func TestAReplayAcrossAnEditSaysSo(t *testing.T) {
	s := startSite(t, untimedInput+hotRule)
	s.options.Record = filepath.Join(t.TempDir(), "heard.jsonl")
	testkit.Must(t, s.openRecording())
	defer s.closeRecording()
	s.beginRecording()
	for _, edit := range []string{"", "times = 2\nwithin = '1h'\n"} {
		s.text += edit
		s.turn(s.reload)
		s.read("a", 90)
		var summary strings.Builder
		testkit.Must(t, replay.Run(t.Context(), replay.Options{Config: s.config, Inputs: []string{s.options.Record}, Stdout: io.Discard, Stderr: &summary}))
		if strings.Contains(summary.String(), "other_configuration") != (edit != "") {
			t.Errorf("after the edit %q the summary is:\n%s", edit, &summary)
		}
	}
}
