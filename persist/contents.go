package persist

import (
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"maps"
	"math"
	"slices"
)

var errChanged = errors.New("the file was damaged while in use")

// contents is what can be believed of a file.
type contents struct {
	window window
	// frames is ordered by class, and within it newest first; the checkpoint's come last, in the order written.
	frames []location
	// checkpointEnd is the last part known to belong to the checkpoint.
	checkpointEnd uint32
	// A lost part may have changed any record of the parts up to doubtAll, and did change a key in doubtKey, by its
	// checksum, after the part given there.
	doubtAll uint32
	doubtKey map[uint32]uint32

	// cause is empty for a sound file.
	cause string
	// foreign means that nothing shows that the file was ever ours.
	foreign bool
	// missing counts the records known to be in lost frames.
	missing int
}

func readContents(source io.ReaderAt, size int64) (*contents, error) {
	s, err := scan(source, size)
	if err != nil {
		return nil, err
	}
	c := &contents{window: window{source: source, size: size}, doubtKey: map[uint32]uint32{}}
	switch {
	case len(s.parts) > 0:
		c.judge(s)
	case size == 0:
		c.cause = "it is empty"
	case s.blank:
		c.cause = "it holds only zeros"
	default:
		c.cause, c.foreign = "it holds nothing that edgecep wrote", true
	}
	return c, nil
}

// judge decides which commits the file should hold, and what their losses put in doubt.
func (c *contents) judge(s *survey) {
	parts := slices.Sorted(maps.Keys(s.parts))
	for _, part := range parts {
		if s.parts[part].manifest.checkpoint {
			c.checkpointEnd = part
		}
	}
	newest := parts[len(parts)-1]
	last := s.lastCommitted(newest)
	c.findLosses(s, parts, last)
	short := s.size < s.committedBytes
	if s.metas < 2 && (c.cause != "" || short || s.overrun) {
		// The other losses may include whole commits, and no meta page is left to say so.
		c.doubtAll = math.MaxUint32
	}
	switch tornMeta := s.metas == 1 && newest > s.committed && s.parts[newest].whole(); {
	case short:
		c.cause = "it is cut short"
	case s.metas < 2 && !tornMeta:
		c.cause = "its first pages are unreadable"
	}
	c.frames = slices.DeleteFunc(s.frames, func(at location) bool { return at.part > last })
	slices.SortFunc(c.frames, c.loadOrder)
}

// lastCommitted returns the part that ends the last commit that can have been reported as saved.
func (s *survey) lastCommitted(newest uint32) uint32 {
	last := max(s.committed, newest)
	// bbolt syncs a part and then a meta page, so a power cut tears one or the other.
	if newest > s.committed && s.metas == 2 && !s.parts[newest].whole() {
		last--
	}
	for m := s.parts[last].manifest; m.continued && !m.checkpoint; m = s.parts[last].manifest {
		last--
	}
	return last
}

func (c *contents) findLosses(s *survey, parts []uint32, last uint32) {
	next := int64(firstPart)
	for _, part := range parts {
		p := s.parts[part]
		if part > last || !p.hasManifest {
			continue
		}
		if int64(part) > next {
			c.loseUnlisted(part - 1)
		}
		if !p.whole() {
			c.loseListed(part, p)
		}
		next = int64(part) + 1
	}
	if int64(last) >= next {
		c.loseUnlisted(last)
	}
}

const causeChecksum = "some records are missing or fail their checksums"

// loseUnlisted takes account of a part whose manifest is lost.
func (c *contents) loseUnlisted(part uint32) {
	c.cause = causeChecksum
	if part > c.checkpointEnd {
		c.doubtAll = part
	}
}

// loseListed takes account of a part that lost frames, but whose manifest says which keys it changed.
func (c *contents) loseListed(part uint32, p partFound) {
	c.cause = causeChecksum
	c.missing += max(0, int(p.manifest.records)-p.records)
	m, ok := parseManifest(c.window.body(p.manifestAt))
	if !ok {
		c.loseUnlisted(part)
	}
	listed := map[uint32]bool{}
	for bytes := range slices.Chunk(m.keySums, 4) {
		sum := byteOrder.Uint32(bytes)
		c.doubtKey[sum] = part - 1
		if listed[sum] {
			// The part changed the key twice, and the version that is left may be the earlier one.
			c.doubtKey[sum] = part
		}
		listed[sum] = true
	}
}

func (c *contents) loadOrder(a, b location) int {
	age := cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.index, b.index))
	if max(a.part, b.part) > c.checkpointEnd {
		age = -age
	}
	return cmp.Or(cmp.Compare(a.class, b.class), age)
}

func (c *contents) inDoubt(at location, key []byte) bool {
	if at.part <= c.doubtAll && !at.class.writeOnce() {
		return true
	}
	return len(c.doubtKey) > 0 && at.part <= c.doubtKey[checksum(key)]
}

// each yields the newest version of every live record in these classes, and counts those left out as possibly stale.
func (c *contents) each(from, to class, yield func(key, value []byte) bool) (doubted int, err error) {
	var records []record
	w, seed := window{source: c.window.source, size: c.window.size}, maphash.MakeSeed()
	// Hashes stand for the journal's keys, at a fraction of their memory.
	seen := map[uint64]struct{}{}
	for _, at := range c.frames {
		if at.class < from || at.class > to {
			continue
		}
		if at.class != from {
			from = at.class
			clear(seen)
		}
		if records = parseRecords(records, w.body(at)); len(records) == 0 {
			return doubted, errChanged
		}
		inJournal := at.part > c.checkpointEnd
		if inJournal {
			slices.Reverse(records)
		}
		for _, r := range records {
			hash := maphash.Bytes(seed, r.key)
			if _, overridden := seen[hash]; overridden {
				continue
			}
			if inJournal {
				seen[hash] = struct{}{}
			}
			switch {
			case r.value == nil:
			case c.inDoubt(at, r.key):
				doubted++
			case !yield(r.key, r.value):
				return doubted, nil
			}
		}
	}
	return doubted, nil
}
