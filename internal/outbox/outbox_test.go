package outbox

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const (
	info = iota
	warning
	critical
)

// disk holds what an Outbox has saved.
type disk map[string]string

func (d disk) save(records Records) disk {
	for key, value := range records {
		if d[string(key)] = string(value); value == nil {
			delete(d, string(key))
		}
	}
	return d
}

func (d disk) records(yield func(key, value []byte) bool) {
	for key, value := range d {
		if !yield([]byte(key), []byte(value)) {
			return
		}
	}
}

// drain sends and acknowledges everything, and returns the payloads in order.
func drain(o *Outbox) string {
	var payloads []string
	o.Committed()
	for item, ok := o.Next(); ok; item, ok = o.Next() {
		payloads = append(payloads, string(item.Payload))
		o.Done(item.Seq)
	}
	return strings.Join(payloads, " ")
}

func alert(payload string, severity uint8, group string) Item {
	return Item{Topic: "alerts", Payload: []byte(payload), Severity: severity, Group: group}
}

func retained(topic, payload string) Item {
	return Item{Topic: topic, Payload: []byte(payload), Retain: true}
}

func TestOrderAndLimit(t *testing.T) {
	for name, c := range map[string]struct {
		limit, dropped int
		items          []Item
		want           string
	}{
		"most severe first, then oldest": {9, 0, []Item{alert("a", info, ""), alert("b", warning, ""), alert("c", critical, ""), alert("d", warning, "")}, "c b d a"},
		"a group keeps its order":        {9, 0, []Item{alert("a", warning, "x"), alert("raised", info, "y"), alert("resolved", critical, "y")}, "raised resolved a"},
		"the least severe go first":      {2, 2, []Item{alert("a", critical, ""), alert("b", info, ""), alert("c", warning, ""), alert("d", info, "")}, "a c"},
		"of equals the oldest goes":      {2, 1, []Item{alert("a", info, ""), alert("b", info, ""), alert("c", info, "")}, "b c"},
		"retained supersedes":            {2, 0, []Item{retained("x", "a"), retained("y", "b"), retained("x", "c")}, "b c"},
		"a giant takes nothing with it":  {9, 1, []Item{alert("a", info, ""), alert(strings.Repeat("x", leastBytes), critical, "")}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			o, dropped := New(c.limit, nil), 0
			for _, item := range c.items {
				dropped += o.Push(item)
			}
			restarted := New(c.limit, disk{"dk": "another package's"}.save(o.Changes()).records)
			if got, again := drain(o), drain(restarted); got != c.want || again != c.want || dropped != c.dropped {
				t.Errorf("sent %q, or %q after a restart, and dropped %d", got, again, dropped)
			}
		})
	}
}

func TestBytesAreBounded(t *testing.T) {
	o, dropped := New(1000, nil), 0
	for range 100 {
		dropped += o.Push(Item{Payload: make([]byte, leastBytes/10)})
	}
	if o.Len() != 10 || dropped != 90 {
		t.Errorf("%d queued, %d dropped", o.Len(), dropped)
	}
}

func TestAMalformedRecordIsCounted(t *testing.T) {
	o := New(9, disk{"q": "\x00\x00\x00\x00", "q12345678": "\xff"}.records)
	if o.Len() != 0 || o.Unreadable() != 2 {
		t.Errorf("%d queued, %d unreadable", o.Len(), o.Unreadable())
	}
}

// model is an Outbox done by searching a list.
type model struct {
	items    []Item
	sent     map[uint64]bool
	sendable uint64
}

func (m *model) remove(match func(Item) bool) { m.items = slices.DeleteFunc(m.items, match) }

func (m *model) push(item Item, limit int) (dropped int) {
	m.remove(func(i Item) bool { return item.Retain && i.Retain && i.Topic == item.Topic })
	if m.items = append(m.items, item); len(m.items) <= limit {
		return 0
	}
	rank := func(i Item) int { return 2*int(i.Severity) + map[bool]int{true: 1}[m.sent[i.Seq]] }
	victim := slices.MinFunc(m.items, func(a, b Item) int { return cmp.Compare(rank(a), rank(b)) })
	m.remove(func(i Item) bool { return i.Seq == victim.Seq })
	return 1
}

