package demo

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
	"github.com/mochi-mqtt/server/v2/packets"
)

const anyLoopbackPort = "127.0.0.1:0"

// broker is an MQTT broker on loopback, through which the simulated devices report.
type broker struct {
	*mochi.Server
	address string
}

// startBroker sends the payload of every alert to alerts, for as long as done is open.
func startBroker(alerts chan<- []byte, done <-chan struct{}) (*broker, error) {
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return nil, err
	}
	server := mochi.New(&mochi.Options{InlineClient: true, Logger: slog.New(slog.DiscardHandler)})
	forward := func(_ *mochi.Client, _ packets.Subscription, packet packets.Packet) {
		select {
		case alerts <- packet.Payload:
		case <-done:
		}
	}
	err = errors.Join(
		server.AddHook(new(auth.AllowHook), nil),
		server.AddListener(listeners.NewNet("demo", listener)),
		server.Subscribe("edgecep/alerts/#", 1, forward),
		server.Serve(),
	)
	if err != nil {
		listener.Close()
		return nil, err
	}
	return &broker{Server: server, address: listener.Addr().String()}, nil
}

// report publishes a device's reading, whose fields are given as the inside of a JSON object.
func (b *broker) report(device, fields string) error {
	payload := fmt.Appendf(nil, `{"ts": %d, %s}`, time.Now().UnixMilli(), fields)
	return b.Publish("sensors/"+device+"/telemetry", payload, false, 1)
}

// freeAddress finds a port that the status page can keep when the agent restarts.
func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
