package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// orders is a set of the orders in which day, month and year may be written.
type orders uint8

const (
	dayFirst orders = 1 << iota
	monthFirst
	yearFirst
	anyOrder = dayFirst | monthFirst | yearFirst
)

var (
	months   = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
	weekdays = []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}

	clockPattern = regexp.MustCompile(`\b\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?( (UTC|GMT))?`)
)

// writtenDate is a date and time as a locale spells it, before its order is known.
type writtenDate struct {
	parts [3]int
	// possible holds the orders in which the parts are a date.
	possible orders
	// rest is the time of day and the zone.
	rest string
}

// scanDate also finds a time of day that comes before the year, as in 09:00 02/03/2026 or Mon Mar 2 09:00:00 UTC 2026.
func scanDate(text string) writtenDate {
	d := scanDateFirst(text)
	if d.possible != 0 || !strings.Contains(text, ":") {
		return d
	}
	if at := clockPattern.FindStringIndex(text); at != nil {
		return scanDateFirst(text[:at[0]] + text[at[1]:] + " " + text[at[0]:at[1]])
	}
	return d
}

// scanDateFirst reads 02.03.2026, 3/2/26, 2026/03/02, 2nd Mar 2026, Mar 2, 2026 and the like.
func scanDateFirst(text string) (d writtenDate) {
	if word, rest := cutWord(text); indexOfName(weekdays, word) >= 0 {
		text = rest
	}
	d.possible = anyOrder
	for i := range d.parts {
		word, rest := cutWord(text)
		if month := indexOfName(months, word); month >= 0 && i < 2 {
			d.parts[i] = month + 1
			d.possible &= [2]orders{monthFirst, dayFirst | yearFirst}[i]
			if i == 1 && d.parts[0] < 100 {
				d.possible &= dayFirst
			}
		} else if allDigits(word) && len(word) <= 4 && !strings.HasPrefix(rest, ":") {
			d.parts[i], _ = strconv.Atoi(word)
			if i == 0 && len(word) <= 2 && strings.HasPrefix(rest, ".") {
				d.possible &= dayFirst
			}
			if len(rest) > 2 && slices.Contains([]string{"st", "nd", "rd", "th"}, rest[:2]) {
				rest = rest[2:]
			}
		} else {
			return writtenDate{}
		}
		text = rest
	}
	for order := dayFirst; order <= yearFirst; order <<= 1 {
		if year, month, day := d.in(order); month < 1 || month > 12 || day < 1 || day > daysIn(year, month) {
			d.possible &^= order
		}
	}
	d.rest = strings.TrimPrefix(strings.TrimLeft(text, " ,T_-."), "at ")
	return d
}

// cutWord returns the first run of digits, or of letters, after any punctuation.
func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " ./-,")
	isLetter := func(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
	end := 0
	for end < len(text) && (isLetter(text[0]) && isLetter(text[end]) || !isLetter(text[0]) && allDigits(text[end:end+1])) {
		end++
	}
	return text[:end], text[end:]
}

func indexOfName(names []string, word string) int {
	if len(word) < 3 || word[0] <= '9' {
		return -1
	}
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, word[:3]) })
}

func daysIn(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

func (d *writtenDate) in(order orders) (year, month, day int) {
	switch order {
	case dayFirst:
		day, month, year = d.parts[0], d.parts[1], d.parts[2]
	case monthFirst:
		month, day, year = d.parts[0], d.parts[1], d.parts[2]
	default:
		year, month, day = d.parts[0], d.parts[1], d.parts[2]
	}
	if year < 70 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	return year, month, day
}

// settle returns one of the allowed orders, and whether they all give the same day.
func (d *writtenDate) settle(allowed orders) (chosen orders, agreed bool) {
	var first [3]int
	for order := dayFirst; order <= yearFirst; order <<= 1 {
		if order&allowed&d.possible == 0 {
			continue
		}
		year, month, day := d.in(order)
		if chosen == 0 {
			chosen, first = order, [3]int{year, month, day}
		} else if first != [3]int{year, month, day} {
			return chosen, false
		}
	}
	return chosen, true
}

// appendISO writes the date and time in ISO 8601. It fails if the rest is no time of day.
func (d *writtenDate) appendISO(iso []byte, order orders) ([]byte, bool) {
	var clock [3]int
	text, fraction := d.rest, ""
	for i := 0; i < len(clock) && text != ""; i++ {
		word, rest := cutWord(text)
		if !allDigits(word) || len(word) > 2 {
			return iso, false
		}
		clock[i], _ = strconv.Atoi(word)
		if text = rest; text == "" || text[0] != ':' && text[0] != '.' && text[0] != ',' {
			break
		} else if text = text[1:]; i == len(clock)-1 {
			fraction, text = cutWord(text)
		}
	}
	text = strings.TrimSpace(text)
	if half := text[:min(2, len(text))]; strings.EqualFold(half, "am") || strings.EqualFold(half, "pm") {
		clock[0], text = clock[0]%12, strings.TrimSpace(text[2:])
		if strings.EqualFold(half, "pm") {
			clock[0] += 12
		}
	}
	year, month, day := d.in(order)
	iso = strconv.AppendInt(iso, int64(year), 10)
	for i, part := range [...]int{month, day, clock[0], clock[1], clock[2]} {
		iso = append(iso, "--T::"[i], byte('0'+part/10), byte('0'+part%10))
	}
	if fraction != "" {
		iso = append(append(iso, '.'), fraction...)
	}
	return append(iso, isoZone(text)...), true
}

// isoZone turns UTC into Z, and GMT+01:00 into +01:00.
func isoZone(zone string) string {
	if zone == "UTC" || zone == "GMT" {
		return "Z"
	}
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(zone, " UTC"), "UTC"), "GMT")
}
