package nfa_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/pipeline"
)

// flinkCase is a rule, its input as `topic payload` lines, and the alerts that Apache Flink 2.2.0 gave.
type flinkCase struct {
	Name, Config string
	Input        []string
	Expect       []outcome
}

// outcome is an alert, with its readings by their field seq.
type outcome struct {
	Key, Kind string
	Steps     map[string][]int
}

func readCorpus(t *testing.T) (cases []flinkCase) {
	file, err := os.Open("testdata/flink.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(text); decoder.More(); {
		cases = append(cases, flinkCase{})
		if err := decoder.Decode(&cases[len(cases)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return cases
}

// replay runs the parts of an input, restarting from saved state between them, and lets time run out.
func replay(t *testing.T, configuration string, parts ...[]string) (alerts []*detect.Alert) {
	t.Helper()
	cfg, err := config.Parse("edgecep.toml", []byte(configuration), config.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, configuration)
	}
	p := pipeline.New(cfg, "gateway", nil)
	for i, lines := range parts {
		if i > 0 {
			p = pipeline.New(cfg, "gateway", p.Snapshot())
		}
		for _, line := range lines {
			topic, payload, _ := strings.Cut(line, " ")
			p.Deliver(&pipeline.Message{Topic: topic, Payload: payload, NoArrival: true})
		}
		alerts = append(alerts, p.Take().Alerts...)
	}
	p.Finish(true)
	return append(alerts, p.Take().Alerts...)
}

func outcomeOf(alert *detect.Alert) outcome {
	o := outcome{Key: alert.Key, Kind: string(alert.Kind), Steps: map[string][]int{}}
	for _, step := range alert.Steps {
		for _, reading := range step.Readings {
			for _, field := range reading.Fields {
				if field.Name == "seq" {
					o.Steps[step.Name] = append(o.Steps[step.Name], int(field.Value.Num))
				}
			}
		}
	}
	return o
}

func sortedTexts(outcomes []outcome) (texts []string) {
	for _, o := range outcomes {
		texts = append(texts, fmt.Sprint(o))
	}
	slices.Sort(texts)
	return texts
}

func byID(t *testing.T, alerts []*detect.Alert) map[string]string {
	texts := map[string]string{}
	for _, alert := range alerts {
		if earlier, used := texts[alert.ID]; used {
			t.Errorf("%v has the id of %s", outcomeOf(alert), earlier)
		}
		texts[alert.ID] = fmt.Sprint(outcomeOf(alert))
	}
	return texts
}

func TestGivesFlinksAlerts(t *testing.T) {
	cases := readCorpus(t)
	if len(cases) != 1500 {
		t.Fatalf("the corpus has %d cases", len(cases))
	}
	for i, c := range cases {
		cut := 1 + i%(len(c.Input)-1)
		whole, halves := byID(t, replay(t, c.Config, c.Input)), byID(t, replay(t, c.Config, c.Input[:cut], c.Input[cut:]))
		if got, want := slices.Sorted(maps.Values(whole)), sortedTexts(c.Expect); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", c.Name, got, want)
		} else if !maps.Equal(whole, halves) {
			t.Errorf("%s, restarted after line %d:\n got %v\nwant %v", c.Name, cut, halves, whole)
		}
	}
}
