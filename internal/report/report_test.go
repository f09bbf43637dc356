package report

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/config"
)

const rules = `
[thresholds]
max_temp = 8

[[override]]
devices = ["freezer"]
thresholds = { max_temp = -15 }

[[rule]]
name = "warm"
when = "temperature > max_temp"
clear = "temperature < max_temp - 2"
include = ["serial"]

[[rule]]
name = "flat"
when = "voltage < 3"
where = 'device != "freezer"'

[[rule]]
name = "door-open-for-too-long-at-any-entrance-of-the-site"
key = "site"
when = 'door == "open"'
`

var start = time.Date(2026, 7, 13, 0, 0, 0, 0, time.UTC).UnixMicro()

func newBuilder(t testing.TB) *Builder {
	t.Helper()
	cfg, err := config.Parse("rules.toml", []byte(rules), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return New(cfg)
}

func (b *Builder) read(device string, minute int, field string, value expr.Value) {
	slot, _ := b.config.Schema.Lookup(field)
	b.Reading(device, start+int64(minute)*detect.Minute, &detect.Reading{Fields: []expr.Field{{Slot: slot, Value: value}}})
}

func alertAt(minute int, rule, key string) *detect.Alert {
	return &detect.Alert{
		ID: fmt.Sprint(minute, rule, key), Rule: rule, Key: key, Kind: detect.KindAlert, Severity: detect.Warning,
		Time: start + int64(minute)*detect.Minute, Message: "about " + key,
	}
}

func resolvedAt(minute int, raised *detect.Alert) *detect.Alert {
	resolved := alertAt(minute, raised.Rule, raised.Key)
	resolved.Kind, resolved.Resolves = detect.KindResolved, raised.ID
	return resolved
}

func write(t testing.TB, b *Builder, title string) string {
	t.Helper()
	var page strings.Builder
	if err := b.Write(&page, title); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func sectionOf(t *testing.T, page, name string) string {
	t.Helper()
	_, rest, found := strings.Cut(page, "<h2>"+name+"</h2>")
	if !found {
		t.Fatalf("no section for %s", name)
	}
	section, _, _ := strings.Cut(rest, "</details>")
	return section
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "no "); ok && strings.Contains(text, absent) {
			t.Errorf("found %q in %.3000s", absent, text)
		} else if !ok && !strings.Contains(text, part) {
			t.Errorf("missing %q in %.3000s", part, text)
		}
	}
}

func TestEachDeviceGetsItsOwnThresholdsAndAlarms(t *testing.T) {
	b := newBuilder(t)
	for minute := range 101 {
		for _, device := range []string{"attic", "freezer"} {
			b.read(device, minute, "temperature", expr.Number(float64(minute)))
			b.read(device, minute, "voltage", expr.Number(3.3))
			b.read(device, minute, "serial", expr.Number(1))
		}
	}
	b.Alert(alertAt(10, "warm", "freezer"))
	b.Alert(resolvedAt(30, alertAt(10, "warm", "freezer")))
	b.Alert(alertAt(90, "warm", "freezer"))
	page := write(t, b, "title")

	expect(t, page, "<b>606</b>readings", "<b>2</b>devices", "<b>2</b>alerts", "<b>1</b>device with alerts", "max_temp = 8",
		"warm<td>warning<td class=n>2<td class=n>1<td class=n>1<td>", "no serial")
	expect(t, sectionOf(t, page, "attic"), "0 to 100", "warm at 8", "warm clears at 6", "flat at 3", "no marks")
	expect(t, sectionOf(t, page, "freezer"), "warm at -15", "no flat at", "2 alerts", "about freezer",
		`d="M200 0v400h400V0zM1800 0v400h200V0z"`, "1 alert: 2026-07-13 00:10:00 to 2026-07-13 00:30:00")
	if strings.Index(page, "<h2>freezer") > strings.Index(page, "<h2>attic") {
		t.Error("the device with alerts is not first")
	}
}

