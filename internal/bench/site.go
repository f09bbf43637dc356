package main

import (
	"bufio"
	"io"
	"math"
	"net"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"edgecep/internal/testkit"
)

// unlimitedQueue keeps Mosquitto from discarding what a slower program has yet to take.
const unlimitedQueue = "max_queued_messages 0"

func (b bench) startAgent(broker testkit.Broker, config string) *testkit.Agent {
	agent := testkit.NewAgent(b, testkit.Config(broker.URL(), config))
	agent.StartOnline()
	return agent
}

// requireReadings ends a row in which the agent did not take every reading.
func (b bench) requireReadings(agent *testkit.Agent, sent int) testkit.Status {
	return agent.WaitStatus("the agent to count every reading", func(s testkit.Status) bool { return s.Counters.Readings == sent })
}

// awaitAlerts waits for as long as alerts keep coming, and requires exactly those that are due.
func (b bench) awaitAlerts(due int, heard func() int) {
	const quietSeconds = 15
	for quiet := 0; heard() < due && quiet < quietSeconds; quiet++ {
		before := heard()
		if b.sleep(time.Second); heard() > before {
			quiet = 0
		}
	}
	b.sleep(time.Second)
	b.requireAlerts(heard(), due)
}

// connect returns a bare MQTT connection. A client library would take processor time from the program being measured,
// and wait for acknowledgements, which bunches a steady load into bursts.
func (b bench) connect(broker testkit.Broker) net.Conn {
	conn, err := net.Dial("tcp", broker.Address)
	testkit.Must(b, err)
	b.Cleanup(func() { _ = conn.Close() })
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.CleanSession = "MQTT", 4, true
	testkit.Must(b, hello.Write(conn))
	_, err = packets.ReadPacket(conn)
	testkit.Must(b, err)
	return conn
}

// publish sends count messages at QoS 1, evenly paced. It asks for each when it is due.
func (b bench) publish(broker testkit.Broker, perSecond, count int, message func(i int) (topic string, payload []byte)) {
	conn := b.connect(broker)
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	w, start := bufio.NewWriter(conn), time.Now()
	packet := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	for i := range count {
		if early := time.Duration(i)*time.Second/time.Duration(perSecond) - time.Since(start); early > 0 {
			testkit.Must(b, w.Flush())
			b.sleep(early)
		}
		packet.Qos, packet.MessageID = 1, uint16(1+i%math.MaxUint16)
		packet.TopicName, packet.Payload = message(i)
		testkit.Must(b, packet.Write(w))
	}
	testkit.Must(b, w.Flush())
}

func (b bench) publishReadings(broker testkit.Broker, perSecond int, f format, readings []reading) {
	b.publish(broker, perSecond, len(readings), func(i int) (string, []byte) { return f.encode(readings[i]) })
}

// publishLive stamps each reading as it is sent.
func (b bench) publishLive(broker testkit.Broker, perSecond int, readings []reading) {
	b.publish(broker, perSecond, len(readings), func(i int) (string, []byte) {
		readings[i].millis = time.Now().UnixMilli()
		return plainJSON.encode(readings[i])
	})
}
