package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"edgecep/internal/testkit"
)

// These give eKuiper the promises that edgecep makes: event time, a checkpoint each second, and alerts kept on disk.
const (
	eKuiperSource = "default:\n  qos: 1\n  server: %q\n  protocolVersion: \"3.1.1\"\n  clientid: ekuiper\n  enableClientSession: true\n"
	eKuiperStream = `CREATE STREAM telemetry () WITH (DATASOURCE="sensors/+/telemetry", FORMAT="json", TIMESTAMP="ts", SHARED="true")`
	eKuiperRule   = `{"id": %q, "sql": %q,
		"actions": [{"mqtt": {"server": %q, "topic": %q, "qos": 1, "sendSingle": true, "enableCache": true,
			"memoryCacheThreshold": 1024, "bufferPageSize": 256, "maxDiskCache": 10240, "resendInterval": "10ms"}}],
		"options": {"isEventTime": true, "lateTolerance": "5s", "qos": 2, "checkpointInterval": "1s"}}`
)

var eKuiperQueries = map[string]string{
	"overheat": `SELECT split_value(meta(topic), "/", 1) AS device, ts, temperature FROM telemetry WHERE temperature > 80
		AND lag(temperature, 1, 0) OVER (PARTITION BY meta(topic)) > 80
		AND lag(temperature, 2, 0) OVER (PARTITION BY meta(topic)) > 80
		AND ts - lag(ts, 2, 0) OVER (PARTITION BY meta(topic)) < 300000`,
	"lowvoltage": `SELECT split_value(meta(topic), "/", 1) AS device, ts, voltage FROM telemetry WHERE voltage < 3.0
		AND ts - lag(ts, 1, 0) OVER (PARTITION BY meta(topic) WHEN voltage < 3.0) < 600000`,
}

// startEKuiper runs the given build from a fresh folder, so that the build's own is not changed.
func startEKuiper(b bench, broker testkit.Broker) int {
	program, err := filepath.Abs(filepath.Join(b.eKuiper, "bin", "kuiperd"))
	testkit.Must(b, err)
	home, address := b.TempDir(), testkit.FreeAddress(b)
	b.configureEKuiper(home, address, broker)
	cmd := exec.Command(program)
	// An empty environment has no KUIPER__ variable to override the addresses.
	cmd.Dir, cmd.Env = home, []string{"KuiperBaseKey=" + home}
	testkit.Must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	testkit.WaitFor(b, "eKuiper to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	b.post("http://"+address+"/streams", fmt.Sprintf(`{"sql": %q}`, eKuiperStream))
	for name, query := range eKuiperQueries {
		b.post("http://"+address+"/rules", fmt.Sprintf(eKuiperRule, name, query, broker.URL(), alertTopics+name))
	}
	b.sleep(3 * time.Second) // it reports a rule as started before it has subscribed
	return cmd.Process.Pid
}

// configureEKuiper moves every address to loopback. As it ships, eKuiper serves all interfaces with no authentication.
func (b bench) configureEKuiper(home, restAddress string, broker testkit.Broker) {
	etc := filepath.Join(home, "etc")
	testkit.Must(b, os.CopyFS(etc, os.DirFS(filepath.Join(b.eKuiper, "etc"))))
	for _, dir := range []string{"data", "log", "plugins"} {
		testkit.Must(b, os.Mkdir(filepath.Join(home, dir), 0o700))
	}
	settings, err := os.ReadFile(filepath.Join(etc, "kuiper.yaml"))
	testkit.Must(b, err)
	host, port, err := net.SplitHostPort(restAddress)
	testkit.Must(b, err)
	_, sourcePort, err := net.SplitHostPort(testkit.FreeAddress(b))
	testkit.Must(b, err)
	for key, value := range map[string]string{
		"ip": host, "restIp": host, "restPort": port, "httpServerIp": host, "httpServerPort": sourcePort,
		"pprof": "false", "prometheus": "false",
	} {
		line := regexp.MustCompile(`(?m)^( +` + key + `:).*`)
		if !line.Match(settings) {
			b.Fatalf("etc/kuiper.yaml has no %s, so eKuiper cannot be kept to loopback", key)
		}
		settings = line.ReplaceAll(settings, []byte("$1 "+value))
	}
	testkit.Must(b, os.WriteFile(filepath.Join(etc, "kuiper.yaml"), settings, 0o600))
	testkit.Must(b, os.WriteFile(filepath.Join(etc, "mqtt_source.yaml"), fmt.Appendf(nil, eKuiperSource, broker.URL()), 0o600))
}

func (b bench) post(url, body string) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	testkit.Must(b, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		b.Fatalf("%s: %s: %s", url, response.Status, answer)
	}
}
