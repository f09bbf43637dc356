package agent

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"edgecep/detect"
	"edgecep/internal/config"
	"edgecep/internal/outbox"
	"edgecep/internal/pipeline"
	"edgecep/mqtt"
	"edgecep/persist"
)

// The keys of the agent's own records, besides those of the ring and the endings.
const (
	clientIDKey = "ai"
	filtersKey  = "af"
	caughtUpKey = "ac"
	placesKey   = "ap"
	gatewayKey  = "g"
)

type records = pipeline.Records

// store is the part of a persist.Store that the agent uses.
type store interface {
	Records() records
	RecordsOf(first byte) records
	Damage() *persist.Damage
	MarkUnsaved()
	UnsavedSince() time.Time
	WantsReplace() bool
	Commit(changes ...records) error
	Replace(all ...records) error
	Stats() persist.Stats
}

// state is everything that is saved, and is saved as one. It needs no broker.
type state struct {
	config  *config.Config
	version string
	store   store

	pipeline *pipeline.Pipeline
	outbox   *outbox.Outbox
	ring     ring
	endings  endings
	// madeID is the client id for a configuration that gives none.
	madeID, clientID, gateway string
	// filters lists those that the broker may hold for us.
	filters []string
	// caughtUp is the wall time at which the broker was last known to hold no backlog for us.
	caughtUp detect.Micros
	// formerPlaces is set from an edit of places until the clearing of the old topics is queued.
	places       places
	formerPlaces *places

	// rewrite makes the next save a whole one. The names and filters change so seldom that they are saved no other way.
	rewrite bool
	// queued says that the outbox has items that wait for a save before they can be sent.
	queued bool
	// overflowed says that the outbox has dropped something, which may have been an alarm's retained topic.
	overflowed bool
}

func loadState(cfg *config.Config, saved store, version string) *state {
	s := &state{config: cfg, version: version, store: saved, rewrite: true}
	unreadable := s.restoreOwn()
	newID := cfg.MQTT.ClientID == "" && s.madeID == ""
	if newID {
		s.madeID = mqtt.NewClientID("edgecep-")
	}
	s.clientID = cmp.Or(cfg.MQTT.ClientID, s.madeID)
	s.gateway = cmp.Or(cfg.Gateway, s.clientID)
	s.followPlaces()
	s.outbox = outbox.New(cfg.QueuedAlerts, saved.RecordsOf(outbox.KeyPrefix))
	s.pipeline = pipeline.New(cfg, s.gateway, saved.Records())

	if damage := saved.Damage(); damage != nil {
		text := damage.String()
		if newID {
			text += "; the client id is new, so any messages that the broker holds for the old one are lost"
		}
		s.notify(noticeStateDamaged, "%s", text)
		s.pipeline.Reseed(rand.Uint64())
	}
	if since := saved.UnsavedSince(); !since.IsZero() {
		s.notify(noticeStateLost, "the agent ended while it could not save its state: %s", lostSince(since))
	}
	if unreadable += s.outbox.Unreadable(); unreadable > 0 {
		s.pipeline.Notify(detect.NoticeStateRecord, unreadable, func() string {
			return "a saved publication or record of the broker's session could not be read"
		})
	}
	return s
}

func lostSince(since time.Time) string {
	return "the readings, commands and unsent alerts since " + since.UTC().Format(time.RFC3339) +
		" are lost, and alarms go back to what they were then"
}

func (s *state) restoreOwn() (unreadable int) {
	for key, value := range s.store.RecordsOf(clientIDKey[0]) {
		switch name := string(key); {
		case name == clientIDKey:
			s.madeID = string(value)
		case name == caughtUpKey:
			s.caughtUp, _ = binary.Varint(value)
		case name == placesKey:
			s.places = parsePlaces(string(value))
		case name == filtersKey:
			s.filters = strings.Split(string(value), "\x00")
		case strings.HasPrefix(name, ringKey) && s.ring.restore(value):
		case strings.HasPrefix(name, endingsKey) && s.endings.restore(value):
		default:
			unreadable++
		}
	}
	return unreadable
}

func (s *state) ownRecords(yield func(key, value []byte) bool) {
	for _, record := range [][2]string{
		{clientIDKey, s.madeID}, {gatewayKey, s.gateway}, {filtersKey, strings.Join(s.filters, "\x00")}, {placesKey, s.places.String()},
	} {
		if record[1] != "" && !yield([]byte(record[0]), []byte(record[1])) {
			return
		}
	}
}

func (s *state) caughtUpRecord(yield func(key, value []byte) bool) {
	yield([]byte(caughtUpKey), binary.AppendVarint(nil, s.caughtUp))
}

// setFilters records what the broker may hold.
func (s *state) setFilters(lists ...[]string) {
	filters := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	if !slices.Equal(filters, s.filters) {
		s.filters, s.rewrite = filters, true
	}
}

// save writes all that has changed in one transaction. What was queued may be sent afterwards, even if that failed.
func (s *state) save() error {
	defer s.release()
	if !s.rewrite && !s.store.WantsReplace() {
		return s.store.Commit(s.outbox.Changes(), s.caughtUpRecord, s.ring.records(s.ring.saved),
			s.endings.records(s.endings.saved), s.pipeline.Changes())
	}
	s.rewrite = false
	for _, changes := range []records{s.outbox.Changes(), s.pipeline.Changes()} {
		changes(func(_, _ []byte) bool { return true })
	}
	// The outbox comes early, so that it outlives a file that is cut short.
	return s.store.Replace(s.ownRecords, s.outbox.Snapshot(), s.caughtUpRecord, s.ring.records(0), s.endings.records(0), s.pipeline.Snapshot())
}

func (s *state) release() {
	s.outbox.Committed()
	s.queued = false
}

func (s *state) notify(kind detect.NoticeKind, format string, args ...any) {
	s.pipeline.Notify(kind, 1, func() string { return fmt.Sprintf(format, args...) })
}
