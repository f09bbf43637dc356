package persist

import (
	"encoding/binary"
	"hash/crc32"
	"strings"
)

// FormatVersion rises when an older release could misread the file or a record in it. docs/state.md describes the format.
const FormatVersion = 1

const (
	// frameMagic and the header's layout hold for every version, so that any release recognises a newer file.
	frameMagic  = "\xEC\xE9\xCE"
	headerBytes = 26
	// manifestIndex is the place of a part's manifest among its frames. Frames of records count from 1.
	manifestIndex = 0
	// firstPart is the id that bbolt gives to the first transaction of a new file.
	firstPart = 2
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	byteOrder  = binary.LittleEndian
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// header starts a frame, the unit that is checked and that damage can take.
type header struct {
	version uint8
	// fileID is random, so that neither a device's text nor an old file's blocks pass for frames of this file.
	fileID uint32
	// part is the bbolt transaction that wrote the frame.
	part      uint32
	index     uint16
	bodyBytes uint32
	bodySum   uint32
}

func appendFrame(out []byte, h header, body []byte) []byte {
	start := len(out)
	out = append(append(out, frameMagic...), h.version)
	out = byteOrder.AppendUint32(out, h.fileID)
	out = byteOrder.AppendUint32(out, h.part)
	out = byteOrder.AppendUint16(out, h.index)
	out = byteOrder.AppendUint32(out, uint32(len(body)))
	out = byteOrder.AppendUint32(out, checksum(body))
	out = byteOrder.AppendUint32(out, checksum(out[start:]))
	return append(out, body...)
}

func parseHeader(data []byte) (h header, ok bool) {
	if len(data) < headerBytes || checksum(data[:22]) != byteOrder.Uint32(data[22:]) {
		return h, false
	}
	return header{
		version:   data[3],
		fileID:    byteOrder.Uint32(data[4:]),
		part:      byteOrder.Uint32(data[8:]),
		index:     byteOrder.Uint16(data[12:]),
		bodyBytes: byteOrder.Uint32(data[14:]),
		bodySum:   byteOrder.Uint32(data[18:]),
	}, true
}

// record is a key and its value, which is nil for a deletion.
type record struct{ key, value []byte }

func appendRecord(out, key, value []byte) []byte {
	out = append(binary.AppendUvarint(out, uint64(len(key))), key...)
	if value == nil {
		return append(out, 0)
	}
	return append(binary.AppendUvarint(out, uint64(len(value))+1), value...)
}

// parseRecords reuses the memory of records for those in a frame's body. It gives none if the body is malformed.
func parseRecords(records []record, body []byte) []record {
	records = records[:0]
	for len(body) > 0 {
		var r record
		length, size := binary.Uvarint(body)
		if size <= 0 || length == 0 || length > uint64(len(body)-size) {
			return records[:0]
		}
		r.key, body = cut(body[size:], int(length))
		length, size = binary.Uvarint(body)
		if size <= 0 || length > uint64(len(body)-size)+1 {
			return records[:0]
		}
		if body = body[size:]; length > 0 {
			r.value, body = cut(body, int(length-1))
		}
		records = append(records, r)
	}
	return records
}

func cut(data []byte, n int) (head, rest []byte) { return data[:n:n], data[n:] }

// class is the first two bytes of a key. A frame holds one class, so classes load in order without sorting keys.
type class uint16

func classOf(key []byte) class {
	if len(key) == 1 {
		return class(key[0]) << 8
	}
	return class(binary.BigEndian.Uint16(key))
}

// writeOnce reports whether records of this class never change once written: queued publications, the gateway's name and
// the client id. No lost write can have made one wrong; at worst an alert is sent again.
func (c class) writeOnce() bool {
	return strings.IndexByte("qg", byte(c>>8)) >= 0 || c == 'a'<<8|'i'
}

// manifest says what a part holds, so that a reader can tell what is missing.
type manifest struct {
	// checkpoint marks the parts of a file's first commit, which override nothing.
	checkpoint bool
	// continued marks a part that is not the last of its commit.
	continued bool
	frames    uint16
	records   uint32
	// keySums has the checksum of each record's key, four bytes each. A checkpoint needs none.
	keySums []byte
}

const (
	flagCheckpoint = 1 << iota
	flagContinued
)

func (m manifest) encode() []byte {
	var flags byte
	if m.checkpoint {
		flags |= flagCheckpoint
	}
	if m.continued {
		flags |= flagContinued
	}
	out := append(make([]byte, 0, 7+len(m.keySums)), flags)
	out = byteOrder.AppendUint16(out, m.frames)
	out = byteOrder.AppendUint32(out, m.records)
	return append(out, m.keySums...)
}

func parseManifest(body []byte) (m manifest, ok bool) {
	if len(body) < 7 || (len(body)-7)%4 != 0 {
		return m, false
	}
	return manifest{
		checkpoint: body[0]&flagCheckpoint != 0,
		continued:  body[0]&flagContinued != 0,
		frames:     byteOrder.Uint16(body[1:]),
		records:    byteOrder.Uint32(body[3:]),
		keySums:    body[7:],
	}, true
}
