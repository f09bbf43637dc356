package detect_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"edgecep/detect"
	"edgecep/internal/pipeline"
)

// simulatedRules has every kind of rule, and every way of holding an alert back.
const simulatedRules = scriptInputs + `
[[rule]]
name = "three-hot"
when = "t > 80"
times = 3
consecutive = true
within = "2m"
clear = "t < 30"
cooldown = "3m"
remind = "2m"

[[rule]]
name = "low-twice"
when = "v < 3"
times = 2
within = "40s"
on_timeout = true

[[rule]]
name = "no-recovery"
within = "30s"
cooldown = "1m"
[[rule.step]]
name = "sag"
when = "v < 3"
[[rule.step]]
name = "ok"
link = "not_followed_by"
when = "v >= 3"

[[rule]]
name = "held"
within = "1m"
after_match = "skip_past_last"
[[rule.step]]
name = "warm"
when = "t > 50"
times = "1+"
[[rule.step]]
name = "spike"
when = "t > avg(warm.t) + 20"

[[rule]]
name = "lasting"
when = "t > 50"
for = "30s"

[[rule]]
name = "jump"
when = "t > prev(t) + 40 and v < 3.2"
carry = "30s"

[[rule]]
name = "average"
window = { size = "2m", slide = "30s" }
when = "avg(t, '30s') > avg(t) + 5"
clear = "avg(t) < 55"

[[rule]]
name = "burst"
window = { gap = "25s" }
where = "v < 3"
when = "count() >= 2"

[[rule]]
name = "gone"
silent = "2m"
cooldown = "10m"

[[rule]]
name = "site-sag"
key = "site"
when = "v < 3"
times = 2
within = "20s"
on_timeout = true

[[rule]]
name = "site-heat"
key = "site"
window = { size = "1m" }
when = "distinct(device) >= 2 and max(t) > 90"

[[rule]]
name = "summary"
when = "t > 95"
digest = "5m"
`

const simulatedSpan = 30 * detect.Minute

var simulatedSeeds = flag.Uint64("seeds", 8, "how many histories to simulate")

// happening is something that reaches the gateway at a true time.
type happening struct {
	at      detect.Micros
	message *pipeline.Message
	// Without a message, the gateway's clock is set by step, or else the link goes down or comes back.
	step detect.Micros
}

func between(rng *rand.Rand, least, most detect.Micros) detect.Micros {
	return (least + rng.Int64N(most-least)) / detect.Millisecond * detect.Millisecond
}

// deviceClock drifts, and now and then steps, resets or glitches.
type deviceClock struct {
	rng    *rand.Rand
	offset detect.Micros
	drift  float64
	faulty bool
}

func (c *deviceClock) read(now detect.Micros) detect.Micros {
	if c.faulty {
		switch c.rng.IntN(60) {
		case 0:
			c.offset += between(c.rng, -3*detect.Hour, 3*detect.Hour)
		case 1:
			c.offset = -start - now
		case 2:
			c.offset = 0
		case 3:
			return start + between(c.rng, detect.Day, 20_000*detect.Day)
		case 4:
			c.offset = 365 * detect.Day
		}
	}
	return start + now + c.offset + detect.Micros(c.drift*float64(now))
}

// simulateDevice gives the same readings, delays and duplicates whatever the clock does.
func simulateDevice(seed uint64, index int, clock deviceClock) (all []happening) {
	rng := rand.New(rand.NewPCG(seed, uint64(index)))
	prefix, twoTopics := "timed", index%3 == 1
	if index == 5 {
		prefix = "untimed"
	}
	var uploadAt detect.Micros
	for now := between(rng, 0, detect.Minute); now < simulatedSpan; now += between(rng, detect.Second, 20*detect.Second) {
		switch rng.IntN(80) {
		case 0:
			now += between(rng, detect.Minute, 6*detect.Minute)
		case 1:
			uploadAt = now + between(rng, detect.Minute, 5*detect.Minute)
		}
		topic, fields := "all", fmt.Sprintf(`"t":%d,"v":%.1f`, 20+rng.IntN(90), 2.6+rng.Float64())
		if twoTopics {
			topic, fields = "power", fmt.Sprintf(`"v":%.1f`, 2.6+rng.Float64())
			if rng.IntN(2) == 0 {
				topic, fields = "heat", fmt.Sprintf(`"t":%d`, 20+rng.IntN(90))
			}
		}
		message := &pipeline.Message{
			Topic:   fmt.Sprintf("%s/d%d/%s", prefix, index, topic),
			Payload: fmt.Sprintf(`{"ts":%d,"site":"s%d",%s}`, clock.read(now)/detect.Millisecond, index/2, fields),
		}
		at := max(now, uploadAt)
		if rng.IntN(8) == 0 {
			at += between(rng, 0, 8*detect.Second)
		}
		if all = append(all, happening{at: at, message: message}); rng.IntN(15) == 0 {
			all = append(all, happening{at: at + between(rng, 0, 4*detect.Second), message: message})
		}
	}
	return all
}

