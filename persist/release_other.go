//go:build !linux

package persist

import bolt "go.etcd.io/bbolt"

func releaseMapping(*bolt.DB, int64) {}
