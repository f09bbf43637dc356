package agent

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"edgecep/mqtt"
)

const (
	ringKey = "ar"
	// The ring holds several times what can be unacknowledged at once, and far less than the 65,535 packet ids.
	ringBlocks, blockEntries = 256, 32
	ringEntries              = ringBlocks * blockEntries
	entryBytes               = 6
)

// ring remembers the latest messages by packet id and hash, so that one that the broker sends again counts once.
// It is saved with the state that those messages made, in blocks, of which a commit writes only the newest.
type ring struct {
	ids    [ringEntries]uint16
	hashes [ringEntries]uint32
	// count is how many entries were ever added, and saved how many of those are on disk.
	count, saved uint64
}

// repeats reports whether a message has been seen before, and remembers it if not.
func (r *ring) repeats(m *mqtt.Message) bool {
	if m.Receipt.QoS == 0 {
		return false
	}
	hash := uint32((xxhash.Sum64String(m.Topic)*31 + xxhash.Sum64String(m.Payload) + uint64(m.Oversize)) & 0xffff_ffff)
	if m.Duplicate && r.holds(m.Receipt.ID, hash) {
		return true
	}
	r.ids[r.count%ringEntries], r.hashes[r.count%ringEntries] = m.Receipt.ID, hash
	r.count++
	return false
}

// holds looks only at the id's latest use, since the broker gives an id to one message at a time.
func (r *ring) holds(id uint16, hash uint32) bool {
	for i := r.count; i > r.oldest(); i-- {
		if slot := (i - 1) % ringEntries; r.ids[slot] == id {
			return r.hashes[slot] == hash
		}
	}
	return false
}

// oldest is the first entry of the oldest block that the newest has not begun to overwrite.
func (r *ring) oldest() uint64 {
	blocks := (r.count + blockEntries - 1) / blockEntries
	return (max(blocks, ringBlocks) - ringBlocks) * blockEntries
}

// reset forgets everything, for a new session whose ids start again. Only a whole snapshot can save that.
func (r *ring) reset() { *r = ring{} }

// records yields the blocks that hold entries from the given one on, and marks the ring saved.
func (r *ring) records(from uint64) records {
	return func(yield func(key, value []byte) bool) {
		if from == r.count {
			return
		}
		key, value := []byte(ringKey+"?"), []byte(nil)
		for block := max(from, r.oldest()) / blockEntries; block*blockEntries < r.count; block++ {
			key[len(ringKey)], value = byte(block%ringBlocks), binary.AppendUvarint(value[:0], block)
			for i := block * blockEntries; i < min((block+1)*blockEntries, r.count); i++ {
				value = binary.LittleEndian.AppendUint16(value, r.ids[i%ringEntries])
				value = binary.LittleEndian.AppendUint32(value, r.hashes[i%ringEntries])
			}
			if !yield(key, value) {
				return
			}
		}
		r.saved = r.count
	}
}

// restore reads one block, and reports whether it was well formed.
func (r *ring) restore(value []byte) bool {
	block, size := binary.Uvarint(value)
	if size <= 0 || block > 1<<48 || (len(value)-size)%entryBytes != 0 || len(value)-size > blockEntries*entryBytes {
		return false
	}
	next := block * blockEntries
	for entry := value[size:]; len(entry) > 0; entry = entry[entryBytes:] {
		r.ids[next%ringEntries] = binary.LittleEndian.Uint16(entry)
		r.hashes[next%ringEntries] = binary.LittleEndian.Uint32(entry[2:])
		next++
	}
	r.count = max(r.count, next)
	r.saved = r.count
	return true
}
