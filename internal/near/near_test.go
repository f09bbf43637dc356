package near

import (
	"strings"
	"testing"
)

func TestClosest(t *testing.T) {
	keys := []string{"when", "where", "within", "times", "consecutive", "out_of_order", "key"}
	for name, want := range map[string]string{
		"withn": "within", "wehn": "when", "Times": "times", "out-of-order": "out_of_order", "outOfOrder": "out_of_order",
		"consec": "consecutive", "keys": "key", "banana": "", "x": "", "": "", strings.Repeat("z", 1000): "",
	} {
		if got := Closest(name, keys); got != want {
			t.Errorf("Closest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestDistance(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{{"", "abc", 3}, {"temp", "temp", 0}, {"temp", "tmep", 1}, {"kitten", "sitting", 3}} {
		if got := Distance(c.a, c.b); got != c.want || Distance(c.b, c.a) != got {
			t.Errorf("Distance(%q, %q) = %d, want %d both ways", c.a, c.b, got, c.want)
		}
	}
}
