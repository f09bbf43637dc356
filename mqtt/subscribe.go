package mqtt

import (
	"reflect"
	"slices"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

const (
	refusedRetry = 3 * time.Second
	// refusedCode is a SUBACK's failure. Paho does not count it as an error.
	refusedCode = 0x80
)

// keepSubscribed holds the wanted filters until the link ends. It subscribes on every connection, since a broker
// that says it has the session may still have lost part of it.
func (s *Session) keepSubscribed(l *link) {
	granted := map[string]byte{}
	var last *Subscription
	for {
		s.mu.Lock()
		wanted := s.wanted
		s.mu.Unlock()
		// The new filters come first, so that no message falls between an old one and its replacement.
		if !s.subscribe(l, wanted, granted) || !s.unsubscribe(l, wanted, granted) {
			return
		}
		now := describeSubscription(wanted, granted)
		if !reflect.DeepEqual(now, last) {
			last = now
			s.inbox.post(Event{Kind: Subscribed, Subscription: now})
		}
		var retry <-chan time.Time
		if len(now.Refused) > 0 {
			retry = time.After(refusedRetry)
		}
		select {
		case <-s.refiltered:
		case <-retry:
		case <-l.ended:
			return
		}
	}
}

// subscribe asks for the filters not yet granted, one to a packet: some brokers take only a few, or refuse all for one.
func (s *Session) subscribe(l *link, wanted []string, granted map[string]byte) bool {
	var asked []string
	var tokens []*paho.SubscribeToken
	for _, filter := range wanted {
		if _, has := granted[filter]; has {
			continue
		}
		if !slices.Contains(s.held, filter) {
			s.held = append(slices.Clip(s.held), filter)
		}
		asked = append(asked, filter)
		tokens = append(tokens, l.client.Subscribe(filter, 1, nil).(*paho.SubscribeToken))
	}
	for i, token := range tokens {
		if !l.await(token) {
			return false
		}
		for _, code := range token.Result() {
			if code < refusedCode {
				granted[asked[i]] = code
			}
		}
	}
	return true
}

func (s *Session) unsubscribe(l *link, wanted []string, granted map[string]byte) bool {
	for _, filter := range s.held {
		if slices.Contains(wanted, filter) {
			continue
		}
		if !l.await(l.client.Unsubscribe(filter)) {
			return false
		}
		delete(granted, filter)
	}
	s.held = wanted
	return true
}

func describeSubscription(wanted []string, granted map[string]byte) *Subscription {
	var subscription Subscription
	for _, filter := range wanted {
		qos, has := granted[filter]
		if !has {
			subscription.Refused = append(subscription.Refused, filter)
			continue
		}
		subscription.Granted = append(subscription.Granted, filter)
		if qos == 0 {
			subscription.Downgraded = append(subscription.Downgraded, filter)
		}
	}
	return &subscription
}
