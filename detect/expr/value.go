// Package expr parses and evaluates conditions, in which a missing value is unknown, as in SQL.
package expr

import (
	"math"
	"strconv"
	"strings"
)

// Kind says which part of a Value is set.
type Kind uint8

// The kinds of value. Saved state holds these numbers.
const (
	KindUnknown Kind = iota
	KindNumber
	KindBool
	KindText
)

// Value is a field's or a threshold's value. The zero Value is unknown.
type Value struct {
	Kind Kind
	// Num is the number, 1 or 0 for a boolean, and for text the number that it spells or else NaN.
	Num  float64
	Text string
}

// Number returns n as a Value. NaN and the infinities are unknown.
func Number(n float64) Value {
	if n-n != 0 {
		return Value{}
	}
	return Value{Kind: KindNumber, Num: n}
}

// Bool returns b as a Value.
func Bool(b bool) Value {
	if b {
		return Value{Kind: KindBool, Num: 1}
	}
	return Value{Kind: KindBool}
}

// Text returns s as a Value, which serves as a number too if s spells one.
func Text(s string) Value {
	return Value{Kind: KindText, Num: spelledNumber(s), Text: s}
}

func spelledNumber(s string) float64 {
	s = strings.TrimSpace(s)
	// ParseFloat also takes "nan", "inf" and hexadecimal, and allocates when it fails.
	if s == "" || strings.Trim(s, "0123456789+-.eE") != "" {
		return math.NaN()
	}
	n, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

// Known reports whether there is a value.
func (v Value) Known() bool { return v.Kind != KindUnknown }

// Float returns the value as a number, or NaN if it is not one.
func (v Value) Float() float64 {
	if v.Kind == KindUnknown {
		return math.NaN()
	}
	return v.Num
}

// IsNumeric reports whether the value serves as a number.
func (v Value) IsNumeric() bool { return !math.IsNaN(v.Float()) }

// String returns the value as it appears in a key; unknown is empty.
func (v Value) String() string {
	switch v.Kind {
	case KindNumber:
		return strconv.FormatFloat(v.Num, 'f', -1, 64)
	case KindBool:
		return strconv.FormatBool(v.Num != 0)
	default:
		return v.Text
	}
}
