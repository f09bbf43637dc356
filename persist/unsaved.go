package persist

import (
	"os"
	"path/filepath"
	"time"
)

// unsavedSuffix names an empty file, which a full disk still has room for.
const unsavedSuffix = ".unsaved"

// MarkUnsaved leaves word for the next Open that the caller has gone on without saving. A write that succeeds removes it.
// A read-only disk cannot take even this.
func (s *Store) MarkUnsaved() {
	mark, err := os.OpenFile(s.path+unsavedSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return
	}
	_ = mark.Close()
	_ = s.disk.syncFolder(filepath.Dir(s.path))
	s.findMark()
}

// UnsavedSince returns the time of the first MarkUnsaved since the last write, or the zero time.
func (s *Store) UnsavedSince() time.Time { return s.unsavedSince }

func (s *Store) findMark() {
	if info, err := os.Lstat(s.path + unsavedSuffix); err == nil {
		s.unsavedSince = info.ModTime()
	}
}

func (s *Store) removeMark() {
	if !s.unsavedSince.IsZero() {
		s.unsavedSince = time.Time{}
		_ = os.Remove(s.path + unsavedSuffix)
		_ = s.disk.syncFolder(filepath.Dir(s.path))
	}
}
