package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"edgecep/internal/testkit"
)

// usage is what a running process has used so far.
type usage struct {
	cpu                     time.Duration
	resident, peak, written int64
	wakeUps                 int64
}

// clockTick is the unit of /proc/PID/stat on every Linux.
const clockTick = 10 * time.Millisecond

func (b bench) usageOf(pid int) usage {
	dir := fmt.Sprint("/proc/", pid)
	stat, err := os.ReadFile(dir + "/stat")
	testkit.Must(b, err)
	var user, system int64
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	testkit.Must(b, err)
	u := usage{cpu: time.Duration(user+system) * clockTick}
	read := func(path, name string) int64 {
		n, err := procNumber(path, name)
		testkit.Must(b, err)
		return n
	}
	u.resident, u.peak = read(dir+"/status", "VmRSS")<<10, read(dir+"/status", "VmHWM")<<10
	u.written = read(dir+"/io", "write_bytes")
	threads, err := filepath.Glob(dir + "/task/*/status")
	testkit.Must(b, err)
	for _, thread := range threads {
		u.wakeUps += read(thread, "voluntary_ctxt_switches")
	}
	return u
}

// procText returns the value on the line "name: value" of a file in /proc.
func procText(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

func procNumber(path, name string) (int64, error) {
	text, err := procText(path, name)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSuffix(text, " kB"), 10, 64)
}

func processorName() string {
	name, err := procText("/proc/cpuinfo", "model name")
	if err != nil {
		return "unnamed processor"
	}
	return name
}

// settle waits until the process has stopped using the processor.
func (b bench) settle(pid int) usage {
	now := b.usageOf(pid)
	testkit.WaitFor(b, "the agent to finish its work", func() bool {
		before := now
		b.sleep(500 * time.Millisecond)
		now = b.usageOf(pid)
		return now.cpu-before.cpu <= clockTick
	})
	return now
}

func (b bench) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.Context().Done():
		b.Fatal("interrupted")
	}
}
