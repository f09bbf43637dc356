package detect_test

import (
	"fmt"
	"testing"

	"edgecep/internal/pipeline"
)

func TestManyReadingsWithOneTimeAreNotTakenForRepeats(t *testing.T) {
	const readings = 200_000
	s := newSite(parse(t, twoRules), false)
	report := func(n int) {
		s.Deliver(&pipeline.Message{Topic: "timed/a", Payload: fmt.Sprintf(`{"ts":%d,"t":20,"n":%d}`, s.clock.Wall, n)})
	}
	for n := range readings {
		report(n)
	}
	report(readings - 1000)
	if got := s.Summary().Counters.Readings; got != readings {
		t.Errorf("%d readings counted, want %d and not the one copy", got, readings)
	}
}
