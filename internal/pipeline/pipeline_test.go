package pipeline

import (
	"testing"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/ingest"
)

func start(t *testing.T, gateway string) *Pipeline {
	t.Helper()
	cfg, err := config.Parse("edgecep.toml", []byte(`
[[input]]
topic = "#"
device = "key"

[[rule]]
name = "any"
when = "severity == 'warning'"
topic = "elsewhere/{key}"
`), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := New(cfg, gateway, nil)
	p.Advance(detect.Clock{Wall: 1_772_442_000 * detect.Second})
	return p
}

func TestAnAlertFeedsOtherGatewaysButNotItsOwn(t *testing.T) {
	north, south := start(t, "north"), start(t, "south")
	north.Deliver(&Message{Topic: "a", Payload: `{"key":"a","severity":"warning"}`})
	alert := north.Take().Alerts[0]
	for _, topic := range []string{alert.Topic, "edgecep/alerts/any/a"} {
		echo := &Message{Topic: topic, Payload: string(alert.AppendJSON(nil))}
		if outcome := north.Deliver(echo); outcome.Status != ingest.Ignored || len(north.Take().Alerts) != 0 {
			t.Errorf("on %s, a gateway took its own alert", topic)
		}
		if south.Deliver(echo); len(south.Take().Alerts) != 1 {
			t.Errorf("on %s, a gateway did not take another's alert", topic)
		}
	}
}

func TestWhatIsDroppedIsCounted(t *testing.T) {
	for kind, message := range map[detect.NoticeKind]*Message{
		NoticeUndecodable: {Topic: "a", Payload: `{"key":`},
		NoticeOversize:    {Topic: "a", Oversize: 100 << 20},
	} {
		p := start(t, "north")
		p.Deliver(message)
		if totals := p.Summary().Counters.Notices; len(totals) != 1 || totals[0].Kind != kind || totals[0].Count != 1 || len(p.Take().Notices) != 1 {
			t.Errorf("%s: counted %v", kind, totals)
		}
	}
}
