package window

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

type reading struct {
	time        int64
	value       expr.Value
	approximate bool
}

// naiveWindows works every window out afresh from all the readings.
func naiveWindows(shape Shape, readings []reading) []Closed {
	var windows []Closed
	if shape.Gap > 0 {
		for i, r := range readings {
			if i == 0 || r.time >= readings[i-1].time+shape.Gap {
				windows = append(windows, Closed{Start: r.time})
			}
			windows[len(windows)-1].End = r.time + shape.Gap
		}
	} else {
		for start := -1000 * shape.Slide; start <= readings[len(readings)-1].time; start += shape.Slide {
			if len(between(readings, start, start+shape.Size)) > 0 {
				windows = append(windows, Closed{Start: start, End: start + shape.Size})
			}
		}
	}
	for i := range windows {
		w := &windows[i]
		w.Approximate = slices.ContainsFunc(between(readings, w.Start, w.End), func(r reading) bool { return r.approximate })
		for _, aggregate := range shape.Aggregates {
			start := w.Start
			if aggregate.Newest > 0 {
				start = w.End - aggregate.Newest
			}
			w.Values = append(w.Values, naiveAggregate(aggregate, between(readings, start, w.End)))
		}
	}
	return windows
}

func between(readings []reading, start, end int64) (within []reading) {
	for _, r := range readings {
		if start <= r.time && r.time < end {
			within = append(within, r)
		}
	}
	return within
}

func naiveAggregate(aggregate expr.Aggregate, readings []reading) expr.Value {
	var values []expr.Value
	var numbers []float64
	var sum, squares float64
	texts := map[string]bool{}
	for _, r := range readings {
		if r.value.Known() {
			values, texts[r.value.String()] = append(values, r.value), true
		}
		if n := r.value.Float(); !math.IsNaN(n) {
			numbers, sum = append(numbers, n), sum+n
		}
	}
	mean := sum / float64(len(numbers))
	for _, n := range numbers {
		squares += (n - mean) * (n - mean)
	}
	switch f := aggregate.Func; {
	case f == expr.Count && aggregate.Slot == expr.DeviceSlot:
		return expr.Number(float64(len(readings)))
	case f == expr.Count:
		return expr.Number(float64(len(values)))
	case f == expr.Distinct:
		return expr.Number(float64(len(texts)))
	case f == expr.First && values != nil:
		return values[0]
	case f == expr.Last && values != nil:
		return values[len(values)-1]
	case numbers == nil:
		return expr.Value{}
	}
	return expr.Number(map[expr.Func]float64{
		expr.Min: slices.Min(numbers), expr.Max: slices.Max(numbers), expr.Sum: sum, expr.Avg: mean,
		expr.Stddev: math.Sqrt(squares / float64(len(numbers))),
	}[aggregate.Func])
}

func randomShape(random *rand.Rand) Shape {
	size := 1 + random.Int64N(40)
	shape := shapeOf(size, []int64{size, 1 + random.Int64N(size), min(size, 2)}[random.IntN(3)], allFunctions...)
	shape.Aggregates = append(shape.Aggregates, expr.Aggregate{Func: expr.Count})
	if random.IntN(5) == 0 {
		return Shape{Gap: size, Aggregates: shape.Aggregates}
	}
	for _, aggregate := range shape.Aggregates {
		aggregate.Newest = 1 + random.Int64N(size)
		shape.Aggregates = append(shape.Aggregates, aggregate)
	}
	return shape
}

func randomReadings(random *rand.Rand) []reading {
	readings := make([]reading, 1+random.IntN(80))
	time := random.Int64N(200) - 150
	for i := range readings {
		time += random.Int64N([]int64{2, 4, 4, 8, 60}[random.IntN(5)])
		values := []expr.Value{
			{}, expr.Text("error"), expr.Text("3"), expr.Bool(random.IntN(2) == 0), expr.Number(float64(random.IntN(5))),
			expr.Number(float64(random.IntN(2000)-1000) / 10), expr.Number(random.NormFloat64()), expr.Number(random.NormFloat64() * 1000),
		}
		readings[i] = reading{time, values[random.IntN(len(values))], random.IntN(20) == 0}
	}
	return readings
}

