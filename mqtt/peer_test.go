package mqtt

import (
	"bufio"
	"net"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

const testPatience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a Session and a listener whose every packet the test writes by hand.
type rig struct {
	*Session
	t        *testing.T
	listener net.Listener
	pending  []Event
}

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func newRig(t *testing.T, options Options) *rig {
	r := &rig{t: t, listener: listenOnLoopback(t)}
	options.Broker.URL, options.ClientID = "tcp://"+r.listener.Addr().String(), "gateway"
	if options.Filters == nil {
		options.Filters = []string{"sensors/#"}
	}
	r.Session = Open(options)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) next() Event {
	r.t.Helper()
	for len(r.pending) == 0 {
		select {
		case <-r.Ready():
			r.pending = append(r.pending, r.Take()...)
		case <-time.After(testPatience):
			r.t.Fatal("no event came")
		}
	}
	event := r.pending[0]
	r.pending = r.pending[1:]
	return event
}

// expect requires the next event, routine pings aside, to be of one kind.
func (r *rig) expect(kind EventKind) Event {
	r.t.Helper()
	event := r.next()
	for event.Kind == Alive && kind != Alive {
		event = r.next()
	}
	if event.Kind != kind {
		r.t.Fatalf("got event %+v, want kind %d", event, kind)
	}
	return event
}

// online accepts a connection and grants its one subscription.
func (r *rig) online() (*peer, Link) {
	r.t.Helper()
	p := accept(r.t, r.listener)
	p.greet(false)
	p.answerSubscribe(1)
	link := r.expect(Connected).Link
	r.expect(Subscribed)
	return p, link
}

// peer is the broker's end of a connection.
type peer struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func accept(t *testing.T, listener net.Listener) *peer {
	t.Helper()
	conn, err := listener.Accept()
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(testPatience)))
	t.Cleanup(func() { _ = conn.Close() })
	return &peer{conn, t, bufio.NewReader(conn)}
}

// read returns the next packet, answering pings on the way unless it is a ping that is wanted.
func read[P packets.ControlPacket](p *peer) P {
	p.t.Helper()
	for {
		packet, err := packets.ReadPacket(p.reader)
		must(p.t, err)
		if wanted, ok := packet.(P); ok {
			return wanted
		}
		if _, ok := packet.(*packets.PingreqPacket); !ok {
			p.t.Fatalf("got %v, want %T", packet, *new(P))
		}
		p.send(packets.Pingresp << 4)
	}
}

func (p *peer) send(header byte, body ...byte) {
	p.t.Helper()
	_, err := p.Write(append([]byte{header, byte(len(body))}, body...))
	must(p.t, err)
}

func (p *peer) greet(resumed bool) *packets.ConnectPacket {
	p.t.Helper()
	connect := read[*packets.ConnectPacket](p)
	connack := packets.NewControlPacket(packets.Connack).(*packets.ConnackPacket)
	connack.SessionPresent = resumed
	must(p.t, connack.Write(p))
	return connect
}

func (p *peer) answerSubscribe(code byte) (filter string) {
	p.t.Helper()
	subscribe := read[*packets.SubscribePacket](p)
	p.send(packets.Suback<<4, byte(subscribe.MessageID>>8), byte(subscribe.MessageID), code)
	return subscribe.Topics[0]
}

func (p *peer) answerUnsubscribe() (filter string) {
	p.t.Helper()
	unsubscribe := read[*packets.UnsubscribePacket](p)
	p.send(packets.Unsuback<<4, byte(unsubscribe.MessageID>>8), byte(unsubscribe.MessageID))
	return unsubscribe.Topics[0]
}

func (p *peer) confirm(id uint16) { p.send(packets.Puback<<4, byte(id>>8), byte(id)) }

func message(id uint16, qos byte, payload string) *packets.PublishPacket {
	publish := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	publish.TopicName, publish.MessageID, publish.Qos, publish.Payload = "sensors/a", id, qos, []byte(payload)
	return publish
}
