//go:build e2e

// Package install tests the ways in which edgecep reaches a gateway. It installs a real package, so it needs root.
package install

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"edgecep/internal/testkit"
)

const (
	checkout   = "../.."
	configPath = "/etc/edgecep/edgecep.toml"
	unitPath   = "/lib/systemd/system/edgecep.service"
	stateDir   = "/var/lib/edgecep"
)

// shell runs a script in a folder, requires that it succeed, and returns what it printed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

// pointAt edits the shipped configuration as an installer would, so that it uses the test's broker.
func pointAt(t *testing.T, path string, broker testkit.Broker) string {
	t.Helper()
	line := regexp.MustCompile(`(?m)^broker = .*`)
	text := read(t, path)
	if !line.MatchString(text) {
		t.Fatalf("%s names no broker", path)
	}
	text = line.ReplaceAllLiteralString(text, fmt.Sprintf("broker = %q", broker.URL()))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return text
}

// raiseAlert starts an agent that has the shipped rules, and returns what stops it once it has given an alert.
func raiseAlert(t *testing.T, cmd *exec.Cmd, broker testkit.Broker) (stop func()) {
	t.Helper()
	client := broker.Connect(t, "edgecep/#")
	cmd.Stderr = t.Output()
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	client.WaitMessage("edgecep/status/", `"online":true`)
	for _, age := range []int64{40, 30, 20, 0} { // The last one ends the others' wait for stragglers.
		client.Publish("sensors/boiler-1/telemetry", fmt.Sprintf(`{"ts": %d, "temperature": 90}`, time.Now().Unix()-age))
	}
	if alert := client.WaitAlerts(1)[0]; alert.Rule != "overheat" || alert.Key != "boiler-1" {
		t.Errorf("the alert is %+v", alert)
	}
	return func() {
		testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		testkit.Must(t, cmd.Wait())
	}
}

func TestGoInstallFromAClone(t *testing.T) {
	dir := t.TempDir()
	repository, err := filepath.Abs(checkout)
	testkit.Must(t, err)
	shell(t, dir, `git clone -q "file://$REPOSITORY" clone && cd clone && go install -trimpath ./cmd/edgecep
		cp configs/edgecep.toml .. && cd .. && rm -rf clone`, "REPOSITORY="+repository, "GOBIN="+dir, "CGO_ENABLED=0")

	broker := testkit.StartMosquitto(t).Broker
	pointAt(t, filepath.Join(dir, "edgecep.toml"), broker)
	cmd := exec.Command(filepath.Join(dir, "edgecep"), "run")
	cmd.Dir = dir
	raiseAlert(t, cmd, broker)()
}

