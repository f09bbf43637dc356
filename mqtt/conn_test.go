package mqtt

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

func TestOversizePayloadIsDiscardedUnread(t *testing.T) {
	const size = 100_000_000
	r := newRig(t, Options{MaxPayload: 100_000})
	p, _ := r.online()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	head := append(binary.AppendUvarint([]byte{packets.Publish<<4 | 2}, size+5), 0, 1, 't', 0, 9)
	_, err := p.Write(head)
	for piece, sent := make([]byte, size/1000), 0; sent < size && err == nil; sent += len(piece) {
		_, err = p.Write(piece)
	}
	must(t, err)
	largest := strings.Repeat("x", 100_000)
	must(t, message(10, 1, largest).Write(p))

	if got, want := r.expect(Received).Message, (Message{Topic: "t", Oversize: size, Receipt: Receipt{9, 1}}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if r.expect(Received).Message.Payload != largest {
		t.Error("the next message was harmed")
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 4<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestFloodAtQoS0IsHeldBackWithoutLossOrDeadlock(t *testing.T) {
	t.Parallel()
	const count = 20_000
	r := newRig(t, Options{Keepalive: time.Second})
	p, link := r.online()
	link.Publish(Publication{Topic: "alerts"})
	id := read[*packets.PublishPacket](p).MessageID
	go func() {
		for i := range count {
			_ = message(0, 0, strconv.Itoa(i)).Write(p)
		}
		_, _ = p.Write([]byte{packets.Puback << 4, 2, byte(id >> 8), byte(id)})
	}()
	// Pings go on while the caller is too busy to take anything, for longer than a dead link would be given.
	for range 3 {
		read[*packets.PingreqPacket](p)
	}
	if r.pending = slices.Clone(r.Take()); len(r.pending) > inboxBytes/eventBytes+1 {
		t.Errorf("%d events were queued", len(r.pending))
	}
	for i := range count {
		if got := r.expect(Received).Message.Payload; got != strconv.Itoa(i) {
			t.Fatalf("message %d is %q", i, got)
		}
	}
	r.expect(Confirmed)
}

func TestHalfOpenLinkIsGivenUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Keepalive: time.Second})
	r.online()
	if err := r.expect(Disconnected).Err; !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got %v", err)
	}
	r.online()
}

func TestLostPubackEndsALinkThatIsOtherwiseAlive(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Keepalive: time.Second})
	p, link := r.online()
	link.Publish(Publication{Topic: "alerts"})
	read[*packets.PublishPacket](p)
	go func() {
		for _, err := packets.ReadPacket(p.reader); err == nil; _, err = packets.ReadPacket(p.reader) {
			_, _ = p.Write([]byte{packets.Pingresp << 4, 0})
		}
	}()
	if err := r.expect(Disconnected).Err; !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got %v", err)
	}
}

func TestAnAnswerBehindASlowMessageIsWaitedFor(t *testing.T) {
	t.Parallel()
	const pieces = 8
	r := newRig(t, Options{Keepalive: time.Second})
	p, link := r.online()
	link.Publish(Publication{Topic: "alerts"})
	id := read[*packets.PublishPacket](p).MessageID
	_, err := p.Write([]byte{packets.Publish << 4, 3 + pieces, 0, 1, 't'})
	must(t, err)
	for range pieces {
		time.Sleep(300 * time.Millisecond) // the slow link
		_, err = p.Write([]byte{'x'})
		must(t, err)
	}
	p.confirm(id)
	r.expect(Received)
	r.expect(Confirmed)
}

func TestAcknowledgingNeverWaitsForAPeerThatDoesNotRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Keepalive: time.Second})
	_, link := r.online()
	receipts := slices.Repeat([]Receipt{{ID: 1, QoS: 1}}, 100_000)
	for range 30 {
		link.Acknowledge(receipts)
	}
	if err := r.expect(Disconnected).Err; !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got %v", err)
	}
}

func FuzzBrokerBytes(f *testing.F) {
	f.Add([]byte("\x32\x08\x00\x01t\x00\x01abc\xd0\x00\x40\x02\x00\x01"))
	f.Add([]byte("\x32\x01\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &conn{inbox: newInbox(), maxPayload: 16, greeted: true, admitted: make(chan struct{}), ended: make(chan struct{})}
		close(c.admitted)
		close(c.ended)
		c.reader = bufio.NewReaderSize(bytes.NewReader(data), readBufferBytes)
		for c.readPacket() == nil {
		}
		for _, event := range c.inbox.take() {
			if len(event.Message.Payload) > c.maxPayload || event.Message.Oversize < 0 {
				t.Errorf("got %+v", event)
			}
		}
	})
}
