// Package mqtt keeps a session with a broker: messages in, acknowledgements and publications out.
// Everything that happens reaches the caller as one ordered series of events, and no call but Close waits on the network.
package mqtt

// Message is one message from the broker.
type Message struct {
	Topic, Payload string
	// Oversize is the size of a payload that was discarded unread, or zero.
	Oversize int
	Retained bool
	// Duplicate is set when the broker may have sent this message before, under the same Receipt.
	Duplicate bool
	Receipt   Receipt
}

// Receipt is what acknowledges a Message. At QoS 0 there is nothing to acknowledge.
type Receipt struct {
	ID  uint16
	QoS uint8
}

// Publication is a message for the broker. It is sent at QoS 1.
type Publication struct {
	Topic   string
	Payload []byte
	Retain  bool
}

// MaxUnconfirmed is how many publications a Link takes before the first is Confirmed.
const MaxUnconfirmed = 64

// Link is one connection to the broker. Once the connection is lost its methods do nothing.
type Link interface {
	// Acknowledge tells the broker, in one write, that it need not send these messages again.
	Acknowledge(receipts []Receipt)
	// Publish sends a publication whose topic passes CheckTopic. A Confirmed event follows, unless the link is lost.
	Publish(publication Publication)
	// Probe asks for an Answered event, which comes after every message that the broker has sent so far.
	Probe()
}

// EventKind says what an Event reports.
type EventKind uint8

// The kinds of Event. Those of one connection lie between its Connected and its Disconnected.
const (
	// Received carries a Message.
	Received EventKind = iota
	// Connected carries a Link and Resumed.
	Connected
	// Subscribed carries a Subscription. It comes on connecting, and whenever the subscription changes.
	Subscribed
	// Confirmed says that the broker has the oldest publication not yet confirmed.
	Confirmed
	// Answered says that the broker has answered the latest Probe.
	Answered
	// Alive says that the broker has answered a routine ping.
	Alive
	// Disconnected carries the Err that ended a connection.
	Disconnected
	// Unreachable carries the Err of an attempt to connect.
	Unreachable
)

// Event is one thing that happened in a Session.
type Event struct {
	Kind EventKind
	// Resumed says that the broker still had the session.
	Resumed      bool
	Message      Message
	Link         Link
	Subscription *Subscription
	Err          error
}

// Subscription is the broker's answer to the filters that are wanted. It holds no others.
type Subscription struct {
	Granted, Refused []string
	// Downgraded lists the granted filters whose messages come at QoS 0.
	Downgraded []string
}
