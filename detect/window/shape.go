// Package window aggregates one key's readings over tumbling, sliding and session windows.
//
// Window number k covers [k*Slide, k*Slide+Size). A window closes before any later reading is added, so all that
// matters about a reading is the last window that it counts in. Readings that share it are merged into one pane.
package window

import (
	"errors"
	"fmt"
	"hash/fnv"

	"edgecep/detect/expr"
)

// maxOverlap bounds the windows that one reading falls in, and with that the panes of a key.
const maxOverlap = 100_000

// Shape describes a rule's windows. Durations are microseconds.
type Shape struct {
	// Slide equals Size for tumbling windows. Both are zero for sessions.
	Size, Slide int64
	// Gap is the pause that ends a session.
	Gap        int64
	Aggregates []expr.Aggregate
}

// Check says why the shape cannot be used.
func (s Shape) Check() error {
	switch {
	case s.Gap > 0 && (s.Size != 0 || s.Slide != 0):
		return errors.New("a window has either a gap, or a size and perhaps a slide")
	case s.Gap > 0:
	case s.Size <= 0 || s.Gap < 0:
		return errors.New("a window needs a size or a gap that is longer than zero")
	case s.Slide <= 0:
		return errors.New("a window's slide must be longer than zero")
	case s.Slide > s.Size:
		return fmt.Errorf("the slide, %s, is longer than the size, %s, so readings between windows would be missed",
			expr.FormatDuration(s.Slide), expr.FormatDuration(s.Size))
	case (s.Size-1)/s.Slide >= maxOverlap:
		return fmt.Errorf("the size, %s, is more than %d times the slide, %s: choose a longer slide",
			expr.FormatDuration(s.Size), maxOverlap, expr.FormatDuration(s.Slide))
	}
	for _, aggregate := range s.Aggregates {
		if aggregate.Newest > 0 && s.Gap > 0 {
			return fmt.Errorf("%s takes a newest part, but a session always ends in an empty gap: give the window a size", aggregate.Text)
		}
		if aggregate.Newest > s.Size {
			return fmt.Errorf("%s takes more than the window's size, %s", aggregate.Text, expr.FormatDuration(s.Size))
		}
	}
	return nil
}

// Fingerprint differs between shapes that cannot use each other's saved State.
func (s Shape) Fingerprint() uint64 {
	description := fmt.Appendf(nil, "%d %d %d", s.Size, s.Slide, s.Gap)
	for _, aggregate := range s.Aggregates {
		// The text names the field; its slot changes when other rules are edited.
		description = fmt.Appendf(description, " %q", aggregate.Text)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(description)
	return hash.Sum64()
}

// lastWindow returns the last window that holds a time in its newest span. A session is always window zero.
func (s Shape) lastWindow(time, span int64) int64 {
	if s.Gap > 0 {
		return 0
	}
	since := time - (s.Size - span)
	window := since / s.Slide
	if since%s.Slide < 0 {
		window--
	}
	return window
}

// firstWindow returns the first window that ends after a time.
func (s Shape) firstWindow(time int64) int64 {
	if s.Gap > 0 {
		return 0
	}
	return s.lastWindow(time, 0) + 1
}
