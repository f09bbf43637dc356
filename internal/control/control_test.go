package control

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"edgecep/detect"
	"edgecep/internal/status"
	"edgecep/internal/status/statustest"
)

var quiet = slog.New(slog.DiscardHandler)

func TestClientAndServer(t *testing.T) {
	folder := t.TempDir()
	if runtime.GOOS == "linux" {
		folder = filepath.Join(folder, strings.Repeat("deep/", 40))
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, client, source := t.Context(), Client{Socket: filepath.Join(folder, "s")}, statustest.New(2000)
	source.Raise("a&b", detect.Warning)
	stop := Start(client.Socket, source, quiet)

	if info, err := os.Stat(client.Socket); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	if report, err := client.Report(ctx, status.Query{Device: "a&*", Limit: 5}); err != nil || len(report.Alarms) != 1 || len(report.Devices) != 0 {
		t.Errorf("the narrowed report is %+v, %v", report, err)
	}
	var text strings.Builder
	var whole status.Report
	if err := errors.Join(client.CopyReport(ctx, status.Query{}, &text), json.Unmarshal([]byte(text.String()), &whole)); err != nil || len(whole.Devices) != 2000 {
		t.Errorf("the whole report has %d devices, %v", len(whole.Devices), err)
	}
	if result, err := client.Execute(ctx, status.Command{Action: status.ActionAck, Rule: "*"}); err != nil || result.Count != 1 {
		t.Errorf("ack gave %+v, %v", result, err)
	}
	if _, err := client.Execute(ctx, status.Command{Action: status.ActionAck, Rule: "x"}); err == nil || !strings.HasPrefix(err.Error(), "no rule matches") {
		t.Errorf("ack of no rule gave %v", err)
	}
	if err := client.SetLogLevel(ctx, slog.LevelDebug); err != nil {
		t.Error(err)
	}

	stop()
	source.Lock()
	defer source.Unlock()
	if source.Level != slog.LevelDebug {
		t.Errorf("the log level is %v", source.Level)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
	if _, err := client.Report(ctx, status.Query{}); !errors.Is(err, ErrNotRunning) {
		t.Errorf("a stopped agent gave %v", err)
	}
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	first, err := listen(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := listen(path); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("over a live socket: %v", err)
	}

	first.(socket).Listener.(*net.UnixListener).Close() // As a kill leaves it.
	if _, err := (Client{Socket: path}).Report(t.Context(), status.Query{}); !errors.Is(err, ErrNotRunning) {
		t.Errorf("asking a stale socket: %v", err)
	}
	second, err := listen(path)
	if err != nil {
		t.Fatalf("over a stale socket: %v", err)
	}
	second.Close()

	if err := os.WriteFile(path, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	Start(path, statustest.New(0), quiet)()
	if kept, _ := os.ReadFile(path); string(kept) != "precious" {
		t.Errorf("the file in the socket's place now holds %q", kept)
	}
}

func TestMessages(t *testing.T) {
	for _, test := range []struct {
		payload  string
		retained bool
		want     string
		applied  bool
	}{
		{payload: `{"id": 7, "command": "ack", "rule": "*"}`, want: `{"id":7,"ok":true,"count":1,"text":"done"}`, applied: true},
		{payload: `{"command": "ack", "rule": "*"}`, retained: true},
		{payload: ``},
		{payload: `{"id": "a", "command": "ack", "rule": "*", "kye": "b"}`, want: `unknown field \"kye\"`},
		{payload: `{"command": "ack", "rule": "*"} {"command": "forget"}`, want: `text after it`},
		{payload: `{"id": "a", "command": "forget"}`, want: `{"id":"a","ok":false,"error":"forget needs a device"}`},
		{payload: `ack overheat`, want: `a command is one JSON object`},
	} {
		applied := false
		reply := HandleMessage(test.payload, test.retained, func(status.Command) (status.Result, error) {
			applied = true
			return status.Result{Count: 1, Text: "done"}, nil
		})
		if applied != test.applied || (reply == nil) != (test.want == "") || !strings.Contains(string(reply), test.want) {
			t.Errorf("%s: applied %v, replied %s", test.payload, applied, reply)
		}
	}
}
