package ingest

import (
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// echoes remembers the latest value of each device's fields, for inputs with `echo`. Devices are only hashes here, and
// two generations stand in for a timer, so that it holds no more than the last few seconds' traffic.
type echoes struct {
	newer, older map[echoKey]heard
	since        detect.Micros
	// longest is the longest `echo` of any input.
	longest detect.Micros
}

type echoKey struct {
	device uint64
	slot   expr.Slot
}

type heard struct {
	input int
	value uint64
	at    detect.Micros
}

// apart works both ways, since the gateway's clock may be set back.
func apart(a, b detect.Micros) detect.Micros { return max(a-b, b-a) }

// isEcho reports whether another input just gave this value. If not, it remembers it.
func (e *echoes) isEcho(key echoKey, now heard, within detect.Micros) bool {
	if e.newer == nil || apart(now.at, e.since) >= e.longest {
		e.newer, e.older, e.since = map[echoKey]heard{}, e.newer, now.at
	}
	last, ok := e.newer[key]
	if !ok {
		last, ok = e.older[key]
	}
	if ok && last.input != now.input && last.value == now.value && apart(now.at, last.at) < within {
		return true
	}
	e.newer[key] = now
	return false
}

// dropEchoes goes value by value, since one topic may carry what changed and another the whole state.
func (d *Decoder) dropEchoes() {
	readings, kept := d.out.Readings, 0
	for i := range readings {
		r := &readings[i]
		values, labels := d.splitLabels(r.Fields)
		device := xxhash.Sum64String(r.Device)
		fresh := slices.DeleteFunc(values, func(f expr.Field) bool {
			now := heard{d.plan.index, xxhash.Sum64String(f.Value.Text) + math.Float64bits(f.Value.Num), d.arrival}
			return d.echoes.isEcho(echoKey{device, f.Slot}, now, d.plan.echo)
		})
		if len(fresh) < len(values) {
			d.lose(detect.NoticeRepeat, func() string {
				return fmt.Sprintf("device %s sent the same value on another topic; it counts once", quote(r.Device))
			})
			if r.Fields = append(fresh, labels...); len(fresh) == 0 {
				continue
			}
		}
		// No two readings may share the memory of their fields.
		readings[kept], readings[i] = readings[i], readings[kept]
		kept++
	}
	d.out.Readings = readings[:kept]
}
