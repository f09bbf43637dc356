package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandLines(t *testing.T) {
	const rule = "[[rule]]\nname = 'hot'\nwhen = 'temperature > max_temp'\n"
	const sound = "thresholds.max_temp = 80\n" + rule + "[[test]]\nname = 'one'\nreadings = '1s a temperature=81'\nalerts = '1s hot a'\n"
	for _, c := range []struct {
		config, args   string
		status         int
		stdout, stderr string
	}{
		{"", "", exitSuccess, "Available Commands", ""},
		{"", "version", exitSuccess, "edgecep " + version, ""},
		{"", "completion bash", exitSuccess, "__start_edgecep", ""},
		{"", "chek", exitUsage, "", "Did you mean this?\n  check"},
		{"", "check --bogus", exitUsage, "", "edgecep check --help"},
		{"", "check site.toml", exitUsage, "", "write -c site.toml"},
		{"", "check -c absent.toml", exitUsage, "", "absent.toml: no such file"},
		{sound, "check", exitSuccess, "when a reading has temperature > max_temp.\n  Reads: temperature", "warning: there is no [[input]]"},
		{sound, "check --set max_temp=85", exitSuccess, "max_temp = 85", "warning"},
		{"thresholds.max_temp = 80\n" + rule + "times = 2\nwithn = '1m'\ncooldown = 5\n", "check", exitUsage, "", `did you mean "within"?` + "\nedgecep.toml:7: rule \"hot\": cooldown needs a unit"},
		{sound, "test", exitSuccess, "ok   one\n1 test passed.", ""},
		{sound, "test --set max_temp=85", exitFailure, "missing      1s hot a", "1 of 1 test failed"},
		{sound, "test --only two", exitUsage, "", "no test's name"},
		{"thresholds.max_temp = 80\n" + rule, "test", exitUsage, "", "no [[test]]"},
	} {
		t.Run(c.args, func(t *testing.T) {
			folder := t.TempDir()
			if err := os.WriteFile(filepath.Join(folder, "edgecep.toml"), []byte(c.config), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Chdir(folder)
			var stdout, stderr strings.Builder
			status := Run(t.Context(), strings.Fields(c.args), strings.NewReader(""), &stdout, &stderr)
			if status != c.status {
				t.Errorf("exit status %d, want %d", status, c.status)
			}
			for _, stream := range [][2]string{{stdout.String(), c.stdout}, {stderr.String(), c.stderr}} {
				if got, want := stream[0], stream[1]; !strings.Contains(got, want) || want == "" && got != "" {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if cmd.Short == "" || cmd.Long == "" || !strings.Contains(cmd.Example, "edgecep "+cmd.Name()) {
			t.Errorf("%s lacks Short, Long or an Example of itself", cmd.Name())
		}
	}
}
