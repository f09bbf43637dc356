package main

import (
	"testing"

	"edgecep/internal/config"
)

func TestAlertsDue(t *testing.T) {
	every := func(seconds int64, temperatures ...float64) (readings []reading) {
		for i, temperature := range temperatures {
			readings = append(readings, reading{millis: int64(i) * seconds * 1000, temperature: temperature, voltage: temperature / 20})
		}
		return readings
	}
	for name, c := range map[string]struct{ got, want int }{
		"seven hot":          {overheatsDue(every(10, 81, 81, 81, 81, 81, 81, 81)), 2},
		"broken run":         {overheatsDue(every(10, 81, 81, 80, 81)), 0},
		"too slow":           {overheatsDue(every(150, 81, 81, 81)), 0},
		"lows apart":         {lowVoltagesDue(every(200, 50, 70, 50, 50, 70, 70, 50)), 1},
		"three stretches":    {spikesDue(every(2, 61, 62, 20, 63, 79)), 3},
		"spike out of reach": {spikesDue(every(10, 61, 62, 79)), 0},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d alerts due, want %d", name, c.got, c.want)
		}
	}
}

func TestConfigurationsLoad(t *testing.T) {
	for _, v := range append([]variation{{name: "typical", rules: typical.rules}, {name: "heavy", rules: matchHeavy.rules}}, variations...) {
		v = v.withDefaults()
		if _, err := config.Parse(v.name, []byte(v.format.input+v.rules), config.Options{}); err != nil {
			t.Error(err)
		}
	}
}
