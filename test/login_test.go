//go:build e2e

package test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"edgecep/internal/testkit"
)

// loginTLS starts Mosquitto with a second listener, which wants a client certificate, and returns that one's URL.
func loginTLS(t *testing.T, authority *testkit.Certificate, brokerFrom time.Time) (*site, string) {
	server, address := testkit.NewCertificate(t, "broker", brokerFrom, authority), testkit.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	testkit.Must(t, err)
	return siteWith(t, "", "listener "+port+" "+host, "require_certificate true",
		"cafile "+authority.CertFile, "certfile "+server.CertFile, "keyfile "+server.KeyFile), "tls://" + address
}

func (s *site) waitProblem(text string) {
	s.t.Helper()
	s.agent.WaitStatus("a problem with "+text, func(s testkit.Status) bool { return !s.Online && strings.Contains(s.Connection.Problem, text) })
}

func TestTLSWithAClientCertificate(t *testing.T) {
	now := time.Now().Add(-time.Hour)
	authority := testkit.NewCertificate(t, "authority", now, nil)
	client := testkit.NewCertificate(t, "gateway", now, authority)
	s, url := loginTLS(t, authority, now)
	ca, cert := fmt.Sprintf("ca = %q\n", authority.CertFile), fmt.Sprintf("cert = %q\nkey = %q\n", client.CertFile, client.KeyFile)

	s.agent.Configure(testkit.Config(url, cert+siteInputs+linkHot))
	s.agent.Start()
	s.waitProblem("not signed by a trusted authority")

	s.agent.Configure(testkit.Config(url, ca+siteInputs+linkHot))
	s.agent.Signal(syscall.SIGHUP)
	s.waitProblem("certificate required")

	s.agent.Configure(testkit.Config(url, ca+cert+siteInputs+linkHot))
	s.agent.Signal(syscall.SIGHUP)
	s.agent.WaitStatus("the agent to subscribe", func(s testkit.Status) bool { return s.Online })
	s.heat("boiler", 1)
	s.requireAlerts("hot boiler alert")
}

func TestAClockThatMakesTheCertificateLookInvalidIsBlamed(t *testing.T) {
	authority := testkit.NewCertificate(t, "authority", time.Now().Add(-time.Hour), nil)
	s, url := loginTLS(t, authority, time.Now().AddDate(1, 0, 0))
	s.agent.Configure(testkit.Config(url, fmt.Sprintf("ca = %q\n", authority.CertFile)+siteInputs+linkHot))
	s.agent.Start()
	s.agent.WaitLog("the clock is probably wrong")
}

func TestABrokerThatRetainsNothingIsExplained(t *testing.T) {
	s := siteWith(t, "", "retain_available false")
	s.agent.Start()
	s.waitProblem("not allow retained messages")
}

func TestAPasswordWorksAndIsNeverShown(t *testing.T) {
	const right, wrong = "correct-horse", "battery-staple"
	passwords := filepath.Join(t.TempDir(), "passwords")
	testkit.Must(t, exec.Command(testkit.Tool(t, "mosquitto_passwd"), "-c", "-b", passwords, "site", right).Run())
	s := siteWith(t, "", "password_file "+passwords)
	secret, recording := filepath.Join(s.agent.Dir, "secret"), filepath.Join(s.agent.Dir, "heard.jsonl")
	s.agent.Configure(testkit.Config(s.broker.URL(), "username = \"site\"\npassword_file = \"secret\"\n"+siteInputs+linkHot+"[log]\nlevel = \"debug\"\n"))
	everything := s.broker.Connect(t, "#")

	testkit.Must(t, os.WriteFile(secret, []byte(wrong+"\n"), 0o600))
	s.agent.Start("--record", recording)
	s.waitProblem("refused the login")
	testkit.Must(t, os.WriteFile(secret, []byte(right+"\n"), 0o600))
	s.agent.Signal(syscall.SIGHUP)
	s.agent.WaitStatus("the agent to subscribe", func(s testkit.Status) bool { return s.Online })
	s.heat("boiler", 1)
	s.requireAlerts("hot boiler alert")

	shown := s.agent.Command("status", "--json").Stdout
	s.agent.Stop()
	for _, path := range []string{recording, s.agent.StatePath()} {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		shown += string(text)
	}
	shown += s.agent.Log.String() + fmt.Sprint(everything.Messages(""))
	if strings.Contains(shown, right) || strings.Contains(shown, wrong) {
		t.Error("a password was shown")
	}
}
