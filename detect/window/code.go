package window

import (
	"math"

	"edgecep/detect/wire"
)

// Code saves or loads a State. A record that is malformed loads as an empty one.
func (p *Program) Code(s *State, c *wire.Codec) {
	if c.Reading() {
		*s = State{}
	}
	if wire.Int(c, &s.open); s.Empty() {
		return
	}
	wire.Int(c, &s.approximate)
	wire.Int(c, &s.newest)
	if p.shape.Gap > 0 {
		wire.Int(c, &s.oldest)
	}
	last := p.shape.lastWindow(s.newest, p.shape.Size)
	if c.Reading() {
		s.next, s.tracks = last-s.open+1, p.newTracks()
		if s.newest < -maxTime || s.newest > maxTime || s.open < 0 || s.open > last-p.shape.firstWindow(s.newest)+1 {
			c.Fail()
		}
	}
	for _, track := range s.tracks {
		track.code(c, &cursor{at: s.next, end: last})
	}
	if c.Reading() && c.Err() != nil {
		*s = State{}
	}
}

// cursor codes a rising series of window numbers, up to end.
type cursor struct{ at, end int64 }

// code takes a small number along, since the usual step of one window needs only a bit of its byte.
func (w *cursor) code(c *wire.Codec, window, small *int64) {
	step := *window - w.at
	packed := *small << 1
	if step != 1 {
		packed |= 1
	}
	if wire.Int(c, &packed); packed&1 != 0 {
		wire.Int(c, &step)
	} else {
		step = 1
	}
	if c.Reading() && (step < 0 || step > w.end-w.at) {
		c.Fail()
	}
	w.at += step
	*window, *small = w.at, packed>>1
}

func codeQueue[T any](c *wire.Codec, q *queue[T], item func(*T)) {
	items := q.items()
	if wire.Slice(c, &items, item); c.Reading() {
		*q = queue[T]{store: items}
	}
}

// A number is saved as its digits and, in the low bits, a form that says where the decimal point goes.
const (
	formBits = 4
	// mostZeros trailing zeros are left out; forms 0 to mostZeros count them.
	mostZeros = 6
	// fractionForm is added for a number that is saved in millionths.
	fractionForm = 8
	// rawForm is followed by the number's eight bytes.
	rawForm = 7
)

// codeNumber codes any number exactly, and a short decimal in two or three bytes.
func codeNumber(c *wire.Codec, n *float64) {
	packed := pack(*n)
	wire.Int(c, &packed)
	form := packed & (1<<formBits - 1)
	switch {
	case form == rawForm:
		c.Float(n)
	case c.Reading():
		*n = float64(packed>>formBits) * math.Pow10(int(form%fractionForm))
		if form >= fractionForm {
			*n /= million
		}
	}
}

func pack(n float64) int64 {
	var form int64
	whole := n == math.Trunc(n)
	if !whole {
		n, whole = millionths(n)
		form = fractionForm
	}
	if !whole || math.Abs(n) > 1<<53 || n == 0 && math.Signbit(n) {
		return rawForm
	}
	digits := int64(n)
	for ; digits%10 == 0 && form%fractionForm < mostZeros; form++ {
		digits /= 10
	}
	return digits<<formBits | form
}
