package agent

import "edgecep/detect"

const (
	heavyPerSecond = 2500
	// heavyBatch is how many messages a commit waits for in heavy traffic: few beside a stock broker's queue of 1,000.
	heavyBatch = 150
)

// traffic measures the rate of messages over a second or more. When it is heavy, commits would follow one another
// without a break, so a little of an alert's speed is given up for fewer of them.
type traffic struct {
	since    detect.Micros
	messages int64
	// batchTime is how long heavyBatch messages take to come, or zero if traffic is not heavy.
	batchTime detect.Micros
}

func (t *traffic) arrived(now detect.Micros) {
	if elapsed := now - t.since; elapsed >= detect.Second {
		perSecond := t.messages * detect.Second / elapsed
		if *t = (traffic{since: now}); perSecond > heavyPerSecond {
			t.batchTime = heavyBatch * detect.Second / perSecond
		}
	}
	t.messages++
}
