package window

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

const (
	second = int64(1_000_000)
	minute = 60 * second
	day    = 1440 * minute
	field  = expr.Slot(1)
)

func shapeOf(size, slide int64, functions ...expr.Func) Shape {
	shape := Shape{Size: size, Slide: slide}
	for _, function := range functions {
		shape.Aggregates = append(shape.Aggregates, expr.Aggregate{Func: function, Slot: field, Text: function.String()})
	}
	return shape
}

var allFunctions = []expr.Func{expr.Count, expr.First, expr.Last, expr.Min, expr.Max, expr.Sum, expr.Avg, expr.Stddev, expr.Distinct}

var row = make([]expr.Value, field+1)

// feed closes the windows that are due, and then adds a value.
func feed(p *Program, s *State, time int64, value expr.Value) {
	for p.Deadline(s) <= time {
		p.Close(s)
	}
	row[field] = value
	p.Add(s, time, row, false)
}

func save(p *Program, s *State) []byte {
	c := wire.NewWriter(nil, nil)
	p.Code(s, c)
	return c.Bytes()
}

func load(p *Program, data []byte) (s State, err error) {
	c := wire.NewReader(data, nil)
	p.Code(&s, c)
	return s, c.Err()
}

func aggregateOf(function expr.Func, values ...float64) expr.Value {
	p, s := NewProgram(shapeOf(day, minute, function)), new(State)
	for i, value := range values {
		feed(p, s, int64(i)*25*second, expr.Number(value))
	}
	return p.Close(s).Values[0]
}

func TestDecimalsAddUpAsOnPaper(t *testing.T) {
	const float32Noise = 21.299999237060547
	for _, c := range []struct {
		function expr.Func
		values   []float64
		want     float64
	}{
		{expr.Sum, []float64{0.1, 0.2}, 0.3},
		{expr.Avg, []float64{0.1, 0.1, 0.1}, 0.1},
		{expr.Avg, []float64{8.3, 7.9, 8.0, 8.2}, 8.1},
		{expr.Stddev, []float64{2, 4, 4, 4, 5, 5, 7, 9}, 2},
		{expr.Stddev, []float64{5}, 0},
		{expr.Stddev, []float64{float32Noise, float32Noise, float32Noise, float32Noise, float32Noise, float32Noise, float32Noise}, 0},
	} {
		if got := aggregateOf(c.function, c.values...); got != expr.Number(c.want) {
			t.Errorf("%v of %v is %v, want %v", c.function, c.values, got, c.want)
		}
	}
}

func TestStddevOfSmallChangesInLargeValues(t *testing.T) {
	var values []float64
	for i := range 1000 {
		values = append(values, 1e9+float64(i%2)*0.02)
	}
	if got := aggregateOf(expr.Stddev, values...).Float(); !(math.Abs(got-0.01) < 1e-6) {
		t.Errorf("got %v, want 0.01", got)
	}
}

func TestAWildValueLeavesNoTrace(t *testing.T) {
	p, s := NewProgram(shapeOf(5*minute, minute, expr.Sum, expr.Stddev)), new(State)
	feed(p, s, 0, expr.Number(math.MaxFloat64))
	for i := range int64(5) {
		feed(p, s, (i+1)*minute, expr.Number(0.1))
	}
	if got := p.Close(s).Values; got[0] != expr.Number(0.5) || got[1] != expr.Number(0) {
		t.Errorf("got %v", got)
	}
}

func TestDistinctStopsAtItsLimitAndRecovers(t *testing.T) {
	p, s := NewProgram(shapeOf(2*minute, minute, expr.Distinct)), new(State)
	for i := range MaxDistinct + 50 {
		feed(p, s, 0, expr.Text(strconv.Itoa(i)))
	}
	for i := range 3 {
		feed(p, s, minute, expr.Number(float64(i)))
	}
	loaded, err := load(p, save(p, s))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []State{loaded, s.Clone()} {
		if got := p.Close(&s); got.Values[0].Num != MaxDistinct || !got.Truncated {
			t.Errorf("the full window is %+v", got)
		}
		if got := p.Close(&s); got.Values[0].Num != 3 || got.Truncated {
			t.Errorf("the next window is %+v", got)
		}
	}
}

