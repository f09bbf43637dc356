package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

type reading struct {
	device               int
	millis               int64
	temperature, voltage float64
}

// sensor gives a device's next values.
type sensor func(rng *rand.Rand, device int) (temperature, voltage float64)

// fleet is devices that report in turn, each once a period.
type fleet struct {
	devices int
	period  time.Duration
	sensor  func(devices int) sensor
}

// readings returns the fleet's last count readings up to now, in time order.
func (f fleet) readings(seed uint64, count int) []reading {
	rng, sense := rand.New(rand.NewPCG(seed, 0)), f.sensor(f.devices)
	offset := func(i int) int64 { return int64(i) * f.period.Milliseconds() / int64(f.devices) }
	readings, start := make([]reading, count), time.Now().UnixMilli()-offset(count)
	for i := range readings {
		r := &readings[i]
		r.device, r.millis = i%f.devices, start+offset(i)
		r.temperature, r.voltage = sense(rng, r.device)
	}
	return readings
}

// inArrivalOrder delays one reading in ten by up to 5 s, and the rest by up to 0.1 s.
func inArrivalOrder(seed uint64, readings []reading) []reading {
	type travelling struct {
		reading
		arrival int64
	}
	rng, sent := rand.New(rand.NewPCG(seed, 1)), make([]travelling, len(readings))
	for i, r := range readings {
		longest := int64(100)
		if rng.IntN(10) == 0 {
			longest = 5000
		}
		sent[i] = travelling{r, r.millis + rng.Int64N(longest)}
	}
	slices.SortFunc(sent, func(a, b travelling) int { return cmp.Compare(a.arrival, b.arrival) })
	arrived := make([]reading, len(sent))
	for i := range sent {
		arrived[i] = sent[i].reading
	}
	return arrived
}

type fault uint8

const (
	healthy fault = iota
	hot
	low
)

func (f fault) values(rng *rand.Rand) (temperature, voltage float64) {
	temperature, voltage = 40+30*rng.Float64(), 3.1+0.5*rng.Float64()
	switch f {
	case hot:
		temperature = 81 + 15*rng.Float64()
	case low:
		voltage = 2.6 + 0.35*rng.Float64()
	case healthy:
	}
	return math.Round(temperature*10) / 10, math.Round(voltage*100) / 100
}

func ordinary(int) sensor {
	return func(rng *rand.Rand, _ int) (float64, float64) { return healthy.values(rng) }
}

// bursty is hot or low for 2% of its readings, in bursts of 1 to 6.
func bursty(devices int) sensor {
	faults, left := make([]fault, devices), make([]int, devices)
	return func(rng *rand.Rand, device int) (float64, float64) {
		if left[device] == 0 && rng.Float64() < 0.0058 {
			faults[device], left[device] = hot+fault(rng.IntN(2)), 1+rng.IntN(6)
		}
		if left[device] == 0 {
			return healthy.values(rng)
		}
		left[device]--
		return faults[device].values(rng)
	}
}

// episodic has three hot readings and two low ones in every hundred. They are that far apart, and that exact,
// so that a product with no sequence rules can give the same alerts.
func episodic(devices int) sensor {
	taken := make([]int, devices)
	return func(rng *rand.Rand, device int) (float64, float64) {
		taken[device]++
		switch phase := (taken[device] + device) % 100; {
		case phase < 3:
			return hot.values(rng)
		case phase == 50 || phase == 51:
			return low.values(rng)
		}
		return healthy.values(rng)
	}
}

// restless is warm a third of the time. Quarter degrees keep averages free of rounding doubt.
func restless(int) sensor {
	return func(rng *rand.Rand, _ int) (float64, float64) {
		_, voltage := healthy.values(rng)
		return 20 + float64(rng.IntN(240))/4, voltage
	}
}
