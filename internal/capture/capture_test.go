package capture

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// readAll returns an input's events, with their text copied.
func readAll(t testing.TB, input io.Reader) (events []Event) {
	t.Helper()
	source, err := NewSource(input)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	if source.Format.IsTable() {
		t.Fatal("taken for a table")
	}
	for reader := source.Events(); ; {
		var event Event
		if err := reader.Next(&event); errors.Is(err, io.EOF) {
			return events
		} else if err != nil {
			t.Fatal(err)
		}
		event.Message.Topic, event.Message.Payload = strings.Clone(event.Message.Topic), strings.Clone(event.Message.Payload)
		events = append(events, event)
	}
}

func messagesOf(events []Event) (lines []string) {
	for _, event := range events {
		switch event.Kind {
		case Unreadable:
			lines = append(lines, fmt.Sprint(event.Lines, " unreadable"))
		case Received:
			lines = append(lines, event.Message.Topic+"|"+event.Message.Payload)
		default:
		}
	}
	return lines
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expect(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// published is what was sent to the broker while the captures in testdata were made.
var published = []string{
	`tele/boiler/LWT|Online`,
	`zigbee2mqtt/cellar|{"temperature":4.5,"voltage":2985}`,
	`tele/boiler/SENSOR|{"Time":"2026-03-02T10:15:00","DS18B20":{"Id":"0000AA01","Temperature":61.3},"TempUnit":"C"}`,
	`shellies/ht-1/sensor/temperature|21.50`,
	`esp/sensor/probe/state|nan`,
	`tele/boiler/LWT|Offline`,
	`zigbee2mqtt/Living room/north wall|{"temperature": 20.1, "note": "a \"b\" c"}`,
	`küche/temp|21,5 °C`,
	"multi/line|{\n  \"temperature\": 7.25\n}",
	"influx/batch|env,dev=a t=1.5 1772446500000000000\nenv,dev=b t=2.5 1772446500000000000",
	`empty/payload|`,
	`big/number|{"ts":1772446500123456789,"ms":1772446500123,"v":3.30}`,
	`json/nan|{"temperature":NaN}`,
	`json/string|"21.5"`,
	`json/array|[{"n":"t","v":1.5}]`,
	`json/trailing|21.5 C`,
	"senml/cbor|\x81\xa2\x00at\x02\xf9M`",
	"json/nul-terminated|{\"t\":1.5}\x00",
	`v5/props|{"t":2}`,
	`last/one|1`,
}

func TestVerboseCapture(t *testing.T) {
	want := slices.Replace(slices.Clone(published), 9, 10,
		"influx/batch|env,dev=a t=1.5 1772446500000000000", "influx/batch|env,dev=b t=2.5 1772446500000000000")
	expect(t, messagesOf(readAll(t, bytes.NewReader(fixture(t, "v.txt")))), want)
}

func TestJSONCaptures(t *testing.T) {
	want := slices.Replace(slices.Clone(published), 16, 18, "1 unreadable", `json/nul-terminated|{"t":1.5}`)
	for _, name := range []string{"j.jsonl", "j.berlin.jsonl", "j.v5.jsonl"} {
		events := readAll(t, bytes.NewReader(fixture(t, name)))
		expect(t, messagesOf(events), want)
		if got := time.UnixMicro(events[0].Clock.Wall).UTC().Format(time.DateTime); got != "2027-01-04 16:14:03" {
			t.Errorf("%s: the first message arrived at %s", name, got)
		}
		if !events[1].Message.Retained || events[2].Message.Retained || events[2].Message.NoArrival {
			t.Errorf("%s: wrong flags in %+v", name, events[1:3])
		}
	}
}

func TestReprintedCaptureCountsWhatItLost(t *testing.T) {
	got := messagesOf(readAll(t, bytes.NewReader(fixture(t, "J-upper.jsonl"))))
	expect(t, []string{got[0], got[2], got[5], got[11]}, []string{published[1], "shellies/ht-1/sensor/temperature|21.5", "empty/payload|", "9 unreadable"})
}

func TestVerboseLines(t *testing.T) {
	for line, want := range map[string][]string{
		"home/Living room/temp 21.5":              {"home/Living room/temp|21.5"},
		"barn/cold room 2/door OPEN":              {"barn/cold room 2/door|OPEN"},
		"z/north wall -3":                         {"z/north wall|-3"},
		"z/north wall (null)":                     {"z/north wall|"},
		"Living room/t {\"a\":1}":                 {`Living room/t|{"a":1}`},
		"a/b 1 2":                                 {"a/b|1 2"},
		"a/b 5 m/s":                               {"a/b|5 m/s"},
		"a/b 21.5 ":                               {"a/b|21.5 "},
		"a/b {\"torn\":\na/c {\"x\":1}":           {`a/b|{"torn":`, `a/c|{"x":1}`},
		"a/b [\n  1\n]\n\na/c 2":                  {"a/b|[\n  1\n]\n", "a/c|2"},
		"# a note\na/b 1\n  \nnospace\na/c 2\r\n": {"a/b|1", "1 unreadable", "a/c|2"},
		"m cpu,h=a v=1 5\nm cpu,h=b v=2 5":        {"m|cpu,h=a v=1 5", "m|cpu,h=b v=2 5"},
	} {
		expect(t, messagesOf(readAll(t, strings.NewReader(line))), want)
	}
}

func TestContainersAndLayouts(t *testing.T) {
	const a, b = `{"tst":1772442000,"topic":"a/1","payload":"1"}`, `{"tst":1772442001,"topic":"a/2","payload":"}"}`
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprintln(packer, a+"\n"+b)
	_ = packer.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b)
	for name, text := range map[string]string{
		"gzip": packed.String(), "utf-16": wide, "bom": "\ufeff" + a + "\n" + b, "cr": a + "\r" + b + "\r",
		"array": "[" + a + ", " + b + "]", "array in lines": "[\n" + a + ",\n" + b + "\n]", "fence": "```jsonl\n" + a + "\n" + b + "\n```",
		"indented": "{\n  " + a[1:len(a)-1] + "\n}\n{\n  " + b[1:len(b)-1] + "\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, messagesOf(readAll(t, strings.NewReader(text))), []string{"a/1|1", "a/2|}"})
		})
	}
	source, err := NewSource(bytes.NewReader(packed.Bytes()[:packed.Len()-9]))
	for err == nil {
		_, err = source.Line()
	}
	if !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a truncated gzip file gave %v", err)
	}
}

