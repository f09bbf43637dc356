// Package persist keeps records in one bbolt file: a checkpoint, then a journal of the records that each commit changed.
// It survives power cuts, full disks and damage. docs/state.md describes the format.
package persist

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"syscall"
	"time"
)

// Errors of Open that leave the file untouched.
var (
	ErrLocked = errors.New("another process is using it")
	ErrNewer  = errors.New("a newer release of edgecep wrote it")
)

var errReadOnly = errors.New("it was opened only for reading")

// Records is keys and values, each valid only until the next.
type Records = iter.Seq2[[]byte, []byte]

// Options says how to open a file.
type Options struct {
	// ReadOnly changes nothing on disk, even if the file is damaged. The file must exist.
	ReadOnly bool
}

// Damage describes a file that was not sound when opened.
type Damage struct {
	Cause string
	// MovedTo is where the damaged file is kept. It is empty until the disk can be written.
	MovedTo string
	// Kept counts the sound records. Lost estimates those that were unreadable or possibly out of date.
	Kept, Lost int
}

func (d *Damage) String() string {
	text := fmt.Sprintf("the state file is damaged: %s; %d records kept", d.Cause, d.Kept)
	if d.Lost > 0 {
		text += fmt.Sprintf(", about %d lost", d.Lost)
	}
	if d.MovedTo != "" {
		text += "; the file was moved to " + d.MovedTo
	}
	return text
}

// Stats describes a Store's writes since it was opened.
type Stats struct {
	Commits, BytesWritten, FileBytes int64
	LastCommit                       time.Duration
}

// Store is an open state file. It is for one goroutine at a time.
type Store struct {
	path     string
	readOnly bool
	disk     disk

	// file is the locked file. It is nil while none could be made.
	file *os.File
	// contents is nil once file has changed, and journal is nil unless this Store made file.
	contents *contents
	journal  *journal

	damage *Damage
	// keep means that file must be set aside before it is replaced, and foreign that it may be somebody else's.
	keep, foreign bool
	failure       error
	unsavedSince  time.Time
	stats         Stats
}

// Open opens the state file, or makes it. A damaged one is set aside and its sound records are kept: see Damage.
// A disk that cannot be written is no error here: see Err.
func Open(path string, options Options) (*Store, error) { return open(path, options, realDisk) }

func open(path string, options Options, d disk) (*Store, error) {
	s := &Store{path: followLinks(path), readOnly: options.ReadOnly, disk: d}
	err := s.load()
	if errors.Is(err, fs.ErrNotExist) && !s.readOnly {
		err = nil
	}
	if err != nil {
		return nil, errors.Join(s.describe(err), s.Close())
	}
	s.findMark()
	if s.file != nil && s.contents.cause != "" {
		s.assessDamage()
	}
	if s.readOnly {
		return s, nil
	}
	if s.file != nil && !s.keep {
		s.syncAsFound()
	} else if err := s.note(s.compact()); errors.Is(err, ErrLocked) {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// load locks and reads the file at the Store's path.
func (s *Store) load() error {
	lock := syscall.LOCK_EX
	if s.readOnly {
		lock = syscall.LOCK_SH
	}
	file, err := openLocked(s.path, os.O_RDONLY, lock)
	if err != nil {
		return err
	}
	if s.readOnly {
		// Only the process that made a file writes to it, and that one has gone. The agent may start meanwhile.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	}
	found, err := s.read(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	_ = s.release()
	s.file, s.contents = file, found
	return nil
}

func (s *Store) read(file *os.File) (*contents, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	s.stats.FileBytes = info.Size()
	return readContents(file, info.Size())
}

func (s *Store) assessDamage() {
	s.keep, s.foreign = true, s.contents.foreign
	s.damage = &Damage{Cause: s.contents.cause}
	doubted, _ := s.contents.each(0, math.MaxUint16, func(_, _ []byte) bool {
		s.damage.Kept++
		return true
	})
	s.damage.Lost = max(doubted, s.contents.missing)
}

// Damage returns what was wrong with the file when it was opened, or nil.
func (s *Store) Damage() *Damage { return s.damage }

// Err returns why the file no longer follows the state, or nil. A Replace that succeeds clears it.
func (s *Store) Err() error { return s.failure }

// Stats returns the totals so far.
func (s *Store) Stats() Stats { return s.stats }

// Records yields the saved records in ascending order of their keys' first two bytes.
func (s *Store) Records() Records { return s.records(0, math.MaxUint16) }

// RecordsOf is like Records, for the keys that start with one byte. It does not read the others.
func (s *Store) RecordsOf(first byte) Records {
	return s.records(class(first)<<8, class(first)<<8|0xFF)
}

func (s *Store) records(from, to class) Records {
	return func(yield func(key, value []byte) bool) {
		if err := s.each(from, to, yield); err != nil {
			s.failure = s.describe(err)
		}
	}
}

func (s *Store) each(from, to class, yield func(key, value []byte) bool) (err error) {
	if s.file == nil {
		return nil
	}
	if s.contents == nil {
		if s.contents, err = s.read(s.file); err != nil {
			return err
		}
	}
	if s.contents.cause != "" && !s.keep {
		return errChanged
	}
	_, err = s.contents.each(from, to, yield)
	return err
}

// Close unlocks the file. Every commit is already on disk.
func (s *Store) Close() error {
	s.readOnly = true
	return s.release()
}

func (s *Store) release() error {
	file, j := s.file, s.journal
	s.file, s.contents, s.journal = nil, nil, nil
	switch {
	case j != nil && !j.wedged:
		return j.db.Close()
	case file != nil:
		return file.Close()
	}
	return nil
}

func (s *Store) describe(err error) error { return fmt.Errorf("state file %s: %w", s.path, err) }
