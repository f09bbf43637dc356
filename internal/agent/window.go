package agent

import "edgecep/detect"

const (
	// maxUnacknowledged applies when the broker sets no limit. What is unacknowledged counts against its queue of 1,000.
	maxUnacknowledged = 250
	stockWindow       = 20
	// mostMissed is how many messages may gather at the broker, at the recent rate, if the bound is wrong.
	mostMissed  = 100
	leastLinger = 6 * detect.Millisecond
	mostSkips   = 255
)

// window learns how many messages the broker lets us hold unacknowledged, which MQTT 3.1.1 does not say. The most ever
// held is a lower bound. On reaching it we linger for one more; each time none comes, we try half as often.
//
// Mosquitto 2.0.11 overshoots its window after a pause and then keeps to it again, so the bound can be too high.
// Below it, a sudden lull also counts as a full window.
type window struct {
	most int
	// gap is the recent time between messages.
	gap, lastArrival detect.Micros
	// lingering is set while a wait for one more message is under way.
	lingering bool
	// skips is how many times the bound is yet to be believed without a wait, out of backoff.
	skips, backoff int
	traffic        traffic
}

// arrived notes a message, with which held are now unacknowledged.
func (w *window) arrived(now detect.Micros, held int) {
	if w.most == 0 {
		w.lastArrival = now
	}
	w.gap += (min(now-w.lastArrival, holdLimit) - w.gap) / 4
	w.lastArrival = now
	w.traffic.arrived(now)
	if held > w.most {
		w.most, w.skips, w.backoff = held, 0, 0
	}
	w.lingering = held == w.most && w.skips == 0
}

// fullAt returns when the window is to be taken as full, if nothing more arrives.
func (w *window) fullAt(held int) detect.Micros {
	switch {
	case held == 0:
		return detect.Never
	case held >= maxUnacknowledged, held == w.most && !w.lingering:
		return w.lastArrival
	case held < min(w.most, stockWindow):
		return w.lastArrival + max(leastLinger, mostMissed*w.gap)
	case held > stockWindow && held < w.most && w.traffic.batchTime > 0:
		// This broker gives more than a stock window at once, so what gathers there meanwhile is soon caught up.
		return w.lastArrival + w.traffic.batchTime
	}
	// Messages any further apart would not fill a larger window before they had to be saved anyway.
	useful := 2 * holdLimit / detect.Micros(held)
	return w.lastArrival + max(leastLinger, min(4*w.gap, useful))
}

// relieved notes that a window taken as full was acknowledged.
func (w *window) relieved() {
	if w.lingering {
		w.backoff = min(2*w.backoff+1, mostSkips)
		w.lingering, w.skips = false, w.backoff
	} else if w.skips > 0 {
		w.skips--
	}
}
