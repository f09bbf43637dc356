package main

import (
	"fmt"
	"os"
	"time"

	"edgecep/detect/words"
	"edgecep/internal/testkit"
)

// program starts something that runs the typical rules, and returns its process id.
type program func(b bench, broker testkit.Broker) (pid int)

// alertTopics is where every program publishes its alerts.
const alertTopics = "edgecep/alerts/"

func startEdgecep(b bench, broker testkit.Broker) int {
	return b.startAgent(broker, plainJSON.input+typical.rules).PID()
}

func sideBySide(o options, measure func(bench, program) []string) []row {
	rows := []row{{"edgecep", func(b bench) []string { return measure(b, startEdgecep) }}}
	if o.eKuiper != "" {
		rows = append(rows, row{"eKuiper", func(b bench) []string { return measure(b, startEKuiper) }})
	}
	return rows
}

var standardFleet = fleet{1000, 10 * time.Second, episodic}

func loadRows(o options) []row {
	return sideBySide(o, func(b bench, start program) []string {
		broker := testkit.StartMosquitto(b, unlimitedQueue).Broker
		listener, pid := broker.Connect(b, alertTopics+"#"), start(b, broker)
		readings := standardFleet.readings(b.seed, b.scaled(200_000))
		// A last healthy round moves on the watermark of a program that has no timers.
		for i := max(0, len(readings)-standardFleet.devices); i < len(readings); i++ {
			readings[i].temperature, readings[i].voltage = 50, 3.3
		}
		due, before := typical.due(readings), b.usageOf(pid)
		b.publishReadings(broker, 5000, plainJSON, readings)
		b.awaitAlerts(due, func() int { return len(listener.Messages(alertTopics)) })
		after := b.usageOf(pid)
		cpu := (after.cpu - before.cpu).Seconds() * 100_000 / float64(len(readings))
		return []string{words.Grouped(len(readings)), words.Grouped(due), fmt.Sprintf("%.2f", cpu), mebibytes(after.peak), kilobytes(after.written - before.written)}
	})
}

func idleRows(o options) []row {
	return sideBySide(o, func(b bench, start program) []string {
		broker := testkit.StartMosquitto(b).Broker
		pid := start(b, broker)
		b.publishLive(broker, 100, fleet{100, time.Second, ordinary}.readings(b.seed, 100))
		b.sleep(12 * time.Second) // out_of_order, and the commit that may follow it
		before := b.usageOf(pid)
		b.sleep(15 * time.Second)
		after := b.usageOf(pid)
		return []string{mebibytes(after.resident), kilobytes(after.written - before.written), words.Grouped(int(after.wakeUps - before.wakeUps))}
	})
}

func devicesRows(o options) []row {
	devices := bench{options: o}.scaled(100_000)
	return []row{{words.Grouped(devices), func(b bench) []string {
		broker := testkit.StartMosquitto(b, unlimitedQueue).Broker
		agent := b.startAgent(broker, plainJSON.input+typical.rules)
		readings := fleet{devices, 10 * time.Second, bursty}.readings(b.seed, 3*devices)
		b.publishReadings(broker, 10_000, plainJSON, readings)
		peak := b.settle(agent.PID()).peak
		b.requireReadings(agent, len(readings))
		agent.Stop()
		state, err := os.Stat(agent.StatePath())
		testkit.Must(b, err)

		watcher := broker.Connect(b, "edgecep/status/#")
		watcher.WaitMessage("edgecep/status/", `"online":false`)
		start := time.Now()
		agent.Start()
		watcher.WaitMessage("edgecep/status/", `"online":true`)
		ready, restarted := time.Since(start), b.usageOf(agent.PID())
		agent.WaitStatus("every device to be restored", func(s testkit.Status) bool { return s.Streams == devices })
		return []string{mebibytes(peak), mebibytes(state.Size()), fmt.Sprintf("%.2f s", ready.Seconds()), mebibytes(restarted.peak)}
	}}}
}

func diskRows(options) (rows []row) {
	for _, perSecond := range []int{1, 10} {
		rows = append(rows, row{fmt.Sprint(perSecond), func(b bench) []string { return measureDisk(b, perSecond) }})
	}
	return rows
}

// measureDisk has devices that report every 10 s. Its first two rounds are not counted, since they make the devices known.
func measureDisk(b bench, perSecond int) []string {
	broker := testkit.StartMosquitto(b).Broker
	agent := b.startAgent(broker, plainJSON.input+typical.rules)
	if b.usageOf(agent.PID()).written == 0 {
		b.Fatalf("writes to %s are not counted; set TMPDIR to a folder on a disk", agent.Dir)
	}
	devices, seconds := 10*perSecond, b.scaled(60)
	readings := fleet{devices, 10 * time.Second, ordinary}.readings(b.seed, 2*devices+seconds*perSecond)
	send := func(readings []reading) (written int64, commits int) {
		b.publishLive(broker, perSecond, readings)
		b.sleep(time.Second / time.Duration(perSecond))
		return b.usageOf(agent.PID()).written, agent.WaitStatus("a status", func(s testkit.Status) bool { return s.Online }).State.Commits
	}
	writtenBefore, commitsBefore := send(readings[:2*devices])
	written, commits := send(readings[2*devices:])
	b.requireReadings(agent, len(readings))
	return []string{
		fmt.Sprintf("%.1f", float64(commits-commitsBefore)*60/float64(seconds)),
		fmt.Sprintf("%.3f GB", float64(written-writtenBefore)*86_400/float64(seconds)/1e9),
	}
}
