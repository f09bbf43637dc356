package ingest

import (
	"slices"
	"testing"

	"github.com/BurntSushi/toml"
)

func TestPresetsUseOnlyKnownKeysAndResolve(t *testing.T) {
	all := Presets()
	if len(all) != 12 {
		t.Errorf("%d presets", len(all))
	}
	for _, preset := range all {
		meta, err := toml.DecodeFS(presetFiles, "presets/"+preset.Name+".toml", &Preset{})
		// Sources checks the tables in its lists itself, unknown to the library.
		unknown := slices.DeleteFunc(meta.Undecoded(), func(key toml.Key) bool { return key[1] == "fields" })
		if err != nil || len(unknown) > 0 {
			t.Errorf("%s: %v %v", preset.Name, err, unknown)
		}
		if inputs, problems := (Input{Preset: preset.Name}).Resolve(); problems != nil || len(inputs) != len(preset.Inputs) {
			t.Errorf("%s: %d inputs, %v", preset.Name, len(inputs), problems)
		}
	}
}

const usual = "#temperature #voltage"

func TestTasmota(t *testing.T) {
	const topic = "tele/t/SENSOR"
	runScenarios(t, []scenario{
		{"sensors", `preset = "tasmota"`, usual, []step{
			{topic, `{"Time":"2026-03-02T10:15:00","DS18B20":{"Id":"01","Temperature":61.3},"TempUnit":"C"}`, "t temperature=61.3"},
			{topic, `{"Time":"2026-03-02T10:15:05+01:00","SHT3X-0x44":{"Temperature":46.4},"TempUnit":"F"}`, "t@5 temperature=8"},
			{topic, `{"ESP32":{"Temperature":52},"BME280":{"Temperature":4}}`, "t temperature=4"},
			{topic, `{"ESP32":{"Temperature":52}}`, "t"},
			{topic, `{"ENERGY":{"Voltage":231}}`, "t voltage=231"},
			{topic, `{"ENERGY":{"Voltage":[231,190]}}`, "t; t/0 voltage=231; t/1 voltage=190"},
			{topic, `{"ZbReceived":{"0x1":{"Temperature":9},"0x2":{"BatteryVoltage":2.9}}}`, "0x1 temperature=9; 0x2 voltage=2.9"},
			{"tele/t/LWT", "Offline", "no input"},
		}},
		{"probes keep their names when one fails", `preset = "tasmota"`, usual, []step{
			{topic, `{"DS18B20-1":{"Temperature":118.4},"DS18B20-2":{"Temperature":96.8},"TempUnit":"F"}`, "t temperature=48; t/DS18B20-2 temperature=36"},
			{topic, `{"DS18B20-2":{"Temperature":36}}`, "t; t/DS18B20-2 temperature=36"},
			{topic, `{"AM2301":{"Temperature":3},"BMP280":{"Temperature":20}}`, "t temperature=3; t/BMP280 temperature=20"},
			{topic, `{"AM2301":{"Temperature":null},"BMP280":{"Temperature":20}}`, "t; t/BMP280 temperature=20"},
		}},
		{"overrides", `preset = "tasmota"
			topic = "{device}/tele/SENSOR"
			timezone = "Europe/Berlin"
			fields = { temperature = "DS18B20-2.Temperature" }`, usual, []step{
			{"t/tele/SENSOR", `{"Time":"2026-03-02T10:15:00","DS18B20-1":{"Temperature":1},"DS18B20-2":{"Temperature":50},"ENERGY":{"Voltage":9},"TempUnit":"F"}`, "t@0 temperature=10 voltage=9"},
			{topic, `{}`, "no input"},
		}},
		{"time switched off", "preset = \"tasmota\"\ntime = \"\"", usual, []step{{topic, `{"Time":"2026-03-02T09:15:00Z"}`, "t"}}},
	})
}

func TestATimeOfDigitsAloneIsADate(t *testing.T) {
	newRig(t, "topic = \"{device}\"\ntime = \"t\"\ntimezone = \"+01:00\"", usual).expect(t,
		step{"a", `{"t":"20260302101505"}`, "a@5"}, step{"a", `{"t":20260302101506}`, "a@6"}, step{"a", `{"t":20260302101507}`, "a@7"})
}

