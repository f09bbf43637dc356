package discover

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"edgecep/internal/ingest"
)

// The payload keys that usually give a reading's time and device, the likeliest first, in lower case and without _ or -.
var (
	timeKeys   = strings.Fields("ts timestamp time datetime eventtime measuredat lastseen receivedat createdat epoch unixtime t")
	deviceKeys = strings.Fields(`device deviceid devicename deveui sensor sensorid node nodeid machineid assetid meterid stationid
		serial serialnumber sn imei mac id`)
	unjoin = strings.NewReplacer("_", "", "-", "")
)

// payloadsToStudy is how many of a group's messages are searched for those keys.
const payloadsToStudy = 2000

// element is one object of a JSON payload.
type element struct {
	topic string
	keys  map[string]member
}

// member is a value with its path as the payload spells it.
type member struct {
	path  string
	value gjson.Result
}

// findPaths sets an input's each, time and device from its JSON payloads.
func findPaths(input *drafted, messages []message) {
	input.Each = findEach(gjson.Parse(messages[0].payload))
	var elements []element
	for _, m := range messages[:min(len(messages), payloadsToStudy)] {
		root := gjson.Parse(m.payload)
		if input.Each != nil {
			root = root.Get(gjson.Escape(input.Each[0]))
		}
		for _, object := range root.Array() {
			e := element{m.topic, map[string]member{}}
			e.note(object, "")
			elements = append(elements, e)
		}
	}
	findTime(input, elements)
	findDevice(input, elements)
}

// findEach returns the key of a list of objects that have times of their own.
func findEach(root gjson.Result) (each ingest.List) {
	if !root.IsObject() {
		return nil
	}
	root.ForEach(func(key, value gjson.Result) bool {
		if value.IsArray() && isPlainKey(key.Str) {
			first := element{keys: map[string]member{}}
			first.note(value.Get("0"), "")
			if slices.ContainsFunc(timeKeys, func(key string) bool { return isRecentTime(first.keys[key].value) }) {
				each = ingest.List{key.Str}
			}
		}
		return each == nil
	})
	return each
}

// note lists an object's keys, and those of the objects directly inside it where they do not clash.
func (e element) note(object gjson.Result, prefix string) {
	if !object.IsObject() {
		return
	}
	object.ForEach(func(key, value gjson.Result) bool {
		name := unjoin.Replace(strings.ToLower(key.Str))
		_, taken := e.keys[name]
		switch {
		case !isPlainKey(key.Str):
		case value.IsObject() && prefix == "":
			e.note(value, key.Str+".")
		case value.Type != gjson.JSON && (prefix == "" || !taken):
			e.keys[name] = member{prefix + key.Str, value}
		}
		return true
	})
}

// isPlainKey reports whether a key can be part of a path without being taken for more than a name.
func isPlainKey(key string) bool {
	return key != "" && strings.TrimFunc(key, func(r rune) bool { return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) }) == ""
}

func spelling(value gjson.Result) string { return cmp.Or(value.Str, value.Raw) }

// isRecentTime tells a time from an uptime or a temperature.
func isRecentTime(value gjson.Result) bool {
	t, _, ok := ingest.ParseTime(spelling(value), time.UTC)
	year := time.UnixMicro(t).Year()
	return ok && year >= 2010 && year < 2100
}

func findTime(input *drafted, elements []element) {
	for _, key := range timeKeys {
		at := slices.IndexFunc(elements, func(e element) bool { return isRecentTime(e.keys[key].value) })
		if at < 0 {
			continue
		}
		found := elements[at].keys[key]
		input.Time = &found.path
		if slices.ContainsFunc(elements, func(e element) bool { return e.keys[key].path != found.path }) {
			input.TimeOptional = new(true)
		}
		inUTC, _, _ := ingest.ParseTime(spelling(found.value), time.UTC)
		elsewhere, _, _ := ingest.ParseTime(spelling(found.value), time.FixedZone("", 3600))
		input.localTime = inUTC != elsewhere
		return
	}
}

// findDevice prefers the topic, unless several devices share one or it names none.
func findDevice(input *drafted, elements []element) {
	for _, key := range deviceKeys {
		if len(elements) == 0 || slices.ContainsFunc(elements, func(e element) bool { return e.keys[key].path != elements[0].keys[key].path }) {
			continue
		}
		path, names, topics := elements[0].keys[key].path, map[string]bool{}, map[string]bool{}
		for _, e := range elements {
			names[spelling(e.keys[key].value)], topics[e.topic] = true, true
		}
		// An id that never recurs may number the messages.
		mayCount := key == "id" || key == "sn" || key == "serial"
		numbersMessages := mayCount && len(names) == len(elements)
		shared, sole := len(names) > len(topics), len(topics) == 1 && !strings.Contains(elements[0].topic, spelling(elements[0].keys[key].value))
		if path != "" && !numbersMessages && (shared || sole && !mayCount) {
			input.Device = ingest.List{path}
			return
		}
	}
}
