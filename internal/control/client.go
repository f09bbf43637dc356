package control

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"edgecep/internal/status"
)

// answerTimeout covers a commit on a slow card.
const answerTimeout = 30 * time.Second

// ErrNotRunning means that nothing listens on the socket, so nothing was asked.
var ErrNotRunning = errors.New("the agent is not running")

// Client asks a running agent.
type Client struct{ Socket string }

// Report reads a report whose lists are short enough to hold.
func (c Client) Report(ctx context.Context, query status.Query) (*status.Report, error) {
	report := new(status.Report)
	return report, c.ask(ctx, http.MethodGet, statusPath(query), nil, decodeInto(report))
}

// CopyReport writes a report's JSON to w as it arrives.
func (c Client) CopyReport(ctx context.Context, query status.Query, w io.Writer) error {
	return c.ask(ctx, http.MethodGet, statusPath(query), nil, func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	})
}

// Execute returns once the agent has applied and saved the command.
func (c Client) Execute(ctx context.Context, command status.Command) (result status.Result, err error) {
	body, err := json.Marshal(command)
	if err == nil {
		err = c.ask(ctx, http.MethodPost, "/command", body, decodeInto(&result))
	}
	return result, err
}

// SetLogLevel changes the agent's log level.
func (c Client) SetLogLevel(ctx context.Context, level slog.Level) error {
	path := "/log-level?level=" + url.QueryEscape(level.String())
	return c.ask(ctx, http.MethodPost, path, nil, func(io.Reader) error { return nil })
}

func statusPath(query status.Query) string {
	return "/status?" + url.Values{"device": {query.Device}, "limit": {strconv.Itoa(query.Limit)}}.Encode()
}

func decodeInto[T any](value *T) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(body).Decode(value) }
}

// ask makes one request by hand, which keeps http.Transport out of the binary.
func (c Client) ask(ctx context.Context, method, path string, body []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://edgecep"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	conn, err := dial(ctx, c.Socket)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%w: nothing listens on %s", ErrNotRunning, c.Socket)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s is only for the agent's user and root; try sudo", c.Socket)
	case err != nil:
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	if err := request.Write(conn); err != nil {
		return fmt.Errorf("cannot ask the agent: %w", err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return fmt.Errorf("the agent did not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return errors.New(strings.TrimSpace(string(text)))
	}
	_ = conn.SetDeadline(time.Time{})
	return read(response.Body)
}
