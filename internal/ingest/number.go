package ingest

import (
	"math"
	"strconv"
)

// Up to this many digits, and the powers of ten that place them, are exact in a float64, so that their quotient is
// what ParseFloat would give.
const exactDigits = 15

var powersOfTen = [exactDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// scanNumber returns the offset after the JSON number at i, or failed. The value comes free with the check unless the
// number is long or has an exponent; it is then NaN.
func scanNumber(text string, i int) (end int, value float64) {
	sign := int64(1)
	if i < len(text) && text[i] == '-' {
		sign, i = -1, i+1
	}
	end, mantissa := scanDigits(text, i, 0)
	digits, decimals := end-i, 0
	if digits == 0 || digits > 1 && text[i] == '0' {
		return failed, 0
	}
	if end < len(text) && text[end] == '.' {
		i = end + 1
		if end, mantissa = scanDigits(text, i, mantissa); end == i {
			return failed, 0
		}
		decimals = end - i
	}
	switch {
	case end < len(text) && text[end]|0x20 == 'e':
		return exponentEnd(text, end+1), math.NaN()
	case digits+decimals > exactDigits:
		return end, math.NaN()
	case decimals == 0:
		return end, float64(sign * int64(mantissa))
	default:
		return end, float64(sign*int64(mantissa)) / powersOfTen[decimals]
	}
}

// scanDigits appends the digits at i to n, which wraps if they are too many.
func scanDigits(text string, i int, n uint64) (int, uint64) {
	for ; uint(i) < uint(len(text)); i++ {
		digit := uint64(text[i]) - '0'
		if digit > 9 {
			break
		}
		n = n*10 + digit
	}
	return i, n
}

func digitsEnd(text string, i int) int {
	end, _ := scanDigits(text, i, 0)
	return end
}

func exponentEnd(text string, i int) int {
	if i < len(text) && (text[i] == '+' || text[i] == '-') {
		i++
	}
	if end := digitsEnd(text, i); end > i {
		return end
	}
	return failed
}

func textOrDigits(text string) node {
	if end, value := scanNumber(text, 0); end == len(text) {
		return node{kind: kindDigits, text: text, num: value}
	}
	return textNode(text)
}

// number returns the value of a node of kindDigits. One that is out of range is an infinity.
func (n *node) number() float64 {
	if !math.IsNaN(n.num) {
		return n.num
	}
	value, _ := strconv.ParseFloat(n.text, 64)
	return value
}
