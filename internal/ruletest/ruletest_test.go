package ruletest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"edgecep/internal/config"
	"edgecep/internal/term"
)

func TestShippedConfigurations(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/*.toml")
	if len(paths) == 0 {
		t.Fatal("no configurations")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			cfg, err := config.Load(path, config.Options{})
			if err != nil {
				t.Fatal(err)
			}
			mustPass(t, cfg)
			hit := map[string]bool{}
			for _, test := range cfg.Tests {
				for _, alert := range test.Alerts {
					hit[alert.Rule] = true
				}
			}
			for _, rule := range cfg.Engine.Rules {
				if !hit[rule.Name] {
					t.Errorf("no test expects an alert of %s", rule.Name)
				}
			}
		})
	}
}

func TestRecipesCanBeCombined(t *testing.T) {
	const path = "../../configs/edgecep.toml"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse(path, append([]byte("include = '.'\n"), text...), config.Options{})
	if err != nil || len(cfg.Tests) == 0 {
		t.Fatalf("no tests: %v", err)
	}
	mustPass(t, cfg)
}

const site = `
time.timezone = "Europe/Berlin"
thresholds.max_temp = 80
input = [{ topic = "s/{device}", fields = { temperature = "probe.t" }, valid = { temperature = [-55, 125] } }]
rule = [
  { name = "hot", when = "temperature > max_temp", message = "{temperature} is hot" },
  { name = "quiet", silent = "1h", where = "has(beat)" },
  { name = "night", when = "door == 'open' and hour() >= 22 and weekday() == 6" },
  { name = "busy", window = { size = "10m" }, when = "sum(starts) >= 2" },
]
[[test]]
name = "t"
`

func TestResults(t *testing.T) {
	for name, c := range map[string]struct{ test, want string }{
		"lines in any order": {`readings = ["9s b temperature=81", "1s a temperature=81 other=1"]
			alerts = ["9s hot b", "1s hot a"]`, "ok"},
		"equal readings at one time": {`readings = ["1s a temperature=81", "1s a temperature=81"]
			alerts = ["1s hot a", "1s hot a"]`, "ok"},
		"valid applies": {`readings = "1s a temperature=850"`, "ok"},
		"a message is decoded": {`readings = '1s s/a {"probe": {"t": 81}}'
			alerts = '1s hot a message="81 is hot" topic=edgecep/alerts/hot/a'`, "ok"},
		"local start": {`start = "2024-07-06 21:00"
			readings = "0m..1h every 1h \"front door\" door=open"
			alerts = '1h night "front door"'`, "ok"},
		"a window that ends at until": {`readings = "0m..1m every 1m a starts=1"
			until = "10m"`, "FAIL unexpected 10m busy a"},
		"a window that ends later": {`readings = "0m..1m every 1m a starts=1"
			until = "9m59s"`, "ok"},
		"an expected alert lets time pass": {`readings = "0s a beat=1"
			alerts = "1h quiet a"`, "ok"},
		"other rules left out": {`readings = "0s a temperature=81"
			rules = "quiet"`, "ok"},
		"the difference": {`readings = "1s..3s every 1s a temperature=81"
			alerts = ["1s hot a", "2s hot b", "3s hot a severity=critical"]`,
			"FAIL as expected 1s hot a missing 2s hot b unexpected 2s hot a missing 3s hot a severity=critical unexpected 3s hot a severity=warning"},
		"a misspelt field":  {`readings = "0s a temprature=79"`, `FAIL c:13: no rule reads a field named temprature; did you mean "temperature"?`},
		"a mistyped number": {`readings = ["0s a temperature=81C", "1s a temperature=nan"]`, `FAIL c:13: the rules need a number in temperature, not "81C"`},
		"a misspelt rule": {`readings = "0s a temperature=81"
			rules = "hott"`, `FAIL c:11: no rule is named "hott"; did you mean "hot"?`},
		"a threshold as a field": {`readings = "0s a max_temp=1"`, "FAIL c:13: max_temp is a threshold, which a reading cannot change; use an [[override]] or --set"},
	} {
		if got := runOne(t, c.test); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
	for test, want := range map[string]string{
		`readings = "0s other/a {}"`:                    "gives no reading",
		`readings = "0s..1h every 1s a temperature=81"`: "and 3561 more differences",
	} {
		if got := runOne(t, test); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// runOne returns the verdict and the lines below it, with single spaces.
func runOne(t *testing.T, test string) string {
	t.Helper()
	cfg, err := config.Parse("c", []byte(site+test), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := Run(t.Context(), cfg, &cfg.Tests[0])
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(result.Format(term.Style{}), "\n")
	return strings.Join(append(strings.Fields(head)[:1], strings.Fields(rest)...), " ")
}

// On these pages, every TOML example is a whole configuration.
func TestExamplesInTheManual(t *testing.T) {
	for _, name := range []string{"testing.md", "conditions.md", "windows.md"} {
		page, err := os.ReadFile("../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		examples := strings.Split(string(page), "```toml\n")[1:]
		if len(examples) == 0 {
			t.Errorf("%s has no examples", name)
		}
		for _, example := range examples {
			example, _, _ = strings.Cut(example, "```")
			cfg, err := config.Parse(name, []byte(example), config.Options{})
			if err != nil {
				t.Fatal(err)
			}
			mustPass(t, cfg)
		}
	}
}

func mustPass(t *testing.T, cfg *config.Config) {
	t.Helper()
	if len(cfg.Warnings) > 0 {
		t.Error(config.Problems(cfg.Warnings))
	}
	for i := range cfg.Tests {
		if result, _ := Run(t.Context(), cfg, &cfg.Tests[i]); !result.Passed() {
			t.Error(result.Format(term.Style{}))
		}
	}
}
