package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"edgecep/detect/words"
	"edgecep/internal/testkit"
)

// variation is one change from the base case: the overheat rule, 1,000 devices and short JSON payloads.
type variation struct {
	name    string
	rules   string
	devices int
	format  format
	// line, if set, is how a capture holds the readings.
	line lineWriter
	// divisor shrinks the input of a case that is slow by nature.
	divisor int
	// replayOnly marks a kind of capture, which run never reads.
	replayOnly bool
}

func ruleOf(keys string) string { return "[[rule]]\nname = \"rule\"\n" + keys + "\n" }

// withOthers adds 499 rules that never match to the overheat rule. when has a place for the rule's number.
func withOthers(when string) string {
	var rules strings.Builder
	for i := range 499 {
		fmt.Fprintf(&rules, "[[rule]]\nname = \"other-%d\"\ntimes = 3\nwithin = \"5m\"\nwhen = \""+when+"\"\n", i, 1000+i)
	}
	return overheatRule + rules.String()
}

var variations = []variation{
	{name: "base: one sequence rule, 1,000 devices, JSON"},
	{name: "rule: alarm with cooldown", rules: overheatRule + "clear = \"temperature < 75\"\ncooldown = \"10m\"\n"},
	{name: "rule: open loop", rules: ruleOf(`within = "1d"
		step = [{ name = "fine", when = "voltage >= 3", times = "5+" }, { name = "low", when = "voltage < 3" }]`)},
	{name: "rule: absence", rules: ruleOf(`within = "10s"
		step = [{ name = "hot", when = "temperature > 80" }, { name = "cool", when = "temperature < 75", link = "not_followed_by" }]`)},
	{name: "rule: prev", rules: ruleOf(`when = "temperature > prev(temperature) + 45"`)},
	{name: "rule: one key for all devices", rules: ruleOf("key = \"site\"\nwhen = \"temperature > 80\"\ntimes = 3\nwithin = \"5m\""),
		format: format{input: "[[input]]\ntopic = \"{site}/{device}/telemetry\"\ntime = \"ts\"\n", encode: plainJSON.encode}},
	{name: "rule: for", rules: ruleOf("when = \"temperature > 80\"\nfor = \"4s\"")},
	{name: "rule: silent", rules: overheatRule + ruleOf(`silent = "1h"`)},
	{name: "rule: tumbling window", rules: ruleOf("window = { size = \"20s\" }\nwhen = \"avg(temperature) > 70\"")},
	{name: "rule: sliding window", rules: ruleOf("window = { size = \"2m\", slide = \"10s\" }\nwhen = \"max(temperature) > 95\"")},
	{name: "rule: session window", rules: ruleOf("window = { gap = \"30s\" }\nwhen = \"max(temperature) > 80\"")},
	{name: "500 rules, on fields that never come", rules: withOthers("channel%d > 80")},
	{name: "500 rules, on one field", rules: withOthers("temperature > %d"), divisor: 5},
	{name: "10 devices", devices: 10},
	{name: "100,000 devices", devices: 100_000},
	{name: "payload: 100 B", format: paddedJSON(100)},
	{name: "payload: 10 KB", format: paddedJSON(10_000), divisor: 10},
	{name: "format: bare value", format: bareValue, line: bareValue.arrivalLine},
	{name: "format: CBOR", format: plainCBOR},
	{name: "format: SenML", format: senML},
	{name: "format: Influx line", format: influx},
	{name: "format: Sparkplug B", format: sparkplug},
	{name: "capture: with arrival times", line: plainJSON.arrivalLine, replayOnly: true},
	{name: "capture: CSV table", line: tableLine, replayOnly: true},
}

func matrixRows(options) (rows []row) {
	for _, v := range variations {
		rows = append(rows, row{v.name, v.withDefaults().measure})
	}
	return rows
}

func (v variation) withDefaults() variation {
	if v.format.encode == nil {
		v.format = plainJSON
	}
	if v.line == nil {
		v.line = v.format.line
	}
	v.rules, v.devices, v.divisor = cmp.Or(v.rules, overheatRule), cmp.Or(v.devices, 1000), cmp.Or(v.divisor, 1)
	return v
}

func (v variation) readings(b bench, count int) []reading {
	return fleet{v.devices, 2 * time.Second, bursty}.readings(b.seed, b.scaled(count/v.divisor))
}

func microsEach(used usage, readings []reading) string {
	return fmt.Sprintf("%.2f", used.cpu.Seconds()*1e6/float64(len(readings)))
}

func (v variation) measure(b bench) []string {
	few, many := v.readings(b, 50_000), v.readings(b, 500_000)
	short, _ := b.replay(v.format.input+v.rules, few, v.line)
	long, alerts := b.replay(v.format.input+v.rules, many, v.line)
	// The rules added to the overheat rule never match. Keys added to it change what is due.
	if rest, ok := strings.CutPrefix(v.rules, overheatRule); ok && (rest == "" || strings.HasPrefix(rest, "[[rule]]")) {
		b.requireAlerts(alerts, overheatsDue(many))
	} else if alerts == 0 {
		b.Fatal("the rule never matched")
	}
	cells := []string{microsEach(short, few), microsEach(long, many), mebibytes(long.peak), words.Grouped(alerts)}
	if v.replayOnly {
		return append(cells, "", "")
	}
	return append(cells, v.measureRun(b)...)
}

func (v variation) measureRun(b bench) []string {
	broker := testkit.StartMosquitto(b, unlimitedQueue).Broker
	agent, readings := b.startAgent(broker, v.format.input+v.rules), v.readings(b, max(20_000, v.devices))
	before := b.usageOf(agent.PID())
	b.publishReadings(broker, 10_000/v.divisor, v.format, readings)
	used := b.settle(agent.PID())
	b.requireReadings(agent, len(readings))
	used.cpu -= before.cpu
	return []string{microsEach(used, readings), mebibytes(used.peak)}
}
