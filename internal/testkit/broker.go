package testkit

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
)

// Broker is where a broker, or a proxy to one, listens.
type Broker struct{ Address string }

// URL returns the address as a configuration has it.
func (b Broker) URL() string { return "tcp://" + b.Address }

// StartEmbedded starts a broker inside the test's process, for tests that must run with only Go installed.
func StartEmbedded(t testing.TB) Broker {
	t.Helper()
	server := mochi.New(&mochi.Options{Logger: slog.New(slog.DiscardHandler)})
	listener := listen(t)
	Must(t, server.AddHook(new(auth.AllowHook), nil))
	Must(t, server.AddListener(listeners.NewNet("test", listener)))
	Must(t, server.Serve())
	t.Cleanup(func() { Must(t, server.Close()) })
	return Broker{listener.Addr().String()}
}

// Mosquitto is a Mosquitto process: the one that EDGECEP_MOSQUITTO names, or else Debian's.
type Mosquitto struct {
	Broker
	Log Log

	t       testing.TB
	dir     string
	process *process
}

// StartMosquitto starts Mosquitto with stock limits, and any more lines of its configuration, which follow the listener.
func StartMosquitto(t testing.TB, settings ...string) *Mosquitto {
	t.Helper()
	m := &Mosquitto{Broker: Broker{FreeAddress(t)}, t: t, dir: t.TempDir()}
	host, port, err := net.SplitHostPort(m.Address)
	Must(t, err)
	me, err := user.Current()
	Must(t, err)
	config := fmt.Sprintf("user %s\npersistence true\npersistence_location %s/\nallow_anonymous true\nlistener %s %s\n",
		me.Username, m.dir, port, host)
	for _, line := range settings {
		config += line + "\n"
	}
	Must(t, os.WriteFile(m.configPath(), []byte(config), 0o600))
	m.Log.showOnFailure(t, "Mosquitto")
	t.Cleanup(m.Kill)
	m.Start()
	return m
}

func (m *Mosquitto) configPath() string { return filepath.Join(m.dir, "mosquitto.conf") }

// Start starts it again on the same port, and waits until it listens.
func (m *Mosquitto) Start() {
	m.t.Helper()
	program := Tool(m.t, cmp.Or(os.Getenv("EDGECEP_MOSQUITTO"), "/usr/sbin/mosquitto"))
	m.process = startProcess(m.t, exec.Command(program, "-c", m.configPath()), &m.Log)
	WaitFor(m.t, "Mosquitto to listen", func() bool {
		if !m.process.running() {
			m.t.Fatal("Mosquitto did not start")
		}
		conn, err := net.Dial("tcp", m.Address)
		return err == nil && conn.Close() == nil
	})
}

// Stop stops it so that the next Start has its sessions and retained messages.
func (m *Mosquitto) Stop() { m.process.end(m.t, syscall.SIGTERM) }

// Kill stops it so that the next Start has forgotten everything.
func (m *Mosquitto) Kill() {
	m.process.end(m.t, syscall.SIGKILL)
	Must(m.t, os.RemoveAll(filepath.Join(m.dir, "mosquitto.db")))
}
