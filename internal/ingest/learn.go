package ingest

import (
	"slices"
	"strings"
)

// Under Options.AllFields the schema grows to at most maxLearntFields, and by the first few items of each list.
const (
	maxLearntFields = 1000
	maxLearntItems  = 4
)

// learnFields adds an element's fields to the schema, under the names by which rules would read them.
func (d *Decoder) learnFields(at int) {
	p := d.plan
	for _, name := range sortedKeys(p.Fields) {
		d.learnName(name)
	}
	_, fromTopic, _ := p.Declares()
	for _, name := range slices.Concat(fromTopic, p.eachNames()) {
		d.learnName(name)
	}
	switch {
	case !d.nodes[at].isContainer():
		if p.fieldLevel != nil || p.time == nil {
			d.learn(d.valueName(), at)
		}
	case p.value != nil:
		d.forget()
		d.inside(&p.element, at, "")
		if name, value := d.recordOf(at); name != "" && value != absent {
			d.learn(name, value)
		}
	default:
		d.learn("", at)
	}
	if p.schemaLen != d.schema.Len() {
		p.compile(d.schema)
		d.readEnvelope(d.envelope)
	}
}

func (d *Decoder) learn(path string, at int) {
	p := d.plan
	if len(path) > maxNameBytes || path != "" && (path == p.TimePath() || slices.Contains(p.Device, path) && !slices.Contains(p.ValuesIn, path)) {
		return
	}
	if !d.nodes[at].isContainer() {
		path = strings.ReplaceAll(path, "/", ".")
		for _, prefix := range p.ValuesIn {
			path = strings.TrimPrefix(path, prefix+".")
		}
		d.learnName(path)
		return
	}
	if path != "" {
		path += "."
	}
	for i, position := at+1, 0; i < d.next(at); i, position = d.next(i), position+1 {
		if d.nodes[at].kind == kindObject || position < maxLearntItems {
			d.learn(path+d.keyOf(at, i, position), i)
		}
	}
}

func (d *Decoder) learnName(name string) {
	if name != "" && d.schema.Len() < maxLearntFields {
		d.schema.Add(name, 0)
	}
}
