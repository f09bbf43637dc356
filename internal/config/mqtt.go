package config

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"edgecep/detect"
)

// maxPassword is the most that MQTT can carry.
const maxPassword = 65535

func (l *loader) readMQTT(t table) {
	m := &l.config.MQTT
	m.ClientID, m.Username = t.name("client_id"), t.name("username")
	if strings.ContainsAny(m.ClientID, "/+#") {
		t.errorf("client_id", "client_id is a level of the status topic, so it cannot hold / + or #")
	}
	m.Prefix, m.Commands = readPrefix(t, "edgecep"), t.flag("commands")

	keepalive := t.period("keepalive", 10*detect.Second)
	if keepalive < 2*detect.Second || keepalive > 18*detect.Hour {
		t.errorf("keepalive", "keepalive must be from 2s to 18h")
	}
	m.Keepalive = time.Duration(keepalive) * time.Microsecond

	m.CA, m.Cert, m.Key = l.readablePath(t, "ca"), l.readablePath(t, "cert"), l.readablePath(t, "key")
	if !t.has("key") {
		t.refuse("needs key, the file of its private key", "cert")
	}
	if !t.has("cert") {
		t.refuse("needs cert, the file of the client's certificate", "key")
	}
	l.readPassword(t)
	l.readBroker(t)
	if m.Username == "" && !t.has("username") {
		t.refuse("needs username: MQTT sends no password without one", "password_file", "password_env")
	}
}

func (l *loader) readablePath(t table, key string) string {
	path := t.path(key)
	if path != "" && !l.options.SkipSecrets {
		if _, err := readFile(path, maxFileSize); err != nil {
			t.errorf(key, "%s: %v", key, err)
		}
	}
	return path
}

// readPassword never quotes either key's value in an error, because people write the password itself there.
func (l *loader) readPassword(t table) {
	if t.has("password_file") {
		t.refuse("and password_file both give the password; keep one", "password_env")
	}
	path, variable := t.path("password_file"), t.name("password_env")
	var password string
	switch {
	case l.options.SkipSecrets:
	case path != "":
		text, err := readFile(path, maxPassword)
		password = strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n")
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			t.errorf("password_file", "password_file is the path of a file that holds the password, and that cannot be read: %v", failure.Err)
		} else if err != nil || password == "" || strings.ContainsAny(password, "\n\x00") {
			t.errorf("password_file", "password_file must hold the password alone, on one line of UTF-8")
		}
	case variable != "":
		if password = os.Getenv(variable); password == "" {
			t.errorf("password_env", "password_env is the name of an environment variable that holds the password, and that is not set")
		}
	}
	l.config.MQTT.Password = newSecret(password)
}

// readBroker never quotes the address in an error, because it may hold a password.
func (l *loader) readBroker(t table) {
	address := cmp.Or(strings.TrimSpace(t.text("broker")), "127.0.0.1")
	if !strings.Contains(address, "://") {
		if t.has("ca") || t.has("cert") || strings.HasSuffix(address, ":8883") {
			address = "tls://" + address
		} else {
			address = "tcp://" + address
		}
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" || strings.ContainsAny(address, "?#") {
		t.errorf("broker", `broker must look like "tcp://host:1883" or "tls://host:8883"; in a user name or password there, write / ? # and %% as %%2F %%3F %%23 and %%25`)
		return
	}
	var port string
	switch u.Scheme {
	case "tcp", "mqtt":
		u.Scheme, port = "tcp", cmp.Or(u.Port(), "1883")
		t.refuse(`is for TLS, but broker is not encrypted; begin it with "tls://"`, "ca", "cert")
	case "tls", "ssl", "mqtts":
		u.Scheme, port = "tls", cmp.Or(u.Port(), "8883")
	default:
		t.errorf("broker", `broker must begin with "tcp://" or "tls://"; WebSockets and other transports are not supported`)
		return
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		t.errorf("broker", "the port in broker must be from 1 to 65535")
	}
	l.config.MQTT.Broker = (&url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(u.Hostname(), port)}).String()
	if u.User != nil {
		l.readCredentials(t, u.User)
	}
}

func (l *loader) readCredentials(t table, user *url.Userinfo) {
	t.refuse("is also given in broker; keep one", "username")
	l.config.MQTT.Username = user.Username()
	if password, ok := user.Password(); ok {
		t.refuse("gives a password, and so does broker; keep one", "password_file", "password_env")
		l.config.MQTT.Password = newSecret(password)
		if user.Username() == "" {
			t.errorf("broker", "broker has a password but no user name, and MQTT sends no password without one")
		}
	}
}
