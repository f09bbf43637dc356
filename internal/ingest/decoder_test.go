package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"edgecep/detect/expr"
)

const plain = `topic = "s/{device}"` + "\n"

func TestValues(t *testing.T) {
	runScenarios(t, []scenario{
		{"numbers", plain, "#n", []step{
			{"s/a", `{"n":"2.9"}`, "a n=2.9"},
			{"s/a", `{"n":" +007 "}`, "a n=7"},
			{"s/a", `{"n":-1.5E2}`, "a n=-150"},
			{"s/a", `{"n":1,"n":2}`, "a n=2"},
			{"s/a", `{"n":null}`, "a"}, {"s/a", `{"n":"NaN"}`, "a"}, {"s/a", `{"n":"None"}`, "a"}, {"s/a", `{"n":""}`, "a"},
			{"s/a", `{"n":"-inf"}`, "a"}, {"s/a", `{"n":1e999}`, "a"}, {"s/a", `{"n":-Infinity}`, "a"},
			{"s/a", `{"x":nan,"n":3}`, "a n=3"},
			{"s/a", `{"n":"2N.5"}`, "a; 1 invalid_value"},
			{"s/a", `{"n":"0x10"}`, "a; 1 invalid_value"},
			{"s/a", `{"n":{"v":1}}`, "a; 1 invalid_value"},
		}},
		{"text keeps its spelling", `topic = "s"` + "\n" + `device = "id"`, "k", []step{
			{"s", `{"id":"007","k":"007"}`, "007 k='007'"},
			{"s", `{"id":12345678901234567891,"k":9007199254740993}`, "12345678901234567891 k='9007199254740993'"},
			{"s", `{"\u0069d":"a\/\u00e9","k":true}`, "a/é k=true"},
			{"s", `{"id":"a","k":"` + strings.Repeat("x", maxTextBytes+1) + `"}`, "a; 1 invalid_value"},
			{"s", `{"id":"` + strings.Repeat("x", maxNameBytes+1) + `"}`, "undecodable"},
			{"s", `{"k":1}`, "undecodable"},
		}},
		{"None is a word where text is wanted", plain, "'fault other", []step{{"s/a", `{"fault":"None","other":"None"}`, "a fault='None'"}}},
		{"conversions in order", plain + `missing = { t = [32768] }
			int16 = "t"
			scale = { t = 0.1, v = 0.001, k = 3 }
			unit = { f = "F" }
			valid = { t = [-10, 0.3] }`, "#t #v #f k", []step{
			{"s/a", `{"t":65481,"v":2610,"f":46.4,"k":"2"}`, "a f=8 k=6 t=-5.5 v=2.61"},
			{"s/a", `{"t":3,"k":"text"}`, "a k='text' t=0.3"},
			{"s/a", `{"t":4}`, "a; 1 invalid_value"},
			{"s/a", `{"t":32768,"v":1}`, "a v=0.001; 1 invalid_value"},
		}},
		{"a unit in the payload", plain + `unit = { t = "{u}" }`, "#t", []step{
			{"s/a", `{"t":50,"u":"°F"}`, "a t=10"}, {"s/a", `{"t":50}`, "a t=50"}, {"s/a", `{"t":50,"u":"Ré"}`, "a; 1 invalid_value"},
		}},
		{"paths", plain + `fields = { first = ["x", "y"] }`, "a.b.c list.1 first", []step{
			{"s/a", `{"a":{"b":{"c":1}},"list":[5,6],"y":2,"x":3}`, "a a.b.c=1 first=3 list.1=6"},
			{"s/a", `{"a.b.c":1,"list":"[5,6]","y":2,"x":null}`, "a a.b.c=1 first=2 list.1=6"},
			{"s/a", `{"a":{"b/c":1},"first":9}`, "a a.b.c=1"},
			{"s/a", `{"z":{"x":1},"a":"{broken"}`, "a"},
		}},
	})
}

func TestBareValues(t *testing.T) {
	runScenarios(t, []scenario{
		{"named", `topic = "s/{device}/{field}"`, "#t door", []step{
			{"s/a/t", "83\r\n", "a t=83"}, {"s/a/t", "83\x00", "a t=83"}, {"s/a/t", `"83"`, "a t=83"}, {"s/a/t", "nan", "a"},
			{"s/a/t", "83 C", "a; 1 invalid_value"}, {"s/a/door", "wide open", "a door='wide open'"}, {"s/a/other", "1", "a"},
			{"s/a/t", "\x01\xff", "undecodable"}, {"s/a/t", "", "ignored"},
		}},
		{"with no device", `topic = "s/#"`, "#value", []step{{"s/a/b", "81.2", "s/a/b value=81.2"}}},
		{"that nothing reads", plain, "#t", []step{{"s/a", "81.2", "a; 1 unread_bare_value"}}},
		{"as a heartbeat", plain + `format = "value"`, "#t", []step{{"s/a", "alive", "a"}}},
		{"where a time is due", plain + `time = "ts"`, "#t", []step{{"s/a", "oops", "undecodable"}}},
	})
}

