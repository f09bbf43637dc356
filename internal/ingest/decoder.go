package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"

	"edgecep/detect"
	"edgecep/detect/expr"
)

// The limits that are not options. Each is far above what devices send.
const (
	maxNameBytes = 256
	maxTextBytes = 1024
	maxReadings  = 50_000
	// A tree that grew beyond this many nodes is not kept for the next message.
	maxKeptNodes = 8192
)

// Options are the limits and habits of a Decoder. A limit of zero takes its default.
type Options struct {
	MaxPayload, MaxDepth int
	// Ignore has the filters of the agent's own topics.
	Ignore []string
	// AllFields adds every field met to the schema.
	AllFields bool
}

// The defaults of Options.
const (
	DefaultMaxPayload = 256 << 10
	DefaultMaxDepth   = 32
)

// Status says what became of a message.
type Status uint8

// The statuses of a message. Only Decoded has readings.
const (
	Decoded Status = iota
	Ignored
	NoInput
	Undecodable
)

// Outcome is what Decode has to say about a message. It is valid until the next call.
type Outcome struct {
	Status Status
	// Untimed is set if the readings' times depend on the arrival time.
	Untimed bool
	// Blank is set if a field was understood to have no value, as a failed probe's has none.
	Blank bool
	// Reason says why there is no reading.
	Reason string
	// Losses has at most one entry of each kind. An Undecodable message is not also among them.
	Losses []Loss
}

func (o *Outcome) reset(status Status, reason string) *Outcome {
	o.Status, o.Untimed, o.Blank, o.Reason, o.Losses = status, false, false, reason, o.Losses[:0]
	return o
}

// Loss is Count things that were left out of a message; Text describes the first, with devices' text quoted.
type Loss struct {
	Kind  detect.NoticeKind
	Count int
	Text  string
}

// The kinds of Loss.
const (
	NoticeInvalidValue detect.NoticeKind = "invalid_value"
	NoticeBadElement   detect.NoticeKind = "bad_element"
	NoticeBareValue    detect.NoticeKind = "unread_bare_value"
	NoticeReadingLimit detect.NoticeKind = "reading_limit"
	NoticeUnknownAlias detect.NoticeKind = "unknown_alias"
	NoticeAliasLimit   detect.NoticeKind = "alias_limit"
	NoticeHistorical   detect.NoticeKind = "historical"
	NoticeDeath        detect.NoticeKind = "sparkplug_death"
)

// Decoder decodes the messages of a list of inputs. It is not safe for concurrent use.
type Decoder struct {
	schema     *expr.Schema
	options    Options
	plans      []*plan
	router     router
	cellChecks [][]*conversion
	births     births
	echoes     echoes
	cbor       cbor.DecMode
	finder

	// The rest is about the message in hand.
	plan    *plan
	out     *detect.Message
	arrival detect.Micros
	outcome Outcome
	// bytes is a copy of the payload, for libraries that take no string.
	bytes []byte
	// envelope is the node that holds the elements, and outside has the hits in it, which they all share.
	envelope int
	outside  []hit
	// keys has the object keys that `each` named on its way to the element.
	keys []namedKey
	// holder has, by slot, the last joined reading that holds the field, counted from 1.
	holder []int
}

// New returns a Decoder that extracts the schema's fields for inputs that came from Resolve.
func New(inputs []Input, schema *expr.Schema, options Options) *Decoder {
	options.MaxPayload = cmp.Or(options.MaxPayload, DefaultMaxPayload)
	d := &Decoder{schema: schema, options: options}
	d.maxDepth = cmp.Or(options.MaxDepth, DefaultMaxDepth)
	for _, filter := range options.Ignore {
		d.router.add(&plan{index: -1, topic: parseTopic(filter)})
	}
	for i, in := range inputs {
		d.plans = append(d.plans, newPlan(in, i))
		d.router.add(d.plans[i])
		d.echoes.longest = max(d.echoes.longest, d.plans[i].echo)
	}
	return d
}

