package ingest

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func varint(id protowire.Number, n uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, id, protowire.VarintType), n))
}

func nested(id protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, id, protowire.BytesType), strings.Join(parts, "")))
}

func float(n float32) string {
	return string(protowire.AppendFixed32(protowire.AppendTag(nil, metricFloat, protowire.Fixed32Type), math.Float32bits(n)))
}

func sparkplug(metrics ...string) string {
	return varint(payloadTimestamp, uint64(now/1000)) + strings.Join(metrics, "")
}

func declared(name string, alias, datatype uint64, rest ...string) string {
	return nested(payloadMetrics, nested(metricName, name), varint(metricAlias, alias), varint(metricDatatype, datatype), strings.Join(rest, ""))
}

func aliased(alias uint64, rest ...string) string {
	return nested(payloadMetrics, varint(metricAlias, alias), strings.Join(rest, ""))
}

func session(n uint64) string {
	return sparkplug(declared(sessionMetric, 99, 4, varint(metricLong, n)))
}

const (
	sparkplugKeys = `format = "sparkplug"`
	nodeBirth     = "spBv1.0/g/NBIRTH/n"
	nodeDeath     = "spBv1.0/g/NDEATH/n"
	deviceBirth   = "spBv1.0/g/DBIRTH/n/d"
	deviceData    = "spBv1.0/g/DDATA/n/d"
)

var (
	tempBirth = step{deviceBirth, sparkplug(declared("In/Temp", 1, 2, varint(metricInt, 3))), "g/n/d@0 In.Temp=3"}
	tempData  = step{deviceData, sparkplug(aliased(1, varint(metricInt, 1<<32-12))), "g/n/d@0 In.Temp=-12"}
	tempLost  = step{tempData[0], tempData[1], "undecodable"}
)

// The births follow the NBIRTH and DBIRTH examples of the Sparkplug specification.
func TestSparkplugBirths(t *testing.T) {
	newRig(t, sparkplugKeys+"\n"+`fields = { v = "Supply Voltage" }`, "#v Inputs/A").expect(t,
		step{nodeBirth, session(0) + declared("Node Control/Rebirth", 1, 11, varint(metricBoolean, 0)) +
			declared("Properties/OS", 2, 12, nested(metricString, "Raspbian")) + declared("Supply Voltage", 3, 9, float(12.1)), "g/n@0 v=12.1"},
		step{"spBv1.0/g/NDATA/n", sparkplug(aliased(3, float(12.3))), "g/n@0 v=12.3"},
		step{deviceBirth, sparkplug(declared("Inputs/A", 4, 11, varint(metricBoolean, 1))), "g/n/d@0 Inputs/A=true"},
		step{"spBv1.0/g/DCMD/n/d", sparkplug(aliased(4, varint(metricBoolean, 0))), "ignored"},
		step{"spBv1.0/STATE/host", `{"online":true}`, "ignored"},
		step{"spBv1.0/g/DDATA/n", sparkplug(), "undecodable"},
	)
}

func TestSparkplugIntegers(t *testing.T) {
	r := newRig(t, sparkplugKeys, "#x")
	for _, c := range []struct {
		datatype, bits uint64
		want           string
	}{{1, 0xe9, "-23"}, {1, 0xffffffe9, "-23"}, {2, 0xfff4, "-12"}, {3, 1 << 31, "-2147483648"}, {4, 1<<64 - 5, "-5"}, {5, 233, "233"}, {7, 1<<32 - 1, "4294967295"}} {
		r.expect(t, step{deviceData, sparkplug(declared("x", 1, c.datatype, varint(metricLong, c.bits))), "g/n/d@0 x=" + c.want})
	}
	r.expect(t, step{deviceData, sparkplug(declared("x", 1, 0, varint(metricInt, 1<<32-1))), "undecodable"})
}

