// Package near finds the name that someone probably meant to type.
package near

import (
	"fmt"
	"strings"
)

// maxLength bounds the cost of a comparison; nobody types a longer name.
const maxLength = 64

// Closest returns the candidate that name most likely stands for, or "" if none is close.
func Closest(name string, candidates []string) string {
	name = fold(name)
	best, least := "", min(3, max(1, len(name)/3))+1
	for _, candidate := range candidates {
		if d := Distance(name, fold(candidate)); d < least && d < len(name) {
			best, least = candidate, d
		}
	}
	if best != "" || len(name) < 3 {
		return best
	}
	for _, candidate := range candidates {
		if folded := fold(candidate); strings.HasPrefix(folded, name) || len(folded) > 3 && strings.HasPrefix(name, folded) {
			return candidate
		}
	}
	return ""
}

// Hint returns `; did you mean "x"?` for the Closest candidate, or "" if there is none.
func Hint(name string, candidates []string) string {
	if closest := Closest(name, candidates); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// fold drops the letter case and the separators, in which spellings of one name differ.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// Distance counts the bytes to add, drop, change or swap with a neighbour to turn a into b.
// For overlong names it gives only an upper bound.
func Distance(a, b string) int {
	if len(a) > maxLength || len(b) > maxLength {
		return max(len(a), len(b))
	}
	var older, old, row [maxLength + 1]uint8
	for j := range len(b) + 1 {
		row[j] = uint8(j)
	}
	for i := 1; i <= len(a); i++ {
		older, old = old, row
		row[0] = uint8(i)
		for j := 1; j <= len(b); j++ {
			change := old[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return int(row[len(b)])
}
