package detect

import (
	"fmt"
	"maps"
	"slices"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
	"edgecep/detect/words"
)

const (
	// maxDigestKeys bounds the keys that one digest names; the alerts of any others are counted together.
	maxDigestKeys = 2000
	digestKey     = "all"
)

// digest collects a rule's alerts for one period, which begins with the first of them.
type digest struct {
	counts map[string]int
	others int
	// began is a listening time. ids sums the ids of the alerts, to give the digest its own.
	began Micros
	ids   uint64
	timer place
}

func (e *Engine) addToDigest(r *rule, alert *Alert, listening Micros) {
	d := &r.digest
	if d.counts == nil {
		d.counts, d.began = map[string]int{}, listening
		e.armDigest(r)
	}
	if d.counts[alert.Key] > 0 || len(d.counts) < maxDigestKeys {
		d.counts[alert.Key]++
	} else {
		d.others++
	}
	d.ids += mixText(0, alert.ID)
	e.changes.rules.add(r)
	e.trace(r, alert.Key, alert.Time, ActionSuppressed, func() string { return "held for the digest: " + alert.Message })
}

func (e *Engine) armDigest(r *rule) {
	e.digestTimers.set(&r.digest.timer, r.digest.began+r.Digest, r.id, r)
}

func (e *Engine) sendDigest(r *rule) {
	d := &r.digest
	if d.counts == nil {
		return
	}
	alert := &Alert{
		ID: formatID(wire.Mix(r.id, d.ids)), Gateway: e.gateway, Rule: r.Name, Key: digestKey, Kind: KindDigest,
		Severity: r.Severity, Time: e.wallAt(d.began + r.Digest), OtherKeys: d.others,
	}
	total := d.others
	for _, name := range slices.Sorted(maps.Keys(d.counts)) {
		alert.Counts = append(alert.Counts, NamedValue{name, expr.Number(float64(d.counts[name]))})
		total += d.counts[name]
	}
	alert.Message = fmt.Sprintf("%s: %s for %s in %s", r.Name, words.Count(total, "alert"), words.Count(len(d.counts), "key"), roughly(r.Digest))
	alert.Topic = r.Topic.render(alert, e.config.ThresholdsFor(digestKey))
	e.digestTimers.remove(&d.timer)
	*d = digest{}
	e.publish(r, alert)
}

func (d *digest) code(c *wire.Codec) {
	names := slices.Sorted(maps.Keys(d.counts))
	wire.Slice(c, &names, func(name *string) {
		c.String(name)
		count := d.counts[*name]
		wire.Int(c, &count)
		if d.counts == nil {
			d.counts = map[string]int{}
		}
		d.counts[*name] = count
	})
	wire.Int(c, &d.others)
	wire.Int(c, &d.began)
	c.Uint64(&d.ids)
}
