package protocol

import (
	"errors"

	"binrelay/shared/change"
)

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
