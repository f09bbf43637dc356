package demo

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

// watchTemp gives the demo a temporary folder of its own, which must be empty when the test ends.
func watchTemp(t *testing.T) {
	folder := testkit.ShortDir(t)
	t.Setenv("TMPDIR", folder)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("the demo left %v behind", left)
		}
	})
}

func TestStoryThenStay(t *testing.T) {
	watchTemp(t)
	var out testkit.Log
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	done := make(chan error, 1)
	go func() { done <- Run(ctx, Options{Out: &out, Log: t.Output(), Stay: true, Program: "edgecep"}) }()
	waitFor := func(pattern string) (found []string) {
		t.Helper()
		wanted := regexp.MustCompile(pattern)
		testkit.WaitFor(t, pattern, func() bool {
			if len(done) > 0 {
				t.Fatalf("the demo ended with %v, having said:\n%s", <-done, &out)
			}
			found = wanted.FindStringSubmatch(out.String())
			return found != nil
		})
		return found
	}

	waitFor(`85.2\n +ALERT .*boiler-1.*\n +its readings: 81.5, 83, 85.2\n.* 72\n +RESOLVED .*boiler-1`)
	waitFor(`2.8\n +ALERT .*pump-1.*\n +its readings: 2.9, 2.8\n`)
	waitFor(`The agent stops.*\n.* 88\n +The agent starts again.\n +ALERT .*boiler-2.*\n +its readings: 84, 86.5, 88\n`)
	broker := testkit.Broker{Address: waitFor(`init --broker tcp://(\S+)`)[1]}
	page := waitFor(`status page is at (http://\S+/)`)[1]

	client := broker.Connect(t, "sensors/#")
	client.WaitMessage("sensors/freezer-1/telemetry", "temperature")
	client.Publish("sensors/mine/telemetry", `{"voltage": 2.1}`)
	client.Publish("sensors/mine/telemetry", `{"voltage": 2.2}`)
	waitFor(`ALERT .*mine`)
	response, err := http.Get(page)
	testkit.Must(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), "<bdi>boiler-2</bdi> · overheat") {
		t.Errorf("the page does not show the alarm:\n%s", body)
	}

	interrupt()
	testkit.Must(t, <-done)
	if conn, err := net.Dial("tcp", broker.Address); err == nil {
		conn.Close()
		t.Error("the broker still listens")
	}
}

func TestEndsByItselfOrWhenInterrupted(t *testing.T) {
	watchTemp(t)
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	for ctx, alerts := range map[context.Context]int{t.Context(): 3, interrupted: 0} {
		var out testkit.Log
		if err := Run(ctx, Options{Out: &out, Log: t.Output()}); err != nil || strings.Count(out.String(), "ALERT") != alerts {
			t.Errorf("want %d alerts; the demo ended with %v, having said:\n%s", alerts, err, &out)
		}
	}
}
