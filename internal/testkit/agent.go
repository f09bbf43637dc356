package testkit

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// ClientID is the one that Config gives an agent.
const ClientID = "gateway"

// Config returns a configuration that connects to brokerURL as ClientID. It ends inside [mqtt], where rest carries on.
func Config(brokerURL, rest string) string {
	return fmt.Sprintf("[mqtt]\nbroker = %q\nclient_id = %q\n%s", brokerURL, ClientID, rest)
}

// Agent is `edgecep run` in a folder of its own, which holds its configuration and state from one start to the next.
type Agent struct {
	Dir string
	// Target and Env apply from the next Start.
	Target Target
	Env    []string
	// Log holds the output of every start.
	Log Log

	t       testing.TB
	process *process
}

// NewAgent writes the configuration, and does not start the agent.
func NewAgent(t testing.TB, config string) *Agent {
	t.Helper()
	a := &Agent{Dir: ShortDir(t), Target: Native, t: t}
	a.Configure(config)
	a.Log.showOnFailure(t, "the agent")
	t.Cleanup(func() { a.process.end(t, syscall.SIGKILL) })
	return a
}

// ConfigPath returns the path of the configuration.
func (a *Agent) ConfigPath() string { return filepath.Join(a.Dir, "edgecep.toml") }

// StatePath returns the path that the state file has by default.
func (a *Agent) StatePath() string { return filepath.Join(a.Dir, "edgecep.db") }

// Configure replaces the configuration file.
func (a *Agent) Configure(config string) {
	a.t.Helper()
	Must(a.t, os.WriteFile(a.ConfigPath(), []byte(config), 0o600))
}

// Start starts the agent with any further arguments, and does not wait for it.
func (a *Agent) Start(args ...string) {
	a.t.Helper()
	cmd := a.Target.Command(a.t, append([]string{"run", "-c", a.ConfigPath()}, args...)...)
	cmd.Env = append(os.Environ(), a.Env...)
	a.process = startProcess(a.t, cmd, &a.Log)
}

// StartOnline starts the agent and waits until it has subscribed.
func (a *Agent) StartOnline(args ...string) {
	a.t.Helper()
	a.Start(args...)
	a.WaitStatus("the agent to subscribe", func(s Status) bool { return s.Online })
}

// Running reports whether the process is alive.
func (a *Agent) Running() bool { return a.process.running() }

// PID returns the process's id.
func (a *Agent) PID() int { return a.process.cmd.Process.Pid }

// Signal sends a signal to the process.
func (a *Agent) Signal(signal syscall.Signal) {
	a.t.Helper()
	Must(a.t, a.process.cmd.Process.Signal(signal))
}

// Kill is kill -9.
func (a *Agent) Kill() {
	a.t.Helper()
	a.requireRunning()
	a.process.end(a.t, syscall.SIGKILL)
}

// Stop sends SIGTERM, and requires exit status 0.
func (a *Agent) Stop() {
	a.t.Helper()
	a.requireRunning()
	a.process.end(a.t, syscall.SIGTERM)
	if state := a.process.cmd.ProcessState; !state.Success() {
		a.t.Fatalf("the agent stopped with %v", state)
	}
}

func (a *Agent) requireRunning() {
	a.t.Helper()
	if !a.Running() {
		a.t.Fatalf("the agent ended by itself: %v", a.process.cmd.ProcessState)
	}
}

// Command runs another edgecep command on the agent's configuration, natively.
func (a *Agent) Command(name string, args ...string) Result {
	a.t.Helper()
	return Run(a.t, Native.Command(a.t, append([]string{name, "-c", a.ConfigPath()}, args...)...))
}

// WaitLog waits until the agent has logged this text.
func (a *Agent) WaitLog(text string) {
	a.t.Helper()
	WaitFor(a.t, "the agent to log "+strconv.Quote(text), func() bool {
		running := a.Running()
		found := strings.Contains(a.Log.String(), text)
		if !found && !running {
			a.requireRunning()
		}
		return found
	})
}

// Status is the part of `status --json` and of the status topic that tests look at, as a user's program would read it.
type Status struct {
	Online, Running bool
	Connection      struct {
		Problem  string
		Received int
	}
	State struct {
		Problem string
		Commits int
	}
	Queued, Streams, Waiting int
	Counters                 struct{ Readings, Alerts int }
	Notices                  []struct {
		Kind  string
		Count int
	}
}

// Noticed returns the total of one kind of notice.
func (s Status) Noticed(kind string) int {
	for _, notice := range s.Notices {
		if notice.Kind == kind {
			return notice.Count
		}
	}
	return 0
}

// WaitStatus waits until the running agent's status is as wanted, and returns it.
func (a *Agent) WaitStatus(what string, wanted func(Status) bool) Status {
	a.t.Helper()
	var status Status
	WaitFor(a.t, what, func() bool {
		a.requireRunning()
		status = Status{}
		return json.Unmarshal([]byte(a.Command("status", "--json").Stdout), &status) == nil && status.Running && wanted(status)
	})
	return status
}

// PeakMemory returns the most bytes that the process has had resident.
func (a *Agent) PeakMemory() int64 {
	a.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.PID()))
	Must(a.t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	_, err = fmt.Sscan(line, &kilobytes)
	Must(a.t, err)
	return kilobytes << 10
}
