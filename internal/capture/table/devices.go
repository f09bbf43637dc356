package table

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	// namesCompared bounds the devices among which a mistyped name is looked for.
	namesCompared = 10_000
	maxNameBytes  = 256
)

// deviceNamer evens out the differences in a name that cannot be seen, and reports those that are easily missed.
type deviceNamer struct {
	// cleaned maps a cell to its name, and alike the name's rough form to the first that had it.
	cleaned, alike map[string]string
}

// deviceName returns nothing for a cell that cannot be a name.
func (r *Reader) deviceName(cell string) string {
	if len(cell) > maxNameBytes {
		return ""
	}
	n := &r.namer
	if name, known := n.cleaned[cell]; known {
		return name
	}
	name := norm.NFC.String(strings.ReplaceAll(cell, "\u00a0", " "))
	if len(n.cleaned) >= namesCompared {
		return name
	}
	name = strings.Clone(name)
	n.cleaned[strings.Clone(cell)] = name
	rough := strings.ToLower(strings.TrimRight(norm.NFKC.String(name), ".,;\x00"))
	if other, taken := n.alike[rough]; !taken {
		n.alike[rough] = name
	} else if other != name {
		r.options.Notify(NoticeSimilar, func() string {
			return fmt.Sprintf("%s:%d: %.60q and %.60q count as two devices", r.name, r.row.line, other, name)
		})
	}
	return name
}
