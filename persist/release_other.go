//go:build !linux

package persist

import (
	"os"

	bolt "go.etcd.io/bbolt"
)

func releaseMapping(*bolt.DB, int64) {}

func splitFirstPages(*bolt.DB, *os.File) {}
