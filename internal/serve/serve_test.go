package serve

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFailureToListenIsLoggedOnceAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		tries := 0
		stop := Start(func() (net.Listener, error) {
			tries++
			return nil, errors.New("address in use")
		}, http.NotFoundHandler(), slog.New(slog.NewTextHandler(&log, nil)))
		time.Sleep(3*retryPeriod + time.Second)
		stop()
		if tries != 4 || strings.Count(log.String(), "address in use") != 1 {
			t.Errorf("tried %d times and logged:\n%s", tries, &log)
		}
	})
}
