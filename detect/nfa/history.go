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

// extend adds a reading.
func (s *span) extend(step int, number int64) {
	if s.count > 0 && (step != s.step || number != s.to) {
		before := *s
		s.from, s.before = number, &before
	}
	if s.count == 0 || step != s.step {
		s.step, s.from, s.count = step, number, 0
	}
	s.to, s.count = number+1, s.count+1
	if s.from == number && s.count > wholeReadings {
		s.before = s.before.shownOf(step, s.count)
	}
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
		logs[step] = shrunk(kept)
		r.history.slack += len(kept)
	}
}

func (l log) find(seq uint64) *Event {
	i := sort.Search(len(l), func(i int) bool { return l[i].event.Seq >= seq })
	if i == len(l) || l[i].event.Seq != seq {
		return nil
	}
	return l[i].event
}
