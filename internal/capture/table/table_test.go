package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/capture"
	"edgecep/internal/ingest"
)

// open reads a table for rules that compare temperature as a number and door as text.
func open(input io.Reader, flags Flags, lost func(detect.NoticeKind, func() string)) (*Reader, error) {
	schema := expr.NewSchema()
	schema.Add("temperature", expr.AsNumber)
	schema.Add("door", expr.AsText)
	flags.Zone = cmp.Or(flags.Zone, time.UTC)
	source, err := capture.NewSource(input)
	if err != nil {
		return nil, err
	}
	options := &Options{Flags: flags, Schema: schema, Value: ingest.New(nil, schema, ingest.Options{}).Cell, Notify: lost}
	return NewReader(source, "logs/pump.csv.gz", options)
}

// read returns the readings and losses in one line, or the error.
func read(text string, flags Flags) string {
	var got []string
	r, err := open(strings.NewReader(text), flags, func(kind detect.NoticeKind, describe func() string) {
		got = append(got, string(kind)+describe()[:0])
	})
	for err == nil {
		var reading detect.Reading
		if err = r.Next(&reading); err == nil {
			line := time.UnixMicro(reading.Time).UTC().Format("06-01-02T15:04:05.999") + " " + reading.Device
			for _, field := range reading.Fields {
				if line += " "; field.Value.Kind == expr.KindText {
					line += "'"
				}
				line += field.Value.String()
			}
			got = append(got, line)
		}
	}
	if _, ok := errors.AsType[FlagError](err); ok {
		return "needs a flag: " + err.Error()
	} else if !errors.Is(err, io.EOF) {
		return "error: " + err.Error()
	}
	return strings.Join(got, "; ")
}

func check(t *testing.T, text string, flags Flags, want string) {
	t.Helper()
	got := read(text, flags)
	if part, refused := strings.CutPrefix(want, "!"); refused && strings.Contains(got, part) && strings.Contains(got, ": ") || got == want {
		return
	}
	t.Errorf("%q\ngot  %s\nwant %s", text, got, want)
}

func TestLayouts(t *testing.T) {
	const want = "26-03-02T09:00:00 a 80.5; 26-03-02T09:00:10 b -3"
	for _, text := range []string{
		"time,device,temperature\nT0,a,80.5\nT1,b,-3\n",
		"\ufeffBoiler log;;\r\n;;\r\nTimestamp;Device;Temperature\r\nT0;a;80,5\r\n;;\r\nT1;b;-3\r\n",
		"ts\tnote\tdevice_id\tTEMPERATURE\rT0\t\ta\t80.5\rT1\t\tb\t\u22123\r",
		"sep=|\nTemperature (°C)|Device ID|Date Time\n80.5|a|T0\n-3|b|T1",
		"# Exported: today\nTime:,T0\nSensor,probe\n\n,time , sensor , temperature ,\n,T0, a , 80.5,\n  \n,T1, b , -3,\n",
		"\"time\",\"note\",\"device\",\"temperature\"\n\"T0\",\"two\nlines, \"\"quoted\"\"\",\"a\",\"80,5\"\nT1,5\" pipe,b,-3E+00\n",
		"time,device,\"Temperature\n(°C)\"\nT0,a,80.5\nT1,b,-3",
		"# time, device, temperature\nT0,a,80.5\nT1,b,-3",
		"Date;Time;Device;Temperature\n02.03.2026;9:00;a;80,5\n02.03.2026;09:00:10;b;-3\n",
		"Date;Local time;Device;Temperature\n02.03.2026;9:00;a;80,5\n02.03.2026;09:00:10;b;-3\n",
		"time,sensor_name,device,temperature\nT0,x,a,80.5\n# moved\nT1,x,b,-3\n",
		`{"Time":"T0","device":"a","temperature":80.5}` + "\n" + `{"temperature":"-3","device":"b","door":null,"Time":1772442010000}`,
		`{"time":"T0","device":"a","door": NaN,"temperature":80.5}` + "\n" + `{"time":"T1","device":"b","temperature":-3,}`,
		`[{"time":"T0","device":"a","temperature":80.5},{"time":"T1","device":"b","temperature":-3}]`,
	} {
		check(t, strings.NewReplacer("T0", "2026-03-02 09:00:00", "T1", "2026-03-02T10:00:10+01:00").Replace(text), Flags{}, want)
	}
}

