package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// format is a way for devices to send readings, and the [[input]] that reads it.
type format struct {
	input  string
	encode func(reading) (topic string, payload []byte)
	binary bool
}

const telemetryInput = "[[input]]\ntopic = \"sensors/{device}/telemetry\"\n"

func telemetryTopic(r reading) string { return fmt.Sprintf("sensors/d%d/telemetry", r.device) }

var plainJSON = paddedJSON(0)

// paddedJSON puts fields that no rule reads before the others, until the payload has about size bytes.
func paddedJSON(size int) format {
	const unpadded = 54
	var padding strings.Builder
	for i := 0; unpadded+padding.Len() < size; i++ {
		fmt.Fprintf(&padding, `"channel%d":%d.5,`, i, i%90)
	}
	return format{input: telemetryInput + "time = \"ts\"\n", encode: func(r reading) (string, []byte) {
		return telemetryTopic(r), fmt.Appendf(nil, `{%s"ts":%d,"temperature":%g,"voltage":%g}`, &padding, r.millis, r.temperature, r.voltage)
	}}
}

var bareValue = format{input: "[[input]]\ntopic = \"sensors/{device}/{field}\"\n", encode: func(r reading) (string, []byte) {
	return fmt.Sprintf("sensors/d%d/temperature", r.device), fmt.Append(nil, r.temperature)
}}

var senML = format{input: "[[input]]\ntopic = \"sensors/#\"\nformat = \"senml\"\n", encode: func(r reading) (string, []byte) {
	return telemetryTopic(r), fmt.Appendf(nil, `[{"bn":"d%d:","bt":%.3f,"n":"temperature","v":%g},{"n":"voltage","v":%g}]`,
		r.device, float64(r.millis)/1000, r.temperature, r.voltage)
}}

var influx = format{input: "[[input]]\ntopic = \"sensors/#\"\nformat = \"influx\"\n", encode: func(r reading) (string, []byte) {
	return telemetryTopic(r), fmt.Appendf(nil, "telemetry,sensor=d%d temperature=%g,voltage=%g %d000000", r.device, r.temperature, r.voltage, r.millis)
}}

var plainCBOR = format{input: plainJSON.input + "format = \"cbor\"\n", binary: true, encode: func(r reading) (string, []byte) {
	payload, _ := cbor.Marshal(struct { // numbers always encode
		Time        int64   `cbor:"ts"`
		Temperature float64 `cbor:"temperature"`
		Voltage     float64 `cbor:"voltage"`
	}{r.millis, r.temperature, r.voltage})
	return telemetryTopic(r), payload
}}

var sparkplug = format{input: "[[input]]\nformat = \"sparkplug\"\n", binary: true, encode: func(r reading) (string, []byte) {
	// Protobuf keys are a field's number and its wire type.
	const timestamp, metrics, name, datatype, doubleValue, double = 1 << 3, 2<<3 | 2, 1<<3 | 2, 4 << 3, 13<<3 | 1, 10
	payload := binary.AppendUvarint([]byte{timestamp}, uint64(r.millis))
	add := func(field string, value float64) {
		metric := append(append([]byte{name, byte(len(field))}, field...), datatype, double, doubleValue)
		metric = binary.LittleEndian.AppendUint64(metric, math.Float64bits(value))
		payload = append(append(payload, metrics, byte(len(metric))), metric...)
	}
	add("temperature", r.temperature)
	add("voltage", r.voltage)
	return fmt.Sprintf("spBv1.0/site/NDATA/d%d", r.device), payload
}}
