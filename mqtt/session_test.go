package mqtt

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

func TestLoginAsksForAPersistentSessionWithAWillAndNoProxy(t *testing.T) {
	t.Setenv("ALL_PROXY", "socks5://"+listenOnLoopback(t).Addr().String())
	t.Setenv("all_proxy", "socks5://"+listenOnLoopback(t).Addr().String())
	r := newRig(t, Options{
		Broker: Broker{Username: "u", Password: "p"}, Keepalive: 7 * time.Second,
		Will: Publication{Topic: "status", Payload: []byte("gone"), Retain: true},
	})
	p := accept(t, r.listener)
	c := p.greet(false)
	if c.CleanSession || c.Keepalive != 7 || c.ClientIdentifier != "gateway" || c.Username != "u" || string(c.Password) != "p" ||
		c.WillTopic != "status" || string(c.WillMessage) != "gone" || !c.WillRetain || c.WillQos != 1 {
		t.Errorf("logged in with %v", c)
	}
	if qos := read[*packets.SubscribePacket](p).Qoss[0]; qos != 1 {
		t.Errorf("subscribed at QoS %d", qos)
	}
}

func TestStartsWithoutABroker(t *testing.T) {
	listener := listenOnLoopback(t)
	must(t, listener.Close())
	r := &rig{t: t, Session: Open(Options{Broker: Broker{URL: "tcp://" + listener.Addr().String()}, ClientID: "gateway"})}
	t.Cleanup(r.Close)
	r.expect(Unreachable)
	listener, err := net.Listen("tcp", listener.Addr().String())
	must(t, err)
	defer listener.Close()
	accept(t, listener).greet(false)
	for r.next().Kind != Connected {
	}
}

func TestMessagesOfAResumedSessionComeBeforeTheSubscriptionAndWaitForOurWord(t *testing.T) {
	r := newRig(t, Options{})
	p := accept(t, r.listener)
	p.greet(true)
	held := message(7, 1, "held")
	held.Dup, held.Retain = true, true
	must(t, held.Write(p))
	p.answerSubscribe(1)

	connected := r.expect(Connected)
	got, want := r.expect(Received).Message, Message{"sensors/a", "held", 0, true, true, Receipt{7, 1}}
	if !connected.Resumed || got != want {
		t.Fatalf("resumed %v with %+v, want %+v", connected.Resumed, got, want)
	}
	r.expect(Subscribed)
	connected.Link.Probe()
	read[*packets.PingreqPacket](p) // and so no PUBACK yet
	connected.Link.Acknowledge([]Receipt{{QoS: 0}, got.Receipt, {ID: 300, QoS: 2}})
	if first, second := read[*packets.PubackPacket](p), read[*packets.PubrecPacket](p); first.MessageID != 7 || second.MessageID != 300 {
		t.Errorf("acknowledged %v and %v", first, second)
	}
}

func TestOnlyAPubackConfirmsAndNothingCrossesConnections(t *testing.T) {
	r := newRig(t, Options{})
	for range 3 {
		p, old := r.online()
		old.Publish(Publication{Topic: "alerts", Payload: []byte("unconfirmed")})
		read[*packets.PublishPacket](p)
		must(t, p.Close())
		r.expect(Disconnected)

		p, link := r.online()
		old.Acknowledge([]Receipt{{ID: 1, QoS: 1}})
		old.Publish(Publication{Topic: "alerts", Payload: []byte("stale")})
		link.Publish(Publication{Topic: "alerts", Payload: []byte("fresh"), Retain: true})
		sent := read[*packets.PublishPacket](p)
		if string(sent.Payload) != "fresh" || sent.Qos != 1 || !sent.Retain {
			t.Fatalf("sent %v", sent)
		}
		link.Probe()
		read[*packets.PingreqPacket](p)
		p.send(packets.Pingresp << 4)
		r.expect(Answered)
		p.confirm(sent.MessageID)
		r.expect(Confirmed)
		p.send(0) // not MQTT, so that this does not look like an eviction
		r.expect(Disconnected)
	}
}

