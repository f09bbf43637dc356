package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/ingest"
)

// maxFileSize holds some twenty thousand rules.
const maxFileSize = 4 << 20

// loader gathers a Config and its problems.
type loader struct {
	options  Options
	config   *Config
	files    []table
	digest   hash.Hash
	problems []Problem
	// unreadable holds the lines with a syntax error, about which nothing more is said.
	unreadable map[Position]bool

	hasZone bool
	// filters has one entry for each of the inputs.
	filters    []ingest.Filter
	thresholds thresholds
	given      givenFields
	groups     []deviceGroup
	mentions   []mention
	ruleNames  map[string]Position
}

func newLoader(path string, options Options) *loader {
	return &loader{
		options:    options,
		config:     &Config{Path: path, Engine: &detect.Config{Schema: expr.NewSchema()}},
		digest:     sha256.New(),
		unreadable: map[Position]bool{},
		thresholds: thresholds{index: map[string]int{}, spellings: spellings{}, used: map[string]bool{}},
		given:      givenFields{},
		ruleNames:  map[string]Position{},
	}
}

// Load reads and checks the configuration in a file. The error is Problems.
func Load(path string, options Options) (*Config, error) {
	text, err := readFile(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Problems{{Position: Position{File: path}, Text: "no such file; name the configuration with -c, or write one with `edgecep init`"}}
	} else if err != nil {
		return nil, Problems{{Position: Position{File: path}, Text: err.Error()}}
	}
	return Parse(path, text, options)
}

// Parse checks text as if it were the file of that name. The error is Problems.
func Parse(name string, text []byte, options Options) (*Config, error) {
	l := newLoader(name, options)
	// With a file missing, its thresholds would all seem misspelt.
	if l.addFile(name, string(text), topSection) && l.addIncluded(l.files[0]) {
		l.read()
	}
	l.sortProblems()
	if l.failed() {
		return nil, Problems(l.problems)
	}
	l.config.Warnings = l.problems
	l.config.Digest = hex.EncodeToString(l.digest.Sum(nil)[:6])
	return l.config, nil
}

// FindState returns where the state is kept, whatever else is wrong with the file, so that a running agent can be
// reached in the middle of an edit. It falls back on the defaults.
func FindState(path string) State {
	l := newLoader(path, Options{})
	text, _ := readFile(path, maxFileSize)
	root := l.parseTOML(path, string(text))
	if root == nil {
		stateTable := regexp.MustCompile(`(?m)^\x{FEFF}?\s*\[\s*state\s*\].*(\n\s*(path|socket|#).*)*`).Find(text)
		root = cmp.Or(l.parseTOML(path, strings.TrimSpace(string(stateTable))), &node{})
	}
	l.readState(table{node: root, loader: l, file: path}.table("state"))
	return l.config.State
}

// RequireInputs returns Problems if the configuration subscribes to nothing.
func (c *Config) RequireInputs() error {
	if len(c.Inputs) > 0 {
		return nil
	}
	return Problems{{Position: Position{File: c.Path}, Text: `there is no [[input]], so nothing to subscribe to; add one with topic = "sensors/{device}/telemetry" or a preset`}}
}

func (l *loader) read() {
	l.readSettings(l.files[0])
	inputs := make([][]ingest.Input, len(l.files))
	for i, file := range l.files {
		l.readThresholds(file.table("thresholds"))
		first := len(l.config.Inputs)
		l.readInputs(file)
		inputs[i] = l.config.Inputs[first:]
	}
	l.applySet()
	for _, file := range l.files {
		l.readOverrides(file)
	}
	l.groups = deviceGroups(l.config.Engine)
	for i, file := range l.files {
		first := len(l.config.Engine.Rules)
		l.readRules(file)
		l.readTests(file, l.config.Engine.Rules[first:], inputs[i])
	}
	l.given.markTopicFields(l.config.Engine.Schema)
	l.checkNames()
}

func (l *loader) report(p Problem) {
	if !l.unreadable[p.Position] {
		l.problems = append(l.problems, p)
	}
}

func (l *loader) failed() bool {
	return slices.ContainsFunc(l.problems, func(p Problem) bool { return !p.Warning })
}

func (l *loader) sortProblems() {
	order := map[string]int{}
	for i, file := range l.files {
		order[file.file] = i - len(l.files)
	}
	slices.SortStableFunc(l.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(order[a.File], order[b.File]), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	l.problems = slices.Compact(l.problems)
}

func (l *loader) addFile(name, text string, s section) bool {
	root := l.parseTOML(name, text)
	if root == nil {
		return false
	}
	file := table{node: root, loader: l, file: name}
	file.checkKeys(s)
	l.files = append(l.files, file)
	for line := range strings.Lines(text) {
		// The digest is published, and must not let anyone try out passwords.
		if at := strings.LastIndexByte(line, '@'); at >= 0 && strings.Contains(line[:at], "broker") {
			line = line[at:]
		}
		_, _ = io.WriteString(l.digest, line)
	}
	return true
}

func readFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, limit)
	}
	return text, err
}
