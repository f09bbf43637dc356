package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/capture/table"
	"edgecep/internal/config"
	"edgecep/internal/ingest"
	"edgecep/internal/replay"
)

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay INPUT...",
		Short: "Run the rules over recorded messages or tables",
		Long: `Replay runs the agent's engine over files; - is standard input. It reads the output of
mosquitto_sub -v, -F %j and -F %J, recordings made by run --record, and tables (commas,
semicolons, tabs, or JSON Lines), any of them gzipped.

Alerts go to standard output, as JSON Lines unless it is a terminal. The summary and
explanations go to standard error. A COLUMN is a name, or a number from 1.`,
		Example: `  edgecep replay capture.jsonl
  edgecep replay --explain --rule overheat --key boiler-1 capture.jsonl
  edgecep replay --set max_temp=85 --html report.html logs/*.csv
  edgecep replay --time 1 --device 2 --field temperature=3 no-header.csv
  mosquitto_sub -t 'sensors/#' -F %j | edgecep replay -`,
		Args: func(_ *cobra.Command, inputs []string) error {
			if len(inputs) == 0 {
				return errors.New("replay needs a file to read, or - for standard input")
			}
			return nil
		},
	}
	var options replay.Options
	path, set, flags := configFlag(cmd), setFlag(cmd), cmd.Flags()
	flags.StringVar(&options.State, "state", "", "start from the state in `DB`, and save it there at the end")
	flags.BoolVar(&options.Drain, "drain", false, "at the end, let every pending within, gap and window run out")
	flags.StringVar(&options.HTML, "html", "", "write a page with charts of readings and alerts to `FILE`")
	explain := flags.Bool("explain", false, "tell what each reading did to each rule")
	rule := flags.String("rule", "", "explain only the rules that match `PATTERN`")
	key := flags.String("key", "", "explain only the keys that match `PATTERN`")
	tables := addTableFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, inputs []string) (err error) {
		if options.Config, err = config.Load(*path, config.Options{Set: *set, SkipSecrets: true}); err != nil {
			return err
		}
		printProblems(cmd.ErrOrStderr(), options.Config.Warnings)
		if options.Table, err = tables.parse(replay.TableZone(options.Config)); err != nil {
			return usageError(err)
		}
		if *explain || *rule != "" || *key != "" {
			options.Explain = &detect.Selector{Rule: cmp.Or(*rule, "*"), Key: cmp.Or(*key, "*")}
		}
		options.Inputs, options.Stdin, options.Stdout, options.Stderr = inputs, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
		defer paceCollector()()
		err = replay.Run(cmd.Context(), options)
		if _, ok := errors.AsType[replay.UsageError](err); ok {
			return usageError(err)
		}
		return err
	}
	return cmd
}

// paceCollector lets garbage grow to 6 MiB plus 15% of the live heap, where Go would allow 100%: few collections
// with few devices, and little waste with many. The ballast counts as live, but is never touched and takes no memory.
func paceCollector() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	ballast, before := make([]byte, 40<<20), debug.SetGCPercent(15)
	return func() {
		runtime.KeepAlive(ballast)
		debug.SetGCPercent(before)
	}
}

// tableFlags are the flags that describe tables, as they were typed.
type tableFlags struct {
	table.Flags
	fields            []string
	zone, step, start string
}

func addTableFlags(cmd *cobra.Command) *tableFlags {
	t, flags := &tableFlags{}, cmd.Flags()
	flags.StringVar(&t.Time, "time", "", "a table's `COLUMN` of times, or two joined as DATE+CLOCK")
	flags.StringVar(&t.Device, "device", "", "a table's `COLUMN` of device names")
	flags.StringArrayVar(&t.fields, "field", nil, "a table's column for a field, as `NAME=COLUMN` (repeatable)")
	flags.StringVar(&t.zone, "timezone", "", "the `ZONE` of a table's local times (default: the inputs' timezone, else UTC)")
	flags.StringVar(&t.DateOrder, "date-order", "", "the `ORDER` of a date such as 02/03/26: dmy, mdy or ymd")
	flags.StringVar(&t.Decimal, "decimal", "", "the decimal `MARK` in a number such as 1,234: comma or point")
	flags.StringVar(&t.step, "time-step", "", "read the time column as a counter, in steps of this `DURATION`")
	flags.StringVar(&t.start, "time-start", "", "the `TIME` at which that counter is 0 (default 1970-01-01)")
	return t
}

func (t *tableFlags) parse(zone *time.Location) (flags table.Flags, err error) {
	flags = t.Flags
	flags.Zone, flags.Fields = zone, map[string]string{}
	for _, field := range t.fields {
		name, column, _ := strings.Cut(field, "=")
		if name == "" || column == "" {
			return flags, fmt.Errorf("--field %s: write it as NAME=COLUMN", field)
		}
		flags.Fields[name] = column
	}
	if t.zone != "" {
		if flags.Zone, err = ingest.LoadZone(t.zone); err != nil {
			return flags, fmt.Errorf("--%w", err)
		}
	}
	if t.step != "" {
		if flags.Step, err = expr.ParseDuration(t.step); err != nil || flags.Step == 0 {
			return flags, fmt.Errorf("--time-step %s: give a duration with its unit, such as 5s", t.step)
		}
	}
	if t.start != "" {
		var ok bool
		if flags.Start, _, ok = ingest.ParseTime(t.start, flags.Zone); !ok || t.step == "" {
			return flags, fmt.Errorf("--time-start %s: give a time such as 2026-03-02T09:00:00, and --time-step", t.start)
		}
	}
	return flags, nil
}
