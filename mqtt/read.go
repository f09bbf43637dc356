package mqtt

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	// maxControlBytes is above any packet but a message: the longest is a SUBACK, with a byte for each filter.
	maxControlBytes = 1 << 16
	maxPacketBytes  = 1<<28 - 1

	// Waking costs more than a message does. When small reads follow hard on one another, a pause gathers them.
	gatherPause = time.Millisecond
	gatherBytes = 1 << 10
)

var errNotMQTT = errors.New("the other end does not speak MQTT 3.1.1; check the port, and whether it needs tls://")

// Read gives paho the next packet that is its concern. Messages on the way to it go to the inbox.
func (c *conn) Read(p []byte) (int, error) {
	for c.forPaho.Len() == 0 {
		if err := c.readPacket(); err != nil {
			c.wakeCaller()
			c.fail(err)
			return 0, io.EOF // Paho would not wind up after net.ErrClosed.
		}
	}
	return c.forPaho.Read(p)
}

// readSocket refills the buffer. The caller is woken once for all that the last read brought.
func (c *conn) readSocket(p []byte) (int, error) {
	c.wakeCaller()
	if c.trickling {
		time.Sleep(gatherPause)
	}
	c.mu.Lock()
	var deadline time.Time
	if c.owed > 0 {
		deadline = time.Now().Add(c.patience)
	}
	_ = c.SetReadDeadline(deadline) // fails only on a closed connection, as the read will
	c.mu.Unlock()
	began := time.Now()
	n, err := c.Conn.Read(p)
	c.trickling = n < gatherBytes && time.Since(began) < gatherPause/2
	_ = c.socket.Control(quickAck)
	return n, err
}

func (c *conn) wakeCaller() {
	if c.unseen {
		c.unseen = false
		signal(c.inbox.ready)
	}
}

func (c *conn) readPacket() error {
	header, err := c.reader.ReadByte()
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(c.reader)
	kind := header >> 4
	switch {
	case err != nil:
		return err
	case length > maxPacketBytes, kind != packets.Publish && length > maxControlBytes:
		return errNotMQTT
	case kind != packets.Connack:
		if err := c.awaitAdmission(); err != nil {
			return err
		}
	}
	if kind == packets.Publish {
		return c.readMessage(header, int(length))
	}
	c.noteAnswer(kind)
	if kind == packets.Pingresp {
		return nil
	}
	c.forPaho.Write(binary.AppendUvarint([]byte{header}, length))
	_, err = io.CopyN(&c.forPaho, c.reader, int64(length))
	return err
}

// awaitAdmission holds back what follows the CONNACK until the caller has been told of the connection.
func (c *conn) awaitAdmission() error {
	if !c.greeted {
		return errNotMQTT
	}
	select {
	case <-c.admitted:
		return nil
	default:
	}
	select {
	case <-c.admitted:
		return nil
	case <-c.ended:
		return net.ErrClosed
	}
}

func (c *conn) noteAnswer(kind byte) {
	c.greeted = true
	c.mu.Lock()
	defer c.mu.Unlock()
	if kind != packets.Pubrel {
		c.owed = max(c.owed-1, 0)
	}
	if kind != packets.Pingresp || c.closing || c.ponged == c.pinged {
		return
	}
	event := Event{Kind: Alive}
	if c.ponged++; c.ponged == c.probe {
		event.Kind = Answered
	}
	c.inbox.post(event)
}

// readMessage reads the rest of a PUBLISH, of length bytes, and waits while the inbox is full.
func (c *conn) readMessage(header byte, length int) error {
	message := Message{Retained: header&1 != 0, Duplicate: header&8 != 0, Receipt: Receipt{QoS: header >> 1 & 3}}
	topicBytes, err := c.readUint16()
	if err != nil {
		return err
	}
	if message.Topic, err = c.readText(int(topicBytes)); err != nil {
		return err
	}
	length -= 2 + len(message.Topic)
	if message.Receipt.QoS > 0 {
		if message.Receipt.ID, err = c.readUint16(); err != nil {
			return err
		}
		length -= 2
	}
	switch {
	case length < 0:
		return errNotMQTT
	case length > c.maxPayload:
		message.Oversize = length
		_, err = c.reader.Discard(length)
	default:
		message.Payload, err = c.readText(length)
	}
	if err != nil {
		return err
	}
	c.deliver(message)
	return nil
}

// deliver queues a message. One that is read once the connection is ending is left for the broker to send again.
func (c *conn) deliver(message Message) {
	c.mu.Lock()
	full := !c.closing && c.inbox.add(Event{Kind: Received, Message: message})
	c.mu.Unlock()
	c.unseen = true
	if full {
		c.inbox.awaitRoom(c.ended)
	}
}

func (c *conn) readUint16() (uint16, error) {
	data, err := c.reader.Peek(2)
	if err != nil {
		return 0, err
	}
	_, err = c.reader.Discard(2)
	return binary.BigEndian.Uint16(data), err
}

func (c *conn) readText(length int) (string, error) {
	var text strings.Builder
	text.Grow(length)
	for text.Len() < length {
		piece, err := c.reader.Peek(min(length-text.Len(), readBufferBytes))
		if err != nil {
			return "", err
		}
		text.Write(piece)
		_, _ = c.reader.Discard(len(piece)) // cannot fail after Peek
	}
	return text.String(), nil
}
