package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"edgecep/detect/words"
	"edgecep/internal/testkit"
)

func replayRows(options) []row {
	measure := func(w workload, f fleet, count int) func(bench) []string {
		return func(b bench) []string {
			readings := f.readings(b.seed, b.scaled(count))
			used, alerts := b.replay("[time]\nidle = \"7d\"\n"+plainJSON.input+w.rules, inArrivalOrder(b.seed, readings), plainJSON.line)
			b.requireAlerts(alerts, w.due(readings))
			return []string{words.Grouped(len(readings)), words.Grouped(alerts), words.Grouped(int(float64(len(readings)) / used.cpu.Seconds())), mebibytes(used.peak)}
		}
	}
	return []row{
		{"typical", measure(typical, fleet{1000, 2 * time.Second, bursty}, 3_000_000)},
		{"match-heavy", measure(matchHeavy, fleet{1000, 2 * time.Second, restless}, 750_000)},
		{"many-devices", measure(typical, fleet{100_000, 2 * time.Second, bursty}, 3_000_000)},
	}
}

// lineWriter writes the i-th reading of a capture.
type lineWriter func(w io.Writer, i int, r reading)

// line writes as `mosquitto_sub -v` does, or as a recording does if that cannot hold the payload.
func (f format) line(w io.Writer, i int, r reading) {
	if f.binary {
		f.arrivalLine(w, i, r)
		return
	}
	topic, payload := f.encode(r)
	fmt.Fprintf(w, "%s %s\n", topic, payload)
}

func (f format) arrivalLine(w io.Writer, _ int, r reading) {
	topic, payload := f.encode(r)
	key, text := "payload", string(payload)
	if f.binary {
		key, text = "payload_base64", base64.StdEncoding.EncodeToString(payload)
	}
	fmt.Fprintf(w, "{\"tst\":%q,\"topic\":%q,%q:%q}\n", time.UnixMilli(r.millis).UTC().Format(time.RFC3339Nano), topic, key, text)
}

func tableLine(w io.Writer, i int, r reading) {
	if i == 0 {
		fmt.Fprintln(w, "time,device,temperature,voltage")
	}
	fmt.Fprintf(w, "%d,d%d,%g,%g\n", r.millis, r.device, r.temperature, r.voltage)
}

// replay runs `edgecep replay --drain` on a file of the readings. It returns the whole process's usage, and its alerts.
func (b bench) replay(config string, readings []reading, line lineWriter) (used usage, alerts int) {
	dir := b.TempDir()
	configPath, inputPath := filepath.Join(dir, "edgecep.toml"), filepath.Join(dir, "input")
	testkit.Must(b, os.WriteFile(configPath, []byte(config), 0o600))
	b.writeCapture(inputPath, readings, line)

	var output lineCounter
	var summary bytes.Buffer
	cmd := testkit.Native.Command(b, "replay", "-c", configPath, "--drain", inputPath)
	cmd.Stdout, cmd.Stderr = &output, &summary
	testkit.Must(b, cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case err := <-exited:
			if err != nil {
				b.Fatalf("replay: %v\n%s", err, &summary)
			}
			used.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return used, int(output)
		case <-time.After(2 * time.Millisecond):
			// The peak that wait reports starts from this process's own.
			if peak, err := procNumber(fmt.Sprint("/proc/", cmd.Process.Pid, "/status"), "VmHWM"); err == nil {
				used.peak = peak << 10
			}
		}
	}
}

func (b bench) writeCapture(path string, readings []reading, line lineWriter) {
	file, err := os.Create(path)
	testkit.Must(b, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	for i, r := range readings {
		line(w, i, r)
	}
	testkit.Must(b, w.Flush())
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
