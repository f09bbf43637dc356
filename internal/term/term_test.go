package term

import (
	"bytes"
	"testing"
)

func TestSafeEscapesControlsAndKeepsText(t *testing.T) {
	for text, want := range map[string]string{
		`küche "2" \ °C`: `küche "2" \ °C`,
		"a\x1b[2Jb\n":    `a\x1b[2Jb\n`,
		"\xff\x00":       `\xff\x00`,
		"a\u202eb\u009b": `a\u202eb\u009b`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNoColourOffATerminal(t *testing.T) {
	if got := StyleFor(&bytes.Buffer{}).Paint(Red, "hot"); got != "hot" {
		t.Errorf("got %q", got)
	}
}
