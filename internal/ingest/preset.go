package ingest

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

//go:embed presets/*.toml
var presetFiles embed.FS

// Preset is the ready-made settings of a device family.
type Preset struct {
	Name string `toml:"-"`
	// Inputs has one entry for each of the family's topics. Those after the first say only how they differ from it.
	Inputs []Input `toml:"input"`
}

// Presets returns all the presets, in order of name.
func Presets() []Preset {
	var all []Preset
	for _, name := range presetNames() {
		preset, _ := findPreset(name)
		all = append(all, preset)
	}
	return all
}

func presetNames() (names []string) {
	files, _ := presetFiles.ReadDir("presets") // Embedded, so it is there.
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".toml"))
	}
	slices.Sort(names)
	return names
}

func findPreset(name string) (Preset, *Problem) {
	preset := Preset{Name: name}
	if _, err := toml.DecodeFS(presetFiles, "presets/"+name+".toml", &preset); err != nil {
		return preset, &Problem{"preset", fmt.Sprintf("unknown preset %q; the presets are %s", name, strings.Join(presetNames(), ", "))}
	}
	return preset, nil
}

// apply lays the user's keys over the preset. A topic of their own replaces all of its topics.
func (p Preset) apply(user Input) []Input {
	inputs := []Input{user.over(p.Inputs[0])}
	if user.Topic == "" {
		for _, other := range p.Inputs[1:] {
			inputs = append(inputs, user.over(other.over(p.Inputs[0])))
		}
	}
	return inputs
}
