// Package catalog is a pipeline's state in Kafka: its marks, and its catalog
// of pins and definitions. It says how they are stored, and reads them.
package catalog

import (
	"encoding/json"
	"fmt"

	"binrelay/shared/fault"
)

// The formats of marks, catalog entries and checkpoints. A value is stored under the
// oldest version that reads it right, so an older release refuses only what it would misread.
const (
	firstVersion = 1
	// secondVersion added shared values, and the marks and links that are written without transactions.
	secondVersion = 2
	// thirdVersion added the checkpoint that is the state of record, the pins of routed tables, and the mark of a paused pipeline.
	thirdVersion = 3
	// version is the newest that this release reads.
	version = thirdVersion
)

type envelope[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// Seal encodes a value for storing, with the format version.
func Seal[T any](value T) []byte { return sealAs(firstVersion, value) }

// SealRecord is Seal for a checkpoint that is the state of record, which an older release would take for a copy
// and overwrite, or that is paused, which it would send on from.
func SealRecord[T any](value T) []byte { return sealAs(thirdVersion, value) }

func sealAs[T any](format int, value T) []byte {
	sealed, err := json.Marshal(envelope[T]{format, value})
	if err != nil {
		panic(fmt.Sprintf("%T cannot be stored: %v", value, err)) // a fault of the type, not of any input
	}
	return sealed
}

// Unseal decodes what Seal made. Only a newer format is a permanent error.
func Unseal[T any](sealed []byte) (T, error) {
	var value T
	var outer envelope[json.RawMessage]
	if err := json.Unmarshal(sealed, &outer); err != nil {
		return value, fmt.Errorf("not written by binrelay: %w", err)
	}
	if outer.Version > version {
		return value, fault.Permanentf("format version %d is newer than this release's %d; upgrade binrelay", outer.Version, version)
	}
	switch err := json.Unmarshal(outer.Value, &value); {
	case err != nil && outer.Version > firstVersion:
		// A later release may store more kinds of value under a version that we know.
		return value, fault.Permanentf("this release does not know such a value of format version %d (%w); upgrade binrelay", outer.Version, err)
	case err != nil:
		return value, fmt.Errorf("not written by binrelay: %w", err)
	}
	return value, nil
}