func TestAnOlderReadingCountsAsTheNewest(t *testing.T) {
	p, s := NewProgram(shapeOf(minute, minute, expr.Sum)), new(State)
	feed(p, s, 10*minute, expr.Number(1))
	feed(p, s, 2*minute, expr.Number(2))
	if got := p.Close(s); got.End != 11*minute || got.Values[0].Num != 3 || !s.Empty() {
		t.Errorf("got %+v", got)
	}
}

func TestCheck(t *testing.T) {
	newest := []expr.Aggregate{{Func: expr.Avg, Newest: 2 * minute, Text: `avg(x, "2m")`}}
	for want, shape := range map[string]Shape{
		"needs a size or a gap":       {Slide: minute},
		"either a gap":                {Size: minute, Slide: minute, Gap: minute},
		"slide must be longer":        {Size: minute},
		"would be missed":             {Size: minute, Slide: 2 * minute},
		"more than 100000 times":      {Size: 2 * day, Slide: second},
		"more than the window's size": {Size: minute, Slide: minute, Aggregates: newest},
		"a session":                   {Gap: day, Aggregates: newest},
	} {
		if err := shape.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", shape, err, want)
		}
	}
	for _, shape := range []Shape{{Gap: 1}, {Size: day, Slide: second}, {Size: 2 * minute, Slide: minute, Aggregates: newest}} {
		if err := shape.Check(); err != nil {
			t.Errorf("%+v: %v", shape, err)
		}
	}
}

func TestFingerprintFollowsTheShapeAndNotTheSlots(t *testing.T) {
	shape, moved := shapeOf(day, minute, expr.Avg), shapeOf(day, minute, expr.Avg)
	moved.Aggregates[0].Slot++
	if shape.Fingerprint() != moved.Fingerprint() {
		t.Error("another rule's new field would drop this one's windows")
	}
	for _, other := range []Shape{shapeOf(day, day, expr.Avg), shapeOf(minute, minute, expr.Avg), shapeOf(day, minute, expr.Max)} {
		if shape.Fingerprint() == other.Fingerprint() {
			t.Errorf("%+v has the same fingerprint", other)
		}
	}
}

func temperature(i int64) expr.Value { return expr.Number(float64(200+i*7919%97) / 10) }

func TestADayOfMinutesIsSmallAndAllocatesNothing(t *testing.T) {
	p, s := NewProgram(shapeOf(day, minute, expr.Avg, expr.Min, expr.Max)), new(State)
	var i int64
	runADay := func() {
		for range 8640 {
			feed(p, s, i*10*second, temperature(i))
			i++
		}
	}
	runADay()
	runADay()
	if allocations := testing.AllocsPerRun(1, runADay); allocations > 0 {
		t.Errorf("a day allocates %v times", allocations)
	}
	if size := len(save(p, s)); size > 1440*5 {
		t.Errorf("it takes %d bytes to save", size)
	}
}

// BenchmarkSlidingEachMinute gives the cost of a reading and its share of closed windows, which size must not change.
func BenchmarkSlidingEachMinute(b *testing.B) {
	for _, every := range []int64{second, minute} {
		for _, size := range []int64{5 * minute, day, 30 * day} {
			b.Run("every="+expr.FormatDuration(every)+"/size="+expr.FormatDuration(size), func(b *testing.B) {
				p, s := NewProgram(shapeOf(size, minute, expr.Avg, expr.Max, expr.Stddev)), new(State)
				var i int64
				for ; i*every < 2*size; i++ {
					feed(p, s, i*every, temperature(i))
				}
				b.ReportAllocs()
				for ; b.Loop(); i++ {
					feed(p, s, i*every, temperature(i))
				}
				b.ReportMetric(float64(len(save(p, s))), "saved-bytes")
			})
		}
	}
}

// BenchmarkIdleBetweenReadings closes a clone's window after each reading, as assumed time does.
func BenchmarkIdleBetweenReadings(b *testing.B) {
	for _, size := range []int64{30 * minute, day, 30 * day} {
		b.Run("size="+expr.FormatDuration(size), func(b *testing.B) {
			p, s := NewProgram(shapeOf(size, minute, expr.Avg, expr.Max, expr.Stddev)), new(State)
			for i := int64(0); b.Loop(); i++ {
				feed(p, s, i*5*minute, temperature(i))
				clone := s.Clone()
				p.Close(&clone)
			}
		})
	}
}
