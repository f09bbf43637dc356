package table

import (
	"strings"
)

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// numberSpelling tells decimal marks from the marks between thousands.
type numberSpelling struct {
	// given is the mark that a flag or the format fixes; inFile and inColumn are those that cells have shown.
	given, inFile marks
	inColumn      map[int]marks
}

// typography is what word processors and locales put into numbers.
var typography = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "\u2019", " ")

// readings returns the decimal marks under which text is a number.
func readings(text string) (possible marks) {
	if isNumber(text, '.', ", ") {
		possible |= point
	}
	if isNumber(text, ',', ". ") {
		possible |= comma
	}
	return possible
}

func isNumber(text string, mark byte, thousands string) bool {
	text = strings.TrimLeft(text, "+-")
	if exponent := strings.IndexAny(text, "eE"); exponent > 0 && allDigits(strings.TrimLeft(text[exponent+1:], "+-")) {
		text = text[:exponent]
	}
	if at := strings.IndexByte(text, mark); at >= 0 {
		if !allDigits(text[at+1:]) {
			return false
		} else if text = text[:at]; text == "" {
			return true
		}
	}
	for len(text) > 4 && strings.IndexByte(thousands, text[len(text)-4]) >= 0 && allDigits(text[len(text)-3:]) {
		if text = text[:len(text)-4]; allDigits(text) {
			return len(text) <= 3 && text[0] != '0'
		}
	}
	return allDigits(text)
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

func (n *numberSpelling) learn(column int, cell string) {
	if possible := readings(typography.Replace(cell)); possible == point || possible == comma {
		n.inFile |= possible
		n.inColumn[column] |= possible
	}
}

// plain respells a number as programs write it, and leaves other text alone. It fails on a number such as 1,234
// if nothing says which mark is the decimal one.
func (n *numberSpelling) plain(column int, cell string) (text string, ok bool) {
	if (n.given|n.inFile)&comma == 0 && isSimple(cell) {
		return cell, true
	}
	text = typography.Replace(cell)
	mark := readings(text)
	if mark == point|comma && strings.ContainsAny(text, ".,") {
		mark = n.decide(column, strings.Contains(text, ","))
	} else if n.given != 0 {
		mark &= n.given
	} else if mark != point|comma && n.inFile&mark != mark {
		n.learn(column, cell)
	}
	switch {
	case mark == 0:
		return cell, true
	case mark == point|comma && strings.ContainsAny(text, ".,"):
		return cell, false
	case mark == comma:
		return strings.ReplaceAll(without(without(text, "."), " "), ",", "."), true
	default:
		return without(without(text, ","), " "), true
	}
}

func without(text, part string) string { return strings.ReplaceAll(text, part, "") }

// isSimple reports that a cell has nothing but a point that could need respelling.
func isSimple(cell string) bool {
	for i := range len(cell) {
		if c := cell[i]; c <= ',' || c >= 0x80 {
			return false
		}
	}
	return true
}

// decide settles a cell that reads both ways. Other columns may vouch for a decimal mark, but a column of 1.234 and 2.345
// beside decimal commas could still be either.
func (n *numberSpelling) decide(column int, hasComma bool) marks {
	switch {
	case n.given != 0:
		return n.given
	case n.inColumn[column] != 0:
		return n.inColumn[column]
	case n.inFile == comma && hasComma:
		return comma
	case n.inFile == point:
		return point
	default:
		return point | comma
	}
}
