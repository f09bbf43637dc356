package ingest

import (
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of sparkplug_b.proto.
const (
	payloadTimestamp = 1
	payloadMetrics   = 2

	metricName       = 1
	metricAlias      = 2
	metricTimestamp  = 3
	metricDatatype   = 4
	metricHistorical = 5
	metricNull       = 7
	metricProperties = 9
	metricInt        = 10
	metricLong       = 11
	metricFloat      = 12
	metricDouble     = 13
	metricBoolean    = 14
	metricString     = 15
	metricTemplate   = 18

	templateMetrics    = 2
	templateDefinition = 5

	propertyKeys   = 1
	propertyValues = 2
	propertyInt    = 3
)

// Sparkplug's signed data types are numbered 1 to 4, for 8 to 64 bits.
const (
	sparkplugInt8  = 1
	sparkplugInt64 = 4
)

// goodQuality is the one value of a metric's Quality property under which it may be believed.
const goodQuality = 192

var errProtobuf = errors.New("not a Sparkplug B payload: invalid or cut-short protobuf")

// protoMessage is the rest of a protobuf message, both as the library wants it and as text that can be kept.
type protoMessage struct {
	bytes  []byte
	text   string
	broken bool
}

// protoField is a number, or the content of a string or a message.
type protoField struct {
	id      protowire.Number
	number  uint64
	content protoMessage
}

func (m *protoMessage) next(f *protoField) bool {
	if len(m.bytes) == 0 {
		return false
	}
	id, wireType, tagSize := protowire.ConsumeTag(m.bytes)
	rest, size := m.bytes[max(tagSize, 0):], -1
	f.id, f.number, f.content.bytes = id, 0, nil
	switch wireType {
	case protowire.VarintType:
		f.number, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		f.number, size = protowire.ConsumeFixed64(rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(rest)
		f.number = uint64(bits)
	case protowire.BytesType:
		f.content.bytes, size = protowire.ConsumeBytes(rest)
	default: // Sparkplug has no groups.
	}
	if tagSize < 0 || size < 0 {
		m.broken = true
		return false
	}
	end := tagSize + size
	f.content.text = m.text[end-len(f.content.bytes) : end]
	m.bytes, m.text = m.bytes[end:], m.text[end:]
	return true
}

// metric is a Sparkplug metric as it was sent.
type metric struct {
	metricInfo
	// millis is zero if the metric has no time of its own.
	millis                       uint64
	historical, null, badQuality bool
	// value is whichever of the value fields was sent; its id is zero if none was.
	value protoField
}

func (m *metric) read(message protoMessage) error {
	for f := (protoField{}); message.next(&f); {
		switch f.id {
		case metricName:
			m.name = f.content.text
		case metricAlias:
			m.alias, m.hasAlias = f.number, true
		case metricTimestamp:
			m.millis = f.number
		case metricDatatype:
			m.datatype = uint32(f.number)
		case metricHistorical:
			m.historical = f.number != 0
		case metricNull:
			m.null = f.number != 0
		case metricProperties:
			m.badQuality = hasBadQuality(f.content)
		default:
			if metricInt <= f.id && f.id <= metricTemplate {
				m.value = f
			}
		}
	}
	if message.broken {
		return errProtobuf
	}
	return nil
}

func hasBadQuality(properties protoMessage) bool {
	position, quality := 0, -1
	for keys, f := properties, (protoField{}); keys.next(&f); {
		if f.id == propertyKeys {
			if position++; f.content.text == "Quality" {
				quality = position
			}
		}
	}
	position = 0
	for f := (protoField{}); properties.next(&f); {
		if f.id == propertyValues {
			if position++; position == quality {
				code, ok := f.content.find(propertyInt)
				return ok && code != goodQuality
			}
		}
	}
	return false
}

func (m protoMessage) find(id protowire.Number) (uint64, bool) {
	for f := (protoField{}); m.next(&f); {
		if f.id == id {
			return f.number, true
		}
	}
	return 0, false
}

// node returns the metric's value. Bytes and data sets have none that a rule could read.
func (m *metric) node() node {
	switch v := &m.value; {
	case m.null || v.id == 0:
		return node{}
	case m.badQuality:
		return node{kind: kindVoid}
	case v.id == metricInt || v.id == metricLong:
		if m.datatype < sparkplugInt8 || m.datatype > sparkplugInt64 {
			return uintNode(v.number)
		}
		// Senders differ in how far they extend the sign, so only the type's own bits count.
		unused := 64 - 8<<(m.datatype-sparkplugInt8)
		return intNode(int64(v.number) << unused >> unused)
	case v.id == metricFloat:
		return float32Node(math.Float32frombits(uint32(v.number)))
	case v.id == metricDouble:
		return floatNode(math.Float64frombits(v.number))
	case v.id == metricBoolean:
		return boolNode(v.number != 0)
	case v.id == metricString:
		return textNode(v.content.text)
	default:
		return node{kind: kindArray}
	}
}
