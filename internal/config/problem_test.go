package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func problemsOf(text string) []Problem {
	cfg, err := Parse("edgecep.toml", []byte(text), Options{SkipSecrets: true})
	if problems, ok := errors.AsType[Problems](err); ok {
		return problems
	}
	return cfg.Warnings
}

// In testdata, "#! TEXT" marks an error on its line and "#? TEXT" a warning. No other problem may be found.
// Lines of dashes part the configurations of one file.
func TestProblems(t *testing.T) {
	for path, cases := range problemCases(t) {
		before := 0
		for _, text := range cases {
			checkProblems(t, path, strings.Repeat("\n", before)+text)
			checkProblems(t, path, "\uFEFF"+strings.ReplaceAll(strings.Repeat("\n", before)+text, "\n", "\r\n"))
			before += strings.Count(text, "\n") + 1
		}
	}
}

func problemCases(t testing.TB) map[string][]string {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no test data")
	}
	cases := map[string][]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		cases[path] = strings.Split(string(text), "----\n")
	}
	return cases
}

var marker = regexp.MustCompile(`#([!?]) ([^#\r\n]*[^#\r\n ])`)

func checkProblems(t *testing.T, path, text string) {
	t.Helper()
	lines := strings.Split(text, "\n")
	problems := problemsOf(marker.ReplaceAllString(text, ""))
	for i, line := range lines {
	markers:
		for _, want := range marker.FindAllStringSubmatch(line, -1) {
			for j, problem := range problems {
				if problem.Line == i+1 && problem.Warning == (want[1] == "?") && strings.Contains(problem.String(), want[2]) {
					problems = append(problems[:j], problems[j+1:]...)
					continue markers
				}
			}
			t.Errorf("%s:%d: missing %s", path, i+1, want[0])
		}
	}
	for _, problem := range problems {
		t.Errorf("%s: unexpected %s", path, problem)
	}
}

func TestFilesThatAreNotPlainText(t *testing.T) {
	for text, want := range map[string]string{
		"\xff\xfe[\x00m\x00":                "edgecep.toml:1: the file is UTF-16",
		"# a\r[mqtt]\r":                     "carriage return alone",
		"\n# 8 \xb0C\n":                     "edgecep.toml:2: this line is not UTF-8",
		"a = " + strings.Repeat("[", 1e6):   "nested too deeply",
		strings.Repeat("a.", 1e6) + "a = 1": "nested too deeply",
		"\"\\u001b[2J\" = 1":                `\x1b[2J`,
	} {
		if got := Problems(problemsOf(text)).Error(); !strings.Contains(got, want) {
			t.Errorf("%.20q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, cases := range problemCases(f) {
		for _, text := range cases {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "clud") {
			return // include would read files.
		}
		for _, problem := range problemsOf(text) {
			if problem.Line < 1 || problem.Line > strings.Count(text, "\n")+1 || strings.Contains(problem.Text, "%!") && !strings.Contains(text, "%") {
				t.Errorf("%s", problem)
			}
		}
	})
}

func FuzzTestLines(f *testing.F) {
	f.Add(`0s..1m every 10s "room 1" t=-1.5 door="ajar \" "  # note`)
	f.Add(`20s overheat boiler-1 resolved message="x"`)
	f.Add(`1s tele/a/SENSOR {"t": 1}`)
	f.Fuzz(func(t *testing.T, line string) {
		if r, err := parseTestReading(1, line); err == nil && (r.From < 0 || r.To < r.From || r.Every <= 0) {
			t.Errorf("%q gives %+v", line, r)
		}
		if alert, err := parseTestAlert(1, line); err == nil && (alert.Time < 0 || alert.Kind == "") {
			t.Errorf("%q gives %+v", line, alert)
		}
	})
}

// FuzzLocate holds the locator to the TOML library: every key that it decodes is placed on a line that has the key.
func FuzzLocate(f *testing.F) {
	f.Add("a.'b c' = [1, { d = \"]\" }, [ # ]\n 2020-01-01 10:00:00]]\n[[e.f]]\n[[e.f]]\n[e.f.g]\nh = '''\n'x'''''\n[e]\n\"i\" = 1")
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		var visit func(n *node)
		visit = func(n *node) {
			if n.fields[""] != nil {
				return // The library moves what is nested under an empty key, which no configuration may have.
			}
			for key, child := range n.fields {
				if child.line == 0 || !strings.Contains(lines[child.line-1], key) && !strings.Contains(text, `\`) {
					t.Fatalf("%q is placed on line %d of %q", key, child.line, text)
				}
				visit(child)
			}
			for _, item := range n.items {
				visit(item)
			}
		}
		if root := newLoader("f", Options{}).parseTOML("f", text); root != nil {
			visit(root)
		}
	})
}
