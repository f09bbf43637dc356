package persist

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/outbox"
	"edgecep/internal/pipeline"
)

// everyKindOfRule leaves every kind of state to be saved.
const everyKindOfRule = `
input = [{ topic = "timed/{device}", time = "ts" }, { topic = "untimed/{device}" }]
rule = [
  { name = "overheat", when = "temperature > 80", times = 3, consecutive = true, within = "2h", clear = "temperature < 75" },
  { name = "twice", when = "temperature < 73", times = 2, cooldown = "1m" },
  { name = "warm", when = "temperature > 74", for = "20s" },
  { name = "average", window = { size = "1m", slide = "30s" }, when = "avg(temperature) > 81" },
  { name = "rise", within = "20s", on_timeout = true, step = [{ name = "cool", when = "temperature < 72" }, { name = "hot", when = "temperature > 88" }] },
]
`

const morning = 1772442000 * detect.Second

// gateway is rules and a queue, saved as the agent saves them.
type gateway struct {
	rules *pipeline.Pipeline
	queue *outbox.Outbox
}

func newGateway(t testing.TB, saved Records) gateway {
	cfg, err := config.Parse("edgecep.toml", []byte(everyKindOfRule), config.Options{})
	must(t, err)
	return gateway{pipeline.New(cfg, "gateway", saved), outbox.New(cfg.QueuedAlerts, saved)}
}

// arrival is a message and the listening time at which it comes.
type arrival struct {
	at      detect.Micros
	message pipeline.Message
}

func randomArrival(r *rand.Rand, at detect.Micros, device int) arrival {
	stamp := (morning + at - r.Int64N(3*detect.Second)) / detect.Millisecond
	return arrival{at, pipeline.Message{
		Topic:   fmt.Sprintf("%s/d%d", []string{"timed", "untimed"}[device%2], device),
		Payload: fmt.Sprintf(`{"ts":%d,"temperature":%d}`, stamp, 70+r.IntN(21)),
	}}
}

func (g gateway) take(arrivals []arrival) {
	for _, a := range arrivals {
		g.rules.Advance(detect.Clock{Wall: morning + a.at, Listening: a.at})
		g.rules.Deliver(&a.message)
		for _, alert := range g.rules.Take().Alerts {
			g.queue.Push(outbox.Item{Topic: alert.ID, Payload: alert.AppendJSON(nil)})
		}
	}
}

// send moves the queued alerts to heard, by id.
func (g gateway) send(heard state) {
	g.queue.Committed()
	for item, ok := g.queue.Next(); ok; item, ok = g.queue.Next() {
		heard[item.Topic] = string(item.Payload)
		g.queue.Done(item.Seq)
	}
}

func TestAPowerCutAtAnyMomentChangesNoAlert(t *testing.T) {
	t.Parallel()
	r, arrivals := seeded(9), make([]arrival, 300)
	for i := range arrivals {
		arrivals[i] = randomArrival(r, detect.Micros(i+1)*detect.Second, r.IntN(4))
	}
	want, calm := state{}, newGateway(t, nil)
	calm.take(arrivals)
	calm.send(want)

	heard, acknowledged, cuts := state{}, 0, 0
	c := newCutter(t, 9, func(file []byte) {
		// The broker sends again what was not acknowledged, and the saved clock shows which of that was counted.
		g, got := newGateway(t, afterCut(t, file).records()), maps.Clone(heard)
		counted := int(g.rules.Clock().Listening / detect.Second)
		g.take(arrivals[max(acknowledged, counted):])
		g.send(got)
		if cuts++; !maps.Equal(got, want) {
			t.Fatalf("cut %d, after %d messages, gives %d alerts that differ from the %d of a calm run", cuts, counted, len(got), len(want))
		}
	})
	s, g := c.open(), newGateway(t, nil)
	for batch := range slices.Chunk(arrivals, 10) {
		g.take(batch)
		if acknowledged%100 == 50 {
			concat([]Records{g.queue.Changes(), g.rules.Changes()})(func(_, _ []byte) bool { return true })
			must(t, s.Replace(g.queue.Snapshot(), g.rules.Snapshot()))
		} else {
			must(t, s.Commit(g.queue.Changes(), g.rules.Changes()))
		}
		acknowledged += len(batch)
		c.cut()
		g.send(heard)
	}
	if t.Logf("%d cuts, %d alerts", cuts, len(want)); len(want) < 50 {
		t.Error("too few alerts to show anything")
	}
}

// Devices report hourly, and each is replaced after two days. One that leaves with an alarm raised is
// kept by design, so each ends on a cool reading.
func TestThirtyDaysOfChurnLeaveMemoryAndFileFlat(t *testing.T) {
	const devices, life, period = 48, 48, detect.Hour
	r, s, g := seeded(10), mustOpen(t, newPath(t)), newGateway(t, nil)
	var heap, file, records [3]int64
	for round := range int(30 * detect.Day / period) {
		now := detect.Micros(round) * period
		for place := range devices {
			age := round + place
			a := randomArrival(r, now+detect.Micros(place)*detect.Second, age/life*devices+place)
			if age%life == life-1 {
				a.message.Payload = fmt.Sprintf(`{"ts":%d,"temperature":70}`, (morning+a.at)/detect.Second)
			}
			g.take([]arrival{a})
		}
		must(t, s.Commit(g.queue.Changes(), g.rules.Changes()))
		g.send(state{})

		third := now / (10 * detect.Day)
		file[third] = max(file[third], s.Stats().FileBytes)
		if (now+period)%(10*detect.Day) == 0 {
			records[third] = int64(len(collect(t, s.Records())))
			must(t, s.compact())
			heap[third] = int64(liveHeap())
		}
	}
	t.Logf("after 10, 20 and 30 days: heap %v, largest file %v, records %v", heap, file, records)
	for name, figures := range map[string][3]int64{"heap": heap, "file": file, "records": records} {
		if figures[2] > figures[1]*105/100 {
			t.Errorf("%s grows", name)
		}
	}
	runtime.KeepAlive(g)
}
