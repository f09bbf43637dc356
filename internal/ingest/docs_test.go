package ingest

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsInputsResolve(t *testing.T) {
	for _, page := range []string{"inputs.md", "presets.md"} {
		text, err := os.ReadFile("../../docs/" + page)
		examples := regexp.MustCompile("(?s)```toml\n\\[\\[input]](.*?)```").FindAllStringSubmatch(string(text), -1)
		if err != nil || len(examples) == 0 {
			t.Fatal(page, "has no examples:", err)
		}
		for _, example := range examples {
			inputs, _, _ := strings.Cut(example[1], "[[rule]]")
			resolve(t, inputs)
		}
	}
}
