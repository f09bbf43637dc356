package persist

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
)

// location is where a sound frame lies.
type location struct {
	offset, bodyBytes uint32
	part              uint32
	index             uint16
	class             class
}

// partFound is what a file still holds of one part.
type partFound struct {
	// manifest lacks its keySums, which are read from manifestAt if they are needed.
	manifest    manifest
	manifestAt  location
	hasManifest bool
	frames      int
	records     int
}

func (p partFound) whole() bool { return p.hasManifest && p.frames == int(p.manifest.frames) }

// survey is every sound frame of a file. Frames are found by searching for them, not through bbolt's tree, whose pages
// have no checksums: one wrong bit there can hide sound records, or send a reader round in circles.
type survey struct {
	source io.ReaderAt
	size   int64
	fileID uint32
	frames []location
	parts  map[uint32]partFound
	// blank means that the file holds nothing but zeros.
	blank bool
	// metas counts bbolt's sound meta pages, of two. The newer gives committed and committedBytes.
	metas          int
	committed      uint32
	committedBytes int64
	// overrun means that the page after the meta pages does not start with its number, as bbolt's pages do.
	overrun bool
}

func scan(source io.ReaderAt, size int64) (*survey, error) {
	s := &survey{source: source, size: size, parts: map[uint32]partFound{}}
	if size > maxFileBytes {
		return s, nil
	}
	w := window{source: source, size: size, ahead: 128 << 10}
	s.readMeta(w.at(0, pageBytes))
	s.readMeta(w.at(pageBytes, pageBytes))
	s.overrun = !bytes.Equal(w.at(2*pageBytes, 8), binary.NativeEndian.AppendUint64(nil, 2))
	s.blank = true
	var records []record
	for offset := s.nextMagic(&w, 0); offset < size; offset = s.nextMagic(&w, offset) {
		h, body, ok := w.frame(offset)
		if !ok || (len(s.parts) > 0 && h.fileID != s.fileID) {
			offset++
			continue
		}
		if h.version > FormatVersion {
			return nil, fmt.Errorf("%w (format %d; this release reads up to %d)", ErrNewer, h.version, FormatVersion)
		}
		s.fileID = h.fileID
		at := location{offset: uint32(offset), bodyBytes: h.bodyBytes, part: h.part, index: h.index}
		if h.index == manifestIndex {
			s.addManifest(at, body)
		} else if records = parseRecords(records, body); len(records) > 0 {
			s.addRecords(at, records)
		}
		offset += headerBytes + int64(len(body))
	}
	s.dropCopies()
	return s, nil
}

// nextMagic returns the first offset from this one at which a frame may start, or the file's size.
func (s *survey) nextMagic(w *window, offset int64) int64 {
	for {
		data := w.at(offset, pageBytes)
		if i := bytes.Index(data, []byte(frameMagic)); i >= 0 {
			s.blank = false
			return offset + int64(i)
		}
		s.blank = s.blank && bytes.Count(data, []byte{0}) == len(data)
		if len(data) < pageBytes {
			return s.size
		}
		offset += int64(len(data) - len(frameMagic) + 1)
	}
}

// readMeta reads one of bbolt's two meta pages. They alone tell a commit that was cut short from one that was lost.
func (s *survey) readMeta(page []byte) {
	const start, pagesAt, transactionAt, sumAt, end = 16, 56, 64, 72, 80
	if len(page) < end {
		return
	}
	sum := fnv.New64a()
	_, _ = sum.Write(page[start:sumAt])
	if sum.Sum64() != binary.NativeEndian.Uint64(page[sumAt:]) {
		return
	}
	s.metas++
	if id := uint32(binary.NativeEndian.Uint64(page[transactionAt:])); id >= s.committed {
		s.committed, s.committedBytes = id, int64(binary.NativeEndian.Uint64(page[pagesAt:]))*pageBytes
	}
}

func (s *survey) addManifest(at location, body []byte) {
	if m, ok := parseManifest(body); ok {
		p := s.parts[at.part]
		m.keySums = nil
		p.manifest, p.manifestAt, p.hasManifest = m, at, true
		s.parts[at.part] = p
	}
}

func (s *survey) addRecords(at location, records []record) {
	at.class = classOf(records[0].key)
	s.frames = append(s.frames, at)
	p := s.parts[at.part]
	p.records += len(records)
	s.parts[at.part] = p
}

// dropCopies orders the frames as written and counts each once: a misdirected write must not stand in for what it overwrote.
func (s *survey) dropCopies() {
	byAge := func(a, b location) int { return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.index, b.index)) }
	slices.SortFunc(s.frames, byAge)
	s.frames = slices.CompactFunc(s.frames, func(a, b location) bool { return byAge(a, b) == 0 })
	for _, at := range s.frames {
		p := s.parts[at.part]
		p.frames++
		s.parts[at.part] = p
	}
}

// window reads a file through one buffer. A mapping would count the whole file as our memory.
type window struct {
	source io.ReaderAt
	size   int64
	// ahead is the least to read at a time.
	ahead  int
	start  int64
	buffer []byte
}

// at returns n bytes, fewer at the end of the file, valid until the next call. What the disk cannot read comes as zeros.
func (w *window) at(offset int64, n int) []byte {
	left := w.size - offset
	if left <= 0 {
		return nil
	}
	n = int(min(int64(n), left))
	if offset < w.start || offset+int64(n) > w.start+int64(len(w.buffer)) {
		length := int(min(int64(max(n, w.ahead)), left))
		w.start, w.buffer = offset, slices.Grow(w.buffer[:0], length)[:length]
		w.fill()
	}
	return w.buffer[offset-w.start:][:n]
}

func (w *window) fill() {
	for done := 0; done < len(w.buffer); {
		n, err := w.source.ReadAt(w.buffer[done:], w.start+int64(done))
		done += n
		bad := len(w.buffer) - done
		if !errors.Is(err, io.EOF) {
			bad = min(bad, pageBytes-int((w.start+int64(done))%pageBytes))
		}
		clear(w.buffer[done:][:bad])
		done += bad
	}
}

// frame returns the frame at offset, if it is sound.
func (w *window) frame(offset int64) (h header, body []byte, ok bool) {
	h, ok = parseHeader(w.at(offset, headerBytes))
	if !ok || int64(h.bodyBytes) > w.size-offset-headerBytes {
		return h, nil, false
	}
	body = w.at(offset+headerBytes, int(h.bodyBytes))
	return h, body, checksum(body) == h.bodySum
}

// body reads a frame again. It is empty if the frame is no longer sound.
func (w *window) body(at location) []byte {
	w.ahead = headerBytes + int(at.bodyBytes)
	if h, body, ok := w.frame(int64(at.offset)); ok && h.part == at.part && h.index == at.index {
		return body
	}
	return nil
}
