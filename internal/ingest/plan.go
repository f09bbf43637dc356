package ingest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// plan is an Input made ready for decoding.
type plan struct {
	Input
	// index is the input's position, or -1 for one of the agent's own topics.
	index    int
	topic    topicPattern
	excluded []string
	// needsRest is set by {name...}, which unlike # wants at least one level.
	needsRest bool

	format                  format
	zone                    *time.Location
	echo                    detect.Micros
	each                    [][]string
	ignores                 []ignore
	deviceLevel, fieldLevel *capture
	// paths is built when the first message arrives, and again if the schema has grown.
	*paths
}

// ignore is one entry of `ignore` that is about a topic level.
type ignore struct {
	level    *capture
	patterns []string
}

// paths is the part of a plan that depends on the schema.
type paths struct {
	schemaLen         int
	element, envelope pathNode
	time, name, value *target
	device            []devicePart
	labels            []label
	// payloadFields is set if anything is read from payloads, and bareValue if a bare payload's `value` is.
	payloadFields, bareValue bool
	layout                   layout
}

// devicePart is a named topic level, or else a payload path.
type devicePart struct {
	level *capture
	path  *target
}

// label is a field whose text is a topic level or, if level is nil, a key that `each` passed through.
type label struct {
	fieldPlan
	level *capture
}

type fieldPlan struct {
	name       string
	slot       expr.Slot
	use        expr.Use
	conversion *conversion
	// unitFrom has the targets of the units that are written as paths.
	unitFrom map[string]*target
	flags    []flag
}

// flag is one path of `valid_if`.
type flag struct {
	*target
	want bool
}

func newPlan(in Input, index int) *plan {
	p := &plan{Input: in, index: index, topic: parseTopic(in.Topic), format: formats[cmp.Or(in.Format, formatJSON)]}
	p.zone = in.Zone()
	p.echo, _ = expr.ParseDuration(in.Echo) // The configuration has checked it; none is zero.
	p.deviceLevel, p.fieldLevel = p.topic.capture(deviceName), p.topic.capture(fieldName)
	p.needsRest = slices.ContainsFunc(p.topic.captures, func(c capture) bool { return c.rest })
	for _, filter := range in.Exclude {
		p.excluded = append(p.excluded, strings.Join(parseTopic(filter).levels, "/"))
	}
	for _, name := range sortedKeys(in.Ignore) {
		if level := p.topic.capture(name); level != nil {
			p.ignores = append(p.ignores, ignore{level, in.Ignore[name]})
		}
	}
	for _, path := range in.Each {
		p.each = append(p.each, eachSteps(path))
	}
	return p
}

func (p *plan) excludes(topic string) bool {
	for _, filter := range p.excluded {
		if MatchFilter(filter, topic) {
			return true
		}
	}
	return false
}

func eachSteps(path string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(path, envelopeMark), func(r rune) bool { return r == '.' })
}

// eachNames returns the placeholders in `each`.
func (in Input) eachNames() (names []string) {
	for _, path := range in.Each {
		for _, step := range eachSteps(path) {
			if name, ok := placeholder(step); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func (p *plan) compile(schema *expr.Schema) {
	p.paths = &paths{schemaLen: schema.Len()}
	p.time, p.name, p.value = p.helper(p.TimePath()), p.helper(p.Name), p.helper(p.Value)
	for _, path := range p.Device {
		if level := p.topic.capture(path); level != nil && path != deviceName {
			p.device = append(p.device, devicePart{level: level})
		} else {
			p.device = append(p.device, devicePart{path: p.helper(path)})
		}
	}
	eachNames := p.eachNames()
	for slot := expr.DeviceSlot + 1; int(slot) < schema.Len(); slot++ {
		name := schema.Name(slot)
		field := fieldPlan{name: name, slot: slot, use: schema.Uses(slot), conversion: p.conversion(name)}
		if level := p.topic.capture(name); level != nil || slices.Contains(eachNames, name) {
			p.labels = append(p.labels, label{field, level})
		} else {
			p.addField(&field)
			p.payloadFields = p.payloadFields || schema.InPayload(slot)
		}
	}
	p.bareValue = p.element.exact.get(bareName) != nil
}

// helper returns the target for a path that is not a field's. The element's own keys come before values_in.
func (p *plan) helper(path string) *target {
	if path == "" {
		return nil
	}
	t := &target{}
	p.addSource(source{target: t}, path, false, 1)
	return t
}

func (p *plan) addField(field *fieldPlan) {
	t := &target{field: field}
	sources, mapped := p.Fields[field.name]
	if !mapped {
		sources = Sources{{Path: field.name}}
	}
	for i, from := range sources {
		s := source{target: t, rank: 2 * i, unit: cmp.Or(from.Unit, p.Unit[field.name])}
		path := from.Path
		if mapped {
			path, s.negated = strings.CutPrefix(path, "!")
			s.probe = strings.Contains(path, probeMark)
			t.wild = t.wild || s.negated || hasWildcard(path)
		}
		if unitPath, ok := placeholder(s.unit); ok && field.unitFrom[s.unit] == nil {
			field.unitFrom = merged(field.unitFrom, map[string]*target{s.unit: p.helper(unitPath)})
		}
		p.addSource(s, path, mapped, -1)
	}
	for _, path := range p.ValidIf[field.name] {
		path, negated := strings.CutPrefix(path, "!")
		if t := p.helper(path); t != nil {
			field.flags = append(field.flags, flag{t, !negated})
		}
	}
}

// addSource adds a path, and the same under each of values_in, where its rank differs by shift.
func (p *plan) addSource(s source, path string, wildcards bool, shift int) {
	attach := func(root *pathNode, path string, s source) {
		n := root.add(path, wildcards)
		n.sources = append(n.sources, &s)
	}
	if path, outside := strings.CutPrefix(path, envelopeMark); outside {
		attach(&p.envelope, path, s)
		return
	}
	attach(&p.element, path, s)
	s.rank += shift
	for _, prefix := range p.ValuesIn {
		attach(&p.element, prefix+"."+path, s)
	}
}
