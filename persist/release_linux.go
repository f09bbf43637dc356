package persist

import (
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// releaseMapping stops the file's pages counting as our memory. The kernel maps the neighbours of each page that bbolt
// reads, which in time is the whole journal.
func releaseMapping(db *bolt.DB, length int64) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.Info().Data, uintptr(length), unix.MADV_DONTNEED)
}
