package replay

import (
	"fmt"
	"strings"
	"testing"
)

// captured turns lines of "SECONDS TOPIC PAYLOAD" into mosquitto_sub's, with NOW standing for that Unix time.
func captured(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		var seconds float64
		var topic, payload string
		_, _ = fmt.Sscan(line, &seconds, &topic, &payload)
		now := fmt.Sprintf("%.2f", start+seconds)
		fmt.Fprintf(&text, `{"tst":%s,"topic":%q,"payload":%q}`+"\n", now, topic, strings.ReplaceAll(payload, "NOW", now))
	}
	return text.String()
}

func TestAValueThatIsSentTwiceCountsOnce(t *testing.T) {
	const (
		event  = `s/events/rpc {"params":{"ts":NOW,"temperature:0":{"tC":9},"humidity:0":{"rh":50}}}`
		status = `s/status/temperature:0 {"id":0,"tC":9}`
		load   = `s/events/rpc {"params":{"ts":NOW,"switch:0":{"apower":2000}}}`
		sag    = `s/status/switch:0 {"apower":2000,"voltage":190}`
		radio  = `/events {"model":"s","temperature_C":9}`
		zigbee = `zigbee2mqtt/s {"temperature":9,"linkquality":`
	)
	for name, c := range map[string]struct {
		preset, when string
		lines        []string
	}{
		"event first":    {"shelly-gen2", "temperature > 8", []string{"0 " + event, "0.1 " + status, "60 " + event, "60.1 " + status}},
		"status first":   {"shelly-gen2", "temperature > 8", []string{"0 " + status, "3 " + event, "60 " + status, "63 " + event}},
		"only events":    {"shelly-gen2", "temperature > 8", []string{"59 " + event, "60 " + event}},
		"only status":    {"shelly-gen2", "temperature > 8", []string{"59 " + status, "60 " + status}},
		"one, the other": {"shelly-gen2", "temperature > 8", []string{"54 " + status, "60 " + event}},
		"what changed":   {"shelly-gen2", "power > 1000", []string{"0 " + load, "0.1 " + sag, "60 " + load, "60.1 " + sag}},
		"the rest":       {"shelly-gen2", "voltage < 200 or power > 9000", []string{"0 " + load, "0.1 " + sag, "60 " + load, "60.1 " + sag}},
		"two receivers":  {"rtl_433", "temperature > 8", []string{"0 rtl_433/a" + radio, "0.2 rtl_433/b" + radio, "60 rtl_433/b" + radio}},
		"whole state":    {"zigbee2mqtt", "temperature > 8", []string{"0 " + zigbee + "1}", "0.1 " + zigbee + "2}", "60 " + zigbee + "1}"}},
	} {
		t.Run(name, func(t *testing.T) {
			rules := fmt.Sprintf("[[input]]\npreset = %q\n[[rule]]\nname = \"twice\"\nwhen = %q\ntimes = 2\n", c.preset, c.when)
			replayed(t, rules, captured(c.lines...), Options{}).expect(t, "twice s alert 60")
		})
	}
}
