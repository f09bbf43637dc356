package ingest

import (
	"slices"
	"strings"
)

// missesPerLesson keeps an input whose messages all differ from spending its time on learning them.
const missesPerLesson = 8

// layout is a JSON payload with its numbers and texts left open. Devices send the same keys in the same order each time,
// and a payload that fits the layout of an earlier one has the same tree and the same hits, so neither is made again.
type layout struct {
	blanks []blank
	// tail follows the last blank.
	tail   string
	nodes  []node
	hits   []hit
	misses int
}

// blank is a number or a text, and what stands between it and the one before.
type blank struct {
	before string
	node   int
}

// fill puts a payload's values into the layout's nodes, and reports whether it fits.
func (l *layout) fill(payload string) bool {
	i := 0
	for at := range l.blanks {
		b := &l.blanks[at]
		if !strings.HasPrefix(payload[i:], b.before) {
			return false
		}
		start, n := i+len(b.before), &l.nodes[b.node]
		if n.kind == kindDigits {
			if i, n.num = scanNumber(payload, start); i == failed {
				return false
			}
			n.text = payload[start:i]
			continue
		}
		// The quotes are not part of the blank, and an escape is left to the parser.
		if i = quoteOrBackslash(payload, start); i == len(payload) || payload[i] != '"' {
			return false
		}
		if n.text = payload[start:i]; n.holdsJSON() {
			return false
		}
	}
	return l.nodes != nil && payload[i:] == l.tail
}

// readByLayout reads a payload that fits its input's layout, and reports whether it did.
func (d *Decoder) readByLayout(payload string) bool {
	l := &d.plan.layout
	if !l.fill(payload) {
		return false
	}
	if d.foundIn != l {
		d.forget()
		for _, h := range l.hits {
			h.source.target.hit, d.found = h, append(d.found, h.source.target)
		}
		d.foundIn = l
	}
	own := d.nodes
	d.nodes = l.nodes
	d.readFound(d.out.Hash, nil)
	d.nodes = own
	return true
}

// learnLayout follows the reading of a payload that was one object. It passes over those whose hits depend on values.
func (d *Decoder) learnLayout(payload string) {
	p, l := d.plan, &d.plan.layout
	if l.misses++; l.misses%missesPerLesson != 1 || p.Format != formatJSON || d.options.AllFields || len(d.nodes) > maxKeptNodes ||
		p.value != nil || p.fieldLevel != nil || len(d.outside) > 0 || d.nodes[0].kind != kindObject || slices.ContainsFunc(d.nodes, func(n node) bool { return n.holdsJSON() }) ||
		slices.ContainsFunc(d.found, func(t *target) bool { return d.nodes[t.node].isContainer() }) {
		return
	}
	l.nodes, l.hits = append(l.nodes[:0], d.nodes...), l.hits[:0]
	for _, t := range d.found {
		l.hits = append(l.hits, hit{source: t.source, node: t.node})
	}
	l.findBlanks(strings.Clone(payload))
}

// findBlanks pairs the values of a valid JSON text with its nodes, which are in the same order.
func (l *layout) findBlanks(text string) {
	l.blanks = l.blanks[:0]
	parser, i, from := jsonParser{text: text}, 0, 0
	for at := range l.nodes {
		n := &l.nodes[at]
		if n.key, n.text = "", ""; n.kind != kindDigits && n.kind != kindText {
			continue
		}
		start, end := parser.nextValue(i)
		if i = end; n.kind == kindText {
			start, end = start+1, end-1
		}
		l.blanks, from = append(l.blanks, blank{text[from:start], at}), end
	}
	l.tail = text[from:]
}

// nextValue finds the next number, or text that is not a key. There must be one.
func (p *jsonParser) nextValue(i int) (start, end int) {
	for ; ; i++ {
		if p.text[i] != '"' {
			if end, _ = scanNumber(p.text, i); end != failed {
				return i, end
			}
			continue
		}
		if _, end = p.quoted(i); p.text[skipSpace(p.text, end)] != ':' {
			return i, end
		}
		i = end
	}
}
