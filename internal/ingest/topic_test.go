package ingest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/detect/expr"
)

func TestMatchFilter(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"sport/#", "sport"}: true, {"sport/#", "sport/a/b"}: true, {"sport/+", "sport"}: false, {"sport/+", "sport/"}: true,
		{"+/+", "/finance"}: true, {"+", "/finance"}: false, {"#", "$SYS/a"}: false, {"+/a", "$SYS/a"}: false, {"$SYS/#", "$SYS/a"}: true,
		{"a/b", "a/b/c"}: false, {"a/b", "a/B"}: false,
	} {
		if MatchFilter(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func TestTheFirstInputThatDoesNotExcludeATopicTakesIt(t *testing.T) {
	newRig(t, `topic = "s/{site}/{device}"
		exclude = ["s/+/b", "s/x/c"]
		[[input]]
		topic = "s/{device...}"
		exclude = "s/x/c"
		[[input]]
		topic = "edgecep/+/{device}"`, "site").expect(t,
		step{"s/007/a", "{}", "a site='007'"},
		step{"s/x/b", `{"site":"sent"}`, "x/b site='sent'"},
		step{"s/x/c", "{}", "ignored"},
		step{"s/x/", "{}", "undecodable"},
		step{"s", "{}", "no input"},
		step{"edgecep/status/me", "{}", "ignored"},
		step{"edgecep/status/you", "{}", "you"},
	)
}

func randomTopic(random *rand.Rand, levels ...string) string {
	parts := make([]string, 1+random.IntN(4))
	for i := range parts {
		parts[i] = levels[random.IntN(len(levels))]
		if parts[i] == "#" {
			return strings.Join(parts[:i+1], "/")
		}
	}
	return strings.Join(parts, "/")
}

func TestRoutesAndSubscriptionsAgreeWithMatchFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		inputs := make([]Input, 1+random.IntN(5))
		for i := range inputs {
			inputs[i].Topic = randomTopic(random, "a", "b", "$c", "", "+", "+", "#")
		}
		d := New(inputs, expr.NewSchema(), Options{})
		filters := d.Filters()
		for range 50 {
			topic := randomTopic(random, "a", "b", "$c", "")
			var m detect.Message
			d.Decode(topic, "{}", now, &m)
			want := slices.IndexFunc(inputs, func(in Input) bool { return MatchFilter(in.Topic, topic) })
			var firstLevels []string
			for _, filter := range filters {
				if MatchFilter(filter, topic) {
					firstLevels = append(firstLevels, strings.Split(filter, "/")[0])
				}
			}
			copies := len(firstLevels)
			if m.Input != want || len(unique(firstLevels)) != copies || want >= 0 && copies == 0 {
				t.Fatalf("%q went to input %d, not %d, and matches %d of %q", topic, m.Input, want, copies, filters)
			}
		}
	}
}

func TestFiltersAreMergedWithoutSubscribingToEverything(t *testing.T) {
	r := newRig(t, `topic = "s/a/+"
		[[input]]
		topic = "s/+/t"
		[[input]]
		preset = "zigbee2mqtt"
		[[input]]
		topic = "{device}/events/rpc"
		[[input]]
		topic = "x/events/rpc"`, "")
	if got, want := r.Filters(), []string{"s/+/+", "zigbee2mqtt/#", "+/events/rpc"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
