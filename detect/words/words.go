// Package words writes counts for people.
package words

import (
	"fmt"
	"strconv"
)

// Count gives a number with its noun: "1 rule", "3 rules".
func Count[N int | int64](n N, noun string) string {
	return strconv.FormatInt(int64(n), 10) + " " + Noun(n, noun)
}

// Noun gives the form of a regular noun that goes with n.
func Noun[N int | int64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Grouped writes 1234567 as 1,234,567.
func Grouped[N int | int64](n N) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Grouped(n/1000), n%1000)
}
