package window

import (
	"cmp"
	"math"
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// maxTime keeps sums of times and durations from overflowing. It is 146,000 years.
const maxTime = 1 << 62

// State is one key's open windows. The zero State has none.
type State struct {
	// Windows next to next+open-1 are open, and all hold the newest reading. The first approximate of them hold one
	// whose time was corrected.
	next, open, approximate int64
	// oldest is kept for a session's start.
	oldest, newest int64
	tracks         []track
}

// Closed is a window that has ended.
type Closed struct {
	Start, End int64
	// Values is indexed like Shape.Aggregates, and valid until the Program closes another window.
	Values []expr.Value
	// Approximate means that a reading in the window had its time corrected.
	Approximate bool
	// Truncated means that distinct met more than MaxDistinct values, and gave that number.
	Truncated bool
}

// track keeps what one aggregate needs of the readings in open windows.
type track interface {
	// add takes a value that counts up to and including window last, which never goes back.
	add(last int64, value *expr.Value)
	// result is the aggregate of all that is held.
	result(function expr.Func) expr.Value
	// expire drops what counts in no window after closed.
	expire(closed int64)
	clone() track
	// code saves or loads the track, whose panes end in the windows of within.
	code(c *wire.Codec, within *cursor)
}

// source says what a track is fed. Aggregates with equal sources share one.
type source struct {
	function expr.Func
	slot     expr.Slot
	span     int64
}

func (s source) newTrack() track {
	switch s.function {
	case expr.First, expr.Last, expr.Min, expr.Max:
		return &picks{function: s.function}
	case expr.Distinct:
		return newDistinct()
	default:
		return &totals{function: s.function}
	}
}

func (s source) takes(value *expr.Value) bool {
	switch s.function {
	case expr.Count:
		return s.slot == expr.DeviceSlot || value.Known()
	case expr.First, expr.Last, expr.Distinct:
		return value.Known()
	default:
		return value.IsNumeric()
	}
}

// Program runs one Shape for any number of keys, from one goroutine.
type Program struct {
	shape   Shape
	sources []source
	// trackOf gives each aggregate's index in sources and in State.tracks.
	trackOf []int
	values  []expr.Value
}

// NewProgram prepares a shape that has passed Check.
func NewProgram(shape Shape) *Program {
	p := &Program{shape: shape, values: make([]expr.Value, len(shape.Aggregates))}
	for _, aggregate := range shape.Aggregates {
		wanted := source{aggregate.Func, aggregate.Slot, cmp.Or(aggregate.Newest, shape.Size)}
		if wanted.function == expr.Avg {
			wanted.function = expr.Sum
		}
		if !slices.Contains(p.sources, wanted) {
			p.sources = append(p.sources, wanted)
		}
		p.trackOf = append(p.trackOf, slices.Index(p.sources, wanted))
	}
	return p
}

func (p *Program) newTracks() []track {
	tracks := make([]track, len(p.sources))
	for i, source := range p.sources {
		tracks[i] = source.newTrack()
	}
	return tracks
}

// Add takes a reading. Every window that ends at or before its time must have been closed.
// A reading older than the open windows' newest counts as that new.
func (p *Program) Add(s *State, time int64, row []expr.Value, approximate bool) {
	time = min(max(time, -maxTime), maxTime)
	if s.Empty() {
		s.next, s.oldest, s.newest = p.shape.firstWindow(time), time, time
		if s.tracks == nil {
			s.tracks = p.newTracks()
		}
	}
	s.newest = max(s.newest, time)
	s.open = p.shape.lastWindow(s.newest, p.shape.Size) - s.next + 1
	if approximate {
		s.approximate = s.open
	}
	for i, source := range p.sources {
		value := &row[source.slot]
		// A newest part that is shorter than the slide leaves some readings out of every window.
		if last := p.shape.lastWindow(s.newest, source.span); last >= s.next && source.takes(value) {
			s.tracks[i].add(last, value)
		}
	}
}

// Deadline returns the end of the next window that holds a reading, or math.MaxInt64.
func (p *Program) Deadline(s *State) int64 {
	switch {
	case s.Empty():
		return math.MaxInt64
	case p.shape.Gap > 0:
		return s.newest + p.shape.Gap
	}
	return s.next*p.shape.Slide + p.shape.Size
}

// Close ends the window that Deadline names. The State must not be empty.
func (p *Program) Close(s *State) Closed {
	closed := Closed{Start: s.next * p.shape.Slide, End: p.Deadline(s), Values: p.values, Approximate: s.approximate > 0}
	if p.shape.Gap > 0 {
		closed.Start = s.oldest
	}
	for i, aggregate := range p.shape.Aggregates {
		p.values[i] = s.tracks[p.trackOf[i]].result(aggregate.Func)
	}
	for _, track := range s.tracks {
		if d, ok := track.(*distinct); ok && d.truncated {
			closed.Truncated = true
		}
		track.expire(s.next)
	}
	s.next, s.open, s.approximate = s.next+1, s.open-1, max(s.approximate-1, 0)
	return closed
}

// Empty reports whether no window is open.
func (s *State) Empty() bool { return s.open == 0 }

// Clone returns an independent State. Panes are copied only when one of the two must overwrite them, because a device
// that goes idle between its readings is cloned once for each.
func (s *State) Clone() State {
	clone := *s
	clone.tracks = slices.Clone(s.tracks)
	for i, track := range s.tracks {
		clone.tracks[i] = track.clone()
	}
	return clone
}