// run returns every window, calling disturb before each step.
func run(p *Program, readings []reading, disturb func(*State)) []Closed {
	var s State
	var windows []Closed
	closeUntil := func(time int64) {
		for disturb(&s); !s.Empty() && p.Deadline(&s) <= time; disturb(&s) {
			closed := p.Close(&s)
			closed.Values = slices.Clone(closed.Values)
			windows = append(windows, closed)
		}
	}
	for _, r := range readings {
		closeUntil(r.time)
		p.Add(&s, r.time, []expr.Value{{}, r.value}, r.approximate)
	}
	closeUntil(math.MaxInt64)
	return windows
}

func agree(got, want []Closed, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b Closed) bool {
		values := slices.EqualFunc(a.Values, b.Values, func(x, y expr.Value) bool {
			return x.Kind == y.Kind && x.Text == y.Text && (x.Kind == expr.KindText || math.Abs(x.Num-y.Num) <= tolerance)
		})
		a.Values, b.Values = nil, nil
		return values && reflect.DeepEqual(a, b)
	})
}

func TestWindowsAgreeWithNaiveRecomputation(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		shape, readings := randomShape(random), randomReadings(random)
		p := NewProgram(shape)
		got := run(p, readings, func(*State) {})
		if want := naiveWindows(shape, readings); !agree(got, want, 1e-9) {
			t.Fatalf("seed %d: %+v\ngot  %v\nwant %v", seed, shape, got, want)
		}
		disturbed := run(p, readings, func(s *State) {
			var err error
			switch random.IntN(8) {
			case 0:
				if *s, err = load(p, save(p, s)); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			case 1:
				original := *s
				*s = s.Clone()
				exhaust(p, &original)
			case 2:
				clone := s.Clone()
				exhaust(p, &clone)
			}
		})
		if !agree(disturbed, got, 0) {
			t.Fatalf("seed %d: saving or cloning changed a result", seed)
		}
	}
}

func TestACloneIsUntouchedByWhatFollows(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		p := NewProgram(randomShape(random))
		var clones, copies []State
		run(p, randomReadings(random), func(s *State) {
			if random.IntN(10) == 0 {
				copied, _ := load(p, save(p, s))
				clones, copies = append(clones, s.Clone()), append(copies, copied)
			}
		})
		for i := range clones {
			for !copies[i].Empty() {
				want := p.Close(&copies[i])
				want.Values = slices.Clone(want.Values)
				if got := p.Close(&clones[i]); !agree([]Closed{got}, []Closed{want}, 0) {
					t.Fatalf("seed %d: got %v, want %v", seed, got, want)
				}
			}
		}
	}
}

func exhaust(p *Program, s *State) {
	feed(p, s, s.newest+1, expr.Number(1234))
	for !s.Empty() {
		p.Close(s)
	}
}

func FuzzLoad(f *testing.F) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		p, s := NewProgram(randomShape(random)), new(State)
		for _, r := range randomReadings(random) {
			feed(p, s, r.time, r.value)
		}
		f.Add(seed, save(p, s))
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		p := NewProgram(randomShape(rand.New(rand.NewPCG(seed, 0))))
		s, err := load(p, data)
		if err != nil && !s.Empty() {
			t.Fatal("a malformed record left windows open")
		}
		saved := save(p, &s)
		if again, err := load(p, saved); err != nil || !bytes.Equal(save(p, &again), saved) {
			t.Fatalf("what loaded does not load again: %v", err)
		}
		exhaust(p, &s)
	})
}

func FuzzNumbersAreSavedExactly(f *testing.F) {
	for _, n := range []float64{0, math.Copysign(0, -1), -21.3, 1e-6, 1e-7, 1e15, 1 << 53, 1<<53 + 2, 9007199254.740993, math.MaxFloat64, math.Inf(1)} {
		f.Add(n)
	}
	f.Fuzz(func(t *testing.T, n float64) {
		writer := wire.NewWriter(nil, nil)
		codeNumber(writer, &n)
		var got float64
		if codeNumber(wire.NewReader(writer.Bytes(), nil), &got); math.Float64bits(got) != math.Float64bits(n) {
			t.Fatalf("%v became %v", n, got)
		}
	})
}
