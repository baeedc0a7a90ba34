// Package catalog is a pipeline's state in Kafka: its marks, and its catalog
// of pins and definitions. It says how they are stored, and reads them.
package catalog

import (
	"encoding/json"
	"fmt"

	"binrelay/shared/fault"
)

// version is the format of marks, catalog entries and checkpoints. Raise it
// when an older release would misread them, and keep reading the older ones.
const version = 1

// chainVersion is the format of the marks and links that are written without
// transactions. It counts apart from version, so that the first release refuses
// only the state that it would misread.
const chainVersion = 101

type envelope[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// Seal encodes a value for storing, with the format version.
func Seal[T any](value T) []byte { return sealAs(version, value) }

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
	if outer.Version > version && outer.Version != chainVersion {
		return value, fault.Permanentf("format version %d is newer than this release's %d; upgrade binrelay", outer.Version, version)
	}
	if err := json.Unmarshal(outer.Value, &value); err != nil {
		return value, fmt.Errorf("not written by binrelay: %w", err)
	}
	return value, nil
}
