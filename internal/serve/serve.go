// Package serve runs the agent's HTTP servers, none of whose troubles may stop the rules.
package serve

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 32
	retryPeriod    = 5 * time.Second
	// stopGrace lets the answer to a command that is already saved reach its sender.
	stopGrace = time.Second
)

// Start serves handler until stop is called. It has tried to listen by the time it returns, and after a failure keeps
// trying: at boot an address may not be assigned yet, or a disk not writable.
func Start(listen func() (net.Listener, error), handler http.Handler, logger *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       5 * time.Second,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	stopping, done := make(chan struct{}), make(chan struct{})
	listener, err := listen()
	go func() {
		defer close(done)
		for reported := ""; ; listener, err = listen() {
			if err == nil {
				err = server.Serve(netutil.LimitListener(listener, maxConnections))
			}
			if !errors.Is(err, http.ErrServerClosed) && err.Error() != reported {
				reported = err.Error()
				logger.Error("cannot listen; the rules run on, and it will be tried again", "error", err)
			}
			select {
			case <-stopping:
				return
			case <-time.After(retryPeriod):
			}
		}
	}()
	return func() {
		close(stopping)
		ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		<-done
	}
}
