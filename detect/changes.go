package detect

// Unsaved says how much the changes since the last call of Changes matter.
type Unsaved uint8

// The degrees of Unsaved.
const (
	// Clean means that no future alert depends on them.
	Clean Unsaved = iota
	// Waiting means that only readings that still wait could matter.
	Waiting
	// Matters means that a later alert may depend on them.
	Matters
	// Urgent means that a match or an alarm has changed.
	Urgent
)

// changeLog knows which records differ from those last saved.
type changeLog struct {
	streams dirtyList[*stream]
	keys    dirtyList[*key]
	rules   dirtyList[*rule]
	// deleted holds the keys of saved records that are to go.
	deleted map[string]bool
	urgency Unsaved
	// Unsaved readings arrived from waitingSince on, wait for longestWait at most, and are all released by waitingUntil.
	waitingSince, waitingUntil, longestWait Micros
}

func (l *changeLog) raise(urgency Unsaved) { l.urgency = max(l.urgency, urgency) }

func (l *changeLog) wait(arrived, wait Micros) {
	l.waitingSince, l.waitingUntil = min(l.waitingSince, arrived), max(l.waitingUntil, arrived+wait)
	l.longestWait = max(l.longestWait, wait)
}

func (l *changeLog) markSaved() {
	l.urgency, l.waitingSince, l.waitingUntil, l.longestWait = Clean, Never, beforeAll, 0
}

func (l *changeLog) dropKey(k *key) {
	if l.keys.remove(k); k.saved {
		l.deleted[string(k.appendRecordKey(nil))] = true
	}
}

func (l *changeLog) dropStream(s *stream) {
	if l.streams.remove(s); s.saved {
		l.deleted[string(s.appendRecordKey(nil))] = true
	}
}

// Unsaved says how soon the state should be saved.
func (e *Engine) Unsaved() Unsaved {
	if e.changes.waitingUntil > e.clock.Listening {
		return max(e.changes.urgency, Waiting)
	}
	return e.changes.urgency
}

// OldestUnsavedWait returns a listening time before which no unsaved reading that still waits arrived, or Never.
func (e *Engine) OldestUnsavedWait() Micros {
	if e.changes.waitingUntil <= e.clock.Listening {
		return Never
	}
	return max(e.changes.waitingSince, e.clock.Listening-e.changes.longestWait+1)
}

// Counting reports whether an alert waits on listening time alone, so that losing that time would delay it.
func (e *Engine) Counting() bool { return len(e.keyTimers)+len(e.digestTimers) > 0 }

// saveState is embedded in whatever has a record.
type saveState struct {
	// dirtyAt is its place in a dirtyList, counted from 1.
	dirtyAt int32
	// saved is set if its record may be in the state file.
	saved bool
}

func (s *saveState) saving() *saveState { return s }

type dirtyList[T interface{ saving() *saveState }] []T

func (l *dirtyList[T]) add(item T) {
	if state := item.saving(); state.dirtyAt == 0 {
		*l = append(*l, item)
		state.dirtyAt = int32(len(*l))
	}
}

func (l *dirtyList[T]) remove(item T) {
	at := item.saving().dirtyAt
	if at == 0 {
		return
	}
	var none T
	last := len(*l) - 1
	(*l)[last].saving().dirtyAt = at
	(*l)[at-1], (*l)[last] = (*l)[last], none
	*l, item.saving().dirtyAt = (*l)[:last], 0
}

// drain empties the list.
func (l *dirtyList[T]) drain() []T {
	items := *l
	*l = nil
	for _, item := range items {
		item.saving().dirtyAt = 0
	}
	return items
}