func TestUnknownZoneIsUTCWithoutAnArrivalTime(t *testing.T) {
	r := newRig(t, `preset = "tasmota"`, usual)
	r.message.NoArrival = true
	r.expect(t, step{"tele/t/SENSOR", `{"Time":"2026-03-02T10:15:00"}`, "t@3600"})
}

func TestPresetsGiveCelsiusAndVolts(t *testing.T) {
	runScenarios(t, []scenario{
		{"zigbee2mqtt", `preset = "zigbee2mqtt"`, usual, []step{
			{"zigbee2mqtt/Barn/room 2", `{"temperature":3.9,"voltage":3005}`, "Barn/room 2 temperature=3.9 voltage=3.005"},
			{"zigbee2mqtt/plug", `{"voltage":231,"device_temperature":40,"last_seen":null}`, "plug voltage=231"},
			{"zigbee2mqtt/plug/set", `{"temperature":99}`, "ignored"},
			{"zigbee2mqtt/plug/availability", `online`, "ignored"},
			{"zigbee2mqtt/button/action", `single`, "ignored"},
			{"zigbee2mqtt/bridge/devices", `[{"temperature":99}]`, "ignored"},
			{"zigbee2mqtt/cellar/temperature", `6.35`, "undecodable"},
		}},
		{"zigbee2mqtt moved and scaled by hand", `preset = "zigbee2mqtt"
			topic = "site/z2m/{device...}"
			scale = { voltage = 0.001 }`, usual, []step{
			{"site/z2m/a", `{"voltage":2610}`, "a voltage=2.61"},
			{"site/z2m/bridge/state", `{"state":"online"}`, "ignored"},
		}},
		{"shelly", `preset = "shelly"`, usual + " #battery", []step{
			{"shellies/s/sensor/temperature", "19.62", "s temperature=19.62"},
			{"shellies/s/sensor/battery", "80", "s battery=80"},
			{"shellies/s/ext_temperature/0", "-18.4", "s temperature=-18.4"},
			{"shellies/s/ext_temperature/1", "4", "s; s/ext_temperature/1 temperature=4"},
			{"shellies/s/ext_temperature/0", "999", "s; 1 invalid_value"},
			{"shellies/s/ext_temperature_f/0", "40", "s"},
			{"shellies/s/temperature", "55", "s"},
			{"shellies/s/emeter/2/voltage", "228", "s; s/emeter/2/voltage voltage=228"},
			{"shellies/s/relay/0/command", "on", "ignored"},
			{"shellies/announce", `{"id":"s"}`, "no input"},
		}},
		{"shelly-gen2", `preset = "shelly-gen2"`, usual, []step{
			{"s/events/rpc", `{"params":{"ts":1772442900.25,"devicepower:0":{"battery":{"V":5.71}},"temperature:0":{"tC":4.5,"tF":40.1}}}`, "s@0.25 temperature=4.5 voltage=5.71"},
			{"s/events/rpc", `{"params":{"ts":1772442900,"temperature:101":{"tC":7}}}`, "s@0; s/temperature:101@0 temperature=7"},
			{"s/status/switch:0", `{"voltage":228.7,"temperature":{"tC":47}}`, "s voltage=228.7"},
			{"s/status/switch:1", `{"voltage":228.7}`, "s; s/switch:1 voltage=228.7"},
			{"s/status/temperature:0", `{"tC":3}`, "s temperature=3"},
			{"s/status/temperature:0", `{"tC":3}`, "s temperature=3"},
			{"s/events/rpc", `{"params":{"temperature:0":{"tC":3}}}`, "ignored; 1 repeat"},
			{"s/events/rpc", `{"params":{"temperature:0":{"tC":3},"switch:0":{"voltage":230}}}`, "s voltage=230; 1 repeat"},
			{"t/events/rpc", `{"params":{"temperature:0":{"tC":3}}}`, "t temperature=3"},
			{"other/status/x", `{"online":true}`, "ignored"},
		}},
		{"shelly-gen2 meters", `preset = "shelly-gen2"`, "#power #current", []step{
			{"a/status/em1:0", `{"act_power":950,"current":4}`, "a current=4 power=950"},
			{"a/status/em1:1", `{"act_power":20}`, "a; a/em1:1 power=20"},
			{"b/status/em:0", `{"a_act_power":1,"total_act_power":420,"total_current":2}`, "b current=2 power=420"},
		}},
		{"esphome", `preset = "esphome"`, usual + " door", []step{
			{"e/sensor/temperature/state", "-19.3", "e temperature=-19.3"},
			{"e/binary_sensor/door/state", "ON", "e door='ON'"},
			{"e/status", "offline", "no input"},
		}},
		{"rtl_433", `preset = "rtl_433"`, usual, []step{
			{"rtl_433/gw/events", `{"time":"2026-03-02 10:15:00","model":"M","id":7,"temperature_F":14,"battery_mV":2900}`, "M/7 temperature=-10 voltage=2.9"},
			{"rtl_433/events", `{"model":"M","channel":"A","id":7,"temperature_1_C":1,"temperature_2_C":2}`, "M/A/7 temperature=1; M/A/7/temperature_2_C temperature=2"},
			{"rtl_433/gw/devices/M/7/temperature_C", "1", "no input"},
		}},
		{"ttn", `preset = "ttn"`, usual + " #level", []step{
			{"v3/a@ttn/devices/d/up", `{"received_at":"2026-03-02T09:15:00Z","uplink_message":{"decoded_payload":{"BatV":3.05,"TempC_SHT":12.4,"level":2}}}`, "d@0 level=2 temperature=12.4 voltage=3.05"},
		}},
		{"chirpstack", `preset = "chirpstack"`, usual + " #batteryLevel", []step{
			{"application/a/device/d/event/up", `{"time":"2026-03-02T09:15:00Z","object":{"temperature":-20,"time":5}}`, "d@0 temperature=-20"},
			{"application/a/device/d/event/status", `{"externalPowerSource":true,"batteryLevel":0}`, "d; 1 invalid_value"},
			{"application/a/device/d/event/status", `{"batteryLevelUnavailable":false,"batteryLevel":0}`, "d batteryLevel=0"},
			{"application/a/device/d/event/txack", `{}`, "no input"},
		}},
		{"victron", `preset = "victron"`, usual, []step{
			{"N/p/battery/288/Dc/0/Voltage", `{"value":12.5}`, "p/battery/288 voltage=12.5"},
			{"N/p/temperature/24/Temperature", `{"value":4}`, "p/temperature/24 temperature=4"},
			{"N/p/battery/288/ProductName", `{"value":"BMV"}`, "ignored"},
		}},
		{"thingsboard-gateway", `preset = "thingsboard-gateway"`, usual, []step{
			{"v1/gateway/telemetry", `{"A":[{"temperature":1}],"B":{"temperature":2}}`, "A temperature=1; B temperature=2"},
		}},
		{"thin-edge", `preset = "thin-edge"`, usual, []step{
			{"te/device/m///m/", `{"temperature":{"temperature":26},"voltage":{"L1":229,"L3":187}}`, "m temperature=26; m/L1 voltage=229; m/L3 voltage=187"},
			{"te/device/m///m/env/meta", `{"temperature":{"unit":"C"}}`, "no input"},
		}},
		{"telegraf", `preset = "telegraf"`, usual, []step{
			{"telegraf/gw/probe", "probe,host=gw,unit=a temperature=4 1772442900000000000\ncpu,host=gw idle=99\n", "gw/a@0 temperature=4"},
			{"telegraf/gw/probe", `{"fields":{"temperature":4},"name":"probe","tags":{"host":"gw","unit":"a"},"timestamp":1772442900}`, "gw/a@0 temperature=4"},
		}},
	})
}

func TestAPresetsKeysAreOverriddenInEachOfItsInputs(t *testing.T) {
	var got []string
	for _, in := range resolve(t, "preset = \"rtl_433\"\ndedupe = \"5s\"") {
		got = append(got, in.Topic+" "+in.Dedupe+" "+in.TimePath())
	}
	if want := []string{"rtl_433/+/events 5s time", "rtl_433/events 5s time"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
