package mqtt

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
)

// NewClientID returns a random id that starts with prefix. Every broker takes one of up to 23 characters.
func NewClientID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:10]) }

// Listener hears messages through a clean session with a random client id, so it disturbs no other client.
type Listener struct {
	Broker  Broker
	Filters []string
	// MaxPayload is as in Options.
	MaxPayload int
	// OnMessage gets each message. An error ends Listen.
	OnMessage func(Message) error
	// OnChange, if set, gets nil whenever listening begins, and the cause whenever some or all of it stops.
	OnChange func(error)
}

// Listen runs until ctx ends, and then returns nil. It fails if the first attempt to connect and subscribe does;
// after that it reconnects by itself.
func (l Listener) Listen(ctx context.Context) error {
	session := Open(Options{
		Broker: l.Broker, ClientID: NewClientID("edgecep-look-"), Clean: true, Filters: l.Filters, MaxPayload: l.MaxPayload,
	})
	defer session.Close()
	state := listening{Listener: l}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-session.Ready():
		}
		for _, event := range session.Take() {
			if err := state.handle(event); err != nil {
				return err
			}
		}
	}
}

type listening struct {
	Listener
	link  Link
	began bool
}

func (l *listening) handle(event Event) error {
	switch event.Kind {
	case Connected:
		l.link = event.Link
	case Received:
		l.link.Acknowledge([]Receipt{event.Message.Receipt})
		return l.OnMessage(event.Message)
	case Subscribed:
		if len(event.Subscription.Granted) > 0 {
			l.began = true
			_ = l.report(nil)
		}
		if refused := event.Subscription.Refused; len(refused) > 0 {
			return l.report(fmt.Errorf("the broker refused the subscription to %q", refused))
		}
	case Disconnected:
		return l.report(event.Err)
	case Unreachable:
		if !l.began {
			return event.Err
		}
	case Confirmed, Answered, Alive:
	}
	return nil
}

// report returns a problem that comes before listening has begun, and passes on any other change.
func (l *listening) report(problem error) error {
	if !l.began {
		return problem
	}
	if l.OnChange != nil {
		l.OnChange(problem)
	}
	return nil
}
