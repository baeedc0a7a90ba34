package protocol

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

const (
	// MaxPartBytes bounds a part, which is one Kafka record.
	MaxPartBytes = 4_000_000
	// MaxWholeBytes bounds data that travels in parts.
	MaxWholeBytes = 512 << 20
	// mostParts leaves room for the whole in parts of the least size.
	mostParts = MaxWholeBytes/config.MinMaxBody + 8
)

// Part says where a function has stored a part.
type Part struct {
	Offset int64 `json:"offset"`
}

// Parts stands in for data that is larger than a body may be. The parts wait in
// Kafka, where any instance finds them, so the call itself stays one atomic step.
type Parts struct {
	Media   string  `json:"media"`
	Bytes   int     `json:"bytes"`
	SHA256  string  `json:"sha256"`
	Offsets []int64 `json:"offsets"`
}

// JSON encodes one of the protocol's values.
func JSON[T any](value T) (Data, error) {
	text, err := json.Marshal(value)
	return Data{JSONMedia, text}, err
}

// Split returns data that fits maxBody as it is. Of other data it stores the parts, and returns their list.
func Split(data Data, maxBody int, put func([]byte) (Part, error)) (Data, error) {
	if len(data.Bytes) <= maxBody {
		return data, nil
	}
	if len(data.Bytes) > MaxWholeBytes {
		return Data{}, fault.Permanentf("a call or its answer has %d bytes, and a function takes at most %d even in parts; "+
			"run the handlers in the relay's process", len(data.Bytes), MaxWholeBytes)
	}
	parts := Parts{Media: data.Media, Bytes: len(data.Bytes), SHA256: checksum(data.Bytes)}
	for chunk := range slices.Chunk(data.Bytes, min(maxBody, MaxPartBytes)) {
		part, err := put(chunk)
		if err != nil {
			return Data{}, err
		}
		parts.Offsets = append(parts.Offsets, part.Offset)
	}
	list, err := JSON(parts)
	return Data{PartsMedia, list.Bytes}, err
}

// ParseParts reads the list that Split made.
func ParseParts(text []byte) (Parts, error) {
	if bytes.Count(text, []byte(",")) > mostParts {
		return Parts{}, fmt.Errorf("a list has at most %d parts", mostParts)
	}
	var parts Parts
	if err := json.Unmarshal(text, &parts); err != nil {
		return Parts{}, err
	}
	if parts.Bytes < 1 || parts.Bytes > MaxWholeBytes || len(parts.Offsets) == 0 || slices.Min(parts.Offsets) < 0 {
		return Parts{}, fmt.Errorf("a list of parts needs their offsets, and from 1 to %d bytes", MaxWholeBytes)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(parts.Offsets)))) < len(parts.Offsets) {
		return Parts{}, errors.New("a list names each of its parts once")
	}
	return parts, nil
}

// Join puts the data together again. If a part was lost, the whole call must be repeated.
func (p Parts) Join(get func(Part) ([]byte, error)) (Data, error) {
	var whole []byte
	for _, offset := range p.Offsets {
		chunk, err := get(Part{offset})
		if err != nil {
			return Data{}, err
		}
		if len(whole)+len(chunk) > p.Bytes {
			whole = nil
			break
		}
		if whole == nil { // Split makes all parts but the last of one size
			whole = make([]byte, 0, min(p.Bytes, len(chunk)*len(p.Offsets)))
		}
		whole = append(whole, chunk...)
	}
	if checksum(whole) != p.SHA256 {
		return Data{}, errors.New("the stored parts are not those that were sent; send them again")
	}
	return Data{p.Media, whole}, nil
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
