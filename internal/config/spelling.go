package config

import (
	"slices"
	"strings"
	"unicode"

	"edgecep/internal/near"
)

// spellings files each known name under its likenesses, so that finding a typo does not compare every pair of names.
type spellings map[string][]string

// longestSpelling is the length past which a name is not looked at for slips.
const longestSpelling = 64

// likenesses returns texts of which two names that are a slip apart nearly always share one.
func likenesses(name string) []string {
	parts := words(name)
	joined := strings.Join(parts, "")
	if len(joined) > longestSpelling {
		return nil
	}
	var stems string
	for _, word := range parts {
		stems += word[:min(len(word), 3)]
	}
	number := digits(name)
	found := []string{joined + number, strings.Join(slices.Sorted(slices.Values(parts)), ""), stems + number}
	for i := range len(joined) {
		found = append(found, joined[:i]+joined[i+1:]+number)
	}
	return found
}

func (known spellings) add(name string) {
	for _, likeness := range likenesses(name) {
		known[likeness] = append(known[likeness], name)
	}
}

// findTypo returns the known name that name is a slip of the hand for, or "". It is stricter than near.Closest:
// bat_temp is no slip for max_temp, nor is temp2 for temp1.
func (known spellings) findTypo(name string) string {
	for _, likeness := range likenesses(name) {
		for _, meant := range known[likeness] {
			if meant != name && isTypo(words(name), words(meant)) {
				return meant
			}
		}
	}
	return ""
}

func isTypo(a, b []string) bool {
	if slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		return true
	}
	restA, restB := differingWords(a, b)
	x, y := strings.Join(restA, ""), strings.Join(restB, "")
	if x == "" || y == "" || digits(x) != digits(y) {
		return false
	}
	shorter, longer := min(len(x), len(y)), max(len(x), len(y))
	abbreviated := len(restA) == 1 && len(restB) == 1 && len(a) > 1 && shorter >= 3 && x[:shorter] == y[:shorter]
	return abbreviated || longer-shorter <= 2 && near.Distance(x, y) <= min(2, longer/3)
}

func digits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}

// areSiblings reports whether two names differ in just one of several words, as t1 and t2 or temp_in and temp_out do.
func areSiblings(a, b string) bool {
	mine := words(a)
	restA, restB := differingWords(mine, words(b))
	return len(mine) > 1 && len(restA) == 1 && len(restB) == 1
}

func differingWords(a, b []string) (restA, restB []string) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

var limitWords = strings.Fields("max min maximum minimum limit threshold thresh hi lo high low upper lower")

func soundsLikeLimit(name string) bool {
	return slices.ContainsFunc(words(name), func(word string) bool { return slices.Contains(limitWords, word) })
}

// words splits a name such as maxTemp_2 into max, temp and 2.
func words(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if r == '_' || r == '-' || r == '.' {
			r = ' '
		}
		if unicode.IsDigit(r) != unicode.IsDigit(last) || unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.Fields(spaced.String())
}
