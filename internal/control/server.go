// Package control carries operators' requests to an agent: over its Unix socket, as HTTP, and over MQTT.
package control

import (
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"edgecep/internal/serve"
	"edgecep/internal/status"
)

// Start answers on a Unix socket until stop is called, which removes it.
func Start(path string, source status.Source, logger *slog.Logger) (stop func()) {
	s := server{source}
	routes := http.NewServeMux()
	routes.Handle("GET /status", handler(s.status))
	routes.Handle("POST /command", handler(s.command))
	routes.Handle("POST /log-level", handler(s.logLevel))
	return serve.Start(func() (net.Listener, error) { return listen(path) }, routes, logger.With("socket", path))
}

type server struct{ source status.Source }

// handler answers with its error's text, which the Client hands to the operator.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	}
}

func (s server) status(w http.ResponseWriter, r *http.Request) error {
	limit, _ := strconv.Atoi(r.FormValue("limit")) // None is no bound.
	report, err := status.Collect(r.Context(), s.source, status.Query{Device: r.FormValue("device"), Limit: limit})
	if err != nil {
		return err
	}
	// A pager may be reading, at a person's pace.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	return report.WriteJSON(w)
}

func (s server) command(w http.ResponseWriter, r *http.Request) error {
	request, err := readRequest(r.Body)
	if err != nil {
		return err
	}
	result, err := s.source.Execute(r.Context(), request.Command)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(result)
}

func (s server) logLevel(_ http.ResponseWriter, r *http.Request) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(r.FormValue("level"))); err != nil {
		return err
	}
	s.source.SetLogLevel(level)
	return nil
}
