package config

import (
	"strconv"
	"strings"

	"edgecep/internal/term"
)

// Position is a place in a configuration. Line is zero for a whole file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Problem is one error or warning.
type Problem struct {
	Position
	// Subject names what the line belongs to, such as `rule "overheat"`; it may be empty.
	Subject string
	Text    string
	Warning bool
}

// String returns the problem as one line that is safe on a terminal.
func (p Problem) String() string {
	line := p.Position.String() + ": "
	if p.Warning {
		line += "warning: "
	}
	if p.Subject != "" {
		line += p.Subject + ": "
	}
	return term.Safe(line + p.Text)
}

// Problems is the error that Load and Parse return: every error and warning, in the order of the files.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
