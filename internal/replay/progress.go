package replay

import (
	"fmt"
	"io"
	"strings"
	"time"

	"edgecep/internal/term"
)

const (
	// progressDelay keeps the bar off short replays.
	progressDelay = 500 * time.Millisecond
	progressEvery = 100 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// progress draws a bar on a terminal's last line.
type progress struct {
	// terminal is nil if there is none.
	terminal    io.Writer
	stage       string
	done, total int64
	due         time.Time
	shown       bool
}

// newProgress starts at reading total bytes; 0 is an unknown number.
func newProgress(stderr io.Writer, total int64) *progress {
	p := &progress{stage: "reading", total: total, due: time.Now().Add(progressDelay)}
	if term.IsTerminal(stderr) {
		p.terminal = stderr
	}
	return p
}

func (p *progress) restart(stage string, total int64) { p.stage, p.done, p.total = stage, 0, total }

func (p *progress) add(n int64) {
	p.done += n
	if p.terminal == nil || time.Now().Before(p.due) {
		return
	}
	p.due, p.shown = time.Now().Add(progressEvery), true
	fmt.Fprint(p.terminal, eraseLine, p)
}

func (p *progress) String() string {
	if p.total == 0 || p.done > p.total {
		return fmt.Sprintf("%s %.1f MB", p.stage, float64(p.done)/1e6)
	}
	const width = 30
	return fmt.Sprintf("%s [%-*s] %3d%%", p.stage, width, strings.Repeat("=", int(width*p.done/p.total)), 100*p.done/p.total)
}

func (p *progress) clear() {
	if p.shown {
		p.shown = false
		fmt.Fprint(p.terminal, eraseLine)
	}
}

// above returns a writer that takes the bar away before it writes to w, which may be the same terminal.
func (p *progress) above(w io.Writer) io.Writer {
	if p.terminal == nil || !term.IsTerminal(w) {
		return w
	}
	return clearing{w, p}
}

type clearing struct {
	w   io.Writer
	bar *progress
}

func (c clearing) Write(data []byte) (int, error) {
	c.bar.clear()
	return c.w.Write(data)
}
