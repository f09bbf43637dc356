package ingest

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

type problems []Problem

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, Problem{key, fmt.Sprintf(format, args...)})
}

func (in Input) check() []Problem {
	var found problems
	if _, ok := formats[in.Format]; !ok {
		found.add("format", "unknown format %q; the formats are %s", in.Format, strings.Join(sortedKeys(formats), ", "))
	}
	if _, err := LoadZone(in.Timezone); err != nil && in.Timezone != unknownZone {
		found.add("timezone", "%v", err)
	}
	in.checkTopics(&found)
	in.checkPaths(&found)
	in.checkConversions(&found)
	return found
}

func (in Input) checkTopics(found *problems) {
	if in.Topic == "" {
		found.add("topic", `an input needs a topic, such as "sensors/{device}/telemetry", or a preset`)
		return
	}
	topic := parseTopic(in.Topic)
	if topic.problem != "" {
		found.add("topic", "topic %q: %s", in.Topic, topic.problem)
	}
	for _, filter := range in.Exclude {
		if problem := parseTopic(filter).problem; problem != "" {
			found.add("exclude", "exclude %q: %s", filter, problem)
		}
	}
	for _, name := range sortedKeys(in.Ignore) {
		// A preset's entry is harmless when its topic is replaced by one without that level.
		if name != deviceName && !topic.names(name) && in.Preset == "" {
			found.add("ignore", "ignore names %q, but the topic has no level {%s}", name, name)
		}
	}
	if in.Name != "" && topic.names(fieldName) {
		found.add("name", "both name and the topic's {field} would name the value; remove one")
	}
}

// Doubts returns what is allowed, but seldom meant, in an input that came from Resolve.
func (in Input) Doubts() []Problem {
	var found problems
	topic := parseTopic(in.Topic)
	if slices.Contains(topic.levels, "*") {
		found.add("topic", "* is no wildcard in MQTT; write + or {device} for one level, or # for the rest")
	}
	if strings.TrimSpace(in.Topic) != in.Topic {
		found.add("topic", "the topic begins or ends with a space, which messages' topics must then have too")
	}
	named := in.Device != nil || topic.names(deviceName) || slices.Contains(in.eachNames(), deviceName)
	for _, level := range topic.captures {
		if !named && slices.Contains([]string{"device", "deviceid", "device_id", "dev", "id"}, strings.ToLower(level.name)) {
			found.add("topic", "{%s} is only a field, so each device is named by its whole topic; write {device}", level.name)
		}
	}
	return found
}

func (in Input) checkPaths(found *problems) {
	plain := func(key string, paths ...string) {
		for _, path := range paths {
			if path == "" || hasWildcard(path) {
				found.add(key, "%s: %q is not a payload path such as \"sensor.id\"", key, path)
			}
		}
	}
	plain("device", in.Device...)
	plain("values_in", in.ValuesIn...)
	for _, optional := range [][2]string{{"time", in.TimePath()}, {"name", in.Name}, {"value", in.Value}} {
		if optional[1] != "" {
			plain(optional[0], optional[1])
		}
	}
	if in.Name != "" && in.Value == "" {
		found.add("name", "name needs value, the path of each record's value")
	}
	for _, field := range sortedKeys(in.ValidIf) {
		plain("valid_if", in.ValidIf[field]...)
	}
	for _, field := range sortedKeys(in.Fields) {
		if field == deviceName {
			found.add("fields", `the device is not a field; write device = "PATH" instead`)
		}
		for _, source := range in.Fields[field] {
			if problem := fieldPathProblem(source.Path); problem != "" {
				found.add("fields", "fields.%s: path %q %s", field, source.Path, problem)
			}
			checkUnit(found, "fields", field, source.Unit)
		}
	}
}

func fieldPathProblem(path string) string {
	path = strings.TrimPrefix(path, "!")
	starred := strings.ReplaceAll(path, probeMark, "*")
	switch {
	case path == "":
		return "is empty"
	case strings.ContainsAny(starred, "{}"):
		return "has a placeholder other than " + probeMark
	case strings.Count(starred, "*") > 1:
		return "has more than one wildcard"
	case strings.HasPrefix(path, envelopeMark) && hasWildcard(path):
		return "is outside the element, where wildcards are not allowed"
	}
	return ""
}

func (in Input) checkConversions(found *problems) {
	for _, field := range sortedKeys(in.Scale) {
		if factor := in.Scale[field]; factor == 0 || math.IsNaN(factor) || math.IsInf(factor, 0) {
			found.add("scale", "scale.%s must be a finite number other than 0", field)
		}
	}
	for _, field := range sortedKeys(in.Valid) {
		if limits := in.Valid[field]; len(limits) != 2 || slices.ContainsFunc(limits, math.IsNaN) || limits[0] > limits[1] {
			found.add("valid", "valid.%s must be [lowest, highest], such as [-55, 125]", field)
		}
	}
	for _, field := range sortedKeys(in.Unit) {
		checkUnit(found, "unit", field, in.Unit[field])
	}
}

func checkUnit(found *problems, key, field, unit string) {
	if _, isPath := placeholder(unit); !isPath && unit != "" && units[unit] == nil {
		found.add(key, "%s.%s: unknown unit %q; write one of %q, or a path in braces", key, field, unit, sortedKeys(units))
	}
}
