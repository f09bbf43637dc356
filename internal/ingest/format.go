package ingest

import "cmp"

// format is a payload encoding.
type format struct {
	// parse adds the payload to the decoder's tree and returns its root, or absent if it is about no readings.
	parse func(d *Decoder, payload string) (root int, err error)
	// defaults are the keys that find readings in that tree.
	defaults Input
}

const (
	formatJSON  = "json"
	formatValue = "value"
)

// recordKeys read what addRecord makes.
var recordKeys = Input{Device: List{"device"}, Time: new("time"), TimeOptional: new(true), Name: "name", Value: "value"}

var formats = map[string]format{
	formatJSON:  {parse: (*Decoder).parseText},
	formatValue: {parse: (*Decoder).parseText},
	"cbor":      {parse: (*Decoder).parseCBOR},
	"senml":     {(*Decoder).parseSenML, recordKeys},
	"sparkplug": {(*Decoder).parseSparkplug, Input{Topic: "spBv1.0/#", OneStream: new(true)}.over(recordKeys)},
	"influx": {(*Decoder).parseInflux, Input{
		Each: List{"metrics", ""}, Device: List{"tags"}, ValuesIn: List{"fields", "tags"},
		Time: new("timestamp"), TimeOptional: new(true),
	}},
}

// formatSpellings are the longer names under which the formats are also known.
var formatSpellings = map[string]string{
	"senml-json": "senml", "senml-cbor": "senml", "sparkplug-b": "sparkplug", "influx-line": "influx",
}

func (in Input) withFormatDefaults() Input {
	in.Format = cmp.Or(formatSpellings[in.Format], in.Format, formatJSON)
	return in.over(formats[in.Format].defaults)
}

// addRecord adds one named value, for the formats that are lists of them.
func (t *tree) addRecord(device string, when node, name string, value node, unit string) {
	record := t.add("", node{kind: kindObject})
	t.addSpan("device", kindText, device)
	t.add("time", when)
	t.addSpan("name", kindText, name)
	t.add("value", value)
	if unit != "" {
		t.addSpan("unit", kindText, unit)
	}
	t.finish(record)
}
