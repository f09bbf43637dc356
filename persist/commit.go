package persist

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

var errMoved = errors.New("it was removed or replaced while in use")

// Commit saves the changes, all or none, and returns once they are on disk. A nil value deletes its key. With no changes
// it writes nothing. After a failure the file lacks changes, so Commit fails until a Replace succeeds.
func (s *Store) Commit(changes ...Records) error {
	if s.failure != nil {
		return s.failure
	}
	began, changed := time.Now(), false
	for key, value := range concat(changes) {
		if !changed {
			if err := s.beginCommit(); err != nil {
				return s.note(err)
			}
			changed = true
		}
		if err := s.journal.add(key, value); err != nil {
			return s.note(err)
		}
	}
	if !changed {
		return nil
	}
	return s.count(began, s.journal.finish())
}

func (s *Store) beginCommit() error {
	if s.WantsReplace() {
		return s.compact()
	}
	if !isAt(s.file, s.path) {
		return errMoved
	}
	s.contents = nil
	return nil
}

// WantsReplace reports whether the next write is a checkpoint. Commit then makes one from the file, if nothing has
// failed; Replace is quicker, since it reads nothing.
func (s *Store) WantsReplace() bool { return s.failure != nil || s.journal == nil || s.journal.long() }

// Replace saves the whole state anew, all or none. It must give each key once.
func (s *Store) Replace(all ...Records) error {
	began := time.Now()
	return s.count(began, s.checkpoint(func(j *journal) error { return j.checkpoint(all) }))
}

// compact replaces the file with one that holds only its live records.
func (s *Store) compact() error {
	var readErr error
	return s.checkpoint(func(j *journal) error {
		writeErr := j.checkpoint([]Records{func(yield func(key, value []byte) bool) {
			readErr = s.each(0, math.MaxUint16, yield)
		}})
		return errors.Join(readErr, writeErr)
	})
}

// checkpoint fills a new file and puts it in the old one's place. Checkpoints within one file would leave bbolt a long
// list of free pages to write at every commit, and the file would never shrink.
func (s *Store) checkpoint(fill func(*journal) error) error {
	if s.readOnly {
		return errReadOnly
	}
	folder := filepath.Dir(s.path)
	if err := s.disk.makeFolder(folder); err != nil {
		return err
	}
	draft, err := openDraft(s.path)
	if err != nil {
		return err
	}
	j, err := newJournal(s.disk, draft, &s.stats.BytesWritten)
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	if err = fill(j); err == nil {
		err = s.install(draft)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()), j.db.Close())
	}
	_ = s.release()
	s.file, s.journal, s.stats.FileBytes = draft, j, j.fileBytes
	splitFirstPages(j.db, draft)
	return s.disk.syncFolder(folder)
}

func (s *Store) install(draft *os.File) error {
	if err := s.disk.sync(draft); err != nil {
		return err
	}
	if s.file == nil || !isAt(s.file, s.path) {
		// Whatever has appeared at the path since it was opened is not ours to overwrite.
		err := s.load()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		s.keep, s.foreign = err == nil, true
	}
	if s.keep {
		name, err := setAside(s.path, s.foreign)
		if err != nil {
			return err
		}
		if s.keep = false; s.damage != nil && s.damage.MovedTo == "" {
			s.damage.MovedTo = name
		}
	}
	return os.Rename(draft.Name(), s.path)
}

// syncAsFound makes durable what a killed process wrote but never synced, before anything is acknowledged on its
// strength. A disk that refuses is found out by the first write.
func (s *Store) syncAsFound() {
	_ = s.disk.sync(s.file)
	_ = s.disk.syncFolder(filepath.Dir(s.path))
}

// note records how a write ended.
func (s *Store) note(err error) error {
	if s.failure = nil; err != nil {
		s.failure = s.describe(err)
	}
	return s.failure
}

func (s *Store) count(began time.Time, err error) error {
	if err == nil {
		s.removeMark()
		s.stats.Commits++
		s.stats.FileBytes, s.stats.LastCommit = s.journal.fileBytes, time.Since(began)
	}
	return s.note(err)
}

func concat(all []Records) Records {
	return func(yield func(key, value []byte) bool) {
		for _, records := range all {
			if records == nil {
				continue
			}
			for key, value := range records {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}
