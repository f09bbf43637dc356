package persist

import (
	"os"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// releaseMapping stops the file's pages counting as our memory. The kernel maps the neighbours of each page that bbolt
// reads, which in time is the whole journal.
func releaseMapping(db *bolt.DB, length int64) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.Info().Data, uintptr(length), unix.MADV_DONTNEED)
}

// splitFirstPages drops from the cache the pages that bbolt began the file with, which must be synced. It wrote them at
// once, so a recent kernel holds them as one unit, all of which each write of a meta page would make dirty.
func splitFirstPages(db *bolt.DB, file *os.File) {
	releaseMapping(db, initialBytes)
	_ = unix.Fadvise(int(file.Fd()), 0, initialBytes, unix.FADV_DONTNEED)
}
