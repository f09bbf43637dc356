package ingest

import (
	"slices"
	"strings"
	"unicode"
)

// The placeholders of a topic that do not become fields.
const (
	deviceName = "device"
	fieldName  = "field"
)

// topicPattern is a parsed `topic` key.
type topicPattern struct {
	// levels is the MQTT filter.
	levels   []string
	captures []capture
	problem  string
}

// capture names the levels from first to last, or to the end of the topic if rest is set.
type capture struct {
	name        string
	first, last int
	rest        bool
}

func parseTopic(text string) topicPattern {
	t := topicPattern{levels: strings.Split(text, "/")}
	if text == "" || len(text) > 65535 || strings.ContainsFunc(text, unicode.IsControl) {
		t.problem = "a filter must be 1 to 65,535 bytes of text without control characters"
	}
	if strings.HasPrefix(text, "$share/") {
		t.problem = "a shared subscription would give this agent only some of each device's readings"
	}
	for i, level := range t.levels {
		if name, ok := placeholder(level); ok {
			t.addCapture(name, i)
		} else if strings.ContainsAny(level, "{}") || len(level) > 1 && strings.ContainsAny(level, "+#") {
			t.problem = "+, # and {name} must each be a whole level, between slashes"
		}
		if t.levels[i] == "#" && i != len(t.levels)-1 {
			t.problem = "# and {name...} must be the last level"
		}
	}
	return t
}

func placeholder(text string) (name string, ok bool) {
	if len(text) < 3 || text[0] != '{' || text[len(text)-1] != '}' {
		return "", false
	}
	name = text[1 : len(text)-1]
	return name, !strings.ContainsAny(name, "{}")
}

func (t *topicPattern) addCapture(name string, level int) {
	name, rest := strings.CutSuffix(name, "...")
	t.levels[level] = "+"
	if rest {
		t.levels[level] = "#"
	}
	if name == "" || strings.ContainsAny(name, " .+#") {
		t.problem = "a placeholder is a name in braces, such as {device} or {device...}"
	}
	if n := len(t.captures) - 1; n >= 0 && t.captures[n].name == name && t.captures[n].last == level-1 {
		t.captures[n].last, t.captures[n].rest = level, rest
		return
	}
	if t.names(name) {
		t.problem = "{" + name + "} may be repeated only in neighbouring levels"
	}
	t.captures = append(t.captures, capture{name, level, level, rest})
}

func (t topicPattern) capture(name string) *capture {
	for i := range t.captures {
		if t.captures[i].name == name {
			return &t.captures[i]
		}
	}
	return nil
}

func (t topicPattern) names(name string) bool { return t.capture(name) != nil }

// MatchFilter reports whether an MQTT filter matches a topic.
func MatchFilter(filter, topic string) bool {
	if strings.HasPrefix(topic, "$") && !strings.HasPrefix(filter, "$") {
		return false
	}
	for {
		want, filterRest, moreFilter := strings.Cut(filter, "/")
		level, topicRest, moreTopic := strings.Cut(topic, "/")
		switch {
		case want == "#":
			return true
		case want != "+" && want != level:
			return false
		case !moreFilter || !moreTopic:
			return moreFilter == moreTopic || filterRest == "#"
		}
		filter, topic = filterRest, topicRest
	}
}

// Filters returns the subscriptions that cover the inputs. Brokers may send a message once for each filter that it
// matches, so filters that overlap are replaced by one that covers both. That is not done across first levels, where
// it would subscribe to most of the broker and fill the session's queue with other traffic.
func (d *Decoder) Filters() []string {
	var kept [][]string
	for _, p := range d.plans {
		levels := p.topic.levels
		for i := 0; i < len(kept); i++ {
			if !overlap(kept[i], levels) {
				continue
			}
			both := cover(kept[i], levels)
			if kept[i][0] == levels[0] || slices.Equal(both, levels) || slices.Equal(both, kept[i]) {
				levels = both
				kept = slices.Delete(kept, i, i+1)
				i = -1
			}
		}
		kept = append(kept, levels)
	}
	filters := make([]string, len(kept))
	for i, levels := range kept {
		filters[i] = strings.Join(levels, "/")
	}
	return filters
}

// Filter is the levels of an MQTT filter.
type Filter []string

// Filter returns what the input's topic matches. {name...} becomes +/#, since it wants one level or more.
func (in Input) Filter() Filter {
	t := parseTopic(in.Topic)
	if n := len(t.captures); n > 0 && t.captures[n-1].rest {
		return slices.Insert(t.levels, len(t.levels)-1, "+")
	}
	return t.levels
}

// Covers reports whether f matches every topic that another filter does.
func (f Filter) Covers(other Filter) bool {
	return overlap(f, other) && slices.Equal(cover(f, other), f)
}

func overlap(a, b []string) bool {
	if strings.HasPrefix(a[0], "$") != strings.HasPrefix(b[0], "$") {
		return false
	}
	for i := 0; ; i++ {
		switch {
		case i < len(a) && a[i] == "#", i < len(b) && b[i] == "#":
			return true
		case i == len(a) || i == len(b):
			return len(a) == len(b)
		case a[i] != b[i] && a[i] != "+" && b[i] != "+":
			return false
		}
	}
}

// cover returns the narrowest filter that matches all that two overlapping filters do.
func cover(a, b []string) []string {
	var levels []string
	for i := range max(len(a), len(b)) {
		switch {
		case i == len(a) || i == len(b) || a[i] == "#" || b[i] == "#":
			return append(levels, "#")
		case a[i] == b[i]:
			levels = append(levels, a[i])
		default:
			levels = append(levels, "+")
		}
	}
	return levels
}
