package outbox

import (
	"cmp"
	"container/list"
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"edgecep/detect/wire"
)

// KeyPrefix starts the key of every saved item. Its Seq follows, in eight bytes.
const KeyPrefix = 'q'

// Records is keys and values, each valid only until the next.
type Records = iter.Seq2[[]byte, []byte]

// New returns a queue of at most limit items that starts with the saved ones; saved may be nil, or hold other records too.
// If more were saved than the limit allows, the queue keeps that length until they are sent.
func New(limit int, saved Records) *Outbox {
	o := &Outbox{
		entries: map[uint64]*entry{}, unsaved: map[uint64]*entry{},
		groups: map[string]*list.List{}, retained: map[string]*entry{},
	}
	o.SetLimit(limit)
	if saved != nil {
		o.restore(saved)
	}
	return o
}

// SetLimit changes the most items that the queue holds, from the next Push.
func (o *Outbox) SetLimit(limit int) {
	o.limit = max(1, limit)
	o.maxBytes = max(leastBytes, int64(limit)*bytesPerItem)
}

func (o *Outbox) restore(saved Records) {
	var items []Item
	for key, value := range saved {
		if key[0] != KeyPrefix {
			continue
		}
		var item Item
		c := wire.NewReader(value, nil)
		if item.code(c); c.Err() != nil || len(key) != 9 {
			o.unreadable++
			continue
		}
		item.Seq, item.Payload = binary.BigEndian.Uint64(key[1:]), slices.Clone(c.Bytes())
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, item := range items {
		o.add(item).onDisk = true
		o.last = item.Seq
	}
	o.Committed()
}

// code codes all but the payload, which is the rest of the record.
func (i *Item) code(c *wire.Codec) {
	c.Bool(&i.Retain)
	wire.Int(c, &i.Severity)
	c.String(&i.Topic)
	c.String(&i.Group)
}

// Unreadable returns how many saved items were malformed, and left out.
func (o *Outbox) Unreadable() int { return o.unreadable }

// Unsaved reports whether Changes has anything to give. Until it is saved, a restart sends acknowledged items again.
func (o *Outbox) Unsaved() bool { return len(o.unsaved) > 0 || len(o.deleted) > 0 }

// Changes yields what was pushed and, with a nil value, what was removed since the last Changes, and marks it saved.
func (o *Outbox) Changes() Records {
	return func(yield func(key, value []byte) bool) {
		if !o.Unsaved() || !yieldItems(o.unsaved, yield) {
			return
		}
		var key []byte
		for _, seq := range o.deleted {
			if key = appendKey(key[:0], seq); !yield(key, nil) {
				return
			}
		}
		o.unsaved, o.deleted = map[uint64]*entry{}, nil
	}
}

// Snapshot yields every item. It leaves Changes as it is.
func (o *Outbox) Snapshot() Records {
	return func(yield func(key, value []byte) bool) { yieldItems(o.entries, yield) }
}

func yieldItems(entries map[uint64]*entry, yield func(key, value []byte) bool) bool {
	var key, value []byte
	c := wire.NewWriter(nil, nil)
	for _, seq := range slices.Sorted(maps.Keys(entries)) {
		e := entries[seq]
		e.onDisk = true
		c.Reset(value[:0])
		e.code(c)
		key, value = appendKey(key[:0], seq), append(c.Bytes(), e.Payload...)
		if !yield(key, value) {
			return false
		}
	}
	return true
}

func appendKey(key []byte, seq uint64) []byte {
	return binary.BigEndian.AppendUint64(append(key, KeyPrefix), seq)
}
