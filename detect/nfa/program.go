package nfa

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/bits"

	"edgecep/detect/expr"
)

const never = math.MaxInt64

// set is a set of steps. A partial match's ways are the set of steps that it waits for.
type set uint64

func only(step int) set  { return 1 << uint(step&63) }
func after(step int) set { return ^set(1) << uint(step&63) }

func (s set) has(step int) bool { return s&only(step) != 0 }
func (s set) first() int        { return bits.TrailingZeros64(uint64(s)) }
func (s set) rest() set         { return s & (s - 1) }

// compiledStep is a Step and what follows from its place in the pattern.
type compiledStep struct {
	Step
	sight  expr.Sight
	repeat Link
	// onward holds the ways on once the step has its minimum, and guards the negations that they lead past.
	onward, guards set
	// completes says that a partial match is a match as soon as this step has its minimum.
	completes bool
	// iterative says that the step's conditions read aggregates, and laterIterative that some later step's do.
	iterative, laterIterative bool
	folds                     []fold
}

// Program is a compiled Pattern. It is never changed.
type Program struct {
	steps []compiledStep
	// end is the way that waits only for the final negations, and gaps has each way's gap, the end's last.
	end  set
	gaps []int64
	// starts holds the steps that may take a first reading.
	starts, notNext, notFollowedBy, greedy, gapped set
	// absence says that a match can be made by time running out.
	absence bool
	// tallies says that a tally stands for the partial matches that lack the first step's minimum.
	tallies bool
	// noValues is the aggregates of no readings. Conditions read the first `aggregates` of them.
	noValues   []expr.Value
	aggregates int
	// totals lists the sums and averages among them.
	totals []int

	within      int64
	afterMatch  AfterMatch
	skipStep    int
	onTimeout   bool
	limit       int
	fingerprint uint64
}

// Compile makes the Program of a pattern that Check does not refuse. limit bounds a key's partial matches.
func Compile(p *Pattern, schema *expr.Schema, limit int) *Program {
	program := &Program{
		end: only(len(p.Steps)), within: p.Within, afterMatch: p.AfterMatch, skipStep: p.stepNamed(p.SkipStep),
		onTimeout: p.OnTimeout, limit: max(limit, 1), fingerprint: p.fingerprint(schema),
	}
	for _, step := range p.Steps {
		program.addStep(step, schema)
	}
	program.addGap(p.endGap())
	program.linkSteps()
	program.addAggregates(p.Aggregates)
	first := &program.steps[0]
	program.tallies = first.Least > 1 && !first.Optional && !first.Combinations && !first.iterative
	return program
}

// Fingerprint differs between two programs if the saved State of one does not fit the other.
func (p *Program) Fingerprint() uint64 { return p.fingerprint }

func (p *Program) addStep(s Step, schema *expr.Schema) {
	step := compiledStep{Step: s, sight: expr.NewSight(schema, s.When, s.Until)}
	step.iterative = s.When.UsesAggregates() || s.Until != nil && s.Until.UsesAggregates()
	switch {
	case s.Consecutive:
		step.repeat = Next
	case s.Combinations:
		step.repeat = FollowedByAny
	}
	switch this := only(len(p.steps)); {
	case s.Link == NotNext:
		p.notNext |= this
	case s.Link == NotFollowedBy:
		p.notFollowedBy |= this
	case s.Greedy:
		p.greedy |= this
	}
	p.steps = append(p.steps, step)
	p.addGap(s.Gap)
}

func (p *Program) addGap(gap int64) {
	if gap > 0 {
		p.gapped |= only(len(p.gaps))
	}
	p.gaps = append(p.gaps, gap)
}

// linkSteps works back from the end, gathering the ways that lead on from each step.
func (p *Program) linkSteps() {
	ways, guards, iterative := p.end, set(0), false
	for i := len(p.steps) - 1; i >= 0; i-- {
		step := &p.steps[i]
		step.onward, step.guards, step.laterIterative = ways, guards, iterative
		if step.completes = ways&p.end != 0 && guards == 0; step.completes {
			step.onward &^= p.end
		}
		iterative = iterative || step.iterative
		switch {
		case step.Link.negates():
			guards |= only(i)
			p.absence = p.absence || step.Link == NotFollowedBy && ways&p.end != 0
		case step.Optional:
			ways |= only(i)
		default:
			ways, guards = only(i), 0
		}
	}
	p.starts = ways &^ p.end
}

func (p *Pattern) fingerprint(schema *expr.Schema) uint64 {
	text := fmt.Appendln(nil, p.AfterMatch.holds())
	for _, s := range p.Steps {
		text = fmt.Appendln(text, s.Name, s.When.String(), s.Link, s.Least, s.Most, s.Consecutive, s.Combinations, s.Optional, s.Greedy)
		if s.Until != nil {
			text = fmt.Appendln(text, s.Until.String())
		}
	}
	for _, a := range p.Aggregates {
		text = fmt.Appendln(text, uint8(a.Func), a.Step, schema.Name(a.Slot))
	}
	hash := fnv.New64a()
	_, _ = hash.Write(text)
	return hash.Sum64()
}

// expiry is when a period that began at start runs out. A zero period never does.
func expiry(start, period int64) int64 {
	if period == 0 || start > never-period {
		return never
	}
	return start + period
}

// hashSeed begins a hash. Zero would not do: it is what mixing in a zero leaves unchanged.
const hashSeed = 1 << 63
