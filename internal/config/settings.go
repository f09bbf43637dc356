package config

import (
	"cmp"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"edgecep/detect"
	"edgecep/internal/ingest"
	"edgecep/mqtt"
)

const defaultQueuedAlerts = 10_000

// Upper bounds of the limits: MQTT's largest packet, and what a 32-bit int holds with room to spare.
const (
	mostPayload = 256<<20 - 1
	mostDepth   = 1000
	mostCount   = 1_000_000_000
)

// readSettings reads the tables that only the main file has.
func (l *loader) readSettings(top table) {
	l.readMQTT(top.section("mqtt", mqttSection))
	l.config.Gateway = cmp.Or(top.name("gateway"), l.config.MQTT.ClientID)
	l.readState(top.section("state", stateSection))
	l.readTime(top.section("time", timeSection))
	l.readLimits(top.section("limits", limitsSection))
	l.config.HTTP.Listen = readListen(top.section("http", httpSection))

	log := top.section("log", logSection)
	l.config.Log = Log{
		Level: choose(log, "level", log.text("level"), slog.LevelInfo, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError),
		JSON:  choose(log, "format", log.text("format"), "text", "text", "json") == "json",
	}
	home := top.section("homeassistant", homeSection)
	l.config.HomeAssistant = HomeAssistant{Discovery: home.flag("discovery"), Prefix: readPrefix(home, "homeassistant")}
	l.config.Ingest.Ignore = l.config.ownTopics()
}

// ownTopics leaves out alerts, since other gateways' alerts may be input.
func (c *Config) ownTopics() []string {
	var filters []string
	for _, kind := range []string{"status", "notices", "commands", "alarms"} {
		filters = append(filters, c.MQTT.Prefix+"/"+kind+"/#")
	}
	if c.HomeAssistant.Discovery {
		filters = append(filters, c.HomeAssistant.Prefix+"/binary_sensor/edgecep/#")
	}
	return filters
}

func (l *loader) readState(t table) {
	path := cmp.Or(t.path("path"), filepath.Join(filepath.Dir(t.file), "edgecep.db"))
	l.config.State = State{Path: path, Socket: cmp.Or(t.path("socket"), path+".sock")}
	if filepath.Clean(path) == filepath.Clean(t.file) {
		t.errorf("path", "path names this configuration; the state needs a file of its own")
	}
	if filepath.Clean(l.config.State.Socket) == filepath.Clean(path) {
		t.errorf("socket", "socket names the state file; it needs a path of its own")
	}
}

func (l *loader) readTime(t table) {
	engine := l.config.Engine
	engine.Timing = readTiming(t, detect.Timing{OutOfOrder: 5 * detect.Second, Idle: detect.Minute})
	engine.MaxJump = t.period("max_jump", detect.Hour)
	l.hasZone = t.has("timezone")
	if zone, err := ingest.LoadZone(t.text("timezone")); err == nil {
		engine.Zone = zone
	} else {
		t.errorf("timezone", "%v", err)
	}
}

func readTiming(t table, defaults detect.Timing) detect.Timing {
	return detect.Timing{OutOfOrder: t.duration("out_of_order", defaults.OutOfOrder), Idle: t.period("idle", defaults.Idle)}
}

func (l *loader) readLimits(t table) {
	defaults := detect.DefaultLimits()
	l.config.Engine.Limits = detect.Limits{
		Streams:        t.count("streams", defaults.Streams, mostCount),
		Keys:           t.count("keys", defaults.Keys, mostCount),
		Waiting:        t.count("waiting", defaults.Waiting, mostCount),
		PartialMatches: t.count("partial_matches", defaults.PartialMatches, mostCount),
		Forget:         t.period("forget", defaults.Forget),
	}
	l.config.Ingest.MaxPayload = readPayloadLimit(t)
	l.config.Ingest.MaxDepth = t.count("depth", ingest.DefaultMaxDepth, mostDepth)
	l.config.QueuedAlerts = t.count("queued_alerts", defaultQueuedAlerts, mostCount)
}

// readPayloadLimit takes a number of bytes, or a size with a unit.
func readPayloadLimit(t table) int {
	text, ok := cmp.Or(t.fields["payload"], t.node).value.(string)
	if !ok {
		return t.count("payload", ingest.DefaultMaxPayload, mostPayload)
	}
	units := map[string]int{"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "KiB": 1 << 10, "MiB": 1 << 20}
	rest := strings.TrimLeft(text, "0123456789")
	unit := units[strings.TrimSpace(rest)]
	number, err := strconv.Atoi(strings.TrimSuffix(text, rest))
	if err != nil || unit == 0 || number < 1 || number > mostPayload/unit {
		t.wrongType("payload", `a size below 256 MiB, such as "512KiB" or "2MiB"`)
		return ingest.DefaultMaxPayload
	}
	return number * unit
}

// readListen keeps the listener on loopback unless a host is named.
func readListen(t table) string {
	var address string
	if port, ok := cmp.Or(t.fields["listen"], t.node).value.(int64); ok {
		address = strconv.FormatInt(port, 10)
	} else if address = t.text("listen"); address == "" {
		return ""
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		t.wrongType("listen", `a port, such as 9641, or a host and port, such as "0.0.0.0:9641"`)
		return ""
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}

// readPrefix reads the first levels of the topics that the agent publishes to.
func readPrefix(t table, fallback string) string {
	prefix := strings.TrimRight(t.name("prefix"), "/")
	if strings.ContainsAny(prefix, "{}") || mqtt.CheckTopic(prefix+"/") != nil {
		t.errorf("prefix", "prefix begins the topics that the agent publishes to, so it cannot hold + # { or }, or begin with $")
		return fallback
	}
	return cmp.Or(prefix, fallback)
}
