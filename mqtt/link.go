package mqtt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	connectTimeout = 10 * time.Second
	// farewellTimeout is how long the broker has to close the connection after a DISCONNECT.
	farewellTimeout = time.Second
	mqtt311         = 4
)

// link is one connection with a paho client of its own. A client that reconnects reports publications as
// confirmed that never were.
type link struct {
	*conn
	client   paho.Client
	resumed  bool
	outgoing chan Publication
	tokens   chan paho.Token
}

// connect dials and logs in.
func connect(ctx context.Context, options *Options, inbox *inbox) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	stream, socket, err := options.Broker.dial(ctx)
	if err != nil {
		return nil, err
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	l := &link{
		conn:     newConn(stream, raw, inbox, options),
		outgoing: make(chan Publication, MaxUnconfirmed),
		tokens:   make(chan paho.Token, MaxUnconfirmed),
	}
	l.client = paho.NewClient(l.clientOptions(options))
	defer context.AfterFunc(ctx, func() { l.fail(ctx.Err()) })()
	token := l.client.Connect().(*paho.ConnectToken)
	if token.Wait(); token.Error() != nil {
		l.fail(token.Error())
		return nil, explainLogin(token, l.cause)
	}
	l.resumed = token.SessionPresent()
	return l, nil
}

func (l *link) clientOptions(options *Options) *paho.ClientOptions {
	client := paho.NewClientOptions().
		AddBroker("tcp://dialled-already").
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return l.conn, nil }).
		SetProtocolVersion(mqtt311).
		SetClientID(options.ClientID).
		SetUsername(options.Broker.Username).
		SetPassword(options.Broker.Password).
		SetCleanSession(options.Clean).
		SetAutoReconnect(false).
		SetKeepAlive(0).
		SetWriteTimeout(l.patience).
		SetStore(noStore{}).
		SetLogger(slog.New(slog.DiscardHandler))
	if will := options.Will; will.Topic != "" {
		client.SetBinaryWill(will.Topic, will.Payload, 1, will.Retain)
	}
	return client
}

func explainLogin(token *paho.ConnectToken, cause error) error {
	switch token.ReturnCode() {
	case packets.ErrRefusedBadUsernameOrPassword, packets.ErrRefusedNotAuthorised:
		return fmt.Errorf("the broker refused the login (%w); check the username, password and client certificate", token.Error())
	case packets.ErrNetworkError:
		if errors.Is(cause, ErrClosedByBroker) {
			return fmt.Errorf("%w before the login; it may want TLS or a client certificate, or not allow retained messages at QoS 1", cause)
		}
		return fmt.Errorf("logging in: %w", cause)
	}
	return fmt.Errorf("the broker refused the connection: %w", token.Error())
}

// Publish implements Link.
func (l *link) Publish(publication Publication) {
	select {
	case l.outgoing <- publication:
	case <-l.ended:
	}
}

// publishLoop calls paho, which can block while a connection is being lost.
func (l *link) publishLoop() {
	for {
		select {
		case p := <-l.outgoing:
			l.tokens <- l.client.Publish(p.Topic, 1, p.Retain, p.Payload)
		case <-l.ended:
			return
		}
	}
}

// confirmLoop reports confirmations in the order of publication.
func (l *link) confirmLoop() {
	for {
		select {
		case token := <-l.tokens:
			if !l.await(token) {
				return
			}
			l.inbox.post(Event{Kind: Confirmed})
		case <-l.ended:
			return
		}
	}
}

// await reports whether the broker answered a request. If it does not, the connection is ended.
func (l *link) await(token paho.Token) bool {
	pingedBefore, _ := l.pings()
	overdue := time.NewTicker(2 * l.patience)
	defer overdue.Stop()
	for {
		select {
		case <-token.Done():
			if err := token.Error(); err != nil {
				l.fail(err)
			}
			return token.Error() == nil
		case <-l.ended:
			return false
		case <-overdue.C:
			// Until a later ping is answered, the answer may lie behind messages that are slow to come or to be read.
			if _, ponged := l.pings(); ponged > pingedBefore {
				l.fail(fmt.Errorf("%w: an acknowledgement never came", ErrNoAnswer))
			}
		}
	}
}

// disconnect leaves without setting off the will.
func (l *link) disconnect() {
	l.client.Disconnect(uint(farewellTimeout.Milliseconds()))
	l.fail(net.ErrClosed)
}

// noStore keeps paho from sending anything again by itself.
type noStore struct{}

func (noStore) Open()                             {}
func (noStore) Put(string, packets.ControlPacket) {}
func (noStore) Get(string) packets.ControlPacket  { return nil }
func (noStore) All() []string                     { return nil }
func (noStore) Del(string)                        {}
func (noStore) Close()                            {}
func (noStore) Reset()                            {}
