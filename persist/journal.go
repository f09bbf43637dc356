package persist

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"

	bolt "go.etcd.io/bbolt"
)

const (
	pageBytes = 4096
	// initialBytes is the size of an empty bbolt file.
	initialBytes = 4 * pageBytes
	// maxFileBytes is what every 32-bit target can map.
	maxFileBytes = 1 << 30
	// frameBytes is about the most that one flipped bit can take.
	frameBytes = 1024
	// partBytes bounds the memory of a large commit, since bbolt buffers a whole transaction.
	partBytes = 512 << 10
	// recentParts is how many parts stay in bbolt's root page, where adding one costs no other page.
	recentParts = 32
)

var (
	headBucket    = []byte("head")
	archiveBucket = []byte("parts")
	framesKey     = []byte("frames")
)

// journal appends commits to a file that this process made. bbolt is never given any other, because a damaged one can
// crash or hang it.
type journal struct {
	disk   disk
	db     *bolt.DB
	fileID uint32

	// open holds the records of each class that are not in a frame yet.
	open    map[class][]byte
	scratch []record
	// part, frames and manifest describe the transaction being filled.
	part     uint32
	frames   []byte
	manifest manifest
	// previous is the last part's manifest, as a frame.
	previous []byte

	fileBytes, checkpointBytes int64
	// releasedAt is fileBytes when the mapping's pages were last given back.
	releasedAt int64
	written    *int64
	// wedged means that bbolt panicked, and may still hold its locks.
	wedged bool
}

// newJournal makes the empty file a database. It closes the file if it fails.
func newJournal(d disk, file *os.File, written *int64) (*journal, error) {
	db, err := bolt.Open(file.Name(), fileMode, &bolt.Options{
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
		PageSize: pageBytes, MaxSize: maxFileBytes, NoStatistics: true,
		// The file grows by being written, so it is never longer than what it holds.
		NoGrowSync: true,
		// Nothing depends on the file until its checkpoint is whole.
		NoSync: true,
	})
	if err != nil {
		return nil, err
	}
	*written += initialBytes
	return &journal{
		disk: d, db: db, fileID: rand.Uint32(), written: written,
		open: map[class][]byte{}, part: firstPart, manifest: manifest{checkpoint: true},
	}, nil
}

// checkpoint writes the file's first commit, and leaves it to the caller to sync it.
func (j *journal) checkpoint(all []Records) error {
	for key, value := range concat(all) {
		if value == nil {
			continue
		}
		if err := j.add(key, value); err != nil {
			return err
		}
	}
	if err := j.finish(); err != nil {
		return err
	}
	j.db.NoSync, j.manifest.checkpoint, j.checkpointBytes = false, false, j.fileBytes
	return nil
}

func (j *journal) add(key, value []byte) error {
	if len(key) == 0 {
		return errors.New("a record has no key")
	}
	c := classOf(key)
	body := appendRecord(j.open[c], key, value)
	j.open[c] = body
	if len(body) < frameBytes && !c.writeOnce() {
		return nil
	}
	return j.closeFrame(c)
}

func (j *journal) closeFrame(c class) error {
	body := j.open[c]
	if len(body) == 0 {
		return nil
	}
	if len(j.frames) >= partBytes {
		if err := j.writePart(true); err != nil {
			return err
		}
	}
	j.manifest.frames++
	j.frames = appendFrame(j.frames, j.header(j.manifest.frames), body)
	j.scratch = parseRecords(j.scratch, body)
	j.manifest.records += uint32(len(j.scratch))
	if !j.manifest.checkpoint {
		for _, r := range j.scratch {
			j.manifest.keySums = byteOrder.AppendUint32(j.manifest.keySums, checksum(r.key))
		}
	}
	j.open[c] = body[:0]
	return nil
}

func (j *journal) header(index uint16) header {
	return header{version: FormatVersion, fileID: j.fileID, part: j.part, index: index}
}

// finish ends the commit.
func (j *journal) finish() error {
	for _, c := range slices.Sorted(maps.Keys(j.open)) {
		if err := j.closeFrame(c); err != nil {
			return err
		}
	}
	err := j.writePart(false)
	if cap(j.frames) > partBytes/4 {
		j.frames, j.manifest.keySums = nil, nil
		clear(j.open)
	}
	return err
}

// writePart writes one transaction. Its manifest goes beside its frames, in the head and later beside the next part's
// frames, so that there is always a copy on another page than the records that it lists.
func (j *journal) writePart(continued bool) error {
	j.manifest.continued = continued
	head := appendFrame(nil, j.header(manifestIndex), j.manifest.encode())
	j.frames = append(slices.Insert(j.frames, 0, head...), j.previous...)
	// bbolt would put a smaller bucket in the root page, with the head.
	j.frames = append(j.frames, make([]byte, max(0, pageBytes/4-len(j.frames)))...)
	if err := j.update(func(tx *bolt.Tx) error { return j.putPart(tx, head) }); err != nil {
		return err
	}
	j.part++
	j.frames, j.previous = j.frames[:0], head
	j.manifest = manifest{checkpoint: j.manifest.checkpoint, keySums: j.manifest.keySums[:0]}
	return nil
}

// putPart gives each part a bucket of its own, since bbolt rewrites the neighbours of a value that is added to one.
func (j *journal) putPart(tx *bolt.Tx, head []byte) error {
	if j.part%recentParts == 0 {
		if err := j.archive(tx); err != nil {
			return err
		}
	}
	return errors.Join(put(tx, partBucket(j.part), j.frames), put(tx, headBucket, head))
}

func (j *journal) archive(tx *bolt.Tx) error {
	archive, err := tx.CreateBucketIfNotExists(archiveBucket)
	for part := max(firstPart, j.part-recentParts); part < j.part && err == nil; part++ {
		err = tx.MoveBucket(partBucket(part), nil, archive)
	}
	return err
}

func partBucket(part uint32) []byte { return binary.BigEndian.AppendUint32(nil, part) }

func put(tx *bolt.Tx, name, frames []byte) error {
	bucket, err := tx.CreateBucketIfNotExists(name)
	if err != nil {
		return err
	}
	return bucket.Put(framesKey, frames)
}

// update runs a transaction. It survives the file being cut short or overwritten under bbolt's mapping.
func (j *journal) update(fill func(*bolt.Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			j.wedged, err = true, fmt.Errorf("the file was damaged while in use: %v", cause)
		}
	}()
	var done *bolt.Tx
	if err := j.disk.update(j.db, func(tx *bolt.Tx) error { done = tx; return fill(tx) }); err != nil {
		return err
	}
	stats := done.Stats()
	*j.written += stats.GetPageAlloc() + pageBytes
	return j.db.View(func(tx *bolt.Tx) error {
		if j.fileBytes = tx.Size(); j.fileBytes-j.releasedAt >= partBytes/2 {
			releaseMapping(j.db, j.fileBytes)
			j.releasedAt = j.fileBytes
		}
		return nil
	})
}

// long reports whether a checkpoint is due. It then costs at most half of what the journal has taken since the last,
// unless the state has grown.
func (j *journal) long() bool {
	return j.fileBytes-j.checkpointBytes > max(1<<20, 2*j.checkpointBytes)
}
