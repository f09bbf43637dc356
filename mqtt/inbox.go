package mqtt

import "sync"

const (
	// inboxBytes bounds the events that wait to be taken. One message may exceed it.
	inboxBytes = 256 << 10
	// eventBytes is what an Event costs besides its text.
	eventBytes = 128
)

// inbox is the queue between a session's goroutines and its caller.
type inbox struct {
	ready chan struct{}
	room  chan struct{}

	mu            sync.Mutex
	events, taken []Event
	bytes         int
}

func newInbox() *inbox {
	return &inbox{ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
}

// add queues an event without waking the caller, and reports whether the inbox is now full.
func (b *inbox) add(event Event) (full bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, event)
	b.bytes += eventBytes + len(event.Message.Topic) + len(event.Message.Payload)
	return b.bytes >= inboxBytes
}

// post never waits, so a full inbox cannot hold up the news of a confirmation or a lost link.
func (b *inbox) post(event Event) {
	b.add(event)
	signal(b.ready)
}

// awaitRoom waits until the caller has taken a full inbox, or until cancelled.
func (b *inbox) awaitRoom(cancel <-chan struct{}) {
	signal(b.ready)
	select {
	case <-b.room:
	case <-cancel:
	}
}

func (b *inbox) take() []Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes >= inboxBytes {
		signal(b.room)
	}
	clear(b.taken)
	b.events, b.taken, b.bytes = b.taken[:0], b.events, 0
	return b.taken
}

// signal leaves one wake-up in a channel of capacity one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