func TestSparkplugValuesThatAreNotCurrent(t *testing.T) {
	quality := func(code uint64) string {
		return nested(metricProperties, nested(propertyKeys, "engUnit"), nested(propertyKeys, "Quality"),
			nested(propertyValues), nested(propertyValues, varint(propertyInt, code)))
	}
	one := varint(metricInt, 1)
	newRig(t, sparkplugKeys, "#In.Temp").expect(t, tempBirth,
		step{deviceData, sparkplug(aliased(1, one, varint(metricHistorical, 1))), "ignored; 1 historical"},
		step{deviceData, sparkplug(aliased(1, varint(metricInt, 0), varint(metricNull, 1))), "g/n/d@0"},
		step{deviceData, sparkplug(aliased(1, one, quality(500))), "g/n/d@0; 1 invalid_value"},
		step{deviceData, sparkplug(aliased(1, one, quality(goodQuality)), aliased(2, one)), "g/n/d@0 In.Temp=1; 1 unknown_alias"},
		step{deviceData, tempData[1][:len(tempData[1])-1], "undecodable"},
	)
}

func TestSparkplugTemplates(t *testing.T) {
	member := func(rest ...string) string {
		return nested(templateMetrics, nested(metricName, "Temp"), strings.Join(rest, ""))
	}
	newRig(t, sparkplugKeys, "#In.Temp").expect(t,
		step{nodeBirth, sparkplug(declared("In", 7, 19, nested(metricTemplate, member(varint(metricInt, 0)), varint(templateDefinition, 1)))), "ignored"},
		step{deviceBirth, sparkplug(declared("In", 1, 19, nested(metricTemplate, member(varint(metricDatatype, 2), varint(metricInt, 3))))), tempBirth[2]},
		step{deviceData, sparkplug(aliased(1, nested(metricTemplate, member(varint(metricInt, 0xfff4))))), tempData[2]},
	)
}

func TestSparkplugSessions(t *testing.T) {
	newRig(t, sparkplugKeys, "#In.Temp").expect(t,
		tempLost, step{nodeBirth, session(7), "ignored"}, tempBirth, tempData,
		step{nodeDeath, session(6), "ignored"},
		step{nodeDeath, session(7), "ignored; 1 sparkplug_death"},
		step{"spBv1.0/g/DDEATH/n/d", sparkplug(), "ignored; 1 sparkplug_death"},
		step{nodeBirth, session(8), "ignored"}, tempLost,
		tempBirth, step{deviceBirth, "\xff", "undecodable"}, tempLost,
	)
}

func applyRecords(saved map[string]string, records iter.Seq2[[]byte, []byte]) map[string]string {
	for key, value := range records {
		if saved[string(key)] = string(value); value == nil {
			delete(saved, string(key))
		}
	}
	return saved
}

func TestSparkplugAliasesSurviveRestarts(t *testing.T) {
	saved := map[string]string{}
	steps := []step{{nodeBirth, session(7), "ignored"}, tempBirth, tempData, {nodeDeath, session(6), "ignored"}, {nodeBirth, session(8), "ignored"}, tempLost}
	for i, s := range steps {
		r := newRig(t, sparkplugKeys, "#In.Temp")
		for key, value := range saved {
			if r.Restore([]byte(key), []byte(value[:len(value)-1])) == nil || r.Restore([]byte(key), []byte(value)) != nil {
				t.Fatalf("record %q is not told from a damaged one", key)
			}
		}
		r.expect(t, s)
		if r.Unsaved() != strings.Contains(s[0], "BIRTH") {
			t.Errorf("step %d: Unsaved is %v", i, r.Unsaved())
		}
		if applyRecords(saved, r.Changes()); r.Unsaved() || !maps.Equal(saved, applyRecords(map[string]string{}, r.Snapshot())) {
			t.Fatalf("step %d: the changes do not add up to the snapshot", i)
		}
	}
}

func TestSparkplugAliasesAreBoundedAndTheDeadMakeRoom(t *testing.T) {
	const perBirth = 9999
	var metrics strings.Builder
	for i := range uint64(perBirth) {
		metrics.WriteString(declared(fmt.Sprint("m", i), i, 3))
	}
	r := newRig(t, sparkplugKeys, "")
	for i := range maxSavedMetrics / (perBirth + 1) {
		r.expect(t, step{fmt.Sprint(nodeBirth, i), metrics.String(), fmt.Sprint("g/n", i)})
	}
	r.expect(t,
		step{nodeBirth, metrics.String(), "g/n; 1 alias_limit"},
		step{nodeDeath + "3", session(0), "ignored; 1 sparkplug_death"},
		step{nodeBirth, metrics.String(), "g/n"},
		step{"spBv1.0/g/NDATA/n2", aliased(1), "g/n2"},
	)
}
