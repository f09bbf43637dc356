package testkit

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// Message is a publication that a Client received.
type Message struct {
	Topic, Payload string
	Retained       bool
}

// Alert is a published alert, as a user's program would read it.
type Alert struct {
	ID, Gateway, Rule, Key, Kind, Time, Resolves string
	Values                                       map[string]float64
	Steps                                        map[string][]struct {
		Device, Time string
		Fields       map[string]json.RawMessage
	}
}

// Client stands for devices and for whoever reads the alerts. It has a clean session, and does not reconnect.
type Client struct {
	t    testing.TB
	paho paho.Client

	mu       sync.Mutex
	received []Message
}

// Connect returns a Client that has subscribed to the filters at QoS 1.
func (b Broker) Connect(t testing.TB, filters ...string) *Client {
	t.Helper()
	c := &Client{t: t}
	options := paho.NewClientOptions().AddBroker(b.URL()).SetClientID("test-" + rand.Text()[:16]).
		SetAutoReconnect(false).SetKeepAlive(0).SetLogger(slog.New(slog.DiscardHandler)).SetDefaultPublishHandler(c.receive).
		// paho's own dialer would obey ALL_PROXY.
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return net.Dial("tcp", b.Address) })
	c.paho = paho.NewClient(options)
	c.wait(c.paho.Connect())
	t.Cleanup(func() { c.paho.Disconnect(0) })
	for _, filter := range filters {
		c.wait(c.paho.Subscribe(filter, 1, nil))
	}
	return c
}

func (c *Client) receive(_ paho.Client, m paho.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, Message{m.Topic(), string(m.Payload()), m.Retained()})
}

func (c *Client) wait(token paho.Token) {
	c.t.Helper()
	if !token.WaitTimeout(Patience) {
		c.t.Fatal("the broker did not answer")
	}
	Must(c.t, token.Error())
}

// Publish publishes at QoS 1, and waits for the broker's acknowledgement.
func (c *Client) Publish(topic, payload string) {
	c.t.Helper()
	c.PublishAll(Message{Topic: topic, Payload: payload})
}

// PublishAll is Publish for many messages, with several in flight.
func (c *Client) PublishAll(messages ...Message) {
	c.t.Helper()
	for batch := range slices.Chunk(messages, 500) {
		var tokens []paho.Token
		for _, m := range batch {
			tokens = append(tokens, c.paho.Publish(m.Topic, 1, m.Retained, m.Payload))
		}
		for _, token := range tokens {
			c.wait(token)
		}
	}
}

// Messages returns what has arrived on topics that start with prefix, in order.
func (c *Client) Messages(prefix string) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	var messages []Message
	for _, m := range c.received {
		if strings.HasPrefix(m.Topic, prefix) {
			messages = append(messages, m)
		}
	}
	return messages
}

// WaitMessage returns the first message whose topic starts with prefix and whose payload contains text.
func (c *Client) WaitMessage(prefix, text string) (found Message) {
	c.t.Helper()
	WaitFor(c.t, fmt.Sprintf("%q on %s", text, prefix), func() bool {
		return slices.ContainsFunc(c.Messages(prefix), func(m Message) bool {
			found = m
			return strings.Contains(m.Payload, text)
		})
	})
	return found
}

// Alerts returns what has arrived on the default alert topics, in order, repeats included.
func (c *Client) Alerts() []Alert {
	c.t.Helper()
	messages := c.Messages("edgecep/alerts/")
	alerts := make([]Alert, len(messages))
	for i, m := range messages {
		Must(c.t, json.Unmarshal([]byte(m.Payload), &alerts[i]))
	}
	return alerts
}

// WaitAlerts waits for n alerts with different ids, and returns the first copy of each that has arrived.
func (c *Client) WaitAlerts(n int) (alerts []Alert) {
	c.t.Helper()
	WaitFor(c.t, fmt.Sprintf("%d alerts", n), func() bool {
		alerts = Distinct(c.Alerts())
		return len(alerts) >= n
	})
	return alerts
}

// Distinct leaves out each alert whose id came before.
func Distinct(alerts []Alert) []Alert {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(alerts), func(a Alert) bool {
		repeat := seen[a.ID]
		seen[a.ID] = true
		return repeat
	})
}