func TestColumnsByFlag(t *testing.T) {
	const want = "26-03-02T09:00:00 a 1"
	field := func(column string) map[string]string { return map[string]string{"temperature": column} }
	check(t, "2026-03-02 09:00;a;1,0\n", Flags{Time: "1", Device: "2", Fields: field("3")}, want)
	check(t, "when,who,T1,temperature\n2026-03-02 09:00,a,1,2", Flags{Time: "WHEN", Device: "who", Fields: field("t1")}, want)
	check(t, "Tag;Zeit;device;temperature\n2.3.26;09.00.00;a;1", Flags{Time: "Tag+Zeit"}, want)
	check(t, "time,temperature\n2026-03-02 09:00,1", Flags{}, "26-03-02T09:00:00 pump 1")
	check(t, "2026-03-02 09:00,a,1\n", Flags{}, "!--time COLUMN")
	check(t, "time,timestamp,temperature\n1,2,3", Flags{}, "!--time COLUMN")
	check(t, "time,device,sensor,temperature\n1,a,b,3", Flags{}, "!--device COLUMN")
	check(t, "time,Temperature (in),Temperature (out)\n1,2,3", Flags{}, "!--field temperature=COLUMN")
	check(t, "time,temperature\n1,2", Flags{Device: "mote"}, `!--device mote: there is no such column among "time", "temperature"`)
}

func TestADateBesideAnUnnamedClockIsNotMidnight(t *testing.T) {
	const text = "Date;Uhrzeit;temperature\n02.03.2026;09:00;1"
	check(t, text, Flags{}, "!--time 1+2")
	check(t, text, Flags{Time: "1+2"}, "26-03-02T09:00:00 pump 1")
	check(t, text, Flags{Time: "1"}, "26-03-02T00:00:00 pump 1")
	check(t, "Date;temperature\n02.03.2026;1", Flags{}, "26-03-02T00:00:00 pump 1")
}

func TestFieldFlagsMayNameWhatNoRuleReads(t *testing.T) {
	schema := expr.NewSchema()
	schema.Add("temp1", expr.AsNumber)
	for want, fields := range map[string]map[string]string{
		"<nil>":                {"temp1": "2", "temp2": "3", "voltage": "4"},
		`did you mean "temp1"`: {"tmep1": "2"},
		"the order is":         {"Probe": "temp1"},
		"--device":             {"device": "2"},
	} {
		if got := fmt.Sprint((&Flags{Fields: fields}).Check(schema)); !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", fields, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	for cell, want := range map[string]string{
		"1772442000": "09:00:00", "1772442000,25": "09:00:00.25", "1772442000250": "09:00:00.25", "20260302090000": "09:00:00",
		"2026/03/02 9:00": "09:00:00", "2026.03.02 09:00": "09:00:00", "2026-03-02": "00:00:00", "02.03.26 09:00:00,5": "09:00:00.5",
		"2 Mar 2026 09:00": "09:00:00", "02-MAR-26 09:00": "09:00:00", "March 2, 2026, 9:05 PM": "21:05:00", "2026-Mar-02 09:00": "09:00:00",
		"Mon, 02 Mar 2026 10:00:00 GMT+0100": "09:00:00", "2026-03-02 12:30:00 AM": "00:30:00", "2026-03-02 12:30\u202fpm": "12:30:00",
		"Mon Mar  2 09:00:00 2026": "09:00:00", "Mon Mar  2 09:00:00 PM UTC 2026": "21:00:00", "09:00:05 02.03.2026": "09:00:05",
		"March 2nd, 2026 at 9:05 PM": "21:05:00",
	} {
		check(t, "time;door\n"+cell+";x", Flags{}, "26-03-02T"+want+" pump 'x")
	}
	for _, cell := range []string{"Total", "09:00", "30.02.2026 09:00", "02.03.2026 25:00", "2026-03-02 09:00 CEST", "Mon Mar  2 09:00:00 CET 2026", "Mar  2 09:00:00", "1.77244E+12", ""} {
		check(t, "time;door\n"+cell+";x", Flags{}, "unreadable_row")
	}
	for name, want := range map[string]string{
		"Date Time, GMT-05:30": "14:30", "Time (UTC\u221205:00)": "14:00", "Time (UTC + 1)": "08:00", "time_utc": "09:00",
		"Time (Europe/Berlin)": "08:00", "Time (UTC+0100 Berlin)": "08:00", "Date/Time": "07:00", "Time (UTC+5.5)": "07:00",
	} {
		check(t, name+";door\n2026-03-02 09:00;", Flags{Zone: time.FixedZone("", 7200)}, "26-03-02T"+want+":00 pump")
	}
}

func TestASecondHeader(t *testing.T) {
	const first = "time,temperature,humidity\n0,5,50\n"
	check(t, first+first, Flags{}, "70-01-01T00:00:00 pump 5; unreadable_row; 70-01-01T00:00:00 pump 5")
	check(t, first+"time,humidity,temperature\n1,50,5", Flags{}, "!line 3: this second header")
}

