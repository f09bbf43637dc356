package persist

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func TestRandomOperationsMatchAMap(t *testing.T) {
	t.Parallel()
	r, path, want := seeded(1), newPath(t), state{}
	s := mustOpen(t, path)
	for range 1500 {
		changes := randomChanges(r, r.IntN(30), 1+r.IntN(3)*r.IntN(2000))
		want = want.with(changes)
		if r.IntN(400) == 0 {
			must(t, s.Replace(want.records()))
		} else {
			must(t, s.Commit(nil, changes.records()))
		}
		switch n := r.IntN(400); {
		case n == 0:
			requireSaved(t, s, want)
			s = mustOpen(t, path)
		case n < 10:
			requireState(t, s, want)
		}
	}
	requireSaved(t, s, want)
}

func TestTheLastChangeInACommitWins(t *testing.T) {
	s := mustOpen(t, newPath(t))
	first := state{"da": "1", "db": "1", "dbb": deleted, "g": "1", "empty": ""}
	must(t, s.Commit(first.records(), state{"da": "2", "db": deleted, "dbb": "2", "g": "2"}.records()))
	if got := collect(t, s.RecordsOf('d')); !maps.Equal(got, state{"da": "2", "dbb": "2"}) {
		t.Errorf("records of d: %v", got)
	}
	requireSaved(t, s, state{"da": "2", "dbb": "2", "g": "2", "empty": ""})
}

func TestTheFileIsAPrivateBboltDatabase(t *testing.T) {
	r, path := seeded(2), filepath.Join(t.TempDir(), "new", "folder", "state.db")
	s := mustOpen(t, path)
	for range 100 {
		must(t, s.Commit(randomChanges(r, 5, 100).records()))
	}
	must(t, s.Close())
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("mode: %v, %v", info, err)
	}
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	must(t, err)
	defer db.Close()
	must(t, db.View(func(tx *bolt.Tx) error {
		if h, ok := parseHeader(tx.Bucket(headBucket).Get(framesKey)); !ok || int(h.part) != tx.ID() {
			t.Errorf("the head is of part %d, after transaction %d", h.part, tx.ID())
		}
		return <-tx.Check()
	}))
}

func TestNoChangesWriteNothing(t *testing.T) {
	path := newPath(t)
	requireSaved(t, mustOpen(t, path), state{})
	before := readFile(t, path)
	s := mustOpen(t, path)
	must(t, s.Commit(state{}.records()))
	if s.Stats().BytesWritten != 0 || !bytes.Equal(readFile(t, path), before) {
		t.Error("opening and an empty commit wrote to the file")
	}
}

func TestALockedFileIsLeftAlone(t *testing.T) {
	path, want := newPath(t), state{"da": "1"}
	s := mustOpen(t, path)
	must(t, s.Replace(want.records()))
	before := readFile(t, path)
	for _, options := range []Options{{}, {ReadOnly: true}} {
		if _, err := Open(path, options); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), path) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if !bytes.Equal(readFile(t, path), before) || len(namesIn(t, filepath.Dir(path))) != 1 {
		t.Error("the folder changed")
	}
}

func TestAReaderDoesNotKeepTheAgentOut(t *testing.T) {
	path, want := newPath(t), state{"da": "1"}
	s := mustOpen(t, path)
	must(t, s.Commit(want.records()))
	must(t, s.Close())
	reader, err := Open(path, Options{ReadOnly: true})
	must(t, err)
	defer reader.Close()
	must(t, mustOpen(t, path).Commit(state{"da": "2"}.records()))
	requireState(t, reader, want)
	if err := reader.Replace(); !errors.Is(err, errReadOnly) {
		t.Errorf("a reader's Replace gave %v", err)
	}
}

