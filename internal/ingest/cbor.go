package ingest

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
	"github.com/x448/float16"
)

// The major types of RFC 8949.
const (
	cborUnsigned = iota
	cborNegative
	cborBytes
	cborText
	cborArray
	cborMap
	cborTag
	cborSimple
)

// The low five bits of a first byte that are not themselves the argument, and the tags that change a value.
const (
	cborFalse      = 20
	cborTrue       = 21
	cborOneByte    = 24
	cborHalf       = 25
	cborSingle     = 26
	cborDouble     = 27
	cborIndefinite = 31
	cborBreak      = 0xff

	cborTagEpoch   = 1
	cborTagDecimal = 4
)

func newCBORChecker(maxDepth int) cbor.DecMode {
	// The payload limit bounds the counts. The options are within the library's ranges, so it gives no error.
	mode, _ := cbor.DecOptions{
		MaxNestedLevels: min(max(maxDepth, 4), math.MaxUint16), MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode()
	return mode
}

// parseCBOR has the library check the payload, then walks it. The library's own values would lose the order of keys
// and the width of floats, and allocate for fields that no rule reads.
func (d *Decoder) parseCBOR(payload string) (int, error) {
	if d.cbor == nil {
		d.cbor = newCBORChecker(d.maxDepth)
	}
	if err := d.cbor.Wellformed(d.asBytes(payload)); err != nil {
		return absent, fmt.Errorf("invalid CBOR: %w", err)
	}
	w := cborWalker{tree: &d.tree, data: payload}
	return w.item(""), nil
}

// cborWalker reads data that is known to be well formed.
type cborWalker struct {
	*tree
	data string
}

func (w *cborWalker) take(n uint64) string {
	taken := w.data[:n]
	w.data = w.data[n:]
	return taken
}

func (w *cborWalker) head() (major, info byte, argument uint64) {
	first := w.take(1)[0]
	major, info = first>>5, first&31
	if info < cborOneByte || info > cborDouble {
		return major, info, uint64(info)
	}
	var wide [8]byte
	size := uint64(1) << (info - cborOneByte)
	copy(wide[8-size:], w.take(size))
	return major, info, binary.BigEndian.Uint64(wide[:])
}

// more reports whether a container or a string in chunks has another item after the first done.
func (w *cborWalker) more(info byte, count, done uint64) bool {
	if info != cborIndefinite {
		return done < count
	}
	if w.data[0] != cborBreak {
		return true
	}
	w.take(1)
	return false
}

func (w *cborWalker) item(key string) int {
	major, info, argument := w.head()
	switch major {
	case cborUnsigned:
		return w.add(key, uintNode(argument))
	case cborNegative:
		if argument > math.MaxInt64 {
			return w.add(key, floatNode(-1-float64(argument)))
		}
		return w.add(key, intNode(-1-int64(argument)))
	case cborBytes:
		return w.add(key, textNode(hex.EncodeToString([]byte(w.text(info, argument)))))
	case cborText:
		return w.add(key, textNode(w.text(info, argument)))
	case cborArray, cborMap:
		return w.container(key, major, info, argument)
	case cborTag:
		return w.tagged(key, argument)
	default:
		return w.add(key, cborSimpleNode(info, argument))
	}
}

func (w *cborWalker) text(info byte, size uint64) string {
	if info != cborIndefinite {
		return w.take(size)
	}
	var joined []byte
	for w.more(info, 0, 0) {
		_, _, size = w.head()
		joined = append(joined, w.take(size)...)
	}
	return string(joined)
}

func (w *cborWalker) container(key string, major, info byte, count uint64) int {
	source, self := w.data, w.add(key, node{kind: kindArray})
	for done := uint64(0); w.more(info, count, done); done++ {
		var name string
		if major == cborMap {
			at := w.item("")
			name, w.nodes = w.nodes[at].spelling(), w.nodes[:at]
		}
		w.item(name)
	}
	if major == cborMap {
		w.nodes[self].kind = kindObject
	}
	w.nodes[self].text = source[:len(source)-len(w.data)]
	w.finish(self)
	return self
}

// Tags 2 and 3 are big integers, and 5 a big float. Read as their content, they would be wrong numbers.
func isBigNumberTag(tag uint64) bool { return tag == 2 || tag == 3 || tag == 5 }

func (w *cborWalker) tagged(key string, tag uint64) int {
	at := w.item(key)
	switch n := &w.nodes[at]; {
	case tag == cborTagEpoch && n.kind == kindFloat:
		n.kind, n.num = kindInstant, n.num*1e6
	case tag == cborTagDecimal && n.kind == kindArray && w.next(at) == at+3:
		text := w.nodes[at+2].spelling() + "e" + w.nodes[at+1].spelling()
		w.nodes = w.nodes[:at]
		w.add(key, textOrDigits(text))
	case isBigNumberTag(tag):
		w.nodes = w.nodes[:at]
		w.add(key, textNode("a CBOR big number"))
	}
	return at
}

func cborSimpleNode(info byte, bits uint64) node {
	switch info {
	case cborFalse, cborTrue:
		return boolNode(info == cborTrue)
	case cborHalf:
		return floatNode(float64(float16.Frombits(uint16(bits)).Float32()))
	case cborSingle:
		return float32Node(math.Float32frombits(uint32(bits)))
	case cborDouble:
		return floatNode(math.Float64frombits(bits))
	default:
		return node{}
	}
}
