package main

import "slices"

// workload is rules, and how many alerts they owe for readings in time order. That is counted apart from the engine.
type workload struct {
	rules string
	due   func([]reading) int
}

const overheatRule = `
[[rule]]
name = "overheat"
when = "temperature > 80"
times = 3
consecutive = true
within = "5m"
`

var typical = workload{overheatRule + `
[[rule]]
name = "low-voltage"
when = "voltage < 3.0"
times = 2
within = "10m"
`, func(readings []reading) int { return overheatsDue(readings) + lowVoltagesDue(readings) }}

var matchHeavy = workload{`
[[rule]]
name = "warm-then-spike"
within = "20s"
after_match = "no_skip"
step = [
  { name = "warm", when = "temperature > 60", times = "2+" },
  { name = "spike", when = "temperature > avg(warm.temperature) + 10" },
]
`, spikesDue}

func overheatsDue(readings []reading) int {
	return runsDue(readings, 3, 300_000, true, func(r reading) bool { return r.temperature > 80 })
}

func lowVoltagesDue(readings []reading) int {
	return runsDue(readings, 2, 600_000, false, func(r reading) bool { return r.voltage < 3 })
}

func runsDue(readings []reading, times int, withinMillis int64, consecutive bool, faulty func(reading) bool) (due int) {
	runs := map[int][]int64{}
	for _, r := range readings {
		if !faulty(r) {
			if consecutive {
				delete(runs, r.device)
			}
			continue
		}
		run := slices.DeleteFunc(append(runs[r.device], r.millis), func(t int64) bool { return r.millis-t >= withinMillis })
		if runs[r.device] = run; len(run) == times {
			delete(runs, r.device)
			due++
		}
	}
	return due
}

// spikesDue counts the stretches of two or more warm readings that a spike follows in time.
func spikesDue(readings []reading) (due int) {
	warm := map[int][]reading{}
	for _, r := range readings {
		if r.temperature > 60 {
			warm[r.device] = append(warm[r.device], r)
		}
	}
	for _, all := range warm {
		for i, first := range all {
			end := i
			for end < len(all) && all[end].millis-first.millis < 20_000 {
				end++
			}
			sum := first.temperature
			for last := i + 1; last < end; last++ {
				sum += all[last].temperature
				spike := sum/float64(last-i+1) + 10
				if slices.ContainsFunc(all[last+1:end], func(r reading) bool { return r.temperature > spike }) {
					due++
				}
			}
		}
	}
	return due
}
