package mqtt

import (
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"edgecep/internal/testkit"
)

func TestTLSIsVerifiedAndItsFailuresExplained(t *testing.T) {
	valid, past, future := time.Now().Add(-time.Hour), time.Now().AddDate(-1, 0, 0), time.Now().AddDate(1, 0, 0)
	for name, test := range map[string]struct {
		authorityFrom, brokerFrom time.Time
		trusted                   bool
		want                      string
	}{
		"sound":                   {valid, valid, true, ""},
		"unknown authority":       {valid, valid, false, "check mqtt.ca"},
		"clock behind":            {future, future, true, "the clock is probably wrong"},
		"authority not yet valid": {future, valid, true, "the clock is probably wrong"},
		"clock ahead":             {past, past, true, "set the clock if it is wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			authority := testkit.NewCertificate(t, "authority", test.authorityFrom, nil)
			server := testkit.NewCertificate(t, "broker", test.brokerFrom, authority)
			pair, err := tls.LoadX509KeyPair(server.CertFile, server.KeyFile)
			must(t, err)
			listener := tls.NewListener(listenOnLoopback(t), &tls.Config{Certificates: []tls.Certificate{pair}})
			go func() {
				if conn, err := listener.Accept(); err == nil {
					_, _ = conn.Read(make([]byte, 1))
					_ = conn.Close()
				}
			}()
			broker := Broker{URL: "tls://" + listener.Addr().String()}
			if test.trusted {
				broker.CA = authority.CertFile
			}
			stream, _, err := broker.dial(t.Context())
			if test.want == "" {
				must(t, err)
				must(t, stream.Close())
			} else if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
