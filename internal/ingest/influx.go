package ingest

import (
	"strings"

	"github.com/influxdata/line-protocol/v2/lineprotocol"
)

// parseInflux gives each line the shape that it has in Telegraf's JSON, and so takes that too.
func (d *Decoder) parseInflux(payload string) (int, error) {
	if strings.HasPrefix(payload, "{") {
		return d.parseText(payload)
	}
	lines := influxLines{lineprotocol.NewDecoderWithBytes(d.asBytes(payload)), &d.tree, payload, cap(d.bytes)}
	root := d.add("", node{kind: kindArray})
	for lines.decoder.Next() {
		start := len(d.nodes)
		if err := lines.addLine(); err != nil {
			d.nodes = d.nodes[:start]
			d.lose(NoticeBadElement, func() string { return "invalid line protocol: " + quoteUpTo(err.Error(), 120) })
		}
	}
	d.finish(root)
	return root, nil
}

type influxLines struct {
	decoder *lineprotocol.Decoder
	*tree
	payload string
	// capacity is that of the decoder's copy of the payload.
	capacity int
}

// text returns a token as a string. Unless the library had to unescape it, the payload already holds one.
func (l *influxLines) text(token []byte) string {
	if at := l.capacity - cap(token); at >= 0 && at+len(token) <= len(l.payload) && l.payload[at:at+len(token)] == string(token) {
		return l.payload[at : at+len(token)]
	}
	return string(token)
}

func (l *influxLines) addLine() error {
	line := l.add("", node{kind: kindObject})
	measurement, err := l.decoder.Measurement()
	if err != nil {
		return err
	}
	l.add("name", textNode(l.text(measurement)))
	if err := l.addTags(); err != nil {
		return err
	}
	if err := l.addFields(); err != nil {
		return err
	}
	timestamp, err := l.decoder.TimeBytes()
	if timestamp != nil {
		l.add("timestamp", textOrDigits(l.text(timestamp)))
	}
	l.finish(line)
	return err
}

func (l *influxLines) addTags() error {
	defer l.finish(l.add("tags", node{kind: kindObject}))
	for {
		key, value, err := l.decoder.NextTag()
		if key == nil || err != nil {
			return err
		}
		l.add(l.text(key), textNode(l.text(value)))
	}
}

func (l *influxLines) addFields() error {
	defer l.finish(l.add("fields", node{kind: kindObject}))
	for {
		key, kind, value, err := l.decoder.NextFieldBytes()
		if key == nil || err != nil {
			return err
		}
		n := textOrDigits(l.text(value))
		if kind == lineprotocol.String {
			n.kind = kindText
		} else if n.kind != kindDigits {
			if n, err = influxValue(kind, value); err != nil {
				return err
			}
		}
		l.add(l.text(key), n)
	}
}

// influxValue converts a boolean, or a number that JSON would spell otherwise.
func influxValue(kind lineprotocol.ValueKind, text []byte) (node, error) {
	value, err := lineprotocol.NewValueFromBytes(kind, text)
	switch {
	case err != nil:
		return node{}, err
	case kind == lineprotocol.Bool:
		return boolNode(value.BoolV()), nil
	case kind == lineprotocol.Int:
		return intNode(value.IntV()), nil
	case kind == lineprotocol.Uint:
		return uintNode(value.UintV()), nil
	default:
		return floatNode(value.FloatV()), nil
	}
}
