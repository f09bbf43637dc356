package persist

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// state is the model of a file's live records. As changes, a value of deleted deletes its key.
type state map[string]string

const deleted = "\x00deleted"

func (s state) records() Records {
	return func(yield func(key, value []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(s)) {
			value := append([]byte{}, s[key]...)
			if s[key] == deleted {
				value = nil
			}
			if !yield([]byte(key), value) {
				return
			}
		}
	}
}

func (s state) with(changes state) state {
	next := state{}
	maps.Copy(next, s)
	maps.Copy(next, changes)
	maps.DeleteFunc(next, func(_, value string) bool { return value == deleted })
	return next
}

// randomChanges changes n of 300 keys in three classes, to values that no other call gives.
func randomChanges(r *rand.Rand, n, valueBytes int) state {
	changes := state{}
	for range n {
		key := fmt.Sprintf("d%c/%d", "ksr"[r.IntN(3)], r.IntN(100))
		changes[key] = fmt.Sprint(r.Uint64(), strings.Repeat("v", r.IntN(valueBytes)))
		if r.IntN(5) == 0 {
			changes[key] = deleted
		}
	}
	return changes
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// quickDisk never syncs, for tests that do not cut the power.
var quickDisk = disk{
	sync: func(*os.File) error { return nil },
	update: func(db *bolt.DB, fill func(*bolt.Tx) error) error {
		defer func(was bool) { db.NoSync = was }(db.NoSync)
		db.NoSync = true
		return db.Update(fill)
	},
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "state.db") }

func mustOpen(t testing.TB, path string) *Store {
	t.Helper()
	s, err := open(path, Options{}, quickDisk)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func collect(t testing.TB, records Records) state {
	t.Helper()
	found, last := state{}, class(0)
	for key, value := range records {
		if _, twice := found[string(key)]; twice || value == nil || classOf(key) < last {
			t.Fatalf("key %q comes twice, out of order or deleted", key)
		}
		found[string(key)], last = string(value), classOf(key)
	}
	return found
}

func requireState(t testing.TB, s *Store, want state) {
	t.Helper()
	if got := collect(t, s.Records()); !maps.Equal(got, want) {
		t.Fatalf("the file has %d records, which differ from the %d saved (%v)", len(got), len(want), s.Err())
	}
}

// requireSaved closes the store, and requires that its file is sound and holds want.
func requireSaved(t testing.TB, s *Store, want state) {
	t.Helper()
	must(t, s.Close())
	again, err := Open(s.path, Options{ReadOnly: true})
	must(t, err)
	defer again.Close()
	if again.Damage() != nil {
		t.Fatal(again.Damage())
	}
	requireState(t, again, want)
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func namesIn(t testing.TB, folder string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