func TestDebianPackage(t *testing.T) {
	requireCleanMachine(t)
	dist := t.TempDir()
	shell(t, checkout, "scripts/cross-build.sh "+runtime.GOARCH, "DIST="+dist, "VERSION=1.2.3")
	shell(t, dist, "sha256sum -c SHA256SUMS && tar -xzf *.tar.gz && cmp edgecep-1.2.3-*/edgecep edgecep-linux-* && dpkg -i *.deb")

	for script, want := range map[string]string{
		"/usr/bin/edgecep version": "1.2.3",
		"/usr/bin/edgecep check":   "overheat",
		"dpkg-deb --fsys-tarfile *.deb | tar -xO ./usr/share/doc/edgecep/copyright": "Eclipse Distribution License",
		"stat -c '%U %a' /var/lib/edgecep /etc/default/edgecep":                     "edgecep 700\nroot 600",
		"systemctl --root=/ is-enabled edgecep":                                     "enabled",
		"systemd-analyze verify " + unitPath + " 2>&1 | wc -l":                      "0\n",
		"systemd-analyze security --offline=true --threshold=20 " + unitPath:        "Overall exposure",
	} {
		if got := shell(t, dist, script); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, want %q", script, got, want)
		}
	}

	broker := testkit.StartMosquitto(t).Broker
	edited := pointAt(t, configPath, broker)
	service, notifications := asSystemdWould(t)
	stop := raiseAlert(t, service, broker)
	awaitNotifications(t, notifications, "READY=1", "WATCHDOG=1", "WATCHDOG=1")
	for _, reload := range unitValues(t, "ExecReload") {
		shell(t, "/", reload, "MAINPID="+strconv.Itoa(service.Process.Pid))
	}
	shell(t, "/", "/usr/bin/edgecep ack overheat boiler-1")
	stop()

	// The next release ships another default, and its installer keeps the edited file.
	shell(t, dist, `dpkg-deb -R *.deb next && sed -i 's/^Version:.*/Version: 1.2.4/' next/DEBIAN/control
		echo '# new' >>next/etc/edgecep/edgecep.toml && dpkg-deb -Znone -b next next.pkg && dpkg --force-confdef -i next.pkg`)
	if got := shell(t, "/", "/usr/bin/edgecep status"); read(t, configPath) != edited || !strings.Contains(got, "acknowledged") {
		t.Errorf("the upgrade lost the configuration or the state:\n%s", got)
	}

	shell(t, "/", "dpkg --purge edgecep")
	for _, path := range []string{"/usr/bin/edgecep", "/etc/edgecep", stateDir, unitPath, "/etc/systemd/system/multi-user.target.wants/edgecep.service"} {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the purge left %s", path)
		}
	}
}

// requireCleanMachine keeps the test from purging a real installation, and undoes whatever the test installs.
func requireCleanMachine(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("this test needs root")
	}
	for _, path := range []string{"/usr/bin/edgecep", "/etc/edgecep", stateDir} {
		if _, err := os.Lstat(path); err == nil {
			t.Fatalf("%s exists, and this test would remove it", path)
		}
	}
	if _, err := user.Lookup("edgecep"); err != nil {
		t.Cleanup(func() { shell(t, "/", "! id edgecep || userdel edgecep") })
	}
	t.Cleanup(func() { shell(t, "/", "dpkg --purge edgecep") })
}

func unitValues(t *testing.T, key string) (values []string) {
	for _, found := range regexp.MustCompile(`(?m)^`+key+`=(.*)`).FindAllStringSubmatch(read(t, unitPath), -1) {
		values = append(values, found[1])
	}
	if len(values) == 0 {
		t.Fatalf("the unit has no %s", key)
	}
	return values
}

// asSystemdWould returns the unit's command as the unit's user, and the socket that it is told to notify.
func asSystemdWould(t *testing.T) (*exec.Cmd, net.PacketConn) {
	account, err := user.Lookup(unitValues(t, "User")[0])
	testkit.Must(t, err)
	var credential syscall.Credential
	_, err = fmt.Sscan(account.Uid+" "+account.Gid, &credential.Uid, &credential.Gid)
	testkit.Must(t, err)

	socket := fmt.Sprintf("@edgecep-test-%d", os.Getpid())
	notifications, err := net.ListenPacket("unixgram", socket)
	testkit.Must(t, err)
	t.Cleanup(func() { notifications.Close() })

	words := strings.Fields(unitValues(t, "ExecStart")[0])
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = unitValues(t, "WorkingDirectory")[0]
	cmd.Env = []string{"NOTIFY_SOCKET=" + socket, "WATCHDOG_USEC=1000000"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &credential}
	return cmd, notifications
}

func awaitNotifications(t *testing.T, socket net.PacketConn, wanted ...string) {
	testkit.Must(t, socket.SetDeadline(time.Now().Add(testkit.Patience)))
	for buffer := make([]byte, 1024); len(wanted) > 0; {
		n, _, err := socket.ReadFrom(buffer)
		if err != nil {
			t.Fatalf("waiting for %s: %v", wanted[0], err)
		}
		if strings.Contains(string(buffer[:n]), wanted[0]) {
			wanted = wanted[1:]
		}
	}
}
