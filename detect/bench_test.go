package detect_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// feeder gives an Engine decoded readings from devices that take turns, each every two seconds.
type feeder struct {
	engine          *detect.Engine
	topics, devices []string
	message         detect.Message
	rng             *rand.Rand
	count           int64
	hotShare        float64
}

func newFeeder(t testing.TB, rules string, devices int, hotShare float64) *feeder {
	cfg := parse(t, rules)
	f := &feeder{engine: detect.Restore(cfg.Engine, "gw", nil), rng: rand.New(rand.NewPCG(1, 2)), hotShare: hotShare}
	for i := range devices {
		f.devices, f.topics = append(f.devices, fmt.Sprint("d", i)), append(f.topics, fmt.Sprint("timed/d", i))
	}
	reading := detect.Reading{Stamp: detect.Stamped}
	for _, name := range []string{"t", "v", "site"} {
		if slot, ok := cfg.Engine.Schema.Lookup(name); ok {
			reading.Fields = append(reading.Fields, expr.Field{Slot: slot, Value: expr.Number(4)})
		}
	}
	f.message.Readings = []detect.Reading{reading}
	return f
}

func (f *feeder) feed() {
	devices := int64(len(f.devices))
	now, r := f.count*2*detect.Second/devices, &f.message.Readings[0]
	f.message.Topic, r.Device, r.Time, r.Hash = f.topics[f.count%devices], f.devices[f.count%devices], start+now, uint64(f.count)
	if r.Fields[0].Value = expr.Number(50); f.rng.Float64() < f.hotShare {
		r.Fields[0].Value = expr.Number(90)
	}
	f.count++
	f.engine.Advance(detect.Clock{Wall: start + now, Listening: now})
	f.engine.Receive(&f.message)
	f.engine.Take()
}

func TestAnOrdinaryReadingAllocatesNothing(t *testing.T) {
	f := newFeeder(t, twoRules, 10, 0)
	hundred := func() {
		for range 100 {
			f.feed()
		}
	}
	hundred()
	if allocations := testing.AllocsPerRun(5, hundred); allocations != 0 {
		t.Errorf("100 readings made %v allocations", allocations)
	}
}

func BenchmarkEngine(b *testing.B) {
	const head = scriptInputs + "[[rule]]\nname = 'r'\n"
	for _, kind := range []struct{ name, rules string }{
		{"sequences", twoRules},
		{"for", head + "when = 't > 80'\nfor = '1m'"},
		{"silent", head + "silent = '1m'\nwhere = 'has(t)'"},
		{"window-5m", head + "when = 'avg(t) > 80'\nwindow = { size = '5m', slide = '1m' }"},
		{"window-1d", head + "when = 'avg(t) > 80'\nwindow = { size = '1d', slide = '1m' }"},
		{"one-shared-key", head + "when = 't > 80'\ntimes = 100\nconsecutive = true\nkey = 'site'"},
	} {
		for _, devices := range []int{10, 1000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d-devices", kind.name, devices), func(b *testing.B) {
				f := newFeeder(b, kind.rules, devices, 0.02)
				for range 4 * devices {
					f.feed()
				}
				b.ReportAllocs()
				for b.Loop() {
					f.feed()
				}
			})
		}
	}
}
