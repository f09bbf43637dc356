package ingest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	// envelopeMark starts a path from the top of the payload rather than from the element.
	envelopeMark = "$."
	// probeMark is a wildcard whose every match is a device of its own.
	probeMark = "{probe}"
)

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*{}") }

// pathNode is a node in the tree of all the paths that an input reads, so that one walk of a payload finds them all.
type pathNode struct {
	exact   branches[pathNode]
	globs   []*glob
	sources []*source
	// same has other nodes that the key of this one leads to.
	same []*pathNode
}

// glob matches the keys that have a prefix and a suffix.
type glob struct {
	prefix, suffix string
	pathNode
}

func (g *glob) matches(key string) bool {
	return len(key) >= len(g.prefix)+len(g.suffix) && strings.HasPrefix(key, g.prefix) && strings.HasSuffix(key, g.suffix)
}

// source is one path to a target. Of those present, the lowest rank wins.
type source struct {
	target *target
	rank   int
	unit   string
	// probe and negated are for targets with wildcards.
	probe, negated bool
}

// target is something that an input looks for in each element, and what was found in the present one.
type target struct {
	// field is nil for the time, the device and the other paths that only help.
	field *fieldPlan
	// wild is set if some source has a wildcard, so that there may be several values.
	wild bool
	hit
}

// hit is a node that a source led to. Its source is nil if there is none.
type hit struct {
	source *source
	node   int
	// key is what the wildcard matched.
	key string
}

// Paths longer than this get no edges for keys with dots in them, whose number grows with the square of the length.
const maxJoinedSteps = 8

// add returns the node for a path. A key may itself hold several steps, joined by dots or slashes.
func (n *pathNode) add(path string, wildcards bool) *pathNode {
	steps := strings.Split(path, ".")
	var trail []*pathNode
	for i, step := range steps {
		if prefix, suffix, isGlob := strings.Cut(strings.ReplaceAll(step, probeMark, "*"), "*"); isGlob && wildcards {
			g := &glob{prefix: prefix, suffix: suffix}
			n.globs = append(n.globs, g)
			n, trail = &g.pathNode, nil
			continue
		}
		trail = append(trail, n)
		n = n.exact.ensure(step)
		for back := 1; back < min(len(trail), maxJoinedSteps); back++ {
			for _, separator := range []string{".", "/"} {
				trail[len(trail)-1-back].link(strings.Join(steps[i-back:i+1], separator), n)
			}
		}
	}
	return n
}

// link makes a key lead to a node, besides any paths that are spelt with that key.
func (n *pathNode) link(key string, to *pathNode) {
	if from := n.exact.ensure(key); !slices.Contains(from.same, to) {
		from.same = append(from.same, to)
	}
}

// finder walks payloads along paths, and notes in each target what it finds.
type finder struct {
	tree
	// found has the targets that were hit, and wild the hits that are yet to be shared out among probes.
	found []*target
	wild  []hit
	// foundIn is the layout whose hits those are, if any.
	foundIn *layout
	// claims rises for each target that is shared out, and marks the nodes that it has dealt with.
	claims uint32
}

func (f *finder) forget() {
	for _, t := range f.found {
		t.source = nil
	}
	f.found, f.wild, f.foundIn = f.found[:0], f.wild[:0], nil
}

// inside follows the paths that go on from a node into the value at index at.
func (f *finder) inside(paths *pathNode, at int, matched string) {
	if n := &f.nodes[at]; n.holdsJSON() {
		if at, _ = f.parseJSON(n.text); at == absent {
			return
		}
	}
	nodes := f.nodes
	isArray := nodes[at].kind == kindArray
	for i, position := at+1, 0; i < int(nodes[at].end); i, position = int(nodes[i].end), position+1 {
		key := nodes[i].key
		if isArray {
			key = strconv.Itoa(position)
		}
		f.member(paths, key, i, matched)
	}
}

// member follows the paths that start with a key.
func (f *finder) member(paths *pathNode, key string, at int, matched string) {
	if next := paths.exact.get(key); next != nil {
		f.arrive(next, at, matched)
	}
	for _, g := range paths.globs {
		if g.matches(key) {
			f.arrive(&g.pathNode, at, key)
		}
	}
}

func (f *finder) arrive(paths *pathNode, at int, matched string) {
	for _, s := range paths.sources {
		f.note(s, at, matched)
	}
	if len(paths.exact.keys)+len(paths.globs) > 0 {
		f.inside(paths, at, matched)
	}
	for _, same := range paths.same {
		f.arrive(same, at, matched)
	}
}

func (f *finder) note(s *source, at int, matched string) {
	if s.target.wild {
		f.wild = append(f.wild, hit{s, at, matched})
	} else {
		f.offer(s, at)
	}
}

// offer keeps the better of two hits: a value rather than a container or a null, then the lower rank, then the later.
func (f *finder) offer(s *source, at int) {
	t := s.target
	if t.source == nil {
		f.found = append(f.found, t)
	} else if cmp.Or(f.emptiness(at)-f.emptiness(t.node), s.rank-t.source.rank) > 0 {
		return
	}
	t.source, t.node = s, at
}

func (f *finder) emptiness(at int) int {
	if n := &f.nodes[at]; n.isContainer() || n.kind == kindNull {
		return 1
	}
	return 0
}

// shareOut gives each target with wildcards its first value, and returns the hits that belong to probes. A value goes
// to the first path that matches it.
func (f *finder) shareOut() []hit {
	slices.SortStableFunc(f.wild, func(a, b hit) int {
		return cmp.Or(cmp.Compare(a.source.target.field.slot, b.source.target.field.slot), a.source.rank-b.source.rank)
	})
	var last *target
	probes := f.wild[:0]
	for _, h := range f.wild {
		t, n := h.source.target, &f.nodes[h.node]
		if t != last {
			last = t
			f.claims++
		}
		if n.claim == f.claims || n.isContainer() {
			continue
		}
		switch n.claim = f.claims; {
		case h.source.negated:
		case !h.source.probe && t.source == nil:
			f.offer(h.source, h.node)
		case h.key != "":
			probes = append(probes, h)
		}
	}
	return probes
}