func TestAnAlertForAnotherKeyIsDrawnOnItsDevices(t *testing.T) {
	b := newBuilder(t)
	b.read("gate", 0, "door", expr.Text("closed"))
	b.read("gate", 5, "door", expr.Text("open"))
	alert := alertAt(5, b.rules[2].Name, "north")
	alert.Steps = []detect.StepReadings{{Readings: []detect.AlertReading{{Device: "gate"}, {Device: "gate"}}}}
	b.Alert(alert)
	page := write(t, b, "")
	expect(t, page, "<b>1</b>device<", "<b>1</b>alert<")
	expect(t, sectionOf(t, page, "north"), "key site", "1 alert<")
	expect(t, sectionOf(t, page, "gate"), "1 alert<", ">closed</text>", ">open</text>", `d="M0 300l0 0 2000 0 0-200"`)
}

func TestAnotherDevicesClockDoesNotStretchAChart(t *testing.T) {
	b := newBuilder(t)
	b.read("a", 0, "temperature", expr.Number(7))
	b.read("a", 10, "temperature", expr.Number(9))
	b.Alert(alertAt(5, "warm", "a"))
	b.read("a year ahead", 525_600, "temperature", expr.Number(7))
	expect(t, sectionOf(t, write(t, b, ""), "a"), `d="M1000 0v400h1000V0z"`)
}

func TestDigestsAndTimeoutsAreDrawn(t *testing.T) {
	b := newBuilder(t)
	digest, timeout := alertAt(5, "flat", ""), alertAt(6, "flat", "a")
	digest.Kind, digest.Counts = detect.KindDigest, []detect.NamedValue{{Name: "a", Value: expr.Number(7)}}
	timeout.Kind = detect.KindTimeout
	b.Alert(digest)
	b.Alert(timeout)
	b.Alert(alertAt(7, "removed", "a"))
	expect(t, sectionOf(t, write(t, b, ""), "a"), "8 alerts", "flat digest", `title="flat timeout"`, "no more")
}

func TestTheLineBreaksWhereADeviceWasSilent(t *testing.T) {
	b := newBuilder(t)
	for _, minute := range []int{0, 1, 2, 3, 98, 99, 100} {
		b.read("a", minute, "temperature", expr.Number(7))
	}
	expect(t, write(t, b, ""), `d="M0 200l0 0 20 0 20 0 20 0M1960 200l0 0 20 0 20 0"`)
}

func TestABriefStateDoesNotSeemToLastOnceMerged(t *testing.T) {
	var door series
	for _, change := range []point{{0, 0}, {1, 1}, {2, 0}, {1000, 0}} {
		door.observe(change.time, expr.Bool(change.value == 1), 2)
	}
	if got, want := string(trace(&door, period{0, 1000}, valueAxis{0, 1})), "M0 400l0 0 2 0 0-400 2 0 0 400 1996 0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var hostile = []string{
	`<script>alert(1)</script>`, `"><img src=x onerror=alert(1)>`, "</title></svg><!--", "a\u202eb\x00\xff", strings.Repeat("<i>", 20_000),
}

func hostilePage(t testing.TB) string {
	b := newBuilder(t)
	for i, name := range hostile {
		b.read(name, i, "door", expr.Text(name))
		b.Alert(alertAt(i, b.rules[2].Name, name))
	}
	return write(t, b, hostile[2]+hostile[0])
}

func TestHostileNamesStayText(t *testing.T) {
	page := hostilePage(t)
	expect(t, page, "no <script", "no <img", "no <!--", "no <i>", "no \u202e", "no \x00", "no \xff", "<h2>&lt;script&gt;alert(1)")
	if len(page) > 20_000 {
		t.Errorf("a long name made the page %d bytes", len(page))
	}
}

func TestAnyValuesAndTimesCanBeDrawn(t *testing.T) {
	values := []float64{0, 5e-324, 1, 1 + 1e-15, -1e17, math.MaxFloat64, -math.MaxFloat64}
	times := []int64{0, 1, start, start + 3*detect.Hour, -1 << 62, 1 << 62}
	for i := range len(values) * len(values) * len(times) {
		b := newBuilder(t)
		slot, _ := b.config.Schema.Lookup("door")
		for j, time := range []int64{times[i%len(times)], times[i/len(times)%len(times)]} {
			value := values[[]int{i, i / len(values)}[j]%len(values)]
			b.Reading("a", time, &detect.Reading{Fields: []expr.Field{{Slot: slot, Value: expr.Number(value)}}})
		}
		expect(t, write(t, b, ""), "class=line", "no NaN", "no Inf", "no %!")
	}
	expect(t, write(t, newBuilder(t), "nothing"), "<b>0</b>readings", "no %!")
}

