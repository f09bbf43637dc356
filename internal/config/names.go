package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"edgecep/detect/expr"
	"edgecep/internal/near"
)

// Any name that is not a threshold is a field, so a misspelt one would silently never arrive.
// The checks here tell such a name from a real field by where it stands and what it resembles.

// mention is a key of a rule with the fields that it names.
type mention struct {
	table
	key   string
	slots []expr.Slot
	// certain holds the fields that stand where no threshold could, as in prev(f) or a rule's key.
	certain []expr.Slot
	// condition is nil for other keys.
	condition *expr.Condition
}

// comparison is the bare names on each side of a comparison.
type comparison struct {
	left, right []string
	// leftVaries and rightVaries say that something else on that side depends on the readings.
	leftVaries, rightVaries, hasThreshold bool
}

func (m mention) comparisons() []comparison {
	if m.condition == nil {
		return nil
	}
	var found []comparison
	for _, sides := range m.condition.Comparisons() {
		left, right := sides[0], sides[1]
		found = append(found, comparison{
			left: m.loader.config.FieldNames(left.Fields), right: m.loader.config.FieldNames(right.Fields),
			leftVaries: left.Derived, rightVaries: right.Derived, hasThreshold: left.Threshold || right.Threshold,
		})
	}
	return found
}

// nameChecker looks for misspelt names once every rule has been read.
type nameChecker struct {
	*loader
	// certain holds the names that must be fields, and uses counts the keys that mention each field.
	certain map[string]bool
	uses    map[string]int
	unused  []string
}

func (l *loader) checkNames() {
	c := nameChecker{loader: l, certain: map[string]bool{}, uses: map[string]int{}}
	for _, m := range l.mentions {
		c.learn(m)
	}
	// A condition that did not compile may be the one that uses a threshold.
	if !l.thresholds.usesUnknown {
		c.unused = slices.DeleteFunc(slices.Clone(l.thresholds.names), func(name string) bool { return l.thresholds.used[name] })
	}
	familiar := c.familiarFields()
	for _, m := range l.mentions {
		comparisons := m.comparisons()
		for _, name := range l.config.FieldNames(m.slots) {
			if !l.given.has(name) && (c.certain[name] || !c.checkAsThreshold(m, name, comparisons)) {
				c.checkAsField(m, name, familiar)
			}
		}
	}
	if !l.failed() {
		for _, name := range c.unused {
			l.thresholds.tables[l.thresholds.index[name]].warnf(name, "no rule uses %s", name)
		}
	}
}

func (c *nameChecker) learn(m mention) {
	for _, name := range c.config.FieldNames(m.slots) {
		c.uses[name]++
	}
	for _, name := range c.config.FieldNames(m.certain) {
		c.certain[name] = true
	}
	for _, sides := range m.comparisons() {
		// If this name were a threshold too, the comparison would not depend on the readings.
		if names := slices.Concat(sides.left, sides.right); len(names) == 1 && !sides.leftVaries && !sides.rightVaries {
			c.certain[names[0]] = true
		}
	}
}

// checkAsThreshold reports whether it found that name was not meant to be a field.
func (c *nameChecker) checkAsThreshold(m mention, name string, comparisons []comparison) bool {
	meant, declare := c.meantThreshold(name, comparisons), c.howToDeclare(name)
	switch {
	case meant != "":
		m.errorf(m.key, "%s: %s is not a threshold; did you mean %q? %s", m.key, name, meant, declare)
	case !slices.ContainsFunc(comparisons, func(sides comparison) bool { return sides.hasAsLimit(name) }):
		return false
	case len(c.unused) > 0:
		unused := cmp.Or(near.Closest(name, c.unused), c.unused[0])
		// Two fields are often compared, as in outlet > inlet, so only a name such as upper_limit is surely a mistake.
		report := m.warnf
		if soundsLikeLimit(name) {
			report = m.errorf
		}
		report(m.key, "%s: %s is not a threshold, and no rule uses the threshold %q; did you mean that? %s", m.key, name, unused, declare)
	case soundsLikeLimit(name):
		m.warnf(m.key, "%s: %s is not under [thresholds], so it is read from each reading. %s", m.key, name, declare)
	case strings.Contains(m.condition.String(), "== "+name), strings.Contains(m.condition.String(), "!= "+name):
		m.warnf(m.key, "%s: %s is read as a field; if it is text, write '%s'. %s", m.key, name, name, declare)
	default:
		return false
	}
	return true
}

func (c *nameChecker) meantThreshold(name string, comparisons []comparison) string {
	for _, sides := range comparisons {
		for _, names := range [][]string{sides.left, sides.right} {
			// max-temp is a subtraction.
			if joined := strings.Join(names, "_"); len(names) > 1 && names[0] == name && c.thresholds.has(joined) {
				return joined
			}
			// In temp_in - temp_out, temp_in is no slip for temp_min.
			if slices.Contains(names, name) && slices.ContainsFunc(names, func(other string) bool { return areSiblings(name, other) }) {
				return ""
			}
		}
	}
	return c.thresholds.spellings.findTypo(name)
}

func (c *nameChecker) howToDeclare(name string) string {
	if len(c.config.Inputs) == 0 {
		return fmt.Sprintf("If it is a field, declare it on the rule with include = [%q]", name)
	}
	key := name
	if !isIdentifier(name) {
		key = fmt.Sprintf("%q", name)
	}
	return fmt.Sprintf("If it is a field, declare it on its [[input]] with fields = { %s = %q }", key, name)
}

// hasAsLimit reports whether name stands where a threshold would, in a comparison that has none.
func (c comparison) hasAsLimit(name string) bool {
	names := slices.Concat(c.left, c.right)
	switch {
	case c.hasThreshold || !slices.Contains(names, name):
		return false
	case soundsLikeLimit(name):
		return true
	case slices.ContainsFunc(names, func(other string) bool { return areSiblings(name, other) || soundsLikeLimit(other) }):
		return false
	}
	return len(c.right) > 0 && c.right[len(c.right)-1] == name && (len(c.left) > 0 || c.leftVaries)
}

// familiarFields returns the names that a field which is mentioned only once may be a misspelling of.
func (c *nameChecker) familiarFields() spellings {
	familiar := slices.Concat(slices.Collect(maps.Keys(c.given)), []string{"device", "severity", "gateway", "suppressed"})
	for _, m := range c.mentions {
		if m.condition != nil {
			familiar = append(familiar, c.config.FieldNames(m.slots)...)
		}
	}
	slices.Sort(familiar)
	found := spellings{}
	for _, name := range slices.Compact(familiar) {
		found.add(name)
	}
	return found
}

func (c *nameChecker) checkAsField(m mention, name string, familiar spellings) {
	if c.uses[name] > 1 || len(name) < 5 {
		return
	}
	if meant := familiar.findTypo(name); meant != "" {
		m.warnf(m.key, "%s: nothing else names the field %s; did you mean %q? %s", m.key, name, meant, c.howToDeclare(name))
	}
}