func (m *model) next() uint64 {
	ready := slices.DeleteFunc(slices.Clone(m.items), func(i Item) bool { return m.sent[i.Seq] || i.Seq > m.sendable })
	if len(ready) == 0 {
		return 0
	}
	best := slices.MaxFunc(ready, func(a, b Item) int { return cmp.Compare(a.Severity, b.Severity) })
	seq := ready[slices.IndexFunc(ready, func(i Item) bool { return i.Group == best.Group })].Seq
	m.sent[seq] = true
	return seq
}

func TestRandomOperationsMatchAList(t *testing.T) {
	const limit = 12
	r := rand.New(rand.NewPCG(1, 0))
	o, m, saved := New(limit, nil), model{sent: map[uint64]bool{}}, disk{}
	var last uint64
	for step := range 20_000 {
		var got, want any
		switch r.IntN(12) {
		case 0, 1, 2, 3:
			last++
			item := Item{last, fmt.Sprint(r.IntN(3)), fmt.Append(nil, last), r.IntN(4) == 0, uint8(r.IntN(3)), fmt.Sprint(r.IntN(6))}
			got, want = o.Push(item), m.push(item, limit)
		case 4, 5, 6:
			item, _ := o.Next()
			got, want = item.Seq, m.next()
		case 7, 8:
			if sent := slices.Sorted(maps.Keys(m.sent)); len(sent) > 0 {
				seq := sent[r.IntN(len(sent))]
				o.Done(seq)
				m.remove(func(i Item) bool { return i.Seq == seq })
				delete(m.sent, seq)
			}
		case 9:
			o.Rewind()
			clear(m.sent)
		case 10:
			saved = disk{}.save(o.Snapshot())
		case 11:
			saved.save(o.Changes())
			o.Committed()
			m.sendable = last
			got, want = fmt.Sprint(itemsOf(New(limit, saved.records)), o.Unsaved()), fmt.Sprint(m.items, false)
		}
		if got != want || o.Len() != len(m.items) {
			t.Fatalf("step %d: got %v, want %v", step, got, want)
		}
	}
	o.Rewind()
	if drain(o); o.bytes != 0 || len(o.groups)+len(o.retained)+len(o.unsaved)+len(saved.save(o.Changes())) != 0 {
		t.Error("an empty queue still holds something")
	}
}

func itemsOf(o *Outbox) (items []Item) {
	for _, seq := range slices.Sorted(maps.Keys(o.entries)) {
		items = append(items, o.entries[seq].Item)
	}
	return items
}

func BenchmarkPushToAFullQueue(b *testing.B) {
	for _, limit := range []int{100, 100_000} {
		b.Run(fmt.Sprint(limit), func(b *testing.B) {
			o, item := New(limit, nil), alert("payload", warning, "rule/key")
			for b.Loop() {
				o.Push(item)
			}
		})
	}
}

func TestRoomWhileConnectedIsBoundedAndNotTakenBack(t *testing.T) {
	o := New(2, nil)
	push := func(count int) (dropped int) {
		for range count {
			dropped += o.Push(alert("payload", warning, ""))
		}
		return dropped
	}
	o.SetConnected(true)
	if dropped := push(25); dropped != 5 || o.Len() != 20 {
		t.Errorf("connected: %d dropped and %d kept, want 5 and 20", dropped, o.Len())
	}
	o.SetConnected(false)
	if dropped := push(3); dropped != 3 || o.Len() != 20 {
		t.Errorf("after losing the link: %d dropped and %d kept, want 3 and 20", dropped, o.Len())
	}
	if drain(o); push(3) != 1 {
		t.Errorf("once drained it holds %d, want 2", o.Len())
	}
}
