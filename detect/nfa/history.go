package nfa

import (
	"slices"
	"sort"
)

// A result shows a step whole up to wholeReadings, and otherwise only its first and last few. No others are kept.
const (
	wholeReadings = 100
	firstReadings = 5
	lastReadings  = 10
)

// history holds a key's taken readings, once for each step that took them. Partial matches refer to them by spans,
// so the many that differ only in where they start or stop cost a few words each.
type history struct {
	logs []log
	// slack is how many more entries may be added before the unneeded ones are collected.
	slack int
}

// log is one step's readings in order. Entries are numbered as they come, so collecting leaves holes in the numbers.
type log []entry

type entry struct {
	number int64
	// time is the event's, moved by every Shift since.
	time  int64
	event *Event
}

// span is the entries numbered [from, to) of one step's log. Those reached through before are shared and never changed.
type span struct {
	step     int
	from, to int64
	// count is how many readings the step has taken, up to the end of this span.
	count  int64
	before *span
}

// record adds the event to a step's log unless it is there, and returns its number.
func (h *history) record(step int, event *Event) int64 {
	l, number := h.logs[step], int64(0)
	if len(l) > 0 {
		newest := &l[len(l)-1]
		if newest.event == event {
			return newest.number
		}
		number = newest.number + 1
	}
	h.logs[step] = append(l, entry{number: number, time: event.Time, event: event})
	h.slack--
	return number
}

func (h *history) clone() history {
	logs := slices.Clone(h.logs)
	for i := range logs {
		logs[i] = slices.Clone(logs[i])
	}
	return history{logs: logs, slack: h.slack}
}

// index is the position of the first entry with this number or a greater one.
func (l log) index(number int64) int {
	if n := len(l); n > 0 {
		if i := int64(n-1) - (l[n-1].number - number); i >= 0 && i < int64(n) && l[i].number == number {
			return int(i)
		}
	}
	return sort.Search(len(l), func(i int) bool { return l[i].number >= number })
}

func (l log) between(from, to int64) log {
	start := l.index(from)
	return l[start : start+int(to-from)]
}

// extended returns the span with one more reading.
func (s *span) extended(step int, number int64) span {
	next := span{step: step, from: number, to: number + 1, count: 1}
	if s.count == 0 {
		return next
	}
	if step == s.step {
		next.count = s.count + 1
	}
	if step == s.step && number == s.to {
		next.from, next.before = s.from, s.before
		return next
	}
	before := *s
	next.before = &before
	if next.count > wholeReadings {
		next.before = next.before.shownOf(step, next.count)
	}
	return next
}

// shownOf leaves out the spans of a step that show nothing once it has total readings.
func (s *span) shownOf(step int, total int64) *span {
	if s == nil || s.step != step || s.count <= firstReadings {
		return s
	}
	before := s.before.shownOf(step, total)
	if s.count-(s.to-s.from) >= firstReadings && s.count <= total-lastReadings {
		return before
	}
	if before == s.before {
		return s
	}
	kept := *s
	kept.before = before
	return &kept
}

// eachShown visits the ranges of entries that a result would show, newest first, with their step's count of readings.
func (s *span) eachShown(visit func(step int, from, to, total int64)) {
	step, total := -1, int64(0)
	for ; s != nil; s = s.before {
		if s.step != step {
			step, total = s.step, s.count
		}
		if total <= wholeReadings {
			visit(step, s.from, s.to, total)
			continue
		}
		origin := s.to - s.count
		if from := max(s.from, origin+total-lastReadings); from < s.to {
			visit(step, from, s.to, total)
		}
		if to := min(s.to, origin+firstReadings); s.from < to {
			visit(step, s.from, to, total)
		}
	}
}

// size is the number of readings in all steps.
func (s *span) size() (size int64) {
	for step := -1; s != nil; step, s = s.step, s.before {
		if s.step != step {
			size += s.count
		}
	}
	return size
}

// collect drops the entries that no result could show.
func (m *Matcher) collect(r *progress) {
	// reach[step][i] is the end of the longest needed range that starts at entry i.
	logs := r.history.logs
	for step, l := range logs {
		m.reach[step] = append(m.reach[step][:0], make([]int, len(l))...)
	}
	need := func(step int, from, to, _ int64) {
		i := logs[step].index(from)
		m.reach[step][i] = max(m.reach[step][i], i+int(to-from))
	}
	for _, list := range [][]partial{r.partials, r.held} {
		for i := range list {
			list[i].eachShown(need)
		}
	}
	if r.tally.count > 0 {
		head := r.tallyHead()
		need(0, head.from, head.to, 0)
	}
	r.history.slack = 2
	for step, l := range logs {
		kept, end := l[:0], 0
		for i, reach := range m.reach[step] {
			if end = max(end, reach); i < end {
				kept = append(kept, l[i])
			}
		}
		clear(l[len(kept):])
		logs[step] = kept
		r.history.slack += len(kept)
	}
}

// contains reports whether every reading of inner is one of outer's. Where omitted readings leave that in doubt, it is not.
func (m *Matcher) contains(r *progress, outer, inner *partial) bool {
	if inner.firstSeq < outer.firstSeq || inner.last > outer.last {
		return false
	}
	size := inner.size()
	if inner.overlap(&outer.span) == size {
		return true
	}
	if size > wholeReadings || len(m.steps) == 1 {
		return false
	}
	// The two may have taken the same reading at different steps.
	found := int64(0)
	inner.eachShown(func(step int, from, to, _ int64) {
		for _, e := range r.history.logs[step].between(from, to) {
			if r.history.shows(&outer.span, e.event.Seq) {
				found++
			}
		}
	})
	return found == size
}

// overlap counts the readings that both took at the same step.
func (s *span) overlap(other *span) (shared int64) {
	for s != nil && other != nil {
		if s.step == other.step {
			shared += max(0, min(s.to, other.to)-max(s.from, other.from))
		}
		if s.step > other.step || s.step == other.step && s.from > other.from {
			s = s.before
		} else {
			other = other.before
		}
	}
	return shared
}

func (h *history) shows(s *span, seq uint64) (found bool) {
	s.eachShown(func(step int, from, to, _ int64) {
		found = found || h.logs[step].between(from, to).find(seq) != nil
	})
	return found
}

func (l log) find(seq uint64) *Event {
	i := sort.Search(len(l), func(i int) bool { return l[i].event.Seq >= seq })
	if i == len(l) || l[i].event.Seq != seq {
		return nil
	}
	return l[i].event
}