func TestDateOrder(t *testing.T) {
	const start = "time,door\n02/03/2026 09:00,\n"
	check(t, start, Flags{}, "!--date-order")
	check(t, start, Flags{DateOrder: "mdy"}, "26-02-03T09:00:00 pump")
	check(t, start+"13/03/2026 09:00,", Flags{}, "26-03-02T09:00:00 pump; 26-03-13T09:00:00 pump")
	check(t, "time,door\n3/3/2026,\n3/13/2026,", Flags{}, "26-03-03T00:00:00 pump; 26-03-13T00:00:00 pump")
	check(t, "time,door\n15/03/26,", Flags{}, "!--date-order")
	long := read(start+strings.Repeat("02/04/2026 09:00,\n", 3*sampleRows)+"02/13/2026 09:00,", Flags{})
	if !strings.HasPrefix(long, "26-02-03T") {
		t.Errorf("a row far down should settle the order: %.80s", long)
	}
}

func TestCounters(t *testing.T) {
	check(t, "n,door\n1,\n2.5,", Flags{Time: "n", Step: 5 * detect.Second, Start: 1772442000e6}, "26-03-02T09:00:05 pump; 26-03-02T09:00:12.5 pump")
	check(t, "Time (ms),door\n500,", Flags{}, "!--time-step")
	check(t, "Time (ms),door\n500,", Flags{Step: detect.Millisecond}, "70-01-01T00:00:00.5 pump")
	check(t, "Time (ms),door\n1772442000000,", Flags{}, "26-03-02T09:00:00 pump")
	check(t, "Time (s),door\n5,", Flags{}, "70-01-01T00:00:05 pump")
	const serial = "time,door\n46083.3751157407,"
	check(t, serial, Flags{}, "!--time-step 1d --time-start 1899-12-30")
	berlin, _ := time.LoadLocation("Europe/Berlin")
	start, _, _ := ingest.ParseTime("1899-12-30", berlin)
	check(t, serial, Flags{Step: detect.Day, Start: start, Zone: berlin}, "26-03-02T08:00:10 pump")
}

func TestRepeatedHour(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	for local, utc := range map[string]string{
		"01:50 02:10 02:55 02:10 02:55 03:00": "23:50 00:10 00:55 01:10 01:55 02:00",
		"01:00 02:00 02:00 03:00":             "23:00 00:00 01:00 02:00",
		"01:59 02:00 02:00 02:30 02:00":       "23:59 00:00 00:00 00:30 01:00",
		"03:30 03:00 02:30 02:00 02:30 01:30": "02:30 02:00 01:30 01:00 00:30 23:30",
	} {
		var got []string
		for line := range strings.SplitSeq(read("time,door\n2026-10-25 "+strings.ReplaceAll(local, " ", ",\n2026-10-25 "), Flags{Zone: berlin}), "; ") {
			got = append(got, line[9:14])
		}
		if strings.Join(got, " ") != utc {
			t.Errorf("%s: got %s, want %s", local, got, utc)
		}
	}
}

func TestNumbers(t *testing.T) {
	for cells, want := range map[string]string{
		"1.234": "1.234", "0,123": "0.123", "1,234 2,5": "1.234 2.5", "1,234 2.5": "1234 2.5", "1.234 2,5": "1234 2.5",
		"1,234.5": "1234.5", "1.234,5": "1234.5", "1\u00a0234,5": "1234.5", "1'234.5": "1234.5", "+,5": "0.5", "TRUE": "1",
		"1,234": "!--decimal", "1,234 5": "!--decimal",
	} {
		text := "time;temperature\n0;" + strings.ReplaceAll(cells, " ", "\n0;")
		if want[0] != '!' {
			want = "70-01-01T00:00:00 pump " + strings.ReplaceAll(want, " ", "; 70-01-01T00:00:00 pump ")
		}
		check(t, text, Flags{}, want)
	}
	check(t, "time;temperature\n0;1,234", Flags{Decimal: "comma"}, "70-01-01T00:00:00 pump 1.234")
	check(t, "time;temperature\n0;1,234", Flags{Decimal: "point"}, "70-01-01T00:00:00 pump 1234")
	check(t, "time;other;temperature\n0;0,5;1,234", Flags{}, "70-01-01T00:00:00 pump 1.234")
	check(t, "time;other;temperature\n0;0,5;1.234", Flags{}, "!--decimal")
}

