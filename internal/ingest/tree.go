package ingest

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

type kind uint8

const (
	kindNull kind = iota
	// kindDigits is a number with its spelling, which scanNumber may have left to convert; kindFloat is only num.
	kindDigits
	kindFloat
	kindBool
	kindText
	// kindInstant is a time whose unit the format fixes, as microseconds in num.
	kindInstant
	// kindVoid is a value that its sender marked as not to be believed.
	kindVoid
	kindObject
	kindArray
)

// node is one value of a payload. A container's text is its source, if the format has one.
type node struct {
	key, text string
	num       float64
	// end is the index after this node's descendants, which follow it directly.
	end   int32
	claim uint32
	kind  kind
}

func (n *node) isContainer() bool { return n.kind >= kindObject }

// holdsJSON is for Modbus gateways, which put a list of registers in a string.
func (n *node) holdsJSON() bool {
	return n.kind == kindText && n.text != "" && (n.text[0] == '[' || n.text[0] == '{')
}

// tree is a payload's nodes in document order. Its memory is reused from message to message.
type tree struct {
	nodes    []node
	maxDepth int
}

// absent is the index of a node that does not exist.
const absent = -1

// add appends a node without descendants and returns its index. A container is finished with finish.
func (t *tree) add(key string, n node) int {
	t.addSpan(key, n.kind, n.text).num = n.num
	return len(t.nodes) - 1
}

// addSpan appends a node that is a piece of text. It is written in place, since copying one shows in the profile.
func (t *tree) addSpan(key string, k kind, text string) *node {
	n := extend(&t.nodes)
	n.key, n.text, n.num, n.end, n.claim, n.kind = key, text, 0, int32(len(t.nodes)), 0, k
	return n
}

// extend lengthens a slice by one item, which keeps whatever an earlier use left there.
func extend[T any](items *[]T) *T {
	n := len(*items)
	if n == cap(*items) {
		*items = append(*items, *new(T))
	}
	*items = (*items)[:n+1]
	return &(*items)[n]
}

func (t *tree) finish(container int) { t.nodes[container].end = int32(len(t.nodes)) }

// next returns the index of a node's next sibling, which for the last is next of their parent.
func (t *tree) next(i int) int { return int(t.nodes[i].end) }

// keyOf returns the key of a container's child, which for an array is its position.
func (t *tree) keyOf(parent, child, position int) string {
	if t.nodes[parent].kind == kindArray {
		return strconv.Itoa(position)
	}
	return t.nodes[child].key
}

// hash identifies the content of a node.
func (t *tree) hash(i int) uint64 {
	if n := &t.nodes[i]; n.text != "" {
		return xxhash.Sum64String(n.text)
	}
	var sum uint64
	for j := i; j < t.next(i); j++ {
		n := &t.nodes[j]
		// Every record of a pack shares its base name, so a long one must not be read in full each time.
		text := n.text[:min(len(n.text), maxTextBytes)]
		sum = mix(mix(sum, xxhash.Sum64String(n.key)), math.Float64bits(n.num)+uint64(n.kind))
		if text != "" {
			sum = mix(sum, xxhash.Sum64String(text))
		}
	}
	return sum
}

// mix folds one hash into another, with the multiplier of SplitMix64.
func mix(a, b uint64) uint64 {
	a = (bits.RotateLeft64(a, 17) ^ b) * 0xbf58476d1ce4e5b9
	return a ^ a>>31
}

// exactIntegers is the size up to which a float64 holds every integer.
const exactIntegers = 1 << 53

func textNode(text string) node { return node{kind: kindText, text: text} }
func floatNode(n float64) node  { return node{kind: kindFloat, num: n} }

func instantNode(micros float64) node { return node{kind: kindInstant, num: micros} }

func boolNode(b bool) node {
	if b {
		return node{kind: kindBool, num: 1}
	}
	return node{kind: kindBool}
}

func uintNode(n uint64) node {
	if n < exactIntegers {
		return floatNode(float64(n))
	}
	return textOrDigits(strconv.FormatUint(n, 10))
}

func intNode(n int64) node {
	if -exactIntegers < n && n < exactIntegers {
		return floatNode(float64(n))
	}
	return textOrDigits(strconv.FormatInt(n, 10))
}

// float32Node gives the decimal that the sender meant: widened as it is, 3.3 would be below a threshold of 3.3.
func float32Node(n float32) node {
	wide := float64(n)
	if wide == math.Trunc(wide) {
		return floatNode(wide)
	}
	var buffer [32]byte
	wide, _ = strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], wide, 'e', -1, 32)), 64)
	return floatNode(wide)
}

// spelling returns a scalar as it appears in a name; anything else is empty.
func (n *node) spelling() string {
	switch n.kind {
	case kindDigits, kindText:
		return n.text
	case kindFloat:
		return strconv.FormatFloat(n.num, 'f', -1, 64)
	case kindBool:
		return strconv.FormatBool(n.num != 0)
	default:
		return ""
	}
}
