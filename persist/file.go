package persist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	fileMode = 0o600
	// draftSuffix names a checkpoint until it is whole.
	draftSuffix = ".checkpoint"
	// Copies set aside have one of these suffixes and a number. Only damaged ones are ever removed.
	damagedSuffix = ".damaged-"
	foreignSuffix = ".foreign-"
	damagedCopies = 3
)

// disk is the calls that make writes durable. Tests cut the power around them.
type disk struct {
	sync   func(*os.File) error
	update func(*bolt.DB, func(*bolt.Tx) error) error
}

var realDisk = disk{sync: (*os.File).Sync, update: (*bolt.DB).Update}

func (d disk) syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	// Some file systems have no way to sync a folder.
	if err = d.sync(folder); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, folder.Close())
}

// makeFolder makes a folder and its parents, so that they outlast a power cut.
func (d disk) makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := d.makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return d.syncFolder(parent)
}

// followLinks returns the file that path names, whether or not it exists, so that a checkpoint replaces it and not a link.
func followLinks(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, _ := filepath.EvalSymlinks(filepath.Dir(path))
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

// openLocked opens and locks a regular file. It waits a moment, for a process that is exiting or only looking.
func openLocked(path string, flag, lock int) (*os.File, error) {
	for range 10 {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, errors.New("it is not a regular file")
		}
		file, err := os.OpenFile(path, flag, fileMode)
		if err != nil {
			return nil, err
		}
		err = syscall.Flock(int(file.Fd()), lock|syscall.LOCK_NB)
		// The lock's last holder may have put a checkpoint in this file's place.
		if err == nil && isAt(file, path) {
			return file, nil
		}
		_ = file.Close()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock: %w", err)
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, ErrLocked
}

func isAt(file *os.File, path string) bool {
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// openDraft returns an empty, locked file beside path.
func openDraft(path string) (*os.File, error) {
	draft, err := openLocked(path+draftSuffix, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	if err := draft.Truncate(0); err != nil {
		return nil, errors.Join(err, draft.Close())
	}
	// A command run as root must not take the file from the agent's user.
	if info, err := os.Stat(path); err == nil {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = draft.Chown(int(owner.Uid), int(owner.Gid))
		}
	}
	return draft, nil
}

// setAside gives the file at path a second name, under which it outlasts being replaced.
func setAside(path string, foreign bool) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	suffix := damagedSuffix
	// Garbage with our own mode, where we have worked before, is our file on a failing disk: it must not pile up.
	if foreign && (info.Mode().Perm() != fileMode || len(copyNumbers(path+foreignSuffix)) == 0) {
		suffix = foreignSuffix
	}
	numbers := copyNumbers(path + suffix)
	name := path + suffix + strconv.Itoa(slices.Max(append(numbers, 0))+1)
	for suffix == damagedSuffix && len(numbers) >= damagedCopies {
		if err := os.Remove(path + suffix + strconv.Itoa(numbers[0])); err != nil {
			return "", err
		}
		numbers = numbers[1:]
	}
	if os.Link(path, name) == nil {
		return name, nil
	}
	// FAT has no links.
	return name, os.Rename(path, name)
}

// copyNumbers returns, in order, each N for which a file named prefix and N exists.
func copyNumbers(prefix string) []int {
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	var numbers []int
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), filepath.Base(prefix))
		if n, err := strconv.Atoi(digits); ok && err == nil && digits == strconv.Itoa(n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}
