package status_test

import (
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/status"
	"edgecep/internal/status/statustest"
)

func collect(t testing.TB, source status.Source, query status.Query) *status.Report {
	t.Helper()
	report, err := status.Collect(t.Context(), source, query)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestLargeFleetIsReadInSlicesAndListedInPart(t *testing.T) {
	source := statustest.New(100_000)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(source.Devices), reflect.Swapper(source.Devices))
	report := collect(t, source, status.Query{Limit: 3})

	var names []string
	for _, device := range report.Devices {
		names = append(names, device.Device)
	}
	if want := []string{"d099997", "d099998", "d099999"}; !slices.Equal(names, want) {
		t.Errorf("listed %v, want the quietest, %v", names, want)
	}
	if got := report.Selected; got.Streams != 100_000 || got.Idle != 99_940 {
		t.Errorf("the totals are %+v", got)
	}
	if source.MostAtOnce > 1000 {
		t.Errorf("the rules waited while %d devices were read", source.MostAtOnce)
	}
}

func TestEveryDeviceIsListedOnceWhereverASliceEnds(t *testing.T) {
	for _, count := range []int{0, 1, 511, 512, 513, 1024} {
		if got := len(collect(t, statustest.New(count), status.Query{}).Devices); got != count {
			t.Errorf("listed %d of %d devices", got, count)
		}
	}
}

func alarmKeys(report *status.Report) (keys []string) {
	for _, alarm := range report.Alarms {
		keys = append(keys, alarm.Key)
	}
	return keys
}

func TestPressingAlarmsComeFirst(t *testing.T) {
	source := statustest.New(0)
	source.Raise("seen", detect.Critical)
	source.Raise("minor", detect.Info)
	source.Raise("major", detect.Critical)
	source.Raised[0].Acknowledged = true
	report := collect(t, source, status.Query{Limit: 2})
	if got := alarmKeys(report); !slices.Equal(got, []string{"major", "minor"}) || report.Selected.Alarms != 3 || report.Selected.Unacknowledged != 2 {
		t.Errorf("listed %v of %+v", got, report.Selected)
	}
}

func TestDevicePatternFindsAlarmsOnOtherKeys(t *testing.T) {
	source := statustest.New(30)
	for _, key := range []string{"d000011", "d000021", "room"} {
		source.Raise(key, detect.Warning)
	}
	source.Raised[2].Alert.Steps = []detect.StepReadings{{Readings: []detect.AlertReading{{Device: "d000012"}}}}
	report := collect(t, source, status.Query{Device: "d00001?"})
	if got := alarmKeys(report); !slices.Equal(got, []string{"d000011", "room"}) || len(report.Devices) != 10 {
		t.Errorf("listed the alarms %v and %d devices", got, len(report.Devices))
	}
}

func hostileReport(t *testing.T) *status.Report {
	source := statustest.New(2)
	source.Devices[1] = detect.StreamStatus{Device: statustest.Hostile, Topic: "a\tb", Newest: 1_799_056_800_250_000, ClockError: -1500}
	source.Raise(statustest.Hostile, detect.Critical)
	source.Totals.Counters.Notices = []detect.Notice{{Kind: detect.NoticeLate, Count: 4, Text: statustest.Hostile}}
	source.Agent.Config.ReloadError = "site.toml:3: unknown key\n" + statustest.Hostile
	return collect(t, source, status.Query{})
}

func TestJSONIsFaithfulAndPrintable(t *testing.T) {
	report := hostileReport(t)
	var text strings.Builder
	if err := report.WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	var read status.Report
	if err := json.Unmarshal([]byte(text.String()), &read); err != nil || !reflect.DeepEqual(&read, report) {
		t.Errorf("%v: read back\n%+v\nwant\n%+v", err, &read, report)
	}
	for _, want := range []string{`"online":true`, `"last_reading":"2027-01-04T10:00:00.25Z"`, `"clock_error_seconds":-0.0015`, `"mutes":[]`} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %s in %s", want, &text)
		}
	}
	if strings.ContainsAny(text.String(), "\x1b\u009b\u202e") {
		t.Errorf("a terminal would act on %q", &text)
	}
}

func TestTextIsSafeOnATerminal(t *testing.T) {
	var text strings.Builder
	if err := hostileReport(t).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(text.String(), "\x1b\u009b\u202e\t") {
		t.Errorf("a terminal would act on %q", &text)
	}
	for _, want := range []string{"edgecep depot: online", "! site.toml:3: unknown key\n", "Alarms (1)", `\x1b[2J\n`, "2027-01-04T10:00:00Z"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
}

func TestAbsurdTimesCanBeShown(t *testing.T) {
	for when, want := range map[status.Time]string{math.MaxInt64: `"9999-12-31T23:59:59Z"`, math.MinInt64: `"1970-01-01T00:00:00Z"`} {
		if got, err := json.Marshal(when); string(got) != want {
			t.Errorf("%d is %s (%v), want %s", int64(when), got, err, want)
		}
	}
	for micros, want := range map[status.Seconds]string{-400: "0s", 1_999_999: "1s", -90_500_000: "-1m30s", 3_725_000_000: "1h2m"} {
		if got := micros.String(); got != want {
			t.Errorf("%d µs is %s, want %s", int64(micros), got, want)
		}
	}
}

func BenchmarkReportOf100000Devices(b *testing.B) {
	source := statustest.New(100_000)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(source.Devices), reflect.Swapper(source.Devices))
	for name, query := range map[string]status.Query{"page": {Limit: 50}, "all": {}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := collect(b, source, query).WriteJSON(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
