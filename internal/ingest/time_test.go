package ingest

import (
	"testing"

	"edgecep/detect"
)

func TestTimeSpellings(t *testing.T) {
	for offset, spellings := range map[detect.Micros][]string{
		0: {
			"1772442900", "1772442900000", "1772442900000000", "1772442900000000000", " 1772442900 ", "1.7724429e9", "1.7724429E+12",
			"2026-03-02T09:15:00Z", "2026-03-02t09:15:00z", "2026-03-02T09:15Z", "2026-03-02 09:15:00", "2026/3/2 9:15:00",
			"2026-03-02T10:15:00+01:00", "2026-03-02T10:15:00+0100", "2026-03-02T10:15:00+01", "2026-03-02T03:45:00-05:30",
			"20260302T091500Z", "2026-03-02 09:15:00 UTC", "2026-03-02 10:15:00 +0100 CET", "2026-03-02T10:15:00Z+0100",
			"2026-03-02T10:15:00+01:00[Europe/Berlin]",
		},
		204811: {"1772442900.204811", "1772442900204.811", "1772442900204811999", "2026-03-02T09:15:00.204811999Z", "2026-03-02T09:15:00,204811"},
	} {
		for _, text := range spellings {
			if got, other, ok := ParseTime(text, nil); !ok || got != now+offset || other != 0 {
				t.Errorf("%q is %d off; other %d, ok %v", text, got-now-offset, other, ok)
			}
		}
	}
	for _, text := range []string{"", "now", "nan", "1e999", "02/03/2026 09:15:00", "2026-02-30T09:15:00Z", "2026-13-02", "2026-03-02T25:00:00", "2026-03-02T09:15:00 PM", "2026-03-02T09:15:00CET", "09:15:00", "1772442900.", "2026-03"} {
		if got, _, ok := ParseTime(text, nil); ok {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestLocalTimes(t *testing.T) {
	for _, c := range [][4]string{
		{"Europe/Berlin", "2026-07-01 12:00:00", "2026-07-01T10:00:00Z"},
		{"Europe/Berlin", "2026-10-25 01:59:59", "2026-10-24T23:59:59Z"},
		{"Europe/Berlin", "2026-10-25 02:30:00", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"},
		{"Europe/Berlin", "2026-10-25 03:00:00", "2026-10-25T02:00:00Z"},
		{"Europe/Berlin", "2026-03-29 02:30:00", "2026-03-29T01:30:00Z"},
		{"Europe/Berlin", "2026-03-29 03:00:00", "2026-03-29T01:00:00Z"},
		{"America/New_York", "2026-11-01 01:30:00", "2026-11-01T05:30:00Z", "2026-11-01T06:30:00Z"},
		{"+05:30", "2026-07-01 12:00:00", "2026-07-01T06:30:00Z"},
	} {
		var wantOther detect.Micros
		if c[3] != "" {
			wantOther = mustTime(t, c[3])
		}
		if got, other, _ := ParseTime(c[1], Input{Timezone: c[0]}.Zone()); got != mustTime(t, c[2]) || other != wantOther {
			t.Errorf("%q: got %d and %d", c, got, other)
		}
	}
}

func TestUnlikelyTimes(t *testing.T) {
	newRig(t, plain+`time = "ts"`, "").expect(t,
		step{"s/a", `{"ts":19}`, "a@1970-01-01T00:00:19Z"},
		step{"s/a", `{"ts":-1}`, "a@1969-12-31T23:59:59Z"},
		step{"s/a", `{"ts":1e300}`, "a@10000-01-01T00:00:00Z"},
		step{"s/a", `{"ts":true}`, "a@?"}, step{"s/a", `{"ts":null}`, "a@?"}, step{"s/a", `{"ts":{}}`, "a@?"}, step{"s/a", `{}`, "a@?"},
	)
}
