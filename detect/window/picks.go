package window

import (
	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// picks serves first, last, min and max. It holds only the values that some open window may still give, oldest first.
type picks struct {
	function   expr.Func
	candidates queue[pick]
}

type pick struct {
	last  int64
	value expr.Value
}

// beats reports whether a newer value makes an older one useless.
func (p *picks) beats(newer, older *expr.Value) bool {
	switch p.function {
	case expr.Min:
		return newer.Num <= older.Num
	case expr.Max:
		return newer.Num >= older.Num
	default:
		return p.function == expr.Last
	}
}

func (p *picks) add(last int64, value *expr.Value) {
	q := &p.candidates
	for q.len() > 0 && p.beats(value, &q.back().value) {
		q.dropBack()
	}
	if q.len() == 0 || q.back().last < last {
		q.push(pick{last, *value})
	}
}

func (p *picks) result(function expr.Func) expr.Value {
	switch {
	case p.candidates.len() == 0:
		return expr.Value{}
	case function == expr.Min || function == expr.Max:
		return expr.Number(p.candidates.front().value.Num)
	}
	return p.candidates.front().value
}

func (p *picks) expire(closed int64) {
	for p.candidates.len() > 0 && p.candidates.front().last <= closed {
		p.candidates.dropFront()
	}
}

func (p *picks) clone() track { return &picks{p.function, p.candidates.clone()} }

func (p *picks) code(c *wire.Codec, within *cursor) {
	codeQueue(c, &p.candidates, func(candidate *pick) {
		kind := int64(candidate.value.Kind)
		within.code(c, &candidate.last, &kind)
		if kind != int64(expr.KindNumber) {
			c.Value(&candidate.value)
			return
		}
		codeNumber(c, &candidate.value.Num)
		candidate.value = expr.Number(candidate.value.Num)
	})
}
