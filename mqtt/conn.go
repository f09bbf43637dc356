package mqtt

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	readBufferBytes = 32 << 10
	writePieceBytes = 16 << 10
)

// Why a connection ended.
var (
	// ErrClosedByBroker means that the other end closed or reset the connection.
	ErrClosedByBroker = errors.New("the broker closed the connection")
	// ErrNoAnswer means that the link is stalled or half-open.
	ErrNoAnswer = errors.New("the broker stopped answering")
)

// conn is the connection as paho sees it. Paho logs in, subscribes and publishes through it; incoming messages,
// their acknowledgements and pings stay on this side. That bounds a payload before it is read, spares each message
// nine hand-offs between goroutines, and keeps back-pressure from being mistaken for a dead link.
type conn struct {
	net.Conn
	socket     syscall.RawConn
	inbox      *inbox
	maxPayload int
	keepalive  time.Duration
	// patience is how long the broker may be wholly silent while it owes an answer.
	patience time.Duration

	// These belong to whichever goroutine paho reads on.
	reader    *bufio.Reader
	forPaho   bytes.Buffer
	unseen    bool // messages were queued since the caller was last woken
	trickling bool // the last read was small and did not wait long
	greeted   bool // the CONNACK has come

	// admitted is closed once Connected has been posted, which no message may precede.
	admitted chan struct{}
	writable chan struct{}
	ended    chan struct{}
	end      sync.Once
	cause    error

	mu        sync.Mutex
	unwritten []byte
	closing   bool
	// owed counts the answers that the broker owes.
	owed int
	// Pings are numbered from 1: these are the last sent, the last answered and the latest Probe.
	pinged, ponged, probe uint64
}

func newConn(stream net.Conn, socket syscall.RawConn, inbox *inbox, options *Options) *conn {
	c := &conn{
		Conn: stream, socket: socket, inbox: inbox,
		maxPayload: options.MaxPayload, keepalive: options.Keepalive, patience: options.patience(),
		admitted: make(chan struct{}), writable: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	c.reader = bufio.NewReaderSize(readerFunc(c.readSocket), readBufferBytes)
	go c.writeLoop()
	return c
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// fail ends the connection. The first cause is the one that is reported.
func (c *conn) fail(cause error) {
	c.end.Do(func() {
		switch {
		case errors.Is(cause, os.ErrDeadlineExceeded):
			cause = fmt.Errorf("%w for %s", ErrNoAnswer, c.patience)
		case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF),
			errors.Is(cause, syscall.ECONNRESET), errors.Is(cause, syscall.EPIPE):
			cause = ErrClosedByBroker
		}
		c.cause = cause
		c.mu.Lock()
		c.closing = true
		c.mu.Unlock()
		close(c.ended)
		_ = c.Conn.SetDeadline(time.Now()) // TLS would wait to say goodbye.
		_ = c.Conn.Close()
	})
}

// Close is paho's. After a DISCONNECT it leaves the connection to the broker to close: closing it here, with messages
// unread, would reset it and could lose the last acknowledgements.
func (c *conn) Close() error {
	c.mu.Lock()
	closing := c.closing
	c.mu.Unlock()
	if !closing {
		c.fail(net.ErrClosed)
	}
	return nil
}

// SetDeadline ignores paho, since the connection keeps its own deadlines.
func (c *conn) SetDeadline(time.Time) error { return nil }

// SetWriteDeadline ignores paho, whose writes never wait.
func (c *conn) SetWriteDeadline(time.Time) error { return nil }

// Write queues one whole packet from paho.
func (c *conn) Write(packet []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch packet[0] >> 4 {
	case packets.Connect:
		c.expectAnswer()
		return len(packet), c.writeConnect(packet)
	case packets.Publish, packets.Subscribe, packets.Unsubscribe:
		c.expectAnswer()
	case packets.Disconnect:
		c.closing = true
		signal(c.inbox.room) // Reading goes on, to see the broker close.
	}
	c.queue(packet...)
	return len(packet), nil
}

// writeConnect gives the broker our keepalive. Paho is told of none, so that it neither pings nor polls.
func (c *conn) writeConnect(packet []byte) error {
	parsed, err := packets.ReadPacket(bytes.NewReader(packet))
	if err != nil {
		return err
	}
	parsed.(*packets.ConnectPacket).Keepalive = uint16(min((c.keepalive+time.Second-1)/time.Second, 0xffff))
	var rewritten bytes.Buffer
	err = parsed.Write(&rewritten)
	c.queue(rewritten.Bytes()...)
	return err
}

// Acknowledge implements Link.
func (c *conn) Acknowledge(receipts []Receipt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, receipt := range receipts {
		kind := byte(packets.Puback)
		if receipt.QoS == 2 { // left in the session by another program; paho answers the PUBREL
			kind = packets.Pubrec
		}
		if receipt.QoS > 0 {
			c.queue(kind<<4, 2, byte(receipt.ID>>8), byte(receipt.ID))
		}
	}
}

// Probe implements Link.
func (c *conn) Probe() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ping()
	c.probe = c.pinged
}

func (c *conn) ping() {
	c.pinged++
	c.expectAnswer()
	c.queue(packets.Pingreq<<4, 0)
}

func (c *conn) pings() (pinged, ponged uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pinged, c.ponged
}

func (c *conn) expectAnswer() {
	if c.owed++; c.owed == 1 {
		_ = c.SetReadDeadline(time.Now().Add(c.patience)) // fails only on a closed connection
	}
}

func (c *conn) queue(data ...byte) {
	c.unwritten = append(c.unwritten, data...)
	signal(c.writable)
}

// writeLoop writes whatever has gathered, and pings.
func (c *conn) writeLoop() {
	keepalive := time.NewTicker(c.keepalive)
	defer keepalive.Stop()
	var batch []byte
	for {
		select {
		case <-c.ended:
			return
		case <-keepalive.C:
			c.mu.Lock()
			c.ping()
			c.mu.Unlock()
		case <-c.writable:
			c.mu.Lock()
			batch, c.unwritten = c.unwritten, batch[:0]
			c.mu.Unlock()
			if err := c.writeSocket(batch); err != nil {
				c.fail(err)
				return
			}
		}
	}
}

// writeSocket gives each piece its own deadline, so that a slow link is not taken for a dead one.
func (c *conn) writeSocket(data []byte) error {
	for len(data) > 0 {
		_ = c.Conn.SetWriteDeadline(time.Now().Add(c.keepalive + c.patience))
		n, err := c.Conn.Write(data[:min(len(data), writePieceBytes)])
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}