func TestBatches(t *testing.T) {
	const timed = `topic = "s"` + "\n" + `device = "id"` + "\n" + `time = "t"` + "\n"
	runScenarios(t, []scenario{
		{"top-level array", timed, "#v", []step{
			{"s", `[{"id":"a","t":1772442902,"v":1},{"id":"c"},{"id":7,"t":1772442901,"v":2},3,{},{"id":"b","t":1772442901}]`, "7@1 v=2; b@1; a@2 v=1; c@?; 2 bad_element"},
			{"s", `[]`, "ignored"},
		}},
		{"each", timed + `each = "up.rows"`, "#v", []step{
			{"s", `{"up":{"rows":[{"id":"a","t":1772442900,"v":1}]}}`, "a@0 v=1"},
			{"s", `[{"up":{"rows":{"id":"a","t":1772442900}}},{}]`, "a@0; 1 bad_element"},
			{"s", `{"rows":[]}`, "undecodable"},
		}},
		{"envelope and rows", `topic = "{site}"
			each = "zones.{zone}"
			device = ["site", "$.id"]
			time = "0"
			fields = { v = "1", rssi = "$.rssi" }`, "#v rssi zone site", []step{
			{"x", `{"zones":{"n":[[1772442901,5]],"s":[[1772442900,6]]},"id":"a","rssi":-9}`, "x/a@0 rssi=-9 site='x' v=6 zone='s'; x/a@1 rssi=-9 site='x' v=5 zone='n'"},
		}},
		{"records", timed + `name = "n"` + "\n" + `value = "v"`, "#x #y", []step{
			{"s", `[{"id":"a","t":1772442900,"n":"x","v":1},{"id":"b","t":1772442900,"n":"z","v":1},{"id":"a","t":1772442900,"n":"y","v":2},
				{"id":"a","t":1772442900,"n":"x","v":3},{"id":"a","t":1772442999,"n":"z","v":0},{"id":"a"}]`, "a@0 x=1 y=2; a@0 x=3; b@0; 1 bad_element"},
		}},
		{"records share their topic's fields", `topic = "{site}/{device}"
			format = "senml"`, "#x #y site", []step{
			{"s/a", `[{"n":"x","v":1},{"n":"y","v":2}]`, "a site='s' x=1 y=2"},
			{"s/a", `[{"n":"x","v":5},{"n":"x","v":5}]`, "a site='s' x=5; a site='s' x=5"},
		}},
	})
}

func TestAnElementsHashDoesNotDependOnItsBatch(t *testing.T) {
	r := newRig(t, plain, "#v")
	r.describe("s/a", `[{"v":1},{"v":2}]`)
	one, two := r.message.Readings[0].Hash, r.message.Readings[1].Hash
	r.describe("s/a", `[ {"v":2}, {"v":3} ]`)
	if one == two || r.message.Readings[0].Hash != two {
		t.Errorf("hashes %x and %x, then %x", one, two, r.message.Readings[0].Hash)
	}
}

func TestNoPrefixOfJSONIsARead(t *testing.T) {
	const whole = `{"a":[1,{"b":"x\"y"},true],"voltage":2.95e0 }`
	r := newRig(t, plain, "#voltage")
	for end := 1; end < len(whole); end++ {
		r.expect(t, step{"s/a", whole[:end], "undecodable"})
	}
	r.expect(t, step{"s/a", "\ufeff" + whole + "\r\n\x00", "a voltage=2.95"}, step{"s/a", whole + whole, "undecodable"})
}

func TestLimits(t *testing.T) {
	r := newRig(t, plain, "#value")
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	r.expect(t,
		step{"s/a", nested(DefaultMaxDepth), "a"},
		step{"s/a", nested(DefaultMaxDepth + 1), "undecodable"},
		step{"s/a", strings.Repeat("[", 200_000), "undecodable"},
		step{"s/a", "1" + strings.Repeat(" ", DefaultMaxPayload), "undecodable"},
	)
	outcome := r.Decode("s/a", "["+strings.Repeat("1,", maxReadings+2)+"1]", now, &r.message)
	if len(r.message.Readings) != maxReadings || len(outcome.Losses) != 1 || outcome.Losses[0].Count != 3 {
		t.Errorf("%d readings, %+v", len(r.message.Readings), outcome)
	}
}

