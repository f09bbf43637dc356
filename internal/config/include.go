package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// addIncluded reports whether every included file could be parsed.
func (l *loader) addIncluded(top table) bool {
	complete := true
	seen := map[string]bool{filepath.Clean(top.file): true}
	for _, pattern := range top.texts("include") {
		paths, err := expandInclude(top.resolve("include", pattern))
		if err != nil {
			top.errorf("include", "include: %v", err)
		}
		for _, path := range paths {
			if seen[path] {
				continue
			}
			seen[path] = true
			text, err := readFile(path, maxFileSize)
			if err != nil {
				top.errorf("include", "include: %v", err)
			}
			complete = l.addFile(path, string(text), includedSection) && complete
		}
	}
	return complete
}

// expandInclude lists the files that a folder, a file or a pattern of file names stands for, sorted by name.
func expandInclude(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	folder, pattern := filepath.Split(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		folder, pattern = path, "*.[tT][oO][mM][lL]"
	} else if !strings.ContainsAny(pattern, "*?[") {
		return []string{filepath.Clean(path)}, nil
	}
	entries, err := os.ReadDir(cmp.Or(folder, "."))
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		matches, err := filepath.Match(pattern, entry.Name())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		// Editors and macOS leave hidden files beside the real ones.
		if matches && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, nil
}
