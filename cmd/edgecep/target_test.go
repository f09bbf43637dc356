package main

import (
	"strings"
	"testing"
)

func TestMistakesInNamingAnAgentOrItsPatterns(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"forget a -c absent.toml":        "name the agent's configuration",
		"log-level debug -c absent.toml": "name the agent's configuration",
		"ack":                            "write edgecep ack RULE [KEY]",
		"forget a.toml b.toml":           "quotes around a pattern",
	} {
		var output strings.Builder
		if status := Run(t.Context(), strings.Fields(args), nil, &output, &output); status != exitUsage || !strings.Contains(output.String(), want) {
			t.Errorf("%s: exit status %d and %q, want %q", args, status, output.String(), want)
		}
	}
}