func TestTimeTicksAreRoundInTheZone(t *testing.T) {
	zone := time.FixedZone("India", 5*3600+1800)
	for length, want := range map[int64]string{
		20 * detect.Second: "05:30:00 05:30:05 05:30:10 05:30:15 05:30:20",
		detect.Day:         "06:00 12:00 18:00 14 Jul",
		10 * detect.Day:    "15 Jul 17 Jul 19 Jul 21 Jul 23 Jul",
		365 * detect.Day:   "Sep 2026 Nov 2026 Jan 2027 Mar 2027 May 2027 Jul 2027",
	} {
		var labels []string
		for _, tick := range timeTicks(period{start, start + length}, zone) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATimelineKeepsEveryPeriodsExtremesInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var line timeline[extremes]
	points := make([]point, 5000)
	for i := range points {
		points[i] = point{random.Int64N(detect.Day) - detect.Hour, random.NormFloat64()}
		line.add(only(points[i]), 64)
	}
	held := map[int64]extremes{}
	for i, item := range line.items {
		if held[line.period(item)] = item; i > 0 && line.period(line.items[i-1]) >= line.period(item) {
			t.Fatal("the periods are out of order")
		}
	}
	for _, p := range points {
		if e, ok := held[p.time>>line.shift]; !ok || p.value < e.low.value || p.value > e.high.value {
			t.Fatalf("%v lies outside %v", p, e)
		}
	}
	if len(held) < 32 || len(held) > 64 {
		t.Errorf("%d periods are held", len(held))
	}
}

// fleet gives each device a temperature and a voltage a minute, one spike, and the same number of alerts.
func fleet(t testing.TB, devices, minutes, alerts int) *Builder {
	b := newBuilder(t)
	temperature, _ := b.config.Schema.Lookup("temperature")
	voltage, _ := b.config.Schema.Lookup("voltage")
	random := rand.New(rand.NewPCG(1, 1))
	for device := range devices {
		name := fmt.Sprint("probe-", device)
		for minute := range minutes {
			value := 4 + random.Float64()
			if minute == device%minutes {
				value = 99
			}
			fields := [...]expr.Field{{Slot: temperature, Value: expr.Number(value)}, {Slot: voltage, Value: expr.Number(3 + random.Float64())}}
			b.Reading(name, start+int64(minute)*detect.Minute, &detect.Reading{Fields: fields[:]})
		}
		for i := range alerts {
			b.Alert(alertAt(i*minutes/alerts, "flat", name))
		}
	}
	return b
}

func TestAMillionReadingsStaySmallAndKeepTheirSpikes(t *testing.T) {
	b := fleet(t, 1000, 1000, 20)
	held := 0
	for _, s := range b.sections {
		held += cap(s.series[0].items) + cap(s.series[1].items) + cap(s.lanes[0].items)
	}
	page := write(t, b, "")
	if spikes := strings.Count(page, " to 99</span>"); spikes != 1000 || held > 2*maxItems || len(page) > 4<<20 {
		t.Errorf("%d spikes, %d items held, %d bytes", spikes, held, len(page))
	}
}

func TestPastTheLimitsADeviceIsFollowedFromItsAlertAndTheRestAreCounted(t *testing.T) {
	b := fleet(t, maxSeries/2+5, 1, 0)
	b.Alert(alertAt(1, "warm", "latecomer"))
	b.read("latecomer", 2, "temperature", expr.Number(9))
	page := write(t, b, "")
	expect(t, sectionOf(t, page, "latecomer"), "9 to 9")
	expect(t, page[len(page)-500:], "7,501 more", "not drawn: 5 readings and 0 alerts")
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsReported(t *testing.T) {
	if err := newBuilder(t).Write(fullDisk{}, ""); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAMillionReadingsOfAThousandDevices(b *testing.B) {
	var page string
	for b.Loop() {
		page = write(b, fleet(b, 1000, 1000, 20), "")
	}
	b.ReportMetric(float64(len(page)), "page-bytes")
}
