package table

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/wire"
	"edgecep/internal/capture"
)

const (
	batchBytes = 4 << 20
	// mergeBytes is shared among the runs' read buffers.
	mergeBytes = 4 << 20
)

// Sorter puts readings in time order in bounded memory; ties keep the order in which they were added.
// It sorts them a batch at a time into runs, which it spools and then merges.
type Sorter struct {
	writer  *wire.Codec
	batch   []byte
	entries []entry
	spool   capture.Spool
	// starts holds each run's place in the spool. A batch that follows on from the one before extends its run.
	starts []int64
	latest detect.Micros
	count  int64
}

type entry struct {
	time       detect.Micros
	start, end int32
}

// NewSorter returns an empty Sorter, which must be closed.
func NewSorter() *Sorter { return &Sorter{writer: wire.NewWriter(nil, nil), latest: math.MaxInt64} }

// Len is the number of readings added.
func (s *Sorter) Len() int64 { return s.count }

// Close frees the temporary file.
func (s *Sorter) Close() { s.spool.Close() }

func code(c *wire.Codec, r *detect.Reading) {
	wire.Int(c, &r.Time)
	c.Uint64(&r.Hash)
	c.String(&r.Device)
	wire.Slice(c, &r.Fields, func(field *expr.Field) {
		wire.Int(c, &field.Slot)
		c.Value(&field.Value)
	})
}

// Add keeps a copy of a reading.
func (s *Sorter) Add(r *detect.Reading) error {
	s.writer.Reset(s.writer.Bytes()[:0])
	code(s.writer, r)
	start := len(s.batch)
	s.batch = append(binary.AppendUvarint(s.batch, uint64(len(s.writer.Bytes()))), s.writer.Bytes()...)
	s.entries = append(s.entries, entry{r.Time, int32(start), int32(len(s.batch))})
	s.count++
	if len(s.batch) < batchBytes {
		return nil
	}
	return s.flush()
}

func (s *Sorter) flush() error {
	if len(s.entries) == 0 {
		return nil
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.start, b.start)) })
	if s.entries[0].time < s.latest || len(s.starts) == 0 {
		s.starts = append(s.starts, s.spool.Size())
	}
	s.latest = s.entries[len(s.entries)-1].time
	out := bufio.NewWriterSize(&s.spool, 64<<10)
	for _, e := range s.entries {
		_, _ = out.Write(s.batch[e.start:e.end]) // Flush reports any failure.
	}
	s.batch, s.entries = s.batch[:0], s.entries[:0]
	return out.Flush()
}

// Each hands every reading to use, earliest first, until use fails. Nothing may be added afterwards.
func (s *Sorter) Each(use func(*detect.Reading) error) error {
	if err := s.flush(); err != nil {
		return err
	}
	s.batch, s.entries = nil, nil
	var merge runs
	bounds := append(slices.Clip(s.starts), s.spool.Size())
	for i := range s.starts {
		in := bufio.NewReaderSize(s.spool.Section(bounds[i], bounds[i+1]), min(64<<10, mergeBytes/len(s.starts)))
		merge = append(merge, &run{in: in, codec: wire.NewReader(nil, nil), rank: i})
		if err := merge[i].advance(); err != nil {
			return err
		}
	}
	for heap.Init(&merge); len(merge) > 0; {
		if err := use(&merge[0].reading); err != nil {
			return err
		}
		switch err := merge[0].advance(); {
		case err == nil:
			heap.Fix(&merge, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&merge)
		default:
			return err
		}
	}
	return nil
}

// run is a sorted stretch of the spool, and its earliest unused reading.
type run struct {
	in      *bufio.Reader
	codec   *wire.Codec
	record  []byte
	rank    int
	reading detect.Reading
}

func (r *run) advance() error {
	size, err := binary.ReadUvarint(r.in)
	if err != nil {
		return err
	}
	r.record = slices.Grow(r.record[:0], int(size))[:size]
	if _, err := io.ReadFull(r.in, r.record); err != nil {
		return err
	}
	r.codec.Reset(r.record)
	r.reading.Stamp = detect.Stamped
	code(r.codec, &r.reading)
	return r.codec.Err()
}

// runs is a heap.
type runs []*run

func (h *runs) Len() int      { return len(*h) }
func (h *runs) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *runs) Push(x any)    { *h = append(*h, x.(*run)) }

func (h *runs) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.reading.Time < b.reading.Time || a.reading.Time == b.reading.Time && a.rank < b.rank
}

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
