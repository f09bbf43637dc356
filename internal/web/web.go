// Package web is the optional, read-only HTTP listener: a status page, Prometheus metrics and a health check.
package web

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"edgecep/internal/serve"
	"edgecep/internal/status"
)

// answerTimeout is how long the agent's loop may take before it is called stuck.
const answerTimeout = 10 * time.Second

// Start serves on HOST:PORT until stop is called.
func Start(address string, source status.Inspector, logger *slog.Logger) (stop func()) {
	logger = logger.With("http", address)
	return serve.Start(func() (net.Listener, error) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			logger.Info("serving the status page", "url", "http://"+listener.Addr().String()+"/")
		}
		return listener, err
	}, routes(source), logger)
}

func routes(source status.Inspector) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", view{source, "text/html", writePage})
	mux.Handle("GET /metrics", view{source, "text/plain; version=0.0.4", writeMetrics})
	mux.Handle("GET /healthz", view{source, "text/plain", writeHealth})
	return mux
}

// view is one path. Its function writes nothing before it has what it needs, so that its error can be the answer.
type view struct {
	source      status.Inspector
	contentType string
	write       func(out *bufio.Writer, r *http.Request, source status.Inspector) error
}

func (v view) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeoutCause(r.Context(), answerTimeout, fmt.Errorf("the agent has not answered in %s", answerTimeout))
	defer cancel()
	header := w.Header()
	header.Set("Content-Type", v.contentType+"; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'")
	out := bufio.NewWriter(w)
	if err := v.write(out, r.WithContext(ctx), v.source); err != nil {
		http.Error(w, cmp.Or(context.Cause(ctx), err).Error(), http.StatusServiceUnavailable)
		return
	}
	_ = out.Flush() // Nobody is left to tell.
}

func writeHealth(out *bufio.Writer, r *http.Request, source status.Inspector) error {
	overview, err := status.ReadOverview(r.Context(), source)
	if err != nil {
		return err
	}
	if problems := overview.Problems(); len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	fmt.Fprintln(out, "ok")
	return nil
}
