// Command bench measures the real binary, and prints the tables of docs/performance.md. It needs Linux and Mosquitto.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"edgecep/detect/words"
	"edgecep/internal/testkit"
)

type options struct {
	seed    uint64
	scale   float64
	eKuiper string
	// only selects the rows whose names contain it.
	only string
}

// bench is the measuring of one row. What it starts is stopped before the next.
type bench struct {
	testing.TB
	options
}

// row is one line of a table.
type row struct {
	name    string
	measure func(b bench) (cells []string)
}

type section struct {
	name, columns string
	rows          func(options) []row
}

var sections = []section{
	{"replay", "workload | readings | alerts | readings per CPU-s | peak RSS", replayRows},
	{"load", "program | messages | alerts | CPU-s per 100,000 | peak RSS | written", loadRows},
	{"idle", "program | RSS | written in 15 s | wake-ups in 15 s", idleRows},
	{"devices", "devices | peak RSS | state file | ready after a restart | peak RSS by then", devicesRows},
	{"disk", "readings a second | commits a minute | written a day", diskRows},
	{"latency", "broker | alerts | median | p99 | worst", latencyRows},
	{"matrix", "case | replay, µs a reading | at ten times the input | its peak RSS | its alerts | run, µs a reading | its peak RSS", matrixRows},
}

func main() {
	var o options
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	chosen := flag.String("sections", strings.Join(names, ","), "the tables to print")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the readings")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the size of every input, and the disk and latency periods")
	flag.StringVar(&o.eKuiper, "ekuiper", "", "`folder` of a built eKuiper (bin/kuiperd and etc/), to measure beside edgecep")
	flag.StringVar(&o.only, "only", "", "measure only the rows whose names contain this `text`")
	flag.Parse()
	wanted := strings.Split(*chosen, ",")
	if flag.NArg() > 0 || o.scale <= 0 || slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o, wanted); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, wanted []string) (failures error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	buildDir, err := os.MkdirTemp("", "edgecep-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(buildDir)
	if err := testkit.Standalone(ctx, buildDir, func(t testing.TB) { testkit.Native.Binary(t) }); err != nil {
		return err
	}
	fmt.Printf("%s, %d cores, %s, seed %d, scale %g\n", processorName(), runtime.NumCPU(), runtime.Version(), o.seed, o.scale)
	for _, s := range sections {
		if slices.Contains(wanted, s.name) {
			failures = errors.Join(failures, s.print(ctx, buildDir, o))
		}
	}
	return errors.Join(failures, context.Cause(ctx))
}

func (s section) print(ctx context.Context, buildDir string, o options) (failures error) {
	rows := slices.DeleteFunc(s.rows(o), func(r row) bool { return !strings.Contains(r.name, o.only) })
	for i, r := range rows {
		if ctx.Err() != nil {
			break
		}
		if i == 0 {
			fmt.Printf("\n## %s\n\n| %s |\n|%s\n", s.name, s.columns, strings.Repeat("---|", strings.Count(s.columns, "|")+1))
		}
		cells := []string{"failed"}
		if err := testkit.Standalone(ctx, buildDir, func(t testing.TB) { cells = r.measure(bench{t, o}) }); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s, %s: %w", s.name, r.name, err))
		}
		fmt.Printf("| %s | %s |\n", r.name, strings.Join(cells, " | "))
	}
	return failures
}

func (b bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }

// requireAlerts ends a row whose speed would mean nothing.
func (b bench) requireAlerts(got, due int) {
	if got != due {
		b.Fatalf("%d alerts, but %d were due", got, due)
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func kilobytes(bytes int64) string { return words.Grouped(int(bytes/1000)) + " kB" }
