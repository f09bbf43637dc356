package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"edgecep/internal/status"
)

const maxRequestBytes = 32 << 10

// request is a command with an id of its sender's choosing, which the reply repeats.
type request struct {
	ID json.RawMessage `json:"id,omitempty"`
	status.Command
}

type reply struct {
	ID    json.RawMessage `json:"id,omitempty"`
	OK    bool            `json:"ok"`
	Error string          `json:"error,omitempty"`
	*status.Result
}

// HandleMessage applies the command in an MQTT message and returns the reply. It returns nil, and does nothing, for an
// empty message or a retained one, which would otherwise be obeyed again at every connection.
func HandleMessage(payload string, retained bool, apply func(status.Command) (status.Result, error)) []byte {
	if retained || payload == "" {
		return nil
	}
	request, err := readRequest(strings.NewReader(payload))
	var result status.Result
	if err == nil {
		result, err = apply(request.Command)
	}
	answer := reply{ID: request.ID, OK: true, Result: &result}
	if err != nil {
		answer = reply{ID: request.ID, Error: err.Error()}
	}
	text, _ := json.Marshal(answer) // The id has been parsed, and nothing else can fail.
	return text
}

// readRequest refuses unknown keys, since a misspelt "key" would widen a command to every key.
func readRequest(body io.Reader) (request, error) {
	var r request
	decoder := json.NewDecoder(io.LimitReader(body, maxRequestBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&r)
	if err == nil && decoder.More() {
		err = errors.New("there is text after it")
	}
	if err != nil {
		return r, fmt.Errorf(`a command is one JSON object of at most %d bytes, such as {"command": "ack", "rule": "overheat"}: %w`,
			maxRequestBytes, err)
	}
	return r, r.Check()
}
