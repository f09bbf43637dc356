package testkit

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// Browser is one page in headless Chromium. It is driven through a pair of pipes, and can reach only loopback.
type Browser struct {
	// Requests lists every URL that the page has asked for, and Problems its errors, blocked resources and dialogs.
	Requests, Problems []string

	t        testing.TB
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	loaded   bool
}

// arguments are those of a DevTools command.
type arguments map[string]any

type devToolsMessage struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

// StartBrowser starts the chromium that is on PATH.
func StartBrowser(t testing.TB) *Browser {
	t.Helper()
	cmd := exec.Command(Tool(t, "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+ShortDir(t),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--hide-scrollbars", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		// Chromium refuses to start as root without this.
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	Must(t, err)
	answers, theirAnswers, err := os.Pipe()
	Must(t, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	log := new(Log)
	log.showOnFailure(t, "chromium")
	process := startProcess(t, cmd, log)
	t.Cleanup(func() {
		process.end(t, syscall.SIGTERM)
		_, _ = commands.Close(), answers.Close()
	})
	_, _ = theirCommands.Close(), theirAnswers.Close()

	b := &Browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	var page struct{ TargetID, SessionID string }
	b.call("Target.createTarget", arguments{"url": "about:blank"}, &page)
	b.call("Target.attachToTarget", arguments{"targetId": page.TargetID, "flatten": true}, &page)
	b.session = page.SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(domain+".enable", arguments{}, nil)
	}
	return b
}

// Open loads a URL in a window of the given size, and waits for it.
func (b *Browser) Open(url string, width, height int) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", arguments{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.Requests, b.Problems, b.loaded = nil, nil, false
	var result struct{ ErrorText string }
	if b.call("Page.navigate", arguments{"url": url}, &result); result.ErrorText != "" {
		b.t.Fatalf("opening %s: %s", url, result.ErrorText)
	}
	for !b.loaded {
		b.receive()
	}
}

// Eval evaluates JavaScript in the page, whatever its security policy, and decodes the value into result.
func (b *Browser) Eval(script string, result any) {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	if b.call("Runtime.evaluate", arguments{"expression": script, "returnByValue": true}, &answer); answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", script, answer.ExceptionDetails)
	}
	Must(b.t, json.Unmarshal(answer.Result.Value, result))
}

// Screenshot returns the window as a PNG.
func (b *Browser) Screenshot() []byte {
	b.t.Helper()
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", arguments{}, &picture)
	return picture.Data
}

func (b *Browser) send(method string, params arguments) (id int) {
	b.t.Helper()
	b.lastID++
	command := arguments{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	encoded, err := json.Marshal(command)
	Must(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	Must(b.t, err)
	return b.lastID
}

func (b *Browser) call(method string, params arguments, result any) {
	b.t.Helper()
	id := b.send(method, params)
	message := b.receive()
	for message.ID != id {
		message = b.receive()
	}
	if message.Error != nil {
		b.t.Fatalf("%s: %s", method, message.Error)
	}
	if result != nil {
		Must(b.t, json.Unmarshal(message.Result, result))
	}
}

// receive returns the next message, having noted what it says about the page.
func (b *Browser) receive() devToolsMessage {
	b.t.Helper()
	Must(b.t, b.answers.SetReadDeadline(time.Now().Add(Patience)))
	encoded, err := b.reader.ReadBytes(0)
	Must(b.t, err)
	var message devToolsMessage
	Must(b.t, json.Unmarshal(encoded[:len(encoded)-1], &message))
	switch message.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		var event struct{ Request struct{ URL string } }
		Must(b.t, json.Unmarshal(message.Params, &event))
		b.Requests = append(b.Requests, event.Request.URL)
	case "Page.javascriptDialogOpening":
		b.send("Page.handleJavaScriptDialog", arguments{"accept": false})
		fallthrough
	case "Log.entryAdded", "Runtime.exceptionThrown":
		b.Problems = append(b.Problems, string(message.Params))
	}
	return message
}