func TestANewerFileIsLeftAlone(t *testing.T) {
	path := newPath(t)
	newer := appendFrame(make([]byte, 3*pageBytes), header{version: FormatVersion + 1}, []byte("anything"))
	must(t, os.WriteFile(path, newer, 0o600))
	for _, options := range []Options{{}, {ReadOnly: true}} {
		if _, err := Open(path, options); !errors.Is(err, ErrNewer) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if !bytes.Equal(readFile(t, path), newer) || len(namesIn(t, filepath.Dir(path))) != 1 {
		t.Error("the folder changed")
	}
}

func TestPathsThatAreNoStateFile(t *testing.T) {
	pipe := newPath(t)
	must(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{t.TempDir(), pipe} {
		if _, err := Open(path, Options{}); err == nil || !strings.Contains(err.Error(), "not a regular file") {
			t.Errorf("%s: %v", path, err)
		}
	}
	if _, err := Open(newPath(t), Options{ReadOnly: true}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading a missing file gave %v", err)
	}
}

func TestALinkToAnotherDiskStaysALink(t *testing.T) {
	link, target, want := newPath(t), newPath(t), state{"da": "1"}
	relative, err := filepath.Rel(filepath.Dir(link), target)
	must(t, err)
	must(t, os.Symlink(relative, link))
	s := mustOpen(t, link)
	must(t, s.Replace(want.records()))
	must(t, s.Close())
	if _, err := os.Readlink(link); err != nil {
		t.Error(err)
	}
	requireState(t, mustOpen(t, target), want)
}

// failingDisk fails every write while *failing is true.
func failingDisk(failing *bool) disk {
	return disk{sync: quickDisk.sync, update: func(db *bolt.DB, fill func(*bolt.Tx) error) error {
		if *failing {
			return syscall.ENOSPC
		}
		return quickDisk.update(db, fill)
	}}
}

func TestOnlyAReplaceEndsAFailure(t *testing.T) {
	path, full := newPath(t), false
	s, err := open(path, Options{}, failingDisk(&full))
	must(t, err)
	must(t, s.Commit(state{"da": "1"}.records()))
	full = true
	for _, err := range []error{s.Commit(state{"db": "lost"}.records()), s.Replace(), s.Err()} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("on a full disk: %v", err)
		}
	}
	if names := namesIn(t, filepath.Dir(path)); len(names) != 1 {
		t.Errorf("a failed checkpoint takes room: %v", names)
	}
	if _, err := Open(path, Options{}); !errors.Is(err, ErrLocked) {
		t.Errorf("the lock was lost: %v", err)
	}
	full = false
	if s.Commit(state{"dc": "1"}.records()) == nil || !s.WantsReplace() {
		t.Error("a commit was built on one that failed")
	}
	must(t, s.Replace(state{"da": "1", "db": "2"}.records()))
	must(t, s.Commit(state{"dc": "3"}.records()))
	requireSaved(t, s, state{"da": "1", "db": "2", "dc": "3"})
}

func TestOpeningOnAFullDisk(t *testing.T) {
	saved := state{"da": "1"}
	for name, c := range map[string]struct {
		prepare func(path string)
		want    state
		names   []string
	}{
		"no file": {func(string) {}, state{}, []string{"state.db"}},
		"sound":   {func(path string) { writeState(t, path, saved) }, saved, []string{"state.db"}},
		"damaged": {func(path string) {
			writeState(t, path, saved)
			must(t, os.WriteFile(path, zeroed(readFile(t, path), 0, 2*pageBytes), 0o600))
		}, saved, []string{"state.db", "state.db.damaged-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			path, full := newPath(t), true
			c.prepare(path)
			s, err := open(path, Options{}, failingDisk(&full))
			must(t, err)
			requireState(t, s, c.want)
			if err := s.Commit(saved.records()); !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("Commit gave %v", err)
			}
			full = false
			must(t, s.Replace(state{"db": "2"}.records()))
			requireSaved(t, s, state{"db": "2"})
			if names := namesIn(t, filepath.Dir(path)); !slices.Equal(names, c.names) {
				t.Errorf("the folder has %v", names)
			}
		})
	}
}

func writeState(t testing.TB, path string, saved state) {
	t.Helper()
	s := mustOpen(t, path)
	must(t, s.Replace(saved.records()))
	must(t, s.Close())
}

func TestAFileThatAppearsLaterIsNotOverwritten(t *testing.T) {
	path, full := newPath(t), true
	late, err := open(path, Options{}, failingDisk(&full))
	must(t, err)
	full = false
	other := mustOpen(t, path)
	must(t, other.Commit(state{"da": "other"}.records()))
	if err := late.Replace(); !errors.Is(err, ErrLocked) {
		t.Fatalf("replacing a file in use gave %v", err)
	}
	must(t, other.Close())
	must(t, late.Replace())
	requireSaved(t, late, state{})
	requireState(t, mustOpen(t, path+".foreign-1"), state{"da": "other"})
}

func TestHarmToTheFileInUseIsAnError(t *testing.T) {
	for name, harm := range map[string]func(path string) error{
		"removed":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 0) },
		"zeroed":    func(path string) error { return os.WriteFile(path, make([]byte, 1<<16), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			s, want := mustOpen(t, newPath(t)), state{"da": "1"}
			must(t, harm(s.path))
			if s.Commit(want.records()) == nil {
				t.Fatal("the commit was reported as saved")
			}
			must(t, s.Replace(want.records()))
			requireSaved(t, s, want)
		})
	}
}

func TestACheckpointDoesNotHideDamage(t *testing.T) {
	s := mustOpen(t, newPath(t))
	must(t, s.Commit(state{"da": "precious"}.records()))
	must(t, os.WriteFile(s.path, flipText(t, readFile(t, s.path), "precious"), 0o600))
	if err := s.compact(); !errors.Is(err, errChanged) {
		t.Errorf("compacting a damaged file gave %v", err)
	}
}

func TestTheMarkOfUnsavedStateLastsUntilAWrite(t *testing.T) {
	path := newPath(t)
	s := mustOpen(t, path)
	s.MarkUnsaved()
	since := s.UnsavedSince()
	must(t, s.Close())

	s = mustOpen(t, path)
	if s.MarkUnsaved(); since.IsZero() || !s.UnsavedSince().Equal(since) {
		t.Fatalf("marked at %v, and found %v", since, s.UnsavedSince())
	}
	must(t, s.Replace(state{"dk": "v"}.records()))
	must(t, s.Close())
	if since := mustOpen(t, path).UnsavedSince(); !since.IsZero() {
		t.Errorf("still marked at %v", since)
	}
}
