package detect

import (
	"iter"
	"maps"
	"slices"

	"edgecep/detect/wire"
)

// Records are keys and values, each valid only until the next.
type Records = iter.Seq2[[]byte, []byte]

// The keys of records begin with these, and must be loaded in this order. Each record names its fields and its
// rule itself, so that it outlives an edit of the configuration and the loss of any other record.
const (
	engineRecord  = "d0"
	streamRecord  = "d1"
	ruleRecord    = "d2"
	keyRecord     = "d3"
	historyRecord = "d4"
)

func (s *stream) appendRecordKey(to []byte) []byte {
	return appendNames(to, streamRecord, s.topic, s.device)
}
func (k *key) appendRecordKey(to []byte) []byte {
	return appendNames(to, keyRecord, k.rule.Name, k.name)
}
func (r *rule) appendRecordKey(to []byte) []byte   { return appendNames(to, ruleRecord, r.Name, "") }
func (e *Engine) appendRecordKey(to []byte) []byte { return appendNames(to, engineRecord, "", "") }

func appendNames(to []byte, kind, first, second string) []byte {
	return append(append(append(append(to, kind...), first...), 0), second...)
}

// recorded is whatever has a record.
type recorded interface {
	appendRecordKey(to []byte) []byte
	code(e *Engine, c *wire.Codec)
	saving() *saveState
}

// Changes returns the records that have changed since the last call, with a nil value for those deleted.
func (e *Engine) Changes() Records {
	return func(yield func(key, value []byte) bool) {
		l := &e.changes
		w, deleted := e.newRecordWriter(yield), l.deleted
		l.deleted = map[string]bool{}
		l.markSaved()
		w.replacing = deleted
		w.write(e)
		writeAll(w, slices.Values(l.streams.drain()))
		writeAll(w, slices.Values(l.rules.drain()))
		writeAll(w, slices.Values(l.keys.drain()))
		e.history.writeFrom(w, e.history.saved)
		e.history.saved = e.history.count
		for _, key := range slices.Sorted(maps.Keys(deleted)) {
			w.yield([]byte(key), nil)
		}
	}
}

// Snapshot returns all the records.
func (e *Engine) Snapshot() Records {
	return func(yield func(key, value []byte) bool) {
		w := e.newRecordWriter(yield)
		w.write(e)
		writeAll(w, e.streams.all())
		writeAll(w, slices.Values(e.rules.all))
		for _, r := range e.rules.all {
			writeAll(w, maps.Values(r.keys))
		}
		for _, o := range e.orphans {
			if !o.replaced(e) {
				w.yield([]byte(o.recordKey), o.record)
			}
		}
		e.history.writeFrom(w, 0)
	}
}

type recordWriter struct {
	engine  *Engine
	codec   *wire.Codec
	key     []byte
	send    func(key, value []byte) bool
	stopped bool
	// replacing loses the keys that are written, whose deletion is then not needed.
	replacing map[string]bool
}

func (e *Engine) newRecordWriter(yield func(key, value []byte) bool) *recordWriter {
	return &recordWriter{engine: e, codec: wire.NewWriter(nil, e.config.Schema), send: yield}
}

func (w *recordWriter) yield(key, value []byte) { w.stopped = w.stopped || !w.send(key, value) }

func (w *recordWriter) write(item recorded) {
	w.key = item.appendRecordKey(w.key[:0])
	w.codec.Reset(w.codec.Bytes()[:0])
	item.code(w.engine, w.codec)
	item.saving().saved = true
	if w.replacing[string(w.key)] {
		delete(w.replacing, string(w.key))
	}
	w.yield(w.key, w.codec.Bytes())
}

func writeAll[T recorded](w *recordWriter, items iter.Seq[T]) {
	for item := range items {
		w.write(item)
	}
}
