package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	defaultKeepalive  = 10 * time.Second
	defaultMaxPayload = 256 << 10

	firstRetry, lastRetry = 100 * time.Millisecond, 3 * time.Second
	// A connection that the broker closes sooner than shortLife, rivalEvictions times running, suggests a rival.
	shortLife      = 3 * lastRetry
	rivalEvictions = 3
)

// ErrClientIDInUse is the likely reason why a broker keeps closing connections that it has just accepted.
var ErrClientIDInUse = errors.New("another client is probably using the same client id")

// Options describe a Session.
type Options struct {
	Broker   Broker
	ClientID string
	// Clean asks the broker to keep nothing between connections.
	Clean bool
	// Keepalive is the time between pings; by default 10 s.
	Keepalive time.Duration
	// MaxPayload is the size past which a payload is discarded unread; by default 256 KiB.
	MaxPayload int
	// Will is published by the broker if the connection is lost. It may be empty.
	Will    Publication
	Filters []string
	// Held lists the filters that an earlier run may have left in the session. Those not in Filters are removed.
	Held []string
}

// patience is how long a broker that owes an answer may say nothing.
func (o *Options) patience() time.Duration {
	return max(o.Keepalive/2, min(o.Keepalive, 5*time.Second))
}

// Session connects to a broker, and connects again for ever.
type Session struct {
	options Options
	inbox   *inbox
	stop    context.CancelFunc
	stopped chan struct{}

	// held is the filters that the broker may have. It belongs to the session's goroutine.
	held       []string
	refiltered chan struct{}
	mu         sync.Mutex
	wanted     []string
}

// Open starts a session. It does not wait for the broker.
func Open(options Options) *Session {
	options.Keepalive = cmp.Or(options.Keepalive, defaultKeepalive)
	options.MaxPayload = cmp.Or(options.MaxPayload, defaultMaxPayload)
	ctx, stop := context.WithCancel(context.Background())
	s := &Session{
		options: options, inbox: newInbox(), stop: stop, stopped: make(chan struct{}),
		held: options.Held, wanted: options.Filters, refiltered: make(chan struct{}, 1),
	}
	go s.run(ctx)
	return s
}

// Ready yields when there may be events to Take.
func (s *Session) Ready() <-chan struct{} { return s.inbox.ready }

// Take returns the events since the last Take. The slice is valid until the next one.
// While events are not taken the session stops reading, and the broker holds the rest.
func (s *Session) Take() []Event { return s.inbox.take() }

// Follow changes the filters that the session subscribes to.
func (s *Session) Follow(filters []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted = filters
	signal(s.refiltered)
}

// Close sends the acknowledgements already given, and disconnects without setting off the will.
func (s *Session) Close() {
	s.stop()
	<-s.stopped
}

func (s *Session) run(ctx context.Context) {
	defer close(s.stopped)
	retry, evictions := firstRetry, 0
	for ctx.Err() == nil {
		if l, err := connect(ctx, &s.options, s.inbox); err != nil {
			evictions = 0
			s.inbox.post(Event{Kind: Unreachable, Err: err})
		} else {
			began := time.Now()
			err = s.serve(ctx, l)
			if evictions++; time.Since(began) > shortLife || !errors.Is(err, ErrClosedByBroker) {
				retry, evictions = firstRetry, 0
			}
			if evictions >= rivalEvictions {
				err = fmt.Errorf("%w %d times running, soon after accepting it: %w, %q", err, evictions, ErrClientIDInUse, s.options.ClientID)
			}
			s.inbox.post(Event{Kind: Disconnected, Err: err})
		}
		// Jitter keeps a fleet from coming back all at once.
		select {
		case <-time.After(retry/2 + rand.N(retry/2)):
		case <-ctx.Done():
		}
		retry = min(2*retry, lastRetry)
	}
}

// serve runs one connection to its end, and returns the cause.
func (s *Session) serve(ctx context.Context, l *link) error {
	s.inbox.post(Event{Kind: Connected, Link: l, Resumed: l.resumed})
	close(l.admitted)
	defer context.AfterFunc(ctx, l.disconnect)()
	go l.publishLoop()
	var confirming sync.WaitGroup
	confirming.Go(l.confirmLoop)
	s.keepSubscribed(l)
	<-l.ended
	confirming.Wait()
	return l.cause
}
