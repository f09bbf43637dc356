package nfa

import "edgecep/detect/expr"

// Event is a reading that a step took. Partial matches and results share it, so it is never changed.
type Event struct {
	Seq         uint64
	Time        int64
	Device      string
	Approximate bool
	Fields      []expr.Field
}

// Input is a reading on offer.
type Input struct {
	// Env holds the row, with carried values. The matcher sets its Aggregates, and may keep the row's strings.
	Env *expr.Env
	// Own is the row without carried values.
	Own []expr.Value
	// Seq rises with each reading of a key.
	Seq         uint64
	Time        int64
	Approximate bool
	// Keep lists the fields that an Event copies from the row, where they are known.
	Keep []expr.Slot
}

// Taken is the readings of one step. Omitted more lie between the first ones and the last ones.
type Taken struct {
	Step    int
	Events  []*Event
	Omitted int
}

// Result is a match, or a partial match that ran out of time.
type Result struct {
	Timeout bool
	// Time is that of the reading or deadline that made the result.
	Time int64
	// Steps leaves out those that took nothing.
	Steps    []Taken
	FirstSeq uint64
	// Approximate is set if any of the readings is, omitted ones included.
	Approximate bool
	// Identity differs between the results of one key.
	Identity uint64
}

// Output collects what a Matcher did. The Matcher only adds to it; the caller resets it.
type Output struct {
	Results []Result
	// Dropped counts the partial matches lost to the limit.
	Dropped int
	// Changed says that the State must be saved.
	Changed bool
	// Trace, unless nil, is told what happened to each partial match.
	Trace func(action, detail string)
}
