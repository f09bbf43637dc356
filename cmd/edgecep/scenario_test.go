package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// scenario is a txtar archive: edgecep.toml, an input, optional args, and the alerts or the error that are expected.
type scenario struct {
	t     *testing.T
	dir   string
	files map[string]string
}

// alertKeys holds an alert's JSON values by key; an expected alert has only the keys that must agree.
type alertKeys map[string]json.RawMessage

func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/scenarios/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no scenarios", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := readScenario(t, path)
			if patterns, refused := s.files["error"]; refused {
				s.checkRefusal(patterns)
				return
			}
			if table := "log.csv"; s.files[table] != "" {
				s.checkAlerts(table)
				return
			}
			s.checkAlerts("capture")
			s.checkRestarts()
		})
	}
}

func readScenario(t *testing.T, path string) *scenario {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s, marker := &scenario{t, t.TempDir(), map[string]string{}}, regexp.MustCompile(`(?m)^-- (\S+) --\n`)
	bodies := marker.Split(string(text), -1)[1:]
	for i, name := range marker.FindAllStringSubmatch(string(text), -1) {
		s.files[name[1]] = bodies[i]
		s.write(name[1], bodies[i])
	}
	return s
}

func (s *scenario) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *scenario) run(command string, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = Run(s.t.Context(), append([]string{command, "-c", filepath.Join(s.dir, "edgecep.toml")}, args...), nil, &out, &errs)
	return status, out.String(), errs.String()
}

func (s *scenario) replay(args ...string) string {
	status, stdout, stderr := s.run("replay", args...)
	if status != exitSuccess {
		s.t.Fatalf("exit status %d: %s", status, stderr)
	}
	return stdout
}

func (s *scenario) checkRefusal(patterns string) {
	status, _, stderr := s.run("check")
	for pattern := range strings.Lines(patterns) {
		if status != exitUsage || !regexp.MustCompile(strings.TrimSpace(pattern)).MatchString(stderr) {
			s.t.Errorf("exit status %d, and %q does not match %s", status, stderr, pattern)
		}
	}
}

func (s *scenario) parse(lines string) (alerts []alertKeys) {
	for line := range strings.Lines(lines) {
		var alert alertKeys
		if err := json.Unmarshal([]byte(line), &alert); err != nil {
			s.t.Fatal(err)
		}
		alerts = append(alerts, alert)
	}
	return alerts
}

func (want alertKeys) fits(got alertKeys) bool {
	for key, value := range want {
		if !bytes.Equal(got[key], value) {
			return false
		}
	}
	return true
}

func (s *scenario) checkAlerts(input string) {
	got, wanted := s.parse(s.replay(append(strings.Fields(s.files["args"]), filepath.Join(s.dir, input))...)), s.parse(s.files["alerts"])
	slices.SortStableFunc(wanted, func(a, b alertKeys) int { return len(b) - len(a) })
	for _, want := range wanted {
		i := slices.IndexFunc(got, want.fits)
		if i < 0 {
			s.t.Fatalf("missing %s; left: %s", want, got)
		}
		got = slices.Delete(got, i, i+1)
	}
	if len(got) > 0 {
		s.t.Errorf("unexpected: %s", got)
	}
}

func (s *scenario) checkRestarts() {
	sorted := func(alerts string) []string { return slices.Sorted(strings.Lines(alerts)) }
	whole, lines := sorted(s.replay("--drain", filepath.Join(s.dir, "capture"))), slices.Collect(strings.Lines(s.files["capture"]))
	for cut := 1; cut < len(lines); cut++ {
		state := filepath.Join(s.dir, fmt.Sprint("cut", cut, ".db"))
		halves := s.replay("--state", state, s.write("first", strings.Join(lines[:cut], ""))) +
			s.replay("--state", state, "--drain", s.write("second", strings.Join(lines[cut:], "")))
		if !slices.Equal(sorted(halves), whole) {
			s.t.Errorf("with a restart after line %d:\n%swant\n%s", cut, halves, strings.Join(whole, ""))
		}
	}
}
