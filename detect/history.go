package detect

import (
	"encoding/binary"
	"slices"

	"edgecep/detect/wire"
)

const (
	historyBlocks, blockSize = 128, 64
	historySize              = historyBlocks * blockSize
)

// history holds the hashes of the last readings released by any stream. It tells a backlog that is sent again from a
// clock that was set back, and is saved in blocks so that a commit writes only what is new.
type history struct {
	hashes [historySize]uint32
	// count is how many hashes were ever added, and saved how many of those have been written.
	count, saved int64
}

func (h *history) add(hash uint32) {
	h.hashes[uint64(h.count)%historySize] = hash
	h.count++
}

func (h *history) has(hash uint32) bool {
	return slices.Contains(h.hashes[:min(h.count, historySize)], hash)
}

// historyBlock is the record of one block.
type historyBlock struct {
	index int64
	saveState
}

// writeFrom writes the blocks that hold the hashes from one on.
func (h *history) writeFrom(w *recordWriter, from int64) {
	if from == h.count {
		return
	}
	end := (h.count + blockSize - 1) / blockSize
	for block := max(from/blockSize, end-historyBlocks); block < end; block++ {
		w.write(&historyBlock{index: block % historyBlocks})
	}
}

func (b *historyBlock) appendRecordKey(to []byte) []byte {
	return binary.BigEndian.AppendUint16(append(to, historyRecord...), uint16(b.index))
}

func (b *historyBlock) code(e *Engine, c *wire.Codec) {
	h, count := &e.history, e.history.count
	wire.Int(c, &b.index)
	if wire.Int(c, &count); b.index < 0 || b.index >= historyBlocks || count < 0 {
		c.Fail()
		return
	}
	for i := range int64(blockSize) {
		c.Uint32(&h.hashes[b.index*blockSize+i])
	}
	if c.Reading() && count > h.count {
		h.count, h.saved = count, count
	}
}
