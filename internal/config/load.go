package config

type Test struct{}

func Load(path string, options Options) (*Config, error) { return nil, Problems{{Text: "not written yet"}} }
func Parse(name string, text []byte, options Options) (*Config, error) { return Load(name, options) }
