package nfa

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
