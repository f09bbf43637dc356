package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/ingest"
	"edgecep/internal/near"
)

// inputKeys holds the key of each member of ingest.Input, in order.
var inputKeys = func() []string {
	var keys []string
	members := reflect.TypeFor[ingest.Input]()
	for i := range members.NumField() {
		key, _, _ := strings.Cut(members.Field(i).Tag.Get("toml"), ",")
		keys = append(keys, key)
	}
	return keys
}()

// givenFields holds the fields that inputs declare, each with whether some payload gives it.
type givenFields map[string]bool

func (given givenFields) has(name string) bool {
	_, ok := given[name]
	return ok || name == "device"
}

func (given givenFields) add(input ingest.Input) {
	fields, fromTopic, _ := input.Declares()
	for _, name := range fromTopic {
		if !given.has(name) {
			given[name] = false
		}
	}
	for _, name := range fields {
		given[name] = true
	}
}

func (given givenFields) markTopicFields(schema *expr.Schema) {
	for name, inPayload := range given {
		if _, isRead := schema.Lookup(name); isRead && !inPayload {
			schema.Add(name, expr.FromTopic)
		}
	}
}

func (l *loader) readInputs(file table) {
	for _, t := range file.tables("input", "topic", inputSection) {
		var written ingest.Input
		for i, key := range inputKeys {
			if t.has(key) {
				readMember(t, key, reflect.ValueOf(&written).Elem().Field(i).Addr().Interface())
			}
		}
		// What an input declares counts even if it is wrong, or its fields would seem to be misspelt thresholds.
		l.given.add(written)
		inputs, problems := written.Resolve()
		for _, problem := range problems {
			t.reportInput(problem, written)
		}
		if len(inputs) > 0 && l.isShadowed(inputs) {
			t.warnf("topic", "an earlier input takes every message of this one, so its keys do nothing; put the narrower topic first")
		}
		for _, input := range inputs {
			for _, doubt := range input.Doubts() {
				t.warnf(doubt.Key, "%s", doubt.Text)
			}
			l.addInput(input)
		}
	}
}

// reportInput puts a problem at the line of the entry that it names, as in "scale.voltage".
func (t table) reportInput(problem ingest.Problem, written ingest.Input) {
	if problem.Key == "preset" && !strings.Contains(problem.Text, "did you mean") {
		var names []string
		for _, preset := range ingest.Presets() {
			names = append(names, preset.Name)
		}
		problem.Text += near.Hint(written.Preset, names)
	}
	if rest, ok := strings.CutPrefix(problem.Text, problem.Key+"."); ok && t.has(problem.Key) {
		entry, _, _ := strings.Cut(rest, " ")
		t.child(t.fields[problem.Key]).errorf(strings.TrimSuffix(entry, ":"), "%s", problem.Text)
		return
	}
	t.errorf(problem.Key, "%s", problem.Text)
}

// isShadowed reports whether the inputs have only topics that earlier ones take, and other keys.
func (l *loader) isShadowed(inputs []ingest.Input) bool {
	return !slices.ContainsFunc(inputs, func(input ingest.Input) bool {
		filter := input.Filter()
		for i, earlier := range l.filters {
			// A topic that an input ignores goes no further, unlike one that it excludes.
			if earlier.Covers(filter) && len(l.config.Inputs[i].Exclude) == 0 {
				return reflect.DeepEqual(l.config.Inputs[i], input)
			}
		}
		return true
	})
}

func (l *loader) addInput(input ingest.Input) {
	// The user's durations were checked as they were read, and a preset's are sound.
	duration := func(text string, fallback detect.Micros) detect.Micros {
		if parsed, err := expr.ParseDuration(text); err == nil {
			return parsed
		}
		return fallback
	}
	engine := l.config.Engine
	engine.Inputs = append(engine.Inputs, detect.InputTiming{
		Timing: detect.Timing{OutOfOrder: duration(input.OutOfOrder, engine.Timing.OutOfOrder), Idle: duration(input.Idle, engine.Timing.Idle)},
		Dedupe: duration(input.Dedupe, 0),
	})
	l.config.Inputs, l.filters = append(l.config.Inputs, input), append(l.filters, input.Filter())
	l.given.add(input)
}

// readMember fills in one member of an ingest.Input, which the TOML library would do only up to the first error.
func readMember(t table, key string, member any) {
	switch member := member.(type) {
	case *string:
		*member = readInputText(t, key)
	case **string:
		if t.fields[key].value == "" {
			*member = new("")
		} else {
			*member = new(t.text(key))
		}
	case **bool:
		*member = new(t.flag(key))
	case toml.Unmarshaler:
		unmarshal(t, key, key, member)
	case *map[string]ingest.List:
		*member = readEntries(t, key, func(t table, name string) (list ingest.List) { unmarshal(t, name, key+"."+name, &list); return list })
	case *map[string]ingest.Sources:
		*member = readEntries(t, key, func(t table, name string) (paths ingest.Sources) {
			unmarshal(t, name, key+"."+name, &paths)
			return paths
		})
	case *map[string]string:
		*member = readEntries(t, key, readUnit)
	case *map[string]float64:
		*member = readEntries(t, key, readFactor)
	case *map[string][]float64:
		*member = readEntries(t, key, readNumbers)
	default:
		panic(fmt.Sprintf("config: no reader for the input key %s, a %T", key, member))
	}
}

func readInputText(t table, key string) string {
	switch key {
	case "out_of_order", "dedupe", "echo":
		return expr.FormatDuration(t.duration(key, 0))
	case "idle":
		return expr.FormatDuration(t.period(key, detect.Minute))
	case "topic":
		// The stand-in spares a second error, about a missing topic.
		return cmp.Or(t.text(key), "{device}")
	}
	return t.text(key)
}

func unmarshal(t table, key, called string, into toml.Unmarshaler) {
	if err := into.UnmarshalTOML(t.fields[key].decoded); err != nil {
		t.errorf(key, "%s: %v", called, err)
	}
}

// readEntries reads a table by field name, leaving out the entries that are wrong.
func readEntries[V any](t table, key string, read func(t table, name string) V) map[string]V {
	entries := t.table(key)
	values := map[string]V{}
	for _, name := range entries.keys() {
		before := len(t.loader.problems)
		if value := read(entries, name); len(t.loader.problems) == before {
			values[name] = value
		}
	}
	return values
}

// readUnit takes an empty text, which switches a preset's unit off.
func readUnit(t table, name string) string {
	if t.fields[name].value == "" {
		return ""
	}
	return t.text(name)
}

func readFactor(t table, name string) float64 {
	factor, ok := t.fields[name].number()
	if !ok {
		t.wrongType(name, "a number")
	}
	return factor
}

// readNumbers reads a list of numbers, for which one may stand.
func readNumbers(t table, name string) []float64 {
	numbers := []float64{}
	for _, item := range t.fields[name].list() {
		number, ok := item.number()
		if !ok {
			t.errorf(name, "%s takes numbers, not %s", name, item)
		}
		numbers = append(numbers, number)
	}
	return numbers
}
