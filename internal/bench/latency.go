package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"edgecep/detect/words"
	"edgecep/internal/testkit"
)

const latencyOutOfOrder = time.Second

func latencyRows(options) []row {
	// As it ships, Mosquitto holds small packets back for up to 40 ms, in both directions of the measurement.
	return []row{
		{"set_tcp_nodelay true", func(b bench) []string { return measureLatency(b, "set_tcp_nodelay true", unlimitedQueue) }},
		{"stock", func(b bench) []string { return measureLatency(b) }},
	}
}

// measureLatency has devices that report less often than out_of_order, so that every alert waits for the agent's timer.
func measureLatency(b bench, brokerSettings ...string) []string {
	const perSecond, devices = 1000, 2000
	broker := testkit.StartMosquitto(b, brokerSettings...).Broker
	b.startAgent(broker, fmt.Sprintf("[time]\nout_of_order = %q\n", latencyOutOfOrder)+plainJSON.input+typical.rules)
	readings := fleet{devices, devices / perSecond * time.Second, episodic}.readings(b.seed, 3*devices+b.scaled(20*perSecond))
	due := typical.due(readings)
	heard := b.listen(broker, due)

	// A device's episodes are far enough apart that its alert is for its last faulty reading before it.
	faulty := map[string][]time.Time{}
	b.publish(broker, perSecond, len(readings), func(i int) (string, []byte) {
		r, now := readings[i], time.Now()
		if device := fmt.Sprint("d", r.device); r.temperature > 80 || r.voltage < 3 {
			faulty[device] = append(faulty[device], now)
		}
		r.millis = now.UnixMilli()
		return plainJSON.encode(r)
	})
	b.awaitAlerts(due, func() int { return len(heard) })

	delays := make([]time.Duration, due)
	for i := range delays {
		alert := <-heard
		sent := faulty[alert.topic[strings.LastIndexByte(alert.topic, '/')+1:]]
		before, _ := slices.BinarySearchFunc(sent, alert.at, time.Time.Compare)
		if before == 0 {
			b.Fatalf("an alert on %s has no faulty reading", alert.topic)
		}
		delays[i] = alert.at.Sub(sent[before-1]) - latencyOutOfOrder
	}
	slices.Sort(delays)
	percentile := func(p int) string { return fmt.Sprintf("%.1f ms", delays[(due-1)*p/100].Seconds()*1000) }
	return []string{words.Grouped(due), percentile(50), percentile(99), percentile(100)}
}

type arrival struct {
	topic string
	at    time.Time
}

// listen notes when each of the first count alerts arrives. At QoS 0 the broker does not wait for this subscriber.
func (b bench) listen(broker testkit.Broker, count int) <-chan arrival {
	conn, heard := b.connect(broker), make(chan arrival, count)
	subscribe := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	subscribe.MessageID, subscribe.Topics, subscribe.Qoss = 1, []string{alertTopics + "#"}, []byte{0}
	testkit.Must(b, subscribe.Write(conn))
	_, err := packets.ReadPacket(conn)
	testkit.Must(b, err)
	go func() {
		for range count {
			packet, _ := packets.ReadPacket(conn)
			alert, ok := packet.(*packets.PublishPacket)
			if !ok {
				return
			}
			heard <- arrival{alert.TopicName, time.Now()}
		}
	}()
	return heard
}
