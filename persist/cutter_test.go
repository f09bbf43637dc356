package persist

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	bolt "go.etcd.io/bbolt"
)

const sectorBytes = 512

// cutter is a disk that knows which writes have been synced. Before each sync it shows what a power cut could leave.
type cutter struct {
	t      testing.TB
	random *rand.Rand
	path   string
	// onCut is given what the state file could hold after a cut, which is nil for no file.
	onCut func(file []byte)

	// files holds every file open, so that its inode is not used again. synced is what each is sure to hold.
	files  map[uint64]*os.File
	synced map[uint64][]byte
	// named is the inodes that the path has had since the folder was synced; zero is none.
	named []uint64
}

func newCutter(t testing.TB, seed uint64, onCut func(file []byte)) *cutter {
	return &cutter{
		t: t, random: seeded(seed), path: newPath(t), onCut: onCut,
		files: map[uint64]*os.File{}, synced: map[uint64][]byte{0: nil}, named: []uint64{0},
	}
}

func (c *cutter) open() *Store {
	s, err := open(c.path, Options{}, disk{sync: c.sync, update: c.update})
	must(c.t, err)
	c.t.Cleanup(func() { must(c.t, s.Close()) })
	return s
}

func (c *cutter) inode(path string) uint64 {
	var info syscall.Stat_t
	if syscall.Stat(path, &info) != nil {
		return 0
	}
	if c.files[info.Ino] == nil {
		file, err := os.Open(path)
		must(c.t, err)
		c.t.Cleanup(func() { must(c.t, file.Close()) })
		c.files[info.Ino] = file
	}
	return info.Ino
}

// cached returns a file as the kernel has it.
func (c *cutter) cached(inode uint64) []byte {
	info, err := c.files[inode].Stat()
	must(c.t, err)
	data := make([]byte, info.Size())
	_, err = c.files[inode].ReadAt(data, 0)
	must(c.t, err)
	return data
}

func (c *cutter) sync(file *os.File) error {
	c.cut()
	if file.Name() == filepath.Dir(c.path) {
		c.named = []uint64{c.inode(c.path)}
	} else {
		inode := c.inode(file.Name())
		c.synced[inode] = c.cached(inode)
	}
	return nil
}

// update stands in for bbolt's two syncs: of a transaction's pages, and then of its meta page.
func (c *cutter) update(db *bolt.DB, fill func(*bolt.Tx) error) error {
	if db.NoSync {
		return db.Update(fill)
	}
	inode := c.inode(c.path)
	metas := c.cached(inode)[:2*pageBytes]
	must(c.t, quickDisk.update(db, fill))
	after := c.cached(inode)
	for _, written := range [][]byte{slices.Concat(metas, after[len(metas):]), after} {
		c.cutWith(map[uint64][]byte{inode: written})
		c.synced[inode] = written
	}
	return nil
}

func (c *cutter) cut() { c.cutWith(nil) }

func (c *cutter) cutWith(written map[uint64][]byte) {
	if inode := c.inode(c.path); !slices.Contains(c.named, inode) {
		c.named = append(c.named, inode)
	}
	for _, inode := range c.named {
		if inode == 0 {
			c.onCut(nil)
			continue
		}
		before, after := append([]byte{}, c.synced[inode]...), written[inode]
		if after == nil {
			after = c.cached(inode)
		}
		if c.onCut(before); !bytes.Equal(before, after) {
			c.onCut(after)
			for _, oneIn := range []int{1, 2, 16} {
				c.onCut(c.tear(before, after, oneIn))
			}
		}
	}
}

// tear loses or garbles one in so many of the sectors that differ, and perhaps the file's growth.
func (c *cutter) tear(before, after []byte, oneIn int) []byte {
	torn := append(slices.Clone(before), make([]byte, max(0, len(after)-len(before)))...)
	for at := 0; at < len(after); at += sectorBytes {
		sector := torn[at:min(at+sectorBytes, len(after))]
		if bytes.HasPrefix(after[at:], sector) {
			continue
		}
		if c.random.IntN(oneIn) > 0 {
			copy(sector, after[at:])
		} else if oneIn == 1 || c.random.IntN(2) == 0 {
			copy(sector, bytes.Repeat([]byte{0xFF}, sectorBytes/2))
		}
	}
	if c.random.IntN(4) == 0 {
		return torn[:len(before)]
	}
	return torn
}

// afterCut returns the records of a file that a power cut left, which must not count as damaged.
func afterCut(t testing.TB, file []byte) state {
	t.Helper()
	if file == nil {
		return state{}
	}
	found, cause := believed(t, bytes.NewReader(file), len(file))
	if cause != "" {
		t.Fatalf("a power cut left a damaged file: %s", cause)
	}
	return found
}

func oneOf(found state, allowed ...state) bool {
	return slices.ContainsFunc(allowed, func(s state) bool { return maps.Equal(found, s) })
}
