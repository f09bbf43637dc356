package detect

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"edgecep/detect/expr"
)

// queue holds one stream's waiting readings in time order. They are packed into bytes because a gateway may have
// several for each of 100,000 devices, which the garbage collector then need not visit.
type queue struct {
	data  []byte
	start int32
	count int32
}

// A record is a header, the fields, and its size again so that the queue can be walked from either end.
const (
	timeOffset    = 0
	arrivedOffset = 8
	hashOffset    = 16
	sizeOffset    = 20
	headerSize    = 24
	trailerSize   = 4
	fieldSize     = 11
	// approximateBit shares a word with the size.
	approximateBit = 1 << 31
)

var le = binary.LittleEndian

type record []byte

func (r record) header() *[headerSize]byte { return (*[headerSize]byte)(r) }
func (r record) time() Micros              { return Micros(le.Uint64(r.header()[timeOffset:])) }
func (r record) arrived() Micros           { return Micros(le.Uint64(r.header()[arrivedOffset:])) }
func (r record) hash() uint32              { return le.Uint32(r.header()[hashOffset:]) }
func (r record) size() int                 { return int(le.Uint32(r.header()[sizeOffset:]) &^ approximateBit) }

// first returns the oldest reading; the queue must not be empty.
func (q *queue) first() record { return q.data[q.start:] }

// before returns the offset of the record that ends at end.
func (q *queue) before(end int) int { return end - int(le.Uint32(q.data[end-trailerSize:])) }

func (q *queue) push(r *reading, fields []expr.Field) {
	size := headerSize + len(fields)*fieldSize + trailerSize
	for i := range fields {
		if fields[i].Value.Kind == expr.KindText {
			size += 4 + len(fields[i].Value.Text)
		}
	}
	q.makeRoom(size)
	end, arrived := len(q.data), r.arrived
	at := end
	for at > int(q.start) && record(q.data[q.before(at):]).time() > r.time {
		at = q.before(at)
		// It must leave before the newer ones that came first, so the first record is always the first due.
		arrived = min(arrived, record(q.data[at:]).arrived())
	}
	q.data = q.data[:end+size]
	if at < end {
		copy(q.data[at+size:], q.data[at:end])
	}
	pack(q.data[at:at+size], r, arrived, fields)
	q.count++
}

func (q *queue) makeRoom(size int) {
	if len(q.data)+size <= cap(q.data) {
		return
	}
	live := q.data[q.start:]
	// Sliding down is free for a short queue; a long one needs room to spare, or it would slide with each reading.
	if needed := len(live) + size + len(live)/1024*256; needed > cap(q.data) {
		q.data = slices.Grow([]byte(nil), needed)
	}
	q.data, q.start = append(q.data[:0], live...), 0
}

func pack(to []byte, r *reading, arrived Micros, fields []expr.Field) {
	size := uint32(len(to))
	le.PutUint32(to[size-trailerSize:], size)
	if r.approximate {
		size |= approximateBit
	}
	header := record(to).header()
	le.PutUint64(header[timeOffset:], uint64(r.time))
	le.PutUint64(header[arrivedOffset:], uint64(arrived))
	le.PutUint32(header[hashOffset:], r.hash)
	le.PutUint32(header[sizeOffset:], size)
	to = to[headerSize:]
	for i := range fields {
		value, packed := &fields[i].Value, (*[fieldSize]byte)(to)
		le.PutUint16(packed[:], uint16(fields[i].Slot))
		packed[2] = byte(value.Kind)
		le.PutUint64(packed[3:], math.Float64bits(value.Num))
		to = to[fieldSize:]
		if value.Kind == expr.KindText {
			le.PutUint32(to, uint32(len(value.Text)))
			to = to[4+copy(to[4:], value.Text):]
		}
	}
}

func (r record) unpack(s *stream, texts *textCache, into *reading) {
	into.reuse(s, r.time(), r.arrived())
	into.hash, into.approximate = r.hash(), le.Uint32(r[sizeOffset:])&approximateBit != 0
	from := r[headerSize : r.size()-trailerSize]
	fields := slices.Grow(into.fields[:0], len(from)/fieldSize)
	for len(from) > 0 {
		fields = fields[:len(fields)+1]
		field, packed := &fields[len(fields)-1], (*[fieldSize]byte)(from)
		field.Slot, field.Value.Kind = expr.Slot(le.Uint16(packed[:])), expr.Kind(packed[2])
		field.Value.Num, field.Value.Text = math.Float64frombits(le.Uint64(packed[3:])), ""
		if from = from[fieldSize:]; field.Value.Kind == expr.KindText {
			end := 4 + le.Uint32(from)
			field.Value.Text, from = intern(texts, []byte(from[4:end])), from[end:]
		}
	}
	into.fields = fields
}

// dropFirst gives back the memory of a burst once the queue is empty.
func (q *queue) dropFirst() {
	q.start += int32(q.first().size())
	if q.count--; q.count == 0 {
		q.data, q.start = q.data[:0], 0
		if cap(q.data) > 4096 {
			q.data = nil
		}
	}
}

// has reports whether a reading with this time and hash is waiting. Of those with that time it looks at the last maxTies.
func (q *queue) has(time Micros, hash uint32) bool {
	for at, ties := len(q.data), 0; at > int(q.start) && ties < maxTies; {
		at = q.before(at)
		r := record(q.data[at:])
		if r.time() < time {
			break
		}
		if r.hash() == hash {
			return true
		}
		if r.time() == time {
			ties++
		}
	}
	return false
}

func (q *queue) all() iter.Seq[record] {
	return func(yield func(record) bool) {
		for rest := record(q.data[q.start:]); len(rest) > 0 && yield(rest); {
			rest = rest[rest.size():]
		}
	}
}
