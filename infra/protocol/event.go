// Package protocol is what a relay and its functions agree on: the CloudEvents
// that carry calls, and the forms of their answers. docs/protocol.md describes it.
package protocol

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"binrelay/shared/change"
)

// Type is a CloudEvent's type. It ends in the version of its data's schema.
type Type string

// The calls.
const (
	Peek      Type = "binrelay.route.peek.v1"
	Fence     Type = "binrelay.route.fence.v1"
	Catalog   Type = "binrelay.route.catalog.v1"
	Commit    Type = "binrelay.route.commit.v1"
	Provision Type = "binrelay.ddl.provision.v1"
	PutPart   Type = "binrelay.part.put.v1"
	GetPart   Type = "binrelay.part.get.v1"
)

// Answer is the type of the event that answers this one.
func (t Type) Answer() Type { return Type(strings.Replace(string(t), ".v1", ".answer.v1", 1)) }

// The media types of an event's data.
const (
	JSONMedia    = "application/json"
	BatchMedia   = "application/vnd.binrelay.batch"
	PartMedia    = "application/octet-stream"
	PartsMedia   = "application/vnd.binrelay.parts+json"
	ProblemMedia = "application/problem+json"
)

// TokenHeader carries functions.token, without "Bearer", in a call whose header Authorization has a signature for AWS.
const TokenHeader = "Binrelay-Token"

// SpecVersion is the version of CloudEvents that we speak.
const SpecVersion = "1.0"

// Event holds a CloudEvent's attributes. Its JSON form is that of the structured mode.
type Event struct {
	SpecVersion string `json:"specversion"`
	ID          string `json:"id"`
	Source      string `json:"source"`
	Type        Type   `json:"type"`
	// Subject names the pipeline. It may be empty for a host that has only one.
	Subject string `json:"subject"`
	// Rules, if set, is the caller's [Fingerprint].
	Rules Fingerprint `json:"rules"`
	// MaxBody, if set, is the caller's functions.max_body, in decimal.
	MaxBody string `json:"maxbody"`
}

// Data is what an event carries.
type Data struct {
	Media string
	Bytes []byte
}

// Problem is the body of every answer but 200 and 409, as in RFC 9457.
type Problem struct {
	// Type is set for the faults that a relay answers otherwise than by their status.
	Type   string `json:"type,omitempty"`
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (e *Event) headers() map[string]*string {
	return map[string]*string{
		"Ce-Specversion": &e.SpecVersion, "Ce-Id": &e.ID, "Ce-Source": &e.Source, "Ce-Type": (*string)(&e.Type),
		"Ce-Subject": &e.Subject, "Ce-Rules": (*string)(&e.Rules), "Ce-Maxbody": &e.MaxBody,
	}
}

// Header gives the event in the binary mode. Its attributes must need no escaping.
func (e Event) Header(media string) http.Header {
	header := http.Header{}
	if media != "" {
		header.Set("Content-Type", media)
	}
	for name, value := range e.headers() {
		if *value != "" {
			header.Set(name, *value)
		}
	}
	return header
}

// EventOf reads an event in the binary mode.
func EventOf(header http.Header) Event {
	var e Event
	for name, value := range e.headers() {
		*value = header.Get(name)
		// Senders may percent-encode, and many do not.
		if decoded, err := url.PathUnescape(*value); err == nil {
			*value = decoded
		}
	}
	return e
}

var problemTypes = map[string]error{
	"urn:binrelay:too-slow":     change.ErrTooSlow,
	"urn:binrelay:snapshot-row": change.ErrSnapshotRow,
}

// ProblemType returns the Problem.Type for a handler's error, which is empty for most.
func ProblemType(err error) string {
	for name, cause := range problemTypes {
		if errors.Is(err, cause) {
			return name
		}
	}
	return ""
}

// Err returns the detail as an error, which errors.Is takes for the one that the handler gave.
func (p Problem) Err() error { return problemError{p.Detail, problemTypes[p.Type]} }

type problemError struct {
	detail string
	cause  error
}

func (e problemError) Error() string { return e.detail }
func (e problemError) Unwrap() error { return e.cause }
