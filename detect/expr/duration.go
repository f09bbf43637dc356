package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	day = 24 * 60 * 60 * 1_000_000
	// maxDuration leaves room to add several durations to any time without overflow.
	maxDuration = 36_500 * day
)

type durationUnit struct {
	name   string
	micros int64
}

var durationUnits = []durationUnit{
	{"d", day}, {"h", 3_600_000_000}, {"m", 60_000_000}, {"s", 1_000_000}, {"ms", 1000}, {"us", 1},
}

// ParseDuration reads text such as "500ms", "1.5h", "1h30m" or "7d" as microseconds.
func ParseDuration(text string) (int64, error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "-") {
		return 0, fmt.Errorf("the duration %q is negative", text)
	}
	var total int64
	for {
		number, afterNumber := cutWhile(rest, func(r rune) bool { return r == '.' || isDigit(r) })
		name, afterName := cutWhile(strings.TrimSpace(afterNumber), unicode.IsLetter)
		count, err := strconv.ParseFloat(number, 64)
		unit := slices.IndexFunc(durationUnits, func(u durationUnit) bool { return u.name == name })
		switch {
		case err != nil || name == "" && afterName != "":
			return 0, fmt.Errorf(`%q is not a duration: write a number and a unit, as in "30s", "10m" or "1h30m"`, text)
		case name == "":
			return 0, fmt.Errorf(`the duration %q needs a unit: ms, s, m, h or d, as in "%ss"`, text, strings.TrimSpace(text))
		case unit < 0:
			return 0, fmt.Errorf("the duration %q has the unknown unit %q: use ms, s, m, h or d", text, name)
		}
		micros := math.Round(count * float64(durationUnits[unit].micros))
		if micros > float64(maxDuration-total) {
			return 0, fmt.Errorf("the duration %q is longer than 100 years", text)
		}
		total += int64(micros)
		if rest = strings.TrimSpace(afterName); rest == "" {
			return total, nil
		}
	}
}

// FormatDuration writes microseconds exactly, in the form that ParseDuration reads.
func FormatDuration(micros int64) string {
	if micros == 0 {
		return "0s"
	}
	var text []byte
	rest := uint64(micros)
	if micros < 0 {
		text, rest = append(text, '-'), -rest
	}
	for _, unit := range durationUnits {
		if count := rest / uint64(unit.micros); count > 0 {
			text = append(strconv.AppendUint(text, count, 10), unit.name...)
			rest %= uint64(unit.micros)
		}
	}
	return string(text)
}

func cutWhile(text string, wanted func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(text, wanted)
	return text[:len(text)-len(rest)], rest
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