func TestCells(t *testing.T) {
	for cell, want := range map[string]string{"7": "7", "007": "'007", "True": "true", "open": "'open", "10.100.200.250": "'10.100.200.250"} {
		check(t, "time,door\n0,"+cell, Flags{}, "70-01-01T00:00:00 pump "+want)
	}
	check(t, "time,temperature\n0,#DIV/0!\n0,NaN", Flags{}, "unreadable_cell; 70-01-01T00:00:00 pump; 70-01-01T00:00:00 pump")
	check(t, "time,temperature\n0,80,5", Flags{}, "unreadable_row")
	check(t, "time,device,temperature\n0,,80\n0,"+strings.Repeat("x", maxNameBytes+1)+",80", Flags{}, "unreadable_row; unreadable_row")
	check(t, "time,door\n0,\"open\n"+strings.Repeat("1,x\n", 100), Flags{}, "!line 2 opens a quote")
	check(t, "time,door\n0,\"open\n1,x\n2,3\" ajar\n3,x", Flags{}, "!line 2 opens a quote")
	check(t, "time,device\n0,e\u0301\u00a01\n0,\u00e9 1\n0,\u00c9 1.", Flags{}, "70-01-01T00:00:00 é 1; 70-01-01T00:00:00 é 1; similar_devices; 70-01-01T00:00:00 É 1.")
	check(t, `{"ts":0,"door":"x"}`+"\n"+`{"ts":0,"temperature":80,5}`, Flags{}, "70-01-01T00:00:00 pump 'x; unreadable_row")
	late := read(strings.Repeat(`{"ts":0}`+"\n", 2*sampleRows)+`{"ts":1,"temperature":5}`, Flags{})
	if !strings.HasSuffix(late, "pump 5") {
		t.Errorf("a key that first occurs far down was missed: %s", late[len(late)-60:])
	}
}

func TestSorterIsStableAcrossRuns(t *testing.T) {
	const count = 30_000
	random, padding := rand.New(rand.NewPCG(1, 2)), expr.Text(strings.Repeat("x", 4*batchBytes/count))
	for wantRuns, timeOf := range map[int]func(int) int64{1: func(i int) int64 { return int64(i / 3) }, 5: func(int) int64 { return random.Int64N(5000) - 100 }} {
		sorter := NewSorter()
		for i := range count {
			fields := []expr.Field{{Slot: 1, Value: expr.Number(float64(i))}, {Slot: 2, Value: padding}}
			if err := sorter.Add(&detect.Reading{Device: "a", Time: timeOf(i), Hash: uint64(i), Fields: fields}); err != nil {
				t.Fatal(err)
			}
		}
		seen, last := 0, detect.Reading{Time: -1000}
		err := sorter.Each(func(r *detect.Reading) error {
			if cmp.Or(cmp.Compare(r.Time, last.Time), cmp.Compare(r.Hash, last.Hash)) <= 0 || r.Fields[0].Value.Num != float64(r.Hash) {
				return fmt.Errorf("reading %d at %d follows %d at %d", r.Hash, r.Time, last.Hash, last.Time)
			}
			seen, last = seen+1, *r
			return nil
		})
		if err != nil || seen != count || len(sorter.starts) != wantRuns {
			t.Errorf("%d readings from %d runs: %v", seen, len(sorter.starts), err)
		}
		sorter.Close()
	}
}

func BenchmarkTable(b *testing.B) {
	const rows = 20_000
	for name, format := range map[string][2]string{
		"csv":         {"time,device,temperature,voltage\n", "2026-03-02 09:%02d:%02d,d%d,61.3,3.31\n"},
		"spreadsheet": {"Time;Device;Temperature;Voltage\n", "02.03.2026 09:%02d:%02d;d%d;61,3;3,31\n"},
		"jsonl":       {"", `{"time":"2026-03-02T09:%02d:%02dZ","device":"d%d","temperature":61.3,"voltage":3.31}` + "\n"},
	} {
		text := []byte(format[0])
		for i := range rows {
			text = fmt.Appendf(text, format[1], i/60%60, i%60, i/3600)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sorter, reading := NewSorter(), &detect.Reading{}
				r, err := open(strings.NewReader(capture.Text(text)), Flags{}, nil)
				for err == nil && r.Next(reading) == nil {
					err = sorter.Add(reading)
				}
				if err != nil || sorter.Len() != rows || sorter.Each(func(*detect.Reading) error { return nil }) != nil {
					b.Fatal(sorter.Len(), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}

func FuzzTable(f *testing.F) {
	f.Add("Log;;\nDate;Time (UTC+1);Device;Temperature\n2 Mar 26;9:00:01,5 PM;\"a\"\"\";1.234,5\n", false)
	f.Add("time,door\n03/02/2026 09:00 GMT+1,\"a\nb\"\n20260302,true", false)
	f.Add(`{"ts":46083.5,"a":{"door":"x"},"temperature":1e3}`, true)
	f.Fuzz(func(t *testing.T, text string, days bool) {
		flags := Flags{}
		if days {
			flags.Step = detect.Day
		}
		if first, second := read(text, flags), read(text, flags); first != second {
			t.Errorf("read as %q, and then as %q", first, second)
		}
	})
}
