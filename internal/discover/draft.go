package discover

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/term"
)

// Connection is the [mqtt] table of a draft. Empty keys are left out.
type Connection struct{ Broker, Username, PasswordFile, CA, Cert, Key string }

// TOML returns the table.
func (c Connection) TOML() string {
	var d draft
	d.line("[mqtt]")
	d.key("broker", c.Broker)
	d.key("username", c.Username)
	d.key("password_file", c.PasswordFile)
	d.key("ca", c.CA)
	d.key("cert", c.Cert)
	d.key("key", c.Key)
	return d.String()
}

// draft builds TOML. Devices' text enters it only through comment and key, which leave it no way out of its line.
type draft struct{ strings.Builder }

func (d *draft) line(text string) { d.WriteString(text + "\n") }

func (d *draft) comment(format string, args ...any) {
	d.line("# " + term.Safe(fmt.Sprintf(format, args...)))
}

func (d *draft) key(name, value string) {
	if value != "" {
		d.line(name + " = " + quote(value))
	}
}

// quote writes a TOML string, whose escapes are not all Go's.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case !unicode.IsPrint(r):
			fmt.Fprintf(&quoted, `\U%08X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// Draft returns a commented configuration, with a starter rule and a test of it.
func (s *Survey) Draft(connection Connection) string {
	var d draft
	d.comment("Drafted by `edgecep init`. After each edit, run `edgecep check` and `edgecep test`.")
	d.line("#")
	var listing strings.Builder
	s.Print(&listing)
	for line := range strings.Lines(listing.String()) {
		d.line(strings.TrimSpace("# " + line))
	}
	d.line("\n" + connection.TOML())
	d.line("[state]")
	d.comment("Matches in progress, alarms and unsent alerts. Keep it on storage that survives a reboot.")
	d.key("path", "edgecep.db")
	for _, input := range s.inputs {
		d.input(input)
	}
	if field, ok := s.starterField(); ok {
		d.thresholdRule(field)
	} else {
		d.silenceRule(s.slowestPeriod(""))
	}
	return d.String()
}

func (d *draft) input(input drafted) {
	d.line("\n[[input]]")
	d.comment("Such as %.200s", input.example)
	d.key("preset", input.Preset)
	d.key("topic", input.Topic)
	d.key("format", input.Format)
	d.key("each", strings.Join(input.Each, ""))
	d.key("device", strings.Join(input.Device, ""))
	d.key("time", input.TimePath())
	switch {
	case input.TimeOptional != nil:
		d.comment("Some messages have no time; those take their time of arrival.")
		d.line("time_optional = true")
	case input.Time == nil && input.Preset == "" && input.Format == "":
		d.comment("No time was found in the messages, so readings take their time of arrival.")
	}
	if input.localTime {
		d.comment("These times name no zone. Until you give the devices' own, such as Europe/Berlin, arrival times are used.")
		d.key("timezone", "unknown")
	}
}

func (d *draft) thresholdRule(field *starter) {
	limit, step := field.limit()
	value := func(n float64) string { return strconv.FormatFloat(math.Round(n*1e6)/1e6, 'f', -1, 64) }
	word := strings.ToLower(strings.ReplaceAll(field.name, ".", "_"))
	threshold, rule := word+"_limit", "high-"+strings.ReplaceAll(word, "_", "-")
	d.line("\n[thresholds]")
	d.comment("A guess, just above what was seen (%s). Put your real limit here.", &field.span)
	d.line(threshold + " = " + value(limit))
	d.line("")
	d.comment("Three readings in a row above the limit raise an alarm, which ends when the value is back.")
	d.line("[[rule]]")
	d.key("name", rule)
	d.key("when", field.name+" > "+threshold)
	d.line("times = 3\nconsecutive = true")
	d.key("within", expr.FormatDuration(roomFor(field.period)))
	d.key("clear", fmt.Sprintf("%s < %s - %s", field.name, threshold, number(step)))
	var readings []string
	// Values far from the limit keep the test true when the limit is edited.
	far := math.Pow(10, math.Ceil(math.Log10(max(2*math.Abs(limit), 2*math.Abs(field.low), 1000))))
	for i, sign := range []float64{1, 1, -1, 1, 1, 1, -1} {
		readings = append(readings, fmt.Sprintf("%ds probe %s=%s", 10*i, field.name, value(sign*far)))
	}
	d.test("two high readings are not enough, but three are", readings, "50s "+rule+" probe", "60s "+rule+" probe resolved")
}

func (d *draft) silenceRule(period detect.Micros) {
	silence := expr.FormatDuration(roomFor(period))
	d.line("")
	d.comment("No number was found to watch, so this raises an alarm when a device stops sending.")
	d.line("[[rule]]")
	d.key("name", "silent")
	d.key("silent", silence)
	d.test("a device that stops is missed", []string{"0s probe"}, silence+" silent probe")
}

func (d *draft) test(name string, readings []string, alerts ...string) {
	d.line("")
	d.comment("A reading is a time, a device and its values; an alert is a time, a rule and a key.")
	d.line("[[test]]")
	d.key("name", name)
	d.line("readings = \"\"\"\n  " + strings.Join(readings, "\n  ") + "\n\"\"\"")
	d.line("alerts = \"\"\"\n  " + strings.Join(alerts, "\n  ") + "\n\"\"\"")
}