func TestBadLinesAreSkipped(t *testing.T) {
	const good = `{"topic":"a/1","payload":"1"}` + "\n"
	text := good[9:] + good + strings.Repeat("x", maxLineBytes+1) + "\n" + `{"a":` + strings.Repeat("[", 1e6) + "\n" +
		`{"tst":"soon","topic":"a/1","payload":"1"}` + "\n" + good + good[:20]
	bad := "1 unreadable"
	expect(t, messagesOf(readAll(t, strings.NewReader(text))), []string{bad, "a/1|1", bad, bad, bad, "a/1|1", bad})
}

func TestFormats(t *testing.T) {
	for text, want := range map[string]Format{
		"": Verbose, "a/b 1,5": Verbose, "boiler 21.5": Verbose, `t [{"a":1,"b":2}]`: Verbose,
		`z/hall, north {"a":1}`: Verbose, `17/up {"a":1,"b":2}`: Verbose, "17/5 21.5": Verbose,
		`{"topic":"a","payload":null}`:               JSONMessages,
		`{"tst":1,"topic":"a"}`:                      JSONMessages,
		`{"ts":1,"topic":"a","v":2}`:                 JSONRecords,
		"time,v":                                     Delimited,
		"Boiler log 1/2\ntime;v\n02/03/2026 09:00;1": Delimited,
		"2026/03/02 09:00\t1":                        Delimited,
		"Date/Time (UTC),v\n2026-03-02 09:00,1":      Delimited,
	} {
		if source, err := NewSource(strings.NewReader(text)); err != nil || source.Format != want {
			t.Errorf("%q: got %+v, %v; want format %d", text, source.Format, err, want)
		}
	}
}

func TestAPipeIsNotReadAheadOfItsFirstMessage(t *testing.T) {
	for _, line := range []string{`a/b {"v":1}`, `{"topic":"a/b","payload":"1"}`} {
		source, err := NewSource(io.MultiReader(strings.NewReader(line+"\n"), iotest.ErrReader(errors.New("would wait"))))
		if err != nil {
			t.Fatal(err)
		}
		var event Event
		if err := source.Events().Next(&event); err != nil || event.Message.Topic != "a/b" {
			t.Errorf("%s: got %+v, %v", line, event, err)
		}
	}
}

const (
	verboseLine = `sensors/d17/telemetry {"ts":1780000001234,"temperature":61.3,"voltage":3.31}` + "\n"
	jsonExample = `{"tst":"2027-01-04T16:14:03.945192Z+0000","topic":"sensors/d17/telemetry","qos":1,"retain":0,"payloadlen":54,"mid":2,` +
		`"payload":"{\"ts\":1780000001234,\"temperature\":61.3,\"voltage\":3.31}"}` + "\n"
)

// endless repeats a text.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(buffer []byte) (int, error) {
	n := copy(buffer, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func repeating(t testing.TB, line string) (next func()) {
	source, err := NewSource(&endless{text: strings.Repeat(line, 1000)})
	if err != nil {
		t.Fatal(err)
	}
	reader, event := source.Events(), &Event{}
	return func() {
		if err := reader.Next(event); err != nil || event.Kind != Received {
			t.Fatal(event, err)
		}
	}
}

func TestVerboseLinesAllocateNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(5000, repeating(t, verboseLine)); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkRead(b *testing.B) {
	for name, line := range map[string]string{"verbose": verboseLine, "json": jsonExample} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for next := repeating(b, line); b.Loop(); {
				next()
			}
		})
	}
}

func FuzzEvents(f *testing.F) {
	for _, name := range []string{"v.txt", "j.v5.jsonl", "J-upper.jsonl"} {
		for part := range slices.Chunk(slices.Collect(bytes.Lines(fixture(f, name))), 3) {
			f.Add(bytes.Join(part, nil))
		}
	}
	f.Add([]byte(headPrefix + `1,"tst":1,"listening":0}` + "\n" + `{"saved_key":"ZA==","saved_value":""}` + "\n" + `[{"clock_step":1},{"operator":{}}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		source, err := NewSource(bytes.NewReader(data))
		if err != nil || source.Format.IsTable() || bytes.HasPrefix(data, []byte("\x1f\x8b")) {
			return
		}
		var event Event
		for reader, count := source.Events(), 0; reader.Next(&event) == nil; count++ {
			if count > len(data) {
				t.Fatal("more events than bytes")
			}
			if event.Kind == Began {
				event.Head.State(func(_, _ []byte) bool { return true })
			}
		}
	})
}
