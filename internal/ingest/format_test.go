package ingest

import (
	"strings"
	"testing"
)

func formatKeys(name string) string { return "topic = \"t\"\nformat = \"" + name + "\"\n" }

// The encodings are those of RFC 8949, appendix A, each as the value of the key "v".
func TestCBORValues(t *testing.T) {
	r := newRig(t, formatKeys("cbor"), "v v.1 v.b.1 v.3")
	for encoded, want := range map[string]string{
		"00": "v=0", "1818": "v=24", "1903e8": "v=1000", "1a000f4240": "v=1000000", "1b000000e8d4a51000": "v=1000000000000",
		"1bffffffffffffffff": "v='18446744073709551615'", "20": "v=-1", "3903e7": "v=-1000", "3bffffffffffffffff": "v=-18446744073709552000",
		"f93e00": "v=1.5", "f97bff": "v=65504", "f9c400": "v=-4", "fa47c35000": "v=100000", "fb3ff199999999999a": "v=1.1", "fbc010666666666666": "v=-4.1",
		"f97c00": "", "f97e00": "", "faff800000": "", "f6": "", "f7": "", "f8ff": "", "f4": "v=false", "f5": "v=true",
		"6449455446": "v='IETF'", "62c3bc": "v='ü'", "7f657374726561646d696e67ff": "v='streaming'", "4401020304": "v='01020304'", "5f42010243030405ff": "v='0102030405'",
		"c11a514b67b0": "v=1363896240", "c48221196ab3": "v=273.15", "c249010000000000000000": "v='a CBOR big number'",
		"83010203": "v.1=2; 1 invalid_value", "9f018202039f0405ffff": "; 2 invalid_value", "a201020304": "v.1=2 v.3=4; 1 invalid_value",
		"bf61610161629f0203ffff": "v.b.1=3; 1 invalid_value",
	} {
		r.expect(t, step{"t", unhex("a16176" + encoded), strings.Replace(strings.TrimSpace("t "+want), " ;", ";", 1)})
	}
}

func TestCBORMessages(t *testing.T) {
	newRig(t, formatKeys("cbor")+`time = "t"`, "#v").expect(t,
		step{"t", unhex("a2 6174 c1fb41d452d9ec200000 6176 fa40533333"), "t@2013-03-21T20:04:00.5Z v=3.3"},
		step{"t", unhex("d9d9f7 a1 6174 c074323031332d30332d32315432303a30343a30305a"), "t@2013-03-21T20:04:00Z"},
		step{"t", unhex("a1 6176 1903"), "undecodable"},
		step{"t", unhex("a1 6176 01 01"), "undecodable"},
		step{"t", unhex("9b ffffffffffffffff"), "undecodable"},
		step{"t", strings.Repeat("\x81", 1000) + "\x00", "undecodable"},
		step{"t", strings.Repeat("\xc6", 1000) + "\x00", "undecodable"},
	)
}

// The first packs are from sections 5.1.1, 5.1.2 and 6 of RFC 8428.
func TestSenML(t *testing.T) {
	const device = "urn:dev:ow:10e2073a0108006:"
	const series = device + "@2010-06-08T18:01:11.001Z current=1.2; " + device + "@2010-06-08T18:01:15.001Z current=1.6; " +
		device + "@2010-06-08T18:01:16.001Z current=1.7 voltage=120.1"
	newRig(t, formatKeys("senml"), "#voltage #current urn:dev:ow:10e2073a01080063 %RH lon open label #current_sum").expect(t,
		step{"t", `[{"n":"urn:dev:ow:10e2073a01080063","u":"Cel","v":23.1}]`, "t urn:dev:ow:10e2073a01080063=23.1"},
		step{"t", `[{"bn":"` + device + `","bt":1.276020076001e+09,"bu":"A","bver":5,"n":"voltage","u":"V","v":120.1},
			{"n":"current","t":-5,"v":1.2},{"n":"current","t":-1,"v":1.6},{"n":"current","v":1.7}]`, series},
		step{"t", unhex(`84 a7 21 781b75726e3a6465763a6f773a3130653230373361303130383030363a 22 fb41d303a15b001062 23 6141 20 05
			00 67766f6c74616765 01 6156 02 fb405e066666666666
			a3 00 6763757272656e74 06 24 02 fb3ff3333333333333  a3 00 6763757272656e74 06 20 02 fb3ff999999999999a
			a3 00 6763757272656e74 06 00 02 fb3ffb333333333333`), series},
		step{"t", `[{"bn":"d","bt":1772442900,"bu":"%RH","v":20},{"u":"lon","v":24.30621},{"t":60,"v":20.3}]`, "d@0 %RH=20 lon=24.30621; d@60 %RH=20.3"},
		step{"t", `[{"bn":"a","bv":5},{"n":"label","vs":"Machine Room"},{"n":"open","vb":false},{"bn":"b","bs":1,"n":"current","v":0.1,"s":2}]`,
			"a label='Machine Room' open=false; b current=5.1 current_sum=3"},
		step{"t", `[{"n":"current","v":1,"secret_":1}]`, "undecodable"},
		step{"t", `[{"bver":11,"n":"current","v":1}]`, "undecodable"},
		step{"t", `[{"n":"current","t":"soon","v":1}]`, "t@? current=1"},
		step{"t", `{"n":"current","v":1}`, "undecodable"},
	)
}

// The first lines follow the examples of InfluxDB's line protocol reference.
func TestInflux(t *testing.T) {
	newRig(t, formatKeys("influx"), "fieldKey name tag1").expect(t,
		step{"t", `myMeasurement,tag1=value1,tag2=value2 fieldKey="fieldValue" 1556813561098000000`,
			"value1/value2@2019-05-02T16:12:41.098Z fieldKey='fieldValue' name='myMeasurement' tag1='value1'"},
		step{"t", `my\ Measurement fieldKey="\"string\" within a string"`, `t fieldKey='"string" within a string' name='my Measurement'`},
		step{"t", `m,tag\ Key1=tag\ Value1 fieldKey=100`, "tag Value1 fieldKey=100 name='m'"},
		step{"t", "# comment\nm fieldKey=-1.234456e+2\r\n\nm fieldKey=1.", "t fieldKey=-123.4456 name='m'; t fieldKey=1 name='m'"},
		step{"t", "m fieldKey=-12i\nm fieldKey=12485903u\nm fieldKey=T", "t fieldKey=-12 name='m'; t fieldKey=12485903 name='m'; t fieldKey=true name='m'"},
		step{"t", "m fieldKey=1x\nm fieldKey=2\nm", "t fieldKey=2 name='m'; 2 bad_element"},
		step{"t", `m fieldKey="cut`, "undecodable"},
	)
}
