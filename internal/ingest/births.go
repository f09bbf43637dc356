package ingest

import (
	"errors"
	"iter"
	"strings"

	"edgecep/detect/wire"
)

// maxSavedMetrics bounds what births may leave in memory and in the state file. Each birth counts as one more.
const maxSavedMetrics = 100_000

// birthKeyPrefix starts the key of a saved birth; the node and, after a slash, the device follow.
const birthKeyPrefix = "ib"

// metricInfo is what only a Sparkplug birth says about a metric.
type metricInfo struct {
	name     string
	alias    uint64
	hasAlias bool
	datatype uint32
}

// birth is the metrics of an edge node or of one of its devices.
type birth struct {
	// session is an edge node's bdSeq.
	session uint64
	// dead marks an edge node whose births may make room for others.
	dead    bool
	metrics []metricInfo
	byAlias map[uint64]*metricInfo
	byName  map[string]*metricInfo
}

func (b *birth) index() {
	b.byAlias, b.byName = map[uint64]*metricInfo{}, map[string]*metricInfo{}
	for i := range b.metrics {
		if m := &b.metrics[i]; m.hasAlias {
			b.byAlias[m.alias] = m
		}
		b.byName[b.metrics[i].name] = &b.metrics[i]
	}
}

// find returns what a birth, which may be nil, said about a metric that has a name or only an alias.
func (b *birth) find(m metricInfo) *metricInfo {
	switch {
	case b == nil:
		return nil
	case m.name == "" && m.hasAlias:
		return b.byAlias[m.alias]
	default:
		return b.byName[m.name]
	}
}

func (b *birth) code(c *wire.Codec) {
	wire.Int(c, &b.session)
	c.Bool(&b.dead)
	wire.Slice(c, &b.metrics, func(m *metricInfo) {
		c.String(&m.name)
		c.Bool(&m.hasAlias)
		wire.Int(c, &m.alias)
		wire.Int(c, &m.datatype)
	})
}

// birthID names an edge node ("group/node") or, if device is not empty, one of its devices.
type birthID struct{ node, device string }

func (id birthID) String() string { return joinName(id.node, id.device) }

// births holds the latest birth of every node and device.
type births struct {
	nodes   map[string]map[string]*birth
	size    int
	dead    map[string]bool
	changed map[string]birthID
}

func (s *births) get(id birthID) *birth { return s.nodes[id.node][id.device] }

func (s *births) touch(id birthID) {
	if s.changed == nil {
		s.nodes, s.dead, s.changed = map[string]map[string]*birth{}, map[string]bool{}, map[string]birthID{}
	}
	id = birthID{strings.Clone(id.node), strings.Clone(id.device)}
	s.changed[id.String()] = id
}

// put replaces a birth, and reports whether there was room. The old one goes either way, since it would mislead.
func (s *births) put(id birthID, b *birth) bool {
	s.remove(id)
	if s.size+len(b.metrics) >= maxSavedMetrics {
		for node := range s.dead {
			s.removeNode(node)
		}
	}
	if s.size+len(b.metrics) >= maxSavedMetrics {
		return false
	}
	s.touch(id)
	id = s.changed[id.String()]
	if s.nodes[id.node] == nil {
		s.nodes[id.node] = map[string]*birth{}
	}
	if b.dead {
		s.dead[id.node] = true
	}
	b.index()
	s.nodes[id.node][id.device] = b
	s.size += len(b.metrics) + 1
	return true
}

func (s *births) remove(id birthID) {
	old := s.get(id)
	if old == nil {
		return
	}
	s.touch(id)
	s.size -= len(old.metrics) + 1
	if old.dead {
		delete(s.dead, id.node)
	}
	if delete(s.nodes[id.node], id.device); len(s.nodes[id.node]) == 0 {
		delete(s.nodes, id.node)
	}
}

func (s *births) removeNode(node string) {
	for device := range s.nodes[node] {
		s.remove(birthID{node, device})
	}
}

func (s *births) records(ids map[string]birthID, yield func(key, value []byte) bool) {
	for _, name := range sortedKeys(ids) {
		var value []byte
		if b := s.get(ids[name]); b != nil {
			c := wire.NewWriter(nil, nil)
			b.code(c)
			value = c.Bytes()
		}
		if !yield([]byte(birthKeyPrefix+name), value) {
			return
		}
	}
}

// Unsaved reports whether Changes has anything.
func (d *Decoder) Unsaved() bool { return len(d.births.changed) > 0 }

// Changes yields the records that changed since it last ran; a nil value deletes one.
func (d *Decoder) Changes() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		d.births.records(d.births.changed, yield)
		clear(d.births.changed)
	}
}

// Snapshot yields every record.
func (d *Decoder) Snapshot() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		all := map[string]birthID{}
		for node, devices := range d.births.nodes {
			for device := range devices {
				id := birthID{node, device}
				all[id.String()] = id
			}
		}
		d.births.records(all, yield)
	}
}

// Restore loads a record that Changes or Snapshot gave.
func (d *Decoder) Restore(key, value []byte) error {
	name, ok := strings.CutPrefix(string(key), birthKeyPrefix)
	levels := append(strings.SplitN(name, "/", 3), "")
	b, c := &birth{}, wire.NewReader(value, nil)
	if b.code(c); !ok || len(levels) < 3 || c.Err() != nil {
		return wire.ErrMalformed
	}
	id := birthID{levels[0] + "/" + levels[1], levels[2]}
	if !d.births.put(id, b) {
		return errors.New("more saved Sparkplug metrics than the limit")
	}
	delete(d.births.changed, id.String())
	return nil
}
