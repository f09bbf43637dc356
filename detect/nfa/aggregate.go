package nfa

import (
	"math"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// fold keeps one aggregate up to date in a partial match's values.
type fold struct {
	function expr.Func
	slot     expr.Slot
	// index is where conditions read the aggregate. A sum or an average keeps its total at totals, and its count next.
	index, totals int
}

func (p *Program) addAggregates(list []expr.Aggregate) {
	p.aggregates, p.noValues = len(list), make([]expr.Value, len(list))
	for i, aggregate := range list {
		f := fold{function: aggregate.Func, slot: aggregate.Slot, index: i, totals: len(p.noValues)}
		if f.function == expr.Count {
			p.noValues[i] = expr.Number(0)
		}
		if f.function == expr.Sum || f.function == expr.Avg {
			p.noValues = append(p.noValues, expr.Number(0), expr.Number(0))
			p.totals = append(p.totals, i)
		}
		step := &p.steps[aggregate.Step]
		step.folds = append(step.folds, f)
	}
}

// add folds in one reading's value. Only a count notices a reading that lacks it.
func (f *fold) add(values []expr.Value, v expr.Value) {
	result, n := &values[f.index], v.Float()
	switch {
	case f.function == expr.Count:
		result.Num++
	case f.function == expr.First, f.function == expr.Last:
		if v.Known() && (f.function == expr.Last || !result.Known()) {
			*result = v
		}
	case math.IsNaN(n):
	case f.function == expr.Min, f.function == expr.Max:
		if !result.Known() || (n < result.Num) == (f.function == expr.Min) {
			*result = expr.Number(n)
		}
	default:
		total, count := &values[f.totals].Num, &values[f.totals+1].Num
		*total, *count = *total+n, *count+1
		if *result = expr.Number(*total); f.function == expr.Avg {
			*result = expr.Number(*total / *count)
		}
	}
}

func sameValue(a, b expr.Value) bool {
	return a.Kind == b.Kind && a.Text == b.Text && (a.Num == b.Num || a.Kind == expr.KindText)
}

func hashValue(hash uint64, v expr.Value) uint64 {
	for i := range len(v.Text) {
		hash = hash*31 + uint64(v.Text[i])
	}
	return wire.Mix(hash, math.Float64bits(v.Num))
}
