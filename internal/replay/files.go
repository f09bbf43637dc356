package replay

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/internal/capture"
	"edgecep/internal/near"
)

// check finds what is wrong before any work is done, and returns the inputs' total size, or 0 if it is not known.
func check(options *Options) (size int64, err error) {
	known := true
	for _, name := range options.Inputs {
		if name == capture.Stdin {
			known = false
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return 0, fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
		} else if info.IsDir() {
			return 0, fmt.Errorf("%s is a folder; name the files in it", name)
		}
		size, known = size+info.Size(), known && info.Mode().IsRegular()
	}
	if !known {
		size = 0
	}
	kept := append([]string{options.Config.Path}, options.Inputs...)
	return size, errors.Join(
		checkOutput("--state", options.State, kept),
		checkOutput("--html", options.HTML, append(kept, options.State, options.Config.State.Path)),
		checkExplain(options.Explain, options.Config.Engine.Rules),
		options.Table.Check(options.Config.Engine.Schema),
	)
}

// checkOutput keeps a slip of the hand from destroying one of the files to be kept.
func checkOutput(flag, path string, kept []string) error {
	if path == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s %s: its folder does not exist", flag, path)
	}
	target, err := os.Stat(path)
	for _, name := range kept {
		if info, _ := os.Stat(name); name == path || err == nil && info != nil && os.SameFile(target, info) {
			return fmt.Errorf("%s %s would overwrite a file that is in use; name another", flag, path)
		}
	}
	if extension := strings.ToLower(filepath.Ext(path)); err == nil && slices.Contains([]string{".csv", ".tsv", ".txt", ".jsonl", ".gz"}, extension) {
		return fmt.Errorf("%s %s would overwrite what looks like an input; %s takes the name of the file to write", flag, path, flag)
	}
	return nil
}

func checkExplain(selector *detect.Selector, rules []detect.Rule) error {
	if selector == nil || selector.Rule == "*" {
		return nil
	}
	var names []string
	for i := range rules {
		if detect.MatchPattern(selector.Rule, rules[i].Name) {
			return nil
		}
		names = append(names, rules[i].Name)
	}
	return fmt.Errorf("--rule: no rule matches %q%s", selector.Rule, near.Hint(selector.Rule, names))
}

func (s *session) writePage() error {
	if s.page == nil {
		return nil
	}
	file, err := os.Create(s.HTML)
	if err != nil {
		return err
	}
	title := filepath.Base(capture.DisplayName(s.Inputs[0]))
	if len(s.Inputs) > 1 {
		title += fmt.Sprintf(" and %d more", len(s.Inputs)-1)
	}
	out := bufio.NewWriter(file)
	if err := errors.Join(s.page.Write(out, title), out.Flush(), file.Close()); err != nil {
		return err
	}
	s.out.say("Wrote " + s.HTML)
	return s.out.flush()
}
