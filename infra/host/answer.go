package host

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// Answer is a whole HTTP response.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// answerTo wraps data in the event that answers a call.
func answerTo(call protocol.Type, function Function, status int, data protocol.Data) Answer {
	event := protocol.Event{SpecVersion: protocol.SpecVersion, ID: rand.Text(), Source: "/binrelay/" + string(function), Type: call.Answer()}
	return Answer{status, event.Header(data.Media), data.Bytes}
}

// refusalError is a fault of the call, found before a handler saw it.
type refusalError struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusalError{fmt.Errorf(format, args...), status}
}

func malformed(what string, err error) error {
	if errors.Is(err, change.ErrTooLarge) {
		return refuse(http.StatusRequestEntityTooLarge, "%s: %w; docs/protocol.md has the limits, so send less in one call", what, err)
	}
	return refuse(http.StatusBadRequest, "malformed %s: %w; docs/protocol.md has the schema, and a function must be as new as its relay", what, err)
}

// problem tells the caller, by the status, whether calling again can help.
func problem(err error) Answer {
	status := http.StatusServiceUnavailable
	if refusal, refused := errors.AsType[refusalError](err); refused {
		status = refusal.status
	} else if fault.IsPermanent(err) {
		status = http.StatusUnprocessableEntity
	}
	header := http.Header{"Content-Type": {protocol.ProblemMedia}}
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodPost)
	}
	body, _ := json.Marshal(protocol.Problem{Type: protocol.ProblemType(err), Status: status, Title: http.StatusText(status), Detail: err.Error()}) // only text and a number
	return Answer{status, header, body}
}
