package words

import "testing"

func TestCountsReadAsEnglish(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "rule"), "0 rules"},
		{Count(1, "rule"), "1 rule"},
		{Count(int64(1)<<32+1, "reading"), "4294967297 readings"},
		{Grouped(999), "999"},
		{Grouped(1000), "1,000"},
		{Grouped(12_003_045), "12,003,045"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