func TestRefusedSubscriptionIsReportedAndAskedForAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Filters: []string{"open", "shut"}})
	p := accept(t, r.listener)
	p.greet(false)
	p.answerSubscribe(0)
	p.answerSubscribe(refusedCode)
	r.expect(Connected)
	if s := r.expect(Subscribed).Subscription; !slices.Equal(s.Refused, []string{"shut"}) || !slices.Equal(s.Downgraded, []string{"open"}) {
		t.Fatalf("got %+v", s)
	}
	if filter := p.answerSubscribe(1); filter != "shut" {
		t.Fatalf("asked again for %q", filter)
	}
	if s := r.expect(Subscribed).Subscription; len(s.Granted) != 2 || s.Refused != nil {
		t.Fatalf("got %+v", s)
	}
}

func TestSubscriptionsFollowTheFilters(t *testing.T) {
	r := newRig(t, Options{Filters: []string{"kept"}, Held: []string{"kept", "left by an earlier run"}})
	p := accept(t, r.listener)
	p.greet(true)
	got := []string{p.answerSubscribe(1), p.answerUnsubscribe()}
	r.expect(Connected)
	r.expect(Subscribed)
	r.Follow([]string{"new"})
	got = append(got, p.answerSubscribe(1), p.answerUnsubscribe())
	got = append(got, r.expect(Subscribed).Subscription.Granted...)
	if want := []string{"kept", "left by an earlier run", "new", "kept", "new"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRepeatedEvictionIsDiagnosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{})
	for eviction := 1; eviction <= rivalEvictions; eviction++ {
		p, _ := r.online()
		must(t, p.Close())
		if err := r.expect(Disconnected).Err; errors.Is(err, ErrClientIDInUse) != (eviction == rivalEvictions) {
			t.Errorf("eviction %d: %v", eviction, err)
		}
	}
}

func TestCloseSendsTheLastAcknowledgementsAndDisarmsTheWill(t *testing.T) {
	r := newRig(t, Options{})
	p, link := r.online()
	link.Acknowledge([]Receipt{{ID: 5, QoS: 1}})
	go r.Close()
	read[*packets.PubackPacket](p)
	read[*packets.DisconnectPacket](p)
}

func TestFailedLoginsNameTheirCause(t *testing.T) {
	for answer, want := range map[string]string{
		"\x20\x02\x00\x05":         "check the username",
		"\x20\x02\x00\x02":         "identifier rejected",
		"HTTP/1.1 400 Bad Request": "does not speak MQTT",
		"\x20\xff\xff\xff\x7f":     "does not speak MQTT",
		"":                         "may want TLS",
	} {
		r := newRig(t, Options{Broker: Broker{Username: "u", Password: "hunter2"}})
		p := accept(t, r.listener)
		read[*packets.ConnectPacket](p)
		_, err := p.Write([]byte(answer))
		must(t, errors.Join(err, p.Close()))
		if got := r.expect(Unreachable).Err.Error(); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q, want %q", answer, got, want)
		}
	}
}

func TestListenerUsesACleanSessionOfItsOwn(t *testing.T) {
	listener, enough := listenOnLoopback(t), errors.New("enough")
	result := make(chan error)
	l := Listener{Broker: Broker{URL: "tcp://" + listener.Addr().String()}, Filters: []string{"#"}, OnMessage: func(Message) error { return enough }}
	ids := map[string]bool{}
	for _, code := range []byte{1, refusedCode} {
		go func() { result <- l.Listen(context.Background()) }()
		p := accept(t, listener)
		connect := p.greet(false)
		if !connect.CleanSession || connect.WillFlag || ids[connect.ClientIdentifier] || len(connect.ClientIdentifier) > 23 {
			t.Errorf("logged in with %v", connect)
		}
		ids[connect.ClientIdentifier] = true
		if p.answerSubscribe(code); code == 1 {
			must(t, message(1, 1, "x").Write(p))
			read[*packets.PubackPacket](p)
		}
		read[*packets.DisconnectPacket](p)
		must(t, p.Close())
		if err := <-result; errors.Is(err, enough) != (code == 1) || err == nil {
			t.Errorf("code %d: got %v", code, err)
		}
	}
}

func TestCheckTopic(t *testing.T) {
	for _, topic := range []string{"", "a/+", "a/#", "a\x00", "a\u0085", "a\uffff", "a\xff", "$SYS/x", strings.Repeat("x", 70_000), strings.Repeat("/", 300)} {
		if CheckTopic(topic) == nil {
			t.Errorf("%.20q passed", topic)
		}
	}
	must(t, CheckTopic("edgecep/alerts/Kühlraum 1/%2B$"))
}
