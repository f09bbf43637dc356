package ingest

import "strings"

// branches maps text to the children of a tree's node. A few keys are quicker to compare than to hash.
type branches[T any] struct {
	keys     []string
	children []*T
	index    map[string]*T
}

const fewBranches = 8

func (b *branches[T]) get(key string) *T {
	if b.index != nil {
		return b.index[key]
	}
	for i, known := range b.keys {
		if known == key {
			return b.children[i]
		}
	}
	return nil
}

func (b *branches[T]) add(key string, child *T) {
	b.keys, b.children = append(b.keys, key), append(b.children, child)
	if len(b.keys) > fewBranches {
		if b.index == nil {
			b.index = map[string]*T{}
		}
		for i := len(b.index); i < len(b.keys); i++ {
			b.index[b.keys[i]] = b.children[i]
		}
	}
}

// ensure returns the child for a key, adding an empty one if need be.
func (b *branches[T]) ensure(key string) *T {
	child := b.get(key)
	if child == nil {
		child = new(T)
		b.add(key, child)
	}
	return child
}

// router finds the first input that takes a topic, in time that does not depend on how many inputs there are.
type router struct {
	root  routeNode
	topic string
	// ends has the offset at which each level of the topic ends, as far as some filter looked.
	ends     []int
	best     *plan
	excluded bool
}

type routeNode struct {
	literal branches[routeNode]
	anyText *routeNode
	// exact has the plans whose filters end here, and rest those that go on with #.
	exact, rest []*plan
}

func (r *router) add(p *plan) {
	if short := len(p.topic.levels) - len(r.ends); short > 0 {
		r.ends = append(r.ends, make([]int, short)...)
	}
	n := &r.root
	for _, level := range p.topic.levels {
		switch level {
		case "#":
			n.rest = append(n.rest, p)
			return
		case "+":
			if n.anyText == nil {
				n.anyText = &routeNode{}
			}
			n = n.anyText
		default:
			n = n.literal.ensure(level)
		}
	}
	n.exact = append(n.exact, p)
}

func (r *router) route(topic string) *plan {
	r.topic, r.best, r.excluded = topic, nil, false
	r.descend(&r.root, 0, 0)
	return r.best
}

func (r *router) descend(n *routeNode, depth, start int) {
	topic := r.topic
	for ; n != nil; depth++ {
		wildcards := depth > 0 || !strings.HasPrefix(topic, "$")
		if n.rest != nil && wildcards {
			r.consider(n.rest, start)
		}
		if start > len(topic) {
			r.consider(n.exact, start)
			return
		}
		if depth == len(r.ends) {
			return
		}
		next, end := n.follow(topic, start)
		r.ends[depth] = end
		if n.anyText != nil && wildcards {
			if next != nil {
				r.descend(next, depth+1, end+1)
			}
			next = n.anyText
		}
		n, start = next, end+1
	}
}

// follow returns the child that the level at start names, if any, and where that level ends.
func (n *routeNode) follow(topic string, start int) (*routeNode, int) {
	rest := topic[start:]
	if n.literal.index == nil {
		for i, level := range n.literal.keys {
			if (len(rest) == len(level) || len(rest) > len(level) && rest[len(level)] == '/') && rest[:len(level)] == level {
				return n.literal.children[i], start + len(level)
			}
		}
	}
	if slash := strings.IndexByte(rest, '/'); slash >= 0 {
		rest = rest[:slash]
	}
	if n.literal.index == nil {
		return nil, start + len(rest)
	}
	return n.literal.index[rest], start + len(rest)
}

func (r *router) consider(plans []*plan, start int) {
	for _, p := range plans {
		switch {
		case r.best != nil && r.best.index <= p.index:
			return
		case p.needsRest && start > len(r.topic):
		case p.excludes(r.topic):
			r.excluded = true
		default:
			r.best = p
		}
	}
}

// text returns the levels that a capture names, in the topic that was last routed.
func (r *router) text(c *capture) string {
	start := 0
	if c.first > 0 {
		start = r.ends[c.first-1] + 1
	}
	if c.rest {
		return r.topic[start:]
	}
	return r.topic[start:r.ends[c.last]]
}
