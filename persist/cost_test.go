package persist

import (
	"encoding/binary"
	"runtime"
	"testing"
)

// numbered yields n records of about 100 bytes, whose keys count on from first and wrap at keys.
func numbered(first, n, keys int) Records {
	return func(yield func(key, value []byte) bool) {
		key, value := []byte("dk/sensors/cold-store/...."), make([]byte, 74)
		for i := range n {
			binary.BigEndian.PutUint32(key[len(key)-4:], uint32((first+i)%keys))
			if !yield(key, value) {
				return
			}
		}
	}
}

func TestSmallCommitsWriteFourPagesAndTheFileStaysFlat(t *testing.T) {
	const commits, keys = 2000, 1000
	s := mustOpen(t, newPath(t))
	must(t, s.Replace(numbered(0, keys, keys)))
	for i := range commits {
		must(t, s.Commit(numbered(i*20, 20, keys)))
		if size := s.Stats().FileBytes; size > 5<<18 {
			t.Fatalf("after %d commits the file has %d bytes", i, size)
		}
	}
	if each := s.Stats().BytesWritten / commits; each < 4*pageBytes || each > 4.25*pageBytes {
		t.Errorf("a commit writes %d bytes, checkpoints included", each)
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools are emptied by the second.
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// heapPeak notes the most live memory while records pass.
func heapPeak(records Records, peak *uint64) Records {
	return func(yield func(key, value []byte) bool) {
		n := 0
		for key, value := range records {
			if n++; n%50_000 == 0 {
				*peak = max(*peak, liveHeap())
			}
			if !yield(key, value) {
				return
			}
		}
	}
}

func TestALargeStateIsNeverHeldInMemory(t *testing.T) {
	const keys = 200_000
	var peak uint64
	s := mustOpen(t, newPath(t))
	must(t, s.Replace(heapPeak(numbered(0, keys, keys), &peak)))
	must(t, s.Commit(heapPeak(numbered(0, keys, keys), &peak)))
	loaded := 0
	for range heapPeak(s.Records(), &peak) {
		loaded++
	}
	if loaded != keys || peak > 10<<20 {
		t.Errorf("%d records, with %d bytes of heap", loaded, peak)
	}
}

func BenchmarkCommit(b *testing.B) {
	s := mustOpen(b, newPath(b))
	first := 0
	for b.Loop() {
		must(b, s.Commit(numbered(first, 20, 1000)))
		first += 20
	}
	b.ReportMetric(float64(s.Stats().BytesWritten)/float64(b.N), "disk-B/op")
}

func BenchmarkCheckpoint(b *testing.B) {
	s := mustOpen(b, newPath(b))
	for b.Loop() {
		must(b, s.Replace(numbered(0, 200_000, 200_000)))
	}
}

// BenchmarkLoad reads the worst case: a journal about to be checkpointed.
func BenchmarkLoad(b *testing.B) {
	const keys = 200_000
	s := mustOpen(b, newPath(b))
	must(b, s.Replace(numbered(0, keys, keys)))
	for first := 0; !s.WantsReplace(); first += 200 {
		must(b, s.Commit(numbered(first, 200, keys)))
	}
	must(b, s.Close())
	for b.Loop() {
		reader, err := Open(s.path, Options{ReadOnly: true})
		must(b, err)
		loaded := 0
		for range reader.Records() {
			loaded++
		}
		if must(b, reader.Close()); loaded != keys {
			b.Fatalf("loaded %d records", loaded)
		}
	}
}
