package snapshot

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"binrelay/shared/catalog"
	"binrelay/shared/config"
)

// sealer encrypts the keys that a snapshot stores, since a transform may hash them in the messages.
// Without hashing.key no key column is hidden, and the zero sealer changes nothing.
type sealer struct{ aead cipher.AEAD }

// place is the part of a snapshot that has keys or other values, or that is wrong without them.
type place struct {
	Cursor [][]byte   `json:"cursor,omitempty"`
	AtEnd  bool       `json:"at_end,omitempty"`
	Owed   [][][]byte `json:"owed,omitempty"`
	Where  string     `json:"where,omitempty"`
}

func newSealer(secret config.Secret) (sealer, error) {
	if secret == "" {
		return sealer{}, nil
	}
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "binrelay snapshot cursor", 32)
	if err != nil {
		return sealer{}, fmt.Errorf("derive a key from hashing.key: %w", err)
	}
	block, _ := aes.NewCipher(key) // it fails only for a key of another size
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

func (s sealer) seal(snapshot *catalog.Snapshot) {
	if s.aead == nil || snapshot.Cursor == nil && snapshot.Owed == nil && snapshot.Where == "" {
		return
	}
	text, _ := json.Marshal(place{snapshot.Cursor, snapshot.AtEnd, snapshot.Owed, snapshot.Where}) // only bytes
	snapshot.Cursor, snapshot.AtEnd, snapshot.Owed, snapshot.Where, snapshot.Sealed = nil, false, nil, "", s.aead.Seal(nil, nil, text, nil)
}

// unseal returns false if another key has sealed the snapshot, which then stands at its first row.
func (s sealer) unseal(snapshot *catalog.Snapshot) bool {
	sealed := snapshot.Sealed
	snapshot.Sealed = nil
	if sealed == nil || s.aead == nil {
		return sealed == nil
	}
	var p place
	text, err := s.aead.Open(nil, nil, sealed, nil)
	if err != nil || json.Unmarshal(text, &p) != nil {
		return false
	}
	snapshot.Cursor, snapshot.AtEnd, snapshot.Owed, snapshot.Where = p.Cursor, p.AtEnd, p.Owed, p.Where
	return true
}
