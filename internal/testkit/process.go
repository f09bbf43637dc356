package testkit

import (
	"os/exec"
	"syscall"
	"testing"
)

// process is a child that runs beside the test.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func startProcess(t testing.TB, cmd *exec.Cmd, log *Log) *process {
	t.Helper()
	cmd.Stdout, cmd.Stderr = log, log
	Must(t, cmd.Start())
	p := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// end sends the signal, if the process still runs, and waits for it to exit.
func (p *process) end(t testing.TB, signal syscall.Signal) {
	t.Helper()
	if p.running() {
		_ = p.cmd.Process.Signal(signal)
		WaitFor(t, p.cmd.Path+" to exit", func() bool { return !p.running() })
	}
}