// simulate makes a history in which the clock of device d0 follows a seed of its own.
func simulate(seed, firstClockSeed uint64) (all []happening) {
	for index := range 8 {
		rng := rand.New(rand.NewPCG(seed, uint64(100+index)))
		if index == 0 {
			rng = rand.New(rand.NewPCG(firstClockSeed, 0))
		}
		clock := deviceClock{rng: rng, drift: rng.NormFloat64() / 1000, faulty: index == 0 || index == 4 || index == 7}
		all = append(all, simulateDevice(seed, index, clock)...)
	}
	rng := rand.New(rand.NewPCG(seed, 200))
	for now := between(rng, 0, 20*detect.Minute); now < simulatedSpan; now += between(rng, 5*detect.Minute, 20*detect.Minute) {
		all = append(all, happening{at: now}, happening{at: now + between(rng, detect.Second, 4*detect.Minute)})
		if rng.IntN(2) == 0 {
			all = append(all, happening{at: between(rng, 0, simulatedSpan), step: between(rng, -2*detect.Hour, 2*detect.Hour)})
		}
	}
	slices.SortStableFunc(all, func(a, b happening) int { return cmp.Compare(a.at, b.at) })
	return all
}

// run plays a history. disturb is called before each happening with the time until it, and returns how much it used.
func run(t *testing.T, history []happening, disturb func(s *site, gap detect.Micros) detect.Micros) *site {
	t.Helper()
	s := newSite(parse(t, simulatedRules), false)
	var now detect.Micros
	var backlog []pipeline.Message
	for _, h := range history {
		gap := h.at - now
		if now = h.at; disturb != nil {
			gap -= disturb(s, gap)
		}
		s.wait(gap)
		switch {
		case h.message != nil && s.offline:
			backlog = append(backlog, *h.message)
		case h.message != nil:
			s.send(*h.message)
		case h.step != 0:
			s.setClock(h.step)
		default:
			s.offline = !s.offline
			for _, m := range backlog {
				m.Backlog = true
				s.send(m)
			}
			backlog = nil
		}
	}
	s.wait(detect.Hour)
	return s
}

func eachSeed(t *testing.T, check func(t *testing.T, seed uint64)) {
	t.Helper()
	for seed := range *simulatedSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { check(t, seed) })
	}
}

func TestOneDevicesClockNeverChangesAnothersAlerts(t *testing.T) {
	others := func(a *detect.Alert) bool { return a.Key != "d0" && a.Key != "s0" && a.Kind != detect.KindDigest }
	eachSeed(t, func(t *testing.T, seed uint64) {
		one, another := run(t, simulate(seed, 1), nil), run(t, simulate(seed, 2), nil)
		if slices.Equal(one.published(nil), another.published(nil)) {
			t.Fatal("the clock made no difference even to its own device")
		}
		sameLines(t, "with another clock on d0", another.published(others), one.published(others))
	})
}

func TestExtraTicksChangeNoAlert(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		history, rng := simulate(seed, seed), rand.New(rand.NewPCG(seed, 1))
		ticked := run(t, history, func(s *site, gap detect.Micros) detect.Micros {
			part := rng.Int64N(gap + 1)
			s.wait(part)
			return part
		})
		sameLines(t, "with ticks", ticked.published(nil), run(t, history, nil).published(nil))
	})
}

func TestRestartsAndReloadsChangeNoAlert(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		history, rng := simulate(seed, seed), rand.New(rand.NewPCG(seed, 2))
		restarted := run(t, history, func(s *site, gap detect.Micros) detect.Micros {
			part := rng.Int64N(gap + 1)
			switch s.wait(part); rng.IntN(30) {
			case 0:
				s.restart()
			case 1:
				s.Reconfigure(s.config)
			case 2, 3, 4:
				s.save()
			}
			return part
		})
		sameLines(t, "with restarts", restarted.published(nil), run(t, history, nil).published(nil))
	})
}

// TestSimulationKeepsTheAlarmPromises also shows that the simulation reaches every rule and every correction.
func TestSimulationKeepsTheAlarmPromises(t *testing.T) {
	seen := map[string]bool{}
	eachSeed(t, func(t *testing.T, seed uint64) {
		s := run(t, simulate(seed, seed), nil)
		ids, raised := map[string]bool{}, map[string]string{}
		for _, a := range s.alerts {
			name := a.Rule + " " + a.Key
			switch {
			case ids[a.ID]:
				t.Errorf("id %s is used twice", a.ID)
			case a.Kind == detect.KindResolved && raised[name] != a.Resolves, a.Kind == detect.KindReminder && raised[name] != a.Reminds:
				t.Errorf("%s of %s does not follow its alert", a.Kind, name)
			case a.Kind == detect.KindResolved:
				delete(raised, name)
			case a.Kind == detect.KindAlert:
				raised[name] = a.ID
			}
			ids[a.ID], seen[a.Rule], seen[string(a.Kind)] = true, true, true
		}
		for kind := range s.notices {
			seen[string(kind)] = true
		}
		s.Finish(true)
		if waiting := s.Summary().Waiting; waiting < 0 {
			t.Errorf("%d readings wait at the end", waiting)
		}
	})
	wanted := []string{"timeout", "resolved", "reminder", "digest", "late", "repeat", "clock_unset", "clock_glitch", "clock_jump",
		"clock_step", "gateway_clock", "clocks_disagree", "window_skipped"}
	for _, rule := range parse(t, simulatedRules).Engine.Rules {
		wanted = append(wanted, rule.Name)
	}
	for _, name := range wanted {
		if !seen[name] {
			t.Errorf("no simulation gave %s", name)
		}
	}
}
