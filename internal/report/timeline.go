package report

import (
	"cmp"
	"slices"

	"edgecep/detect"
)

// mergeable is something that happened at a time, and that can stand for others near it.
type mergeable[T any] interface {
	at() detect.Micros
	merged(other T) T
}

// timeline holds one item for each period that had any, in time order. Periods double in length to keep it short.
// Only occupied periods cost memory, so a stray time far from the rest does not blur them.
type timeline[T mergeable[T]] struct {
	items []T
	// shift makes a period 1<<shift microseconds long.
	shift uint8
}

func (t *timeline[T]) period(item T) int64 { return item.at() >> t.shift }

func (t *timeline[T]) add(item T, limit int) {
	period := t.period(item)
	i, found := len(t.items), false
	if i > 0 && t.period(t.items[i-1]) == period {
		i, found = i-1, true
	} else if i > 0 && t.period(t.items[i-1]) > period {
		i, found = slices.BinarySearchFunc(t.items, period, func(held T, period int64) int {
			return cmp.Compare(t.period(held), period)
		})
	}
	if found {
		t.items[i] = t.items[i].merged(item)
		return
	}
	t.items = slices.Insert(t.items, i, item)
	t.coarsen(limit)
}

// coarsen merges items until at most limit, which is at least 2, are left.
func (t *timeline[T]) coarsen(limit int) {
	for len(t.items) > limit {
		t.shift++
		kept := t.items[:1]
		for _, item := range t.items[1:] {
			if last := &kept[len(kept)-1]; t.period(*last) == t.period(item) {
				*last = (*last).merged(item)
			} else {
				kept = append(kept, item)
			}
		}
		t.items = kept
	}
}

// shrink coarsens, gives back the memory, and returns how many items are left.
func (t *timeline[T]) shrink(limit int) int {
	t.coarsen(limit)
	t.items = slices.Clone(t.items)
	return len(t.items)
}

type point struct {
	time  detect.Micros
	value float64
}

// extremes stands for a period's readings, so that no spike is lost.
type extremes struct{ low, high, last point }

func only(p point) extremes { return extremes{p, p, p} }

func (e extremes) at() detect.Micros { return e.low.time }

// merged keeps the earliest low and the latest high, so that a flat line spans its period.
func (e extremes) merged(other extremes) extremes {
	if cmp.Or(cmp.Compare(other.low.value, e.low.value), cmp.Compare(other.low.time, e.low.time)) < 0 {
		e.low = other.low
	}
	if cmp.Or(cmp.Compare(other.high.value, e.high.value), cmp.Compare(other.high.time, e.high.time)) > 0 {
		e.high = other.high
	}
	if other.last.time >= e.last.time {
		e.last = other.last
	}
	return e
}

func (e extremes) inOrder() [3]point {
	if e.high.time < e.low.time {
		return [...]point{e.high, e.low, e.last}
	}
	return [...]point{e.low, e.high, e.last}
}

// period is a stretch of time that includes both its ends.
type period struct{ start, end detect.Micros }

var noPeriod = period{start: detect.Never, end: -detect.Never}

func (p period) empty() bool { return p.start > p.end }

func (p period) including(time detect.Micros) period {
	return period{min(p.start, time), max(p.end, time)}
}

// fraction says how far through the period a time lies. It is worked out in floats, which cannot overflow.
func (p period) fraction(time detect.Micros) float64 {
	return (float64(time) - float64(p.start)) / max(float64(p.end)-float64(p.start), 1)
}

// episode is one or more alerts, and the time until their alarms were resolved.
type episode struct {
	period
	alerts int
}

func (e episode) at() detect.Micros { return e.start }

func (e episode) merged(other episode) episode {
	return episode{e.including(other.start).including(other.end), e.alerts + other.alerts}
}
