// Package config turns TOML files into checked rules, inputs and settings, or into a list of every mistake in them.
package config

import (
	"log/slog"
	"time"

	"edgecep/detect"
	"edgecep/internal/ingest"
)

// Options changes how a configuration is loaded.
type Options struct {
	// Set gives thresholds other defaults, each as NAME=VALUE.
	Set []string
	// SkipSecrets leaves passwords and certificates unread, for commands that do not connect.
	SkipSecrets bool
}

// Config is a checked configuration, with defaults filled in and paths resolved.
type Config struct {
	Path string
	// Digest changes whenever the text of the file, or of one that it includes, does.
	Digest   string
	Warnings []Problem

	Engine *detect.Config
	// Inputs has presets expanded, and is in the order of Engine.Inputs. It may be empty.
	Inputs []ingest.Input
	Ingest ingest.Options

	MQTT MQTT
	// Gateway is the name in alerts: the key gateway, else the client id, else empty.
	Gateway       string
	State         State
	QueuedAlerts  int
	Log           Log
	HTTP          HTTP
	HomeAssistant HomeAssistant
	Tests         []Test
}

// MQTT says how to reach the broker.
type MQTT struct {
	// Broker is SCHEME://HOST:PORT, where the scheme is tcp or tls. It holds no credentials.
	Broker string
	// ClientID is empty if the agent is to make one and save it.
	ClientID string
	Username string
	Password Secret
	// CA, Cert and Key are paths of PEM files, or empty.
	CA, Cert, Key string
	// Prefix is the first level of the agent's own topics.
	Prefix    string
	Keepalive time.Duration
	// Commands admits ack, mute and forget over MQTT.
	Commands bool
}

// State holds the paths of the state file and the control socket.
type State struct{ Path, Socket string }

// Log says what is logged, and how.
type Log struct {
	Level slog.Level
	JSON  bool
}

// HTTP describes the read-only listener. Listen is HOST:PORT, or empty for none.
type HTTP struct{ Listen string }

// HomeAssistant describes MQTT discovery.
type HomeAssistant struct {
	Discovery bool
	Prefix    string
}

// Secret is a password. However it is printed, logged or encoded, its text stays hidden.
type Secret struct{ reveal func() string }

// newSecret hides text.
func newSecret(text string) Secret { return Secret{func() string { return text }} }

// Reveal returns the text.
func (s Secret) Reveal() string {
	if s.reveal == nil {
		return ""
	}
	return s.reveal()
}

func (Secret) String() string { return "(secret)" }
