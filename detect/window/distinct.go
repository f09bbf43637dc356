package window

import (
	"hash/fnv"
	"strconv"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// MaxDistinct is the most that distinct counts to.
const MaxDistinct = 10_000

// distinct holds a hash of each value once, in the order in which they were last seen, and so in which they expire.
// At the limit the oldest goes, which keeps the count exact for every window that has no more values than the limit.
type distinct struct {
	byHash map[uint64]*sighting
	// ring.newer is the oldest sighting, and ring.older the newest.
	ring sighting
	// truncated means that the limit pushed out a value that counts up to window lostUntil.
	truncated bool
	lostUntil int64
}

type sighting struct {
	hash         uint64
	last         int64
	older, newer *sighting
}

func newDistinct() *distinct {
	d := &distinct{byHash: map[uint64]*sighting{}}
	d.ring.older, d.ring.newer = &d.ring, &d.ring
	return d
}

// hashValue makes a number and the text that spells it one value, as they are one key.
func hashValue(value *expr.Value) uint64 {
	hash := fnv.New64a()
	if value.Kind == expr.KindNumber {
		var digits [32]byte
		// Adding zero turns -0 into 0.
		_, _ = hash.Write(strconv.AppendFloat(digits[:0], value.Num+0, 'f', -1, 64))
	} else {
		_, _ = hash.Write([]byte(value.String()))
	}
	return hash.Sum64()
}

func (d *distinct) add(last int64, value *expr.Value) { d.see(last, hashValue(value)) }

func (d *distinct) see(last int64, hash uint64) {
	s := d.byHash[hash]
	switch {
	case s != nil:
		s.unlink()
	case len(d.byHash) == MaxDistinct:
		s = d.dropOldest()
		d.truncated, d.lostUntil = true, s.last
		d.byHash[hash] = s
	default:
		s = new(sighting)
		d.byHash[hash] = s
	}
	*s = sighting{hash: hash, last: last, older: d.ring.older, newer: &d.ring}
	s.older.newer, s.newer.older = s, s
}

func (s *sighting) unlink() { s.older.newer, s.newer.older = s.newer, s.older }

func (d *distinct) dropOldest() *sighting {
	oldest := d.ring.newer
	oldest.unlink()
	delete(d.byHash, oldest.hash)
	return oldest
}

func (d *distinct) result(expr.Func) expr.Value { return expr.Number(float64(len(d.byHash))) }

func (d *distinct) expire(closed int64) {
	for len(d.byHash) > 0 && d.ring.newer.last <= closed {
		d.dropOldest()
	}
	d.truncated = d.truncated && d.lostUntil > closed
}

func (d *distinct) clone() track {
	clone := newDistinct()
	clone.truncated, clone.lostUntil = d.truncated, d.lostUntil
	for s := d.ring.newer; s != &d.ring; s = s.newer {
		clone.see(s.last, s.hash)
	}
	return clone
}

func (d *distinct) code(c *wire.Codec, within *cursor) {
	if c.Bool(&d.truncated); d.truncated {
		within.code(c, &d.lostUntil, new(int64))
	}
	s := &d.ring
	for range c.Len(len(d.byHash)) {
		s = s.newer
		last, hash := s.last, s.hash
		within.code(c, &last, new(int64))
		if c.Uint64(&hash); c.Reading() {
			d.see(last, hash)
		}
	}
}
