package treat

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// Hasher writes the HMAC-SHA-256 of a text in lower-case hex. It is not safe for concurrent use.
type Hasher struct {
	mac hash.Hash
	sum [sha256.Size]byte
}

// NewHasher takes hashing.key.
func NewHasher(key string) *Hasher { return &Hasher{mac: hmac.New(sha256.New, []byte(key))} }

// Append appends the text's hash.
func (h *Hasher) Append(dst, text []byte) []byte {
	h.mac.Reset()
	h.mac.Write(text)
	return hex.AppendEncode(dst, h.mac.Sum(h.sum[:0]))
}
