package agent

import "edgecep/detect"

const (
	// stepSlack is how far the system's date may move against its monotonic clock before that is a step.
	stepSlack = detect.Second
	// trust is how long after a sign of life the link is taken to be alive.
	trust = 250 * detect.Millisecond
	// stallAfter is how long past a timer the link may take to show life before it counts as having stalled.
	stallAfter = detect.Second
)

// instant is a reading of the system's clocks. Uptime is monotonic; the loop's deadlines are all uptimes.
type instant struct{ uptime, wall detect.Micros }

// timed is what a clock drives.
type timed interface {
	// advance moves the engine's clock. At an edge, where listening stops or starts, a recording needs the time too.
	advance(to detect.Clock, edge bool)
	nextTimer() detect.Micros
}

// clock turns uptime into the engine's two times. A link can be dead for seconds before anyone knows, so listening
// time is given out only as far as the link has been shown to be alive, and no timer is passed on a guess.
type clock struct {
	engine timed
	// The offsets turn uptime into wall time and, while running, into listening time.
	wallOffset, listeningOffset detect.Micros
	running                     bool
	// given is the listening time that the engine has, and cleared how far it may go without more evidence.
	given, cleared detect.Micros
	// held is the timer that waits for the answer to a probe, or Never.
	held detect.Micros
	// slow says that the last answer came too late.
	slow bool
}

func newClock(engine timed, now instant, listening detect.Micros) clock {
	return clock{engine: engine, wallOffset: now.wall - now.uptime, given: listening, held: detect.Never}
}

// step returns how far the system's date was set since the last call, or zero.
func (c *clock) step(now instant) detect.Micros {
	by := now.wall - c.wall(now.uptime)
	if -stepSlack <= by && by <= stepSlack {
		return 0
	}
	c.wallOffset += by
	return by
}

func (c *clock) wall(uptime detect.Micros) detect.Micros { return uptime + c.wallOffset }

// presumed returns the time if the link is alive. It is for showing, never for deciding.
func (c *clock) presumed(now detect.Micros) detect.Clock {
	if !c.running {
		return detect.Clock{Wall: c.wall(now), Listening: c.given}
	}
	return detect.Clock{Wall: c.wall(now), Listening: now + c.listeningOffset}
}

// uptimeAt returns when a listening time comes or came, if listening is not interrupted.
func (c *clock) uptimeAt(listening detect.Micros) detect.Micros { return listening - c.listeningOffset }

// start lets listening time run on from where it stopped.
func (c *clock) start(now detect.Micros) {
	c.stand(now)
	c.running, c.held = true, detect.Never
	c.listeningOffset, c.cleared = c.given-now, c.given+trust
}

// stop ends listening where the link was last known to be alive.
func (c *clock) stop() {
	if c.running {
		c.engine.advance(detect.Clock{Wall: c.wall(c.uptimeAt(c.given)), Listening: c.given}, true)
	}
	c.running, c.held = false, detect.Never
}

// stand moves only the wall time.
func (c *clock) stand(now detect.Micros) {
	c.engine.advance(detect.Clock{Wall: c.wall(now), Listening: c.given}, true)
}

func (c *clock) moveTo(listening detect.Micros) {
	if listening > c.given {
		c.given = listening
		c.engine.advance(detect.Clock{Wall: c.wall(c.uptimeAt(listening)), Listening: listening}, false)
	}
}

// tick goes as far towards now as is cleared. A timer beyond that is held.
func (c *clock) tick(now detect.Micros) {
	if !c.running || c.held != detect.Never {
		return
	}
	listening := now + c.listeningOffset
	c.moveTo(min(listening, c.cleared))
	if timer := c.engine.nextTimer(); timer <= listening {
		c.held = timer
	}
}

// heard takes a sign of life. It does not release a held timer: more of what the link held back may be right behind.
func (c *clock) heard(now detect.Micros) {
	c.tick(now)
	listening := now + c.listeningOffset
	switch {
	case !c.running:
		c.stand(now)
	case c.held == detect.Never:
		c.cleared = max(c.cleared, listening+trust)
		c.moveTo(listening)
	case listening-c.held <= stallAfter:
		c.moveTo(min(c.held, c.engine.nextTimer()) - 1)
	default:
		held := c.held
		c.stop()
		c.held = held
		c.stand(now)
	}
}

// answered takes the answer to a probe, which follows everything that the link held. If it came late, the time since
// the last sign of life was an outage.
func (c *clock) answered(now detect.Micros) {
	c.heard(now)
	held := c.held
	switch {
	case held == detect.Never:
		c.slow = false
	case c.running:
		c.held, c.slow, c.cleared = detect.Never, false, now+c.listeningOffset+trust
		c.tick(now)
	default:
		c.start(now)
		if c.slow { // On a link that is always this slow, the timer must still fire.
			c.cleared = held + trust
		}
		c.slow = true
	}
}

// due returns when the next timer needs a tick.
func (c *clock) due() detect.Micros {
	timer := c.engine.nextTimer()
	if !c.running || c.held != detect.Never || timer == detect.Never {
		return detect.Never
	}
	return c.uptimeAt(timer)
}

// probeDue returns when to probe so that the clock can reach the next timer, and an uptime, without delay.
func (c *clock) probeDue(uptime detect.Micros) detect.Micros {
	if c.held != detect.Never {
		return 0
	}
	if uptime = min(uptime, c.due()); !c.running || uptime == detect.Never || uptime <= c.uptimeAt(c.cleared) {
		return detect.Never
	}
	return uptime - trust/2
}