func TestOneStreamJoinsADevicesTopics(t *testing.T) {
	r := newRig(t, `topic = "+/{device}"`+"\none_stream = true", "")
	r.describe("hall/a", "{}")
	first := r.message.Topic
	if r.describe("yard/a", "{}"); r.message.Topic != first {
		t.Errorf("streams %q and %q", first, r.message.Topic)
	}
}

func TestUntimed(t *testing.T) {
	r := newRig(t, `preset = "zigbee2mqtt"`, "")
	for payload, want := range map[string]bool{`{}`: true, `{"last_seen":1772442900}`: false} {
		if got := r.Decode("zigbee2mqtt/a", payload, now, &r.message).Untimed; got != want {
			t.Errorf("%s: Untimed is %v", payload, got)
		}
	}
}

func TestAllFieldsAreNamedAsRulesReadThem(t *testing.T) {
	r := &rig{Decoder: New(resolve(t, `preset = "thingsboard-gateway"
		[[input]]
		topic = "s/{site}/{device}/{field...}"
		[[input]]
		topic = "senml"
		format = "senml"`), expr.NewSchema(), Options{AllFields: true})}
	r.expect(t,
		step{"v1/gateway/telemetry", `{"A":[{"ts":1772442900,"values":{"t":1,"l":[2]}}]}`, "A@0 l.0=2 t=1"},
		step{"s/x/a/dc/0", "5", "a dc.0=5 site='x'"},
		step{"senml", `[{"bn":"b","n":"p","v":1},{"n":"q","vs":"z"}]`, "b p=1 q='z'"},
	)
	for i := range 2 * maxLearntFields / 100 {
		var keys []string
		for j := range 100 {
			keys = append(keys, fmt.Sprintf(`"k%d_%d":1`, i, j))
		}
		r.describe("s/x/a/f", "{"+strings.Join(keys, ",")+"}")
	}
	if r.schema.Len() != maxLearntFields {
		t.Errorf("%d fields", r.schema.Len())
	}
}

func TestCell(t *testing.T) {
	r := newRig(t, plain+"valid = { t = [0, 9] }\nmissing = { t = [8] }", "#t")
	var got []string
	for _, text := range []string{" 5 ", "", "nan", "10", "8", "x"} {
		value, ok := r.Cell(1, text)
		got = append(got, fmt.Sprint(value, ":", ok))
	}
	if want := []string{"5:true", ":true", ":true", ":false", ":false", ":false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestACellIsRefusedOnlyIfEveryInputWouldRefuseIt(t *testing.T) {
	first := plain + "valid = { t = [-55, 60] }\n[[input]]\ntopic = 'boilers/{device}'\n"
	for second, want := range map[string][2]bool{"": {true, true}, "valid = { t = [0, 200] }": {true, false}} {
		r := newRig(t, first+second, "#t")
		_, hot := r.Cell(1, "95")
		if _, broken := r.Cell(1, "-127"); [2]bool{hot, broken} != want {
			t.Errorf("beside %q: 95 taken %v, -127 taken %v", second, hot, broken)
		}
	}
}

func TestProblemsNameTheirKeyAndCause(t *testing.T) {
	for keys, want := range map[string]string{
		``:                                      "topic: an input needs a topic",
		`topic = "a/#/b"`:                       "topic: must be the last level",
		`topic = "a/{device...}/b"`:             "topic: must be the last level",
		`topic = "a/dev-{device}"`:              "topic: whole level",
		`topic = "{device}/a/{device}"`:         "topic: neighbouring",
		`preset = "tasmoda"`:                    "preset: tasmota",
		plain + `format = "xml"`:                "format: cbor, influx",
		plain + `exclude = "a+"`:                "exclude: whole level",
		plain + `timezone = "Berlin"`:           "timezone: Europe/Berlin",
		plain + `valid = { t = [9, 1] }`:        "valid: [lowest, highest]",
		plain + `valid = { t = [9] }`:           "valid: [lowest, highest]",
		plain + `scale = { t = 0 }`:             "scale: other than 0",
		plain + `unit = { t = "Fahrenheit" }`:   `unit: "F"`,
		plain + `fields = { t = "*.*" }`:        "fields: more than one wildcard",
		plain + `fields = { device = "id" }`:    `fields: device = "PATH"`,
		plain + `name = "n"`:                    "name: needs value",
		plain + `ignore = { site = ["north"] }`: "ignore: no level {site}",
	} {
		_, problems := parseInputs(t, keys)[0].Resolve()
		key, cause, _ := strings.Cut(want, ": ")
		if len(problems) != 1 || problems[0].Key != key || !strings.Contains(problems[0].Text, cause) {
			t.Errorf("%s: got %v, want %s", keys, problems, want)
		}
	}
}
