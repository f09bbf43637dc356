package agent

import (
	"iter"
	"slices"

	"edgecep/detect"
	"edgecep/detect/wire"
)

const (
	endingsKey  = "ae"
	mostEndings = 256
	// endingLife is listening time. Mosquitto saves every half hour by default.
	endingLife = detect.Hour
)

// endings remembers the alarms that ended last. A broker that loses power goes back to its last save, in which they may
// be raised, and nothing else would ever clear their retained topics.
type endings struct {
	slots [mostEndings]ending
	// count is how many were ever added, and saved how many of those are on disk.
	count, saved uint64
}

type ending struct {
	// number counts from 1, so an unused slot has none.
	number    uint64
	listening detect.Micros
	rule, key string
	severity  detect.Severity
}

func (e *ending) code(c *wire.Codec) {
	wire.Int(c, &e.number)
	wire.Int(c, &e.listening)
	c.String(&e.rule)
	c.String(&e.key)
	wire.Int(c, &e.severity)
}

func (e *endings) add(alert *detect.Alert, listening detect.Micros) {
	e.count++
	e.slots[e.count%mostEndings] = ending{e.count, listening, alert.Rule, alert.Key, alert.Severity}
}

// stillEnded returns the alarms that ended lately and are not among the raised ones, each once.
func (e *endings) stillEnded(raised iter.Seq[detect.AlarmStatus], listening detect.Micros) (alerts []*detect.Alert) {
	ended := map[[2]string]*detect.Alert{}
	for _, slot := range e.slots[:] {
		if name := [2]string{slot.rule, slot.key}; slot.number > 0 && listening-slot.listening < endingLife && ended[name] == nil {
			ended[name] = &detect.Alert{Rule: slot.rule, Key: slot.key, Severity: slot.severity}
			alerts = append(alerts, ended[name])
		}
	}
	for alarm := range raised {
		delete(ended, [2]string{alarm.Alert.Rule, alarm.Alert.Key})
	}
	return slices.DeleteFunc(alerts, func(a *detect.Alert) bool { return ended[[2]string{a.Rule, a.Key}] == nil })
}

// records yields the endings after the given number, and marks them saved.
func (e *endings) records(after uint64) records {
	return func(yield func(key, value []byte) bool) {
		for i := 0; i < mostEndings && after < e.count; i++ {
			if e.slots[i].number <= after {
				continue
			}
			c := wire.NewWriter(nil, nil)
			if e.slots[i].code(c); !yield(append([]byte(endingsKey), byte(i)), c.Bytes()) {
				return
			}
		}
		e.saved = e.count
	}
}

// restore reads one record, and reports whether it was well formed.
func (e *endings) restore(value []byte) bool {
	var read ending
	c := wire.NewReader(value, nil)
	if read.code(c); c.Err() != nil || read.severity > detect.Critical {
		return false
	}
	e.slots[read.number%mostEndings] = read
	e.count = max(e.count, read.number)
	e.saved = e.count
	return true
}
