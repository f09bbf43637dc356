package nfa

import (
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// tally stands for the partial matches that lack the first step's minimum. They all take and lose the same readings,
// so each is a suffix of the oldest, and `times = 500` costs no more per reading than `times = 3`.
type tally struct {
	// count is how many there are. The oldest has the last count entries of the first step's log.
	count int
	// exact is how many of the newest readings are not approximate, up to count.
	exact  int
	silent bool
}

// tallyHead returns the oldest partial match of the tally, without its values.
func (r *progress) tallyHead() partial {
	entries := r.tallied()
	first, last := &entries[0], &entries[len(entries)-1]
	return partial{
		ways:  only(0),
		span:  span{from: first.number, to: last.number + 1, count: int64(len(entries))},
		start: first.time, last: last.time, firstSeq: first.event.Seq,
		identity:    wire.Mix(wire.Mix(hashSeed, first.event.Seq), last.event.Seq),
		approximate: r.tally.exact < r.tally.count, silent: r.tally.silent,
	}
}

func (r *progress) tallied() log {
	l := r.history.logs[0]
	return l[len(l)-r.tally.count:]
}

// offerTally shows the reading to the tally, which it may join or break.
func (m *Matcher) offerTally(r *progress) {
	step, t := &m.steps[0], &r.tally
	switch v := m.judge(0, m.noValues); {
	case v == wanted:
		r.history.record(0, m.event())
		*t, m.changed = tally{count: t.count + 1, exact: min(t.exact, t.count) + 1}, true
		if m.in.Approximate {
			t.exact = 0
		}
		m.traceTake(0, int64(t.count), t.count == 1, m.noValues)
		if t.count == step.Least {
			m.promote(r)
		}
	case t.count > 0 && (v&stopped != 0 || v == unwanted && step.Consecutive):
		*t, m.changed = tally{}, true
		m.traceBreak(0, m.noValues)
	}
}

// promote turns the tally's oldest, which now has its minimum, into a partial match of its own.
func (m *Matcher) promote(r *progress) {
	head := r.tallyHead()
	if m.open(&head) {
		head.values = m.copyValues(m.noValues)
		for _, f := range m.steps[0].folds {
			for _, e := range r.tallied() {
				f.add(head.values, e.event.value(f.slot))
			}
		}
		m.next = append(m.next, head)
	}
	r.tally.count--
}

func (e *Event) value(slot expr.Slot) expr.Value {
	if slot == expr.DeviceSlot {
		return expr.Text(e.Device)
	}
	if i := slices.IndexFunc(e.Fields, func(f expr.Field) bool { return f.Slot == slot }); i >= 0 {
		return e.Fields[i].Value
	}
	return expr.Value{}
}
