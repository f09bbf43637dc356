package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// Target is a processor that the binary is built for and run on.
type Target struct {
	Name string
	env  []string
	// emulator is the command that runs the binary.
	emulator []string
}

// The targets. All but Native need qemu-user-static.
var (
	Native = Target{Name: "native"}
	ARMv6  = Target{"armv6", []string{"GOOS=linux", "GOARCH=arm", "GOARM=6"}, []string{"qemu-arm-static", "-cpu", "arm1176"}}
	ARMv7  = Target{"armv7", []string{"GOOS=linux", "GOARCH=arm", "GOARM=7"}, []string{"qemu-arm-static", "-cpu", "cortex-a7"}}
	ARM64  = Target{"arm64", []string{"GOOS=linux", "GOARCH=arm64"}, []string{"qemu-aarch64-static"}}
	MIPSLE = Target{"mipsle", []string{"GOOS=linux", "GOARCH=mipsle", "GOMIPS=softfloat"}, []string{"qemu-mipsel-static"}}
)

var builds struct {
	sync.Mutex
	dir string
}

// Main is the TestMain of a package that runs the binary. It removes the builds afterwards.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "edgecep-builds")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	builds.dir = dir
	defer os.RemoveAll(dir)
	m.Run()
}

// Binary returns the path of edgecep for this target, built once for all of a package's tests.
func (target Target) Binary(t testing.TB) string {
	t.Helper()
	builds.Lock()
	defer builds.Unlock()
	if builds.dir == "" {
		t.Fatal("this package's TestMain must call testkit.Main")
	}
	path := filepath.Join(builds.dir, "edgecep-"+target.Name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "edgecep/cmd/edgecep")
	build.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, target.env)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building for %s: %v\n%s", target.Name, err, output)
	}
	return path
}

// Under returns the target with its commands run by another program, such as prlimit.
func (target Target) Under(command ...string) Target {
	target.emulator = slices.Concat(command, target.emulator)
	return target
}

// Command returns the command that runs edgecep with these arguments.
func (target Target) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	line := slices.Concat(target.emulator, []string{target.Binary(t)}, args)
	return exec.CommandContext(t.Context(), Tool(t, line[0]), line[1:]...)
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command to its end.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Must(t, cmd.Start())
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
