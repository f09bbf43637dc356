// Package outbox is the bounded queue of publications that the broker has not yet acknowledged.
package outbox

import (
	"container/heap"
	"container/list"
)

const (
	// severities is how many there are; a higher Severity counts as the highest.
	severities = 3
	// The queue holds bytesPerItem for each item of its limit, and at least leastBytes.
	bytesPerItem = 1 << 10
	leastBytes   = 8 << 20
	// connectedRoom multiplies the limits. A broker may send a whole backlog before it acknowledges the first alert.
	connectedRoom = 10
)

// Item is one publication.
type Item struct {
	// Seq is set by Push.
	Seq      uint64
	Topic    string
	Payload  []byte
	Retain   bool
	Severity uint8
	// Group names the items that must be sent in order whatever their severity: one rule and key. Empty is no group.
	Group string
}

func (i *Item) bytes() int64 { return int64(len(i.Topic) + len(i.Payload) + len(i.Group)) }

type entry struct {
	Item
	// sent means handed out by Next and not yet acknowledged.
	sent bool
	// onDisk means that the item may have been saved, so that removing it must be saved too.
	onDisk bool
	// position is its index in its heap, and inGroup its place in its group.
	position int
	inGroup  *list.Element
}

// Outbox is the queue. It is for one goroutine at a time.
type Outbox struct {
	limit           int
	bytes, maxBytes int64
	connected       bool

	entries       map[uint64]*entry
	waiting, sent [severities]oldestFirst
	groups        map[string]*list.List
	retained      map[string]*entry

	// last is the newest Seq, and sendable the newest that is committed.
	last, sendable uint64
	unsaved        map[uint64]*entry
	deleted        []uint64
	unreadable     int
}

// Len returns how many items are queued, including those sent and not yet acknowledged.
func (o *Outbox) Len() int { return len(o.entries) }

// SetConnected says whether there is a broker to send to, in which case the queue has more room.
func (o *Outbox) SetConnected(connected bool) { o.connected = connected }

// Push queues an item and keeps its Payload. A retained item supersedes a queued one on its topic. Past the limits the
// least severe items go, oldest first, and Push returns how many.
func (o *Outbox) Push(item Item) (dropped int) {
	if item.bytes() > o.maxBytes {
		return 1
	}
	room := int64(1)
	if o.connected {
		room = connectedRoom
	}
	// A queue that is already over its limits, as after losing the link, only stops growing.
	mostItems, mostBytes := max(room*int64(o.limit), int64(len(o.entries))), max(room*o.maxBytes, o.bytes)
	o.last++
	item.Seq = o.last
	o.unsaved[item.Seq] = o.add(item)
	for int64(len(o.entries)) > mostItems || o.bytes > mostBytes {
		o.remove(o.leastSevere())
		dropped++
	}
	return dropped
}

// Committed lets the items pushed so far be sent. Call it after saving them, or after failing to.
func (o *Outbox) Committed() { o.sendable = o.last }

// Next returns the item to send next: the oldest of the most severe, after the older ones of its group.
func (o *Outbox) Next() (Item, bool) {
	for severity := severities - 1; severity >= 0; severity-- {
		if waiting := o.waiting[severity]; len(waiting) > 0 && waiting[0].Seq <= o.sendable {
			e := o.firstUnsentOfGroup(waiting[0])
			o.setSent(e, true)
			return e.Item, true
		}
	}
	return Item{}, false
}

// Done removes an item that the broker has acknowledged, if it is still queued.
func (o *Outbox) Done(seq uint64) {
	if e := o.entries[seq]; e != nil {
		o.remove(e)
	}
}

// Rewind makes the unacknowledged items wait again, after the connection was lost.
func (o *Outbox) Rewind() {
	for severity := range o.sent {
		for len(o.sent[severity]) > 0 {
			o.setSent(o.sent[severity][0], false)
		}
	}
}

func (o *Outbox) add(item Item) *entry {
	item.Severity = min(item.Severity, severities-1)
	e := &entry{Item: item}
	if item.Retain {
		if older := o.retained[item.Topic]; older != nil {
			o.remove(older)
		}
		o.retained[item.Topic] = e
	}
	if item.Group != "" {
		if o.groups[item.Group] == nil {
			o.groups[item.Group] = list.New()
		}
		e.inGroup = o.groups[item.Group].PushBack(item.Seq)
	}
	o.entries[item.Seq] = e
	o.bytes += item.bytes()
	heap.Push(o.heapOf(e), e)
	return e
}

func (o *Outbox) remove(e *entry) {
	heap.Remove(o.heapOf(e), e.position)
	o.bytes -= e.bytes()
	delete(o.entries, e.Seq)
	delete(o.unsaved, e.Seq)
	if e.Retain {
		delete(o.retained, e.Topic)
	}
	if group := o.groups[e.Group]; group != nil {
		if group.Remove(e.inGroup); group.Len() == 0 {
			delete(o.groups, e.Group)
		}
	}
	if e.onDisk {
		o.deleted = append(o.deleted, e.Seq)
	}
}

// leastSevere spares the items that are on their way, unless all the waiting ones are more severe.
func (o *Outbox) leastSevere() *entry {
	for severity := 0; ; severity++ {
		for _, entries := range []oldestFirst{o.waiting[severity], o.sent[severity]} {
			if len(entries) > 0 {
				return entries[0]
			}
		}
	}
}

// firstUnsentOfGroup passes over no more items than are in flight.
func (o *Outbox) firstUnsentOfGroup(e *entry) *entry {
	if e.Group == "" {
		return e
	}
	for member := o.groups[e.Group].Front(); ; member = member.Next() {
		if seq, _ := member.Value.(uint64); !o.entries[seq].sent {
			return o.entries[seq]
		}
	}
}

func (o *Outbox) setSent(e *entry, sent bool) {
	heap.Remove(o.heapOf(e), e.position)
	e.sent = sent
	heap.Push(o.heapOf(e), e)
}

func (o *Outbox) heapOf(e *entry) *oldestFirst {
	if e.sent {
		return &o.sent[e.Severity]
	}
	return &o.waiting[e.Severity]
}

// oldestFirst is a heap.
type oldestFirst []*entry

func (h oldestFirst) Len() int           { return len(h) }
func (h oldestFirst) Less(i, j int) bool { return h[i].Seq < h[j].Seq }

func (h oldestFirst) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i, j
}

func (h *oldestFirst) Push(x any) {
	e, _ := x.(*entry)
	e.position = len(*h)
	*h = append(*h, e)
}

func (h *oldestFirst) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return e
}
