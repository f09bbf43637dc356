// Package ingest turns a topic and a payload into readings. Every format is parsed into one kind of tree, from which
// the input's keys pick device, time and fields.
package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Input is an [[input]] table as users write it. The configuration checks the durations.
type Input struct {
	Preset  string `toml:"preset,omitempty"`
	Format  string `toml:"format,omitempty"`
	Topic   string `toml:"topic,omitempty"`
	Exclude List   `toml:"exclude,omitempty"`
	// Ignore has patterns for the device and for named topic levels.
	Ignore    map[string]List `toml:"ignore,omitempty"`
	OneStream *bool           `toml:"one_stream,omitempty"`

	Each       List   `toml:"each,omitempty"`
	Device     List   `toml:"device,omitempty"`
	Name       string `toml:"name,omitempty"`
	Value      string `toml:"value,omitempty"`
	SkipEmpty  *bool  `toml:"skip_empty,omitempty"`
	Historical *bool  `toml:"historical,omitempty"`

	// Time is a pointer so that an empty path can switch a preset's off.
	Time         *string `toml:"time,omitempty"`
	TimeOptional *bool   `toml:"time_optional,omitempty"`
	Timezone     string  `toml:"timezone,omitempty"`

	ValuesIn List                 `toml:"values_in,omitempty"`
	Fields   map[string]Sources   `toml:"fields,omitempty"`
	ValidIf  map[string]List      `toml:"valid_if,omitempty"`
	Missing  map[string][]float64 `toml:"missing,omitempty"`
	Int16    List                 `toml:"int16,omitempty"`
	Scale    map[string]float64   `toml:"scale,omitempty"`
	Unit     map[string]string    `toml:"unit,omitempty"`
	Valid    map[string][]float64 `toml:"valid,omitempty"`

	Dedupe     string `toml:"dedupe,omitempty"`
	Echo       string `toml:"echo,omitempty"`
	OutOfOrder string `toml:"out_of_order,omitempty"`
	Idle       string `toml:"idle,omitempty"`
}

// List is written as one string or as a list of them.
type List []string

// UnmarshalTOML implements toml.Unmarshaler.
func (l *List) UnmarshalTOML(value any) error {
	*l = List{}
	for _, item := range oneOrMany(value) {
		text, ok := item.(string)
		if !ok {
			return fmt.Errorf("expected text in quotes or a list of texts, not %v", item)
		}
		*l = append(*l, text)
	}
	return nil
}

// Source is a payload path that a field may come from, and the unit of the values there.
type Source struct{ Path, Unit string }

// Sources is written as a path, a table of path and unit, or a list of either.
type Sources []Source

// UnmarshalTOML implements toml.Unmarshaler.
func (s *Sources) UnmarshalTOML(value any) error {
	*s = Sources{}
	for _, item := range oneOrMany(value) {
		path, ok := item.(string)
		unit := ""
		if table, isTable := item.(map[string]any); isTable && len(table) == 2 {
			path, ok = table["path"].(string)
			unit, _ = table["unit"].(string)
			ok = ok && unit != ""
		}
		if !ok {
			return errors.New(`expected a path in quotes, { path = "...", unit = "..." }, or a list of those`)
		}
		*s = append(*s, Source{path, unit})
	}
	return nil
}

func oneOrMany(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// Problem is what is wrong with one key of an Input.
type Problem struct{ Key, Text string }

// Resolve expands the preset, fills in the format's defaults, and checks the result.
func (in Input) Resolve() ([]Input, []Problem) {
	inputs := []Input{in}
	if in.Preset != "" {
		preset, problem := findPreset(in.Preset)
		if problem != nil {
			return nil, []Problem{*problem}
		}
		inputs = preset.apply(in)
	}
	for i := range inputs {
		inputs[i] = inputs[i].withFormatDefaults()
		if problems := inputs[i].check(); problems != nil {
			return nil, problems
		}
	}
	return inputs, nil
}

// over returns base with the keys that in sets. Tables merge entry by entry.
func (in Input) over(base Input) Input {
	out := Input{
		Preset: cmp.Or(in.Preset, base.Preset), Format: cmp.Or(in.Format, base.Format), Topic: cmp.Or(in.Topic, base.Topic),
		Exclude: orList(in.Exclude, base.Exclude), Ignore: merged(in.Ignore, base.Ignore),
		OneStream: cmp.Or(in.OneStream, base.OneStream),
		Each:      orList(in.Each, base.Each), Device: orList(in.Device, base.Device),
		Name: cmp.Or(in.Name, base.Name), Value: cmp.Or(in.Value, base.Value),
		SkipEmpty: cmp.Or(in.SkipEmpty, base.SkipEmpty), Historical: cmp.Or(in.Historical, base.Historical),
		Time: cmp.Or(in.Time, base.Time), TimeOptional: cmp.Or(in.TimeOptional, base.TimeOptional),
		Timezone: cmp.Or(in.Timezone, base.Timezone),
		ValuesIn: orList(in.ValuesIn, base.ValuesIn), Fields: merged(in.Fields, base.Fields),
		ValidIf: merged(in.ValidIf, base.ValidIf), Missing: merged(in.Missing, base.Missing),
		Int16: orList(in.Int16, base.Int16), Scale: merged(in.Scale, base.Scale),
		Unit: merged(in.Unit, base.Unit), Valid: merged(in.Valid, base.Valid),
		Dedupe: cmp.Or(in.Dedupe, base.Dedupe), Echo: cmp.Or(in.Echo, base.Echo),
		OutOfOrder: cmp.Or(in.OutOfOrder, base.OutOfOrder), Idle: cmp.Or(in.Idle, base.Idle),
	}
	if in.Device == nil && parseTopic(in.Topic).names(deviceName) {
		out.Device = nil
	}
	for field := range in.Scale {
		// Whoever scales millivolts by hand does not want them scaled twice.
		if in.Unit[field] == "" && out.Unit[field] == unitVoltsOrMillivolts {
			delete(out.Unit, field)
		}
	}
	return out
}

func orList(list, otherwise List) List {
	if list != nil {
		return list
	}
	return otherwise
}

func merged[V any](top, base map[string]V) map[string]V {
	if len(top)+len(base) == 0 {
		return nil
	}
	out := map[string]V{}
	maps.Copy(out, base)
	maps.Copy(out, top)
	return out
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// TimePath returns the path of the readings' time, which is empty if they take their arrival time.
func (in Input) TimePath() string {
	if in.Time == nil {
		return ""
	}
	return *in.Time
}

// Zone returns the zone of times that name none, for an input that came from Resolve.
func (in Input) Zone() *time.Location {
	if zone, err := LoadZone(in.Timezone); err == nil {
		return zone
	}
	return time.UTC // Resolve lets only unknownZone through.
}

// Declares returns the fields that the input names, and those that its topic gives. Payloads may hold others if open.
func (in Input) Declares() (fields, fromTopic []string, open bool) {
	for _, level := range parseTopic(in.Topic).captures {
		if level.name != fieldName {
			fromTopic = append(fromTopic, level.name)
		}
	}
	fields = slices.Concat(sortedKeys(in.Fields), sortedKeys(in.ValidIf), sortedKeys(in.Missing), in.Int16,
		sortedKeys(in.Scale), sortedKeys(in.Unit), sortedKeys(in.Valid), in.eachNames())
	fields = slices.DeleteFunc(fields, func(name string) bool { return name == deviceName })
	return unique(fields), unique(fromTopic), true
}

func sortedKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }

func unique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
