package agent

import (
	"strings"

	"edgecep/internal/config"
)

// reload changes to the configuration now on disk, or to nothing if that has a mistake.
func (l *loop) reload() {
	l.report.urge(l.now)
	next, err := l.options.Load()
	if err != nil {
		l.report.reloadError = err.Error()
		l.notify(noticeReloadFailed, "the configuration was not reloaded, and the old one is still running: %v", err)
		return
	}
	l.keepFixedSettings(next)
	reconnect := l.needsNewSession(next)
	if reconnect {
		l.leaveBroker()
	}
	if next.Log.Level != l.config.Log.Level {
		l.options.Level.Set(next.Log.Level)
	}
	l.collect()
	l.config = next
	l.followPlaces()
	l.sending.restartAlarms()
	clear(l.sending.bannedUntil)
	l.pipeline.Reconfigure(next)
	l.outbox.SetLimit(next.QueuedAlerts)
	l.pipeline.Advance(l.pipeline.Clock())
	l.report.loaded, l.report.reloadError = l.clock.wall(l.now), ""

	// The new filters are saved before they are used, so that a later run knows to remove them.
	l.setFilters(l.filters, l.wantedFilters())
	l.commit()
	l.beginRecording()
	if reconnect {
		l.connect()
	} else {
		l.following = l.wantedFilters()
		l.session.Follow(l.following)
	}
	l.log.Info("reloaded", "digest", next.Digest, "rules", len(next.Engine.Rules))
	l.logWarnings()
	l.report.urge(l.now)
}

func (l *loop) logWarnings() {
	for _, warning := range l.config.Warnings {
		l.log.Warn(warning.String())
	}
}

// keepFixedSettings keeps the settings that cannot change while the agent runs, and says which were edited.
func (l *loop) keepFixedSettings(next *config.Config) {
	var edited []string
	old := l.config
	keep(&next.MQTT.ClientID, old.MQTT.ClientID, "mqtt.client_id", &edited)
	keep(&next.Gateway, old.Gateway, "gateway", &edited)
	keep(&next.State, old.State, "[state]", &edited)
	keep(&next.HTTP, old.HTTP, "[http]", &edited)
	keep(&next.Log.JSON, old.Log.JSON, "the log's format", &edited)
	if len(edited) > 0 {
		l.notify(noticeNeedsRestart, "these changes take effect at the next start: %s", strings.Join(edited, ", "))
	}
}

func keep[T comparable](setting *T, old T, name string, edited *[]string) {
	if *setting != old {
		*setting, *edited = old, append(*edited, name)
	}
}

func (l *loop) needsNewSession(next *config.Config) bool {
	old := l.config
	return Broker(next) != Broker(old) || next.MQTT.Keepalive != old.MQTT.Keepalive ||
		next.MQTT.Prefix != old.MQTT.Prefix || next.Ingest.MaxPayload != old.Ingest.MaxPayload
}
