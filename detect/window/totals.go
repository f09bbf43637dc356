package window

import (
	"math"
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// million scales values before they are added. Sensors send short decimals, which are then whole numbers: their sums
// are exact, so that the average of 8.0 and 8.2 is not above 8.1, and they take few bytes to save.
const million = 1e6

func millionths(n float64) (scaled float64, whole bool) {
	if rounded := math.Round(n * million); rounded/million == n {
		return rounded, true
	}
	return n * million, false
}

// total summarises some values, in millionths.
type total struct {
	count int64
	// level is their sum, or for stddev their mean.
	level float64
	// spread is, for stddev, the sum of their squared distances from the mean.
	spread float64
}

type pane struct {
	last int64
	total
}

// totals serves count, sum, avg and stddev. It never subtracts an expired pane, since one wild value would then spoil
// every later result. Instead the finished panes form two stacks, and each is merged a constant number of times.
type totals struct {
	function expr.Func
	finished queue[pane]
	// older covers the oldest finished panes. Its top merges them all, the next entry all but the oldest, and so on.
	older []total
	// olderShared means that a clone may be reading it.
	olderShared bool
	// newer merges the other finished panes.
	newer   total
	filling pane
}

func (t *totals) merge(a, b total) total {
	count := a.count + b.count
	switch {
	case a.count == 0:
		return b
	case b.count == 0:
		return a
	case t.function != expr.Stddev:
		return total{count: count, level: a.level + b.level}
	}
	// The pairwise update of Chan, Golub and LeVeque. The conversions stop ARM from fusing operations and rounding otherwise.
	distance := b.level - a.level
	shift := float64(distance * (float64(b.count) / float64(count)))
	return total{count, a.level + shift, a.spread + b.spread + float64(distance*shift*float64(a.count))}
}

func (t *totals) add(last int64, value *expr.Value) {
	if t.filling.count > 0 && t.filling.last < last {
		t.finished.push(t.filling)
		t.newer, t.filling = t.merge(t.newer, t.filling.total), pane{}
	}
	one := total{count: 1}
	if t.function != expr.Count {
		one.level, _ = millionths(value.Num)
	}
	t.filling = pane{last, t.merge(t.filling.total, one)}
}

func (t *totals) result(function expr.Func) expr.Value {
	all := t.merge(t.newer, t.filling.total)
	if len(t.older) > 0 {
		all = t.merge(t.older[len(t.older)-1], all)
	}
	switch count := float64(all.count); {
	case function == expr.Count:
		return expr.Number(count)
	case count == 0:
		return expr.Value{}
	case function == expr.Sum:
		return expr.Number(all.level / million)
	case function == expr.Avg:
		return expr.Number(all.level / (count * million))
	default:
		return expr.Number(math.Sqrt(all.spread/count) / million)
	}
}

func (t *totals) expire(closed int64) {
	for t.finished.len() > 0 && t.finished.front().last <= closed {
		if len(t.older) == 0 {
			t.restack(t.finished.len())
		}
		t.older = t.older[:len(t.older)-1]
		t.finished.dropFront()
	}
	if t.filling.last <= closed {
		t.filling = pane{}
	}
}

// restack rebuilds the stacks, with the given number of panes in the older one.
func (t *totals) restack(older int) {
	panes := t.finished.items()
	if t.olderShared {
		t.older, t.olderShared = nil, false
	}
	t.older, t.newer = slices.Grow(t.older[:0], older), total{}
	var merged total
	for _, p := range slices.Backward(panes[:older]) {
		merged = t.merge(p.total, merged)
		t.older = append(t.older, merged)
	}
	for _, p := range panes[older:] {
		t.newer = t.merge(t.newer, p.total)
	}
}

func (t *totals) clone() track {
	t.olderShared = true
	clone := *t
	clone.finished = t.finished.clone()
	return &clone
}

// code saves the panes and where the stacks meet, from which restack repeats the same roundings.
func (t *totals) code(c *wire.Codec, within *cursor) {
	codeQueue(c, &t.finished, func(p *pane) { t.codePane(c, within, p) })
	older, filling := len(t.older), t.filling.count > 0
	wire.Int(c, &older)
	if c.Bool(&filling); filling {
		t.codePane(c, within, &t.filling)
	}
	switch {
	case older < 0 || older > t.finished.len():
		c.Fail()
	case c.Reading():
		t.restack(older)
	}
}

func (t *totals) codePane(c *wire.Codec, within *cursor, p *pane) {
	if within.code(c, &p.last, &p.count); p.count < 1 {
		c.Fail()
	}
	if t.function != expr.Count {
		codeNumber(c, &p.level)
	}
	if t.function == expr.Stddev && p.count > 1 {
		codeNumber(c, &p.spread)
	}
}