// Decode fills out's Topic, Input, Hash and Readings, reusing their memory; they may refer to topic and payload.
// It reads out.NoArrival, so set that first.
func (d *Decoder) Decode(topic, payload string, arrival detect.Micros, out *detect.Message) *Outcome {
	out.Topic, out.Input, out.Hash, out.Readings = topic, -1, xxhash.Sum64String(payload), out.Readings[:0]
	p := d.router.route(topic)
	switch {
	case p == nil && d.router.excluded:
		return d.outcome.reset(Ignored, "the topic is excluded")
	case p == nil:
		return d.outcome.reset(NoInput, "no input takes the topic")
	case p.index < 0:
		return d.outcome.reset(Ignored, "the topic is the agent's own")
	}
	out.Input = p.index
	switch {
	case payload == "":
		return d.outcome.reset(Ignored, "the message is empty")
	case d.ignoresTopic(p):
		return d.outcome.reset(Ignored, "the input ignores the topic")
	case len(payload) > d.options.MaxPayload:
		return d.outcome.reset(Undecodable, fmt.Sprintf("%d bytes is over the payload limit of %d", len(payload), d.options.MaxPayload))
	}
	d.plan, d.out, d.arrival = p, out, arrival
	d.outcome.reset(Decoded, "")
	d.decode(payload)
	return &d.outcome
}

func (d *Decoder) ignoresTopic(p *plan) bool {
	for _, ignore := range p.ignores {
		if detect.MatchAny(ignore.patterns, d.router.text(ignore.level)) {
			return true
		}
	}
	return false
}

func (d *Decoder) decode(payload string) {
	p := d.plan
	if p.paths == nil || p.schemaLen != d.schema.Len() {
		p.compile(d.schema)
	}
	if isSet(p.OneStream) {
		d.out.Topic = p.Topic
	}
	var err error
	if !d.readByLayout(payload) {
		err = d.parseAndRead(payload)
	}
	if err == nil && p.echo > 0 {
		d.dropEchoes()
	}
	switch {
	case err != nil:
		d.outcome.Status, d.outcome.Reason = Undecodable, err.Error()
	case len(d.out.Readings) == 0:
		d.explainNoReading()
	case len(d.out.Readings) > 1:
		d.order()
	}
}

func (d *Decoder) parseAndRead(payload string) error {
	d.nodes, d.claims = d.nodes[:0], 0
	root, err := d.plan.format.parse(d, payload)
	if err == nil && root != absent {
		err = d.readPayload(root, payload)
	}
	if cap(d.nodes) > maxKeptNodes {
		d.nodes = nil
	}
	return err
}

// explainNoReading makes a message undecodable if its elements were, and otherwise ignored.
func (d *Decoder) explainNoReading() {
	o := &d.outcome
	bad := slices.IndexFunc(o.Losses, func(l Loss) bool { return l.Kind == NoticeBadElement || l.Kind == NoticeUnknownAlias })
	if bad >= 0 {
		o.Status, o.Reason = Undecodable, o.Losses[bad].Text
		o.Losses = slices.Delete(o.Losses, bad, bad+1)
		return
	}
	if o.Status = Ignored; len(o.Losses) > 0 {
		o.Reason = o.Losses[0].Text
	}
	o.Reason = cmp.Or(o.Reason, "the message holds no readings")
}

// lose counts a loss. Only the first of its kind is described.
func (d *Decoder) lose(kind detect.NoticeKind, describe func() string) {
	for i := range d.outcome.Losses {
		if loss := &d.outcome.Losses[i]; loss.Kind == kind {
			loss.Count++
			return
		}
	}
	d.outcome.Losses = append(d.outcome.Losses, Loss{kind, 1, describe()})
}

// quote makes a device's text safe and short enough for a notice.
func quote(text string) string { return quoteUpTo(text, 60) }

func quoteUpTo(text string, longest int) string {
	if len(text) > longest {
		return strconv.Quote(text[:longest]) + "..."
	}
	return strconv.Quote(text)
}

func (d *Decoder) asBytes(payload string) []byte {
	d.bytes = append(d.bytes[:0], payload...)
	return d.bytes
}
