package expr

import (
	"strings"
	"testing"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"500ms": "500ms", "90s": "1m30s", "1h30m": "1h30m", "1.5h": "1h30m", "7d": "7d", "48h": "2d", "0s": "0s",
		" 1h 30 m ": "1h30m", "0.1s": "100ms", "1500us": "1ms500us",
	} {
		micros, err := ParseDuration(text)
		if got := FormatDuration(micros); err != nil || got != want {
			t.Errorf("%q: got %s, %v, want %s", text, got, err, want)
		}
	}
	if micros, _ := ParseDuration("1d1h1m1s1ms1us"); micros != 90_061_001_001 || FormatDuration(-micros) != "-1d1h1m1s1ms1us" {
		t.Errorf("one of each unit is %d, and negated %s", micros, FormatDuration(-micros))
	}
}

func TestBadDurations(t *testing.T) {
	for text, want := range map[string]string{
		"300": "needs a unit", "0": "needs a unit", "1h30": "needs a unit", "": "not a duration", "soon": "not a duration",
		"1,5h": "not a duration", "00:05:00": "not a duration", "-5s": "negative", "5M": `unknown unit "M"`,
		"5min": `unknown unit "min"`, "36501d": "100 years", "30000d30000d": "100 years", "99999999999999999999d": "100 years",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzDuration(f *testing.F) {
	f.Add("1d2h3.5m")
	f.Fuzz(func(t *testing.T, text string) {
		micros, err := ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := ParseDuration(FormatDuration(micros)); err != nil || again != micros || micros < 0 {
			t.Fatalf("%q is %d, but %d after printing: %v", text, micros, again, err)
		}
	})
}
