package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"
)

// Broker says where a broker is and how to log in.
type Broker struct {
	// URL is tcp://HOST[:PORT] or, for TLS, tls://HOST[:PORT]. The schemes mqtt, mqtts and ssl are their synonyms.
	URL                string
	Username, Password string
	// CA, Cert and Key are PEM files. They are read for each connection, so a renewed certificate needs no restart.
	CA, Cert, Key string
}

// dial opens a connection, never through a proxy. It returns the stream to use and the socket beneath it.
func (b Broker) dial(ctx context.Context) (net.Conn, *net.TCPConn, error) {
	address, err := url.Parse(b.URL)
	if err != nil {
		return nil, nil, errors.New("the broker's address is not a URL")
	}
	var secure *tls.Config
	port := "1883"
	switch address.Scheme {
	case "tcp", "mqtt":
	case "tls", "ssl", "mqtts":
		port = "8883"
		if secure, err = b.tlsConfig(address.Hostname()); err != nil {
			return nil, nil, err
		}
	default:
		return nil, nil, fmt.Errorf("the broker's address must start with tcp:// or tls://, not %q", address.Scheme)
	}
	dialer := net.Dialer{KeepAlive: -1}
	socket, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port)))
	if err != nil {
		return nil, nil, err
	}
	if secure == nil {
		return socket, socket.(*net.TCPConn), nil
	}
	stream := tls.Client(socket, secure)
	if err := stream.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, explainTLS(err, time.Now())
	}
	return stream, socket.(*net.TCPConn), nil
}

func (b Broker) tlsConfig(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if b.CA != "" {
		authorities, err := os.ReadFile(b.CA)
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", b.CA)
		}
	}
	if b.Cert != "" {
		pair, err := tls.LoadX509KeyPair(b.Cert, b.Key)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// explainTLS says what an installer can do about a failed handshake.
func explainTLS(err error, now time.Time) error {
	var invalid x509.CertificateInvalidError
	switch {
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return explainDates(invalid.Cert, now)
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("the broker's certificate is not signed by a trusted authority; check mqtt.ca: %w", err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return fmt.Errorf("the broker does not speak TLS on this port: %w", err)
	}
	return fmt.Errorf("TLS handshake: %w", err)
}

func explainDates(certificate *x509.Certificate, now time.Time) error {
	format := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	if now.Before(certificate.NotBefore) {
		return fmt.Errorf("the gateway's clock says %s, before the broker's certificate becomes valid (%s): the clock is probably wrong",
			format(now), format(certificate.NotBefore))
	}
	return fmt.Errorf("the gateway's clock says %s, after the broker's certificate ran out (%s): renew the certificate, or set the clock if it is wrong",
		format(now), format(certificate.NotAfter))
}
