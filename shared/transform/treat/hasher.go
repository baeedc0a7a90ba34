package treat

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"hash/maphash"
)

// Hasher writes the HMAC-SHA-256 of a text in lower-case hex. It is not safe for concurrent use.
type Hasher struct {
	mac hash.Hash
	sum [sha256.Size]byte
	// recent saves a hash where a value comes again, as in the two rows of an update or in a
	// foreign key. Without the CPU's SHA instructions, a hash costs a fifth of a whole row.
	recent [2048]hashed
	seed   maphash.Seed
}

// hashed is a short text and its hash, in two cache lines. It is unused while size is 0.
type hashed struct {
	size uint8
	text [63]byte
	hex  [hashLength]byte
}

// NewHasher takes hashing.key.
func NewHasher(key string) *Hasher {
	return &Hasher{mac: hmac.New(sha256.New, []byte(key)), seed: maphash.MakeSeed()}
}

// Append appends the text's hash.
func (h *Hasher) Append(dst, text []byte) []byte {
	if len(text) == 0 || len(text) > len(hashed{}.text) {
		return hex.AppendEncode(dst, h.compute(text))
	}
	slot := &h.recent[maphash.Bytes(h.seed, text)%uint64(len(h.recent))]
	if !bytes.Equal(slot.text[:slot.size], text) {
		slot.size = uint8(copy(slot.text[:], text))
		hex.Encode(slot.hex[:], h.compute(text))
	}
	return append(dst, slot.hex[:]...)
}

func (h *Hasher) compute(text []byte) []byte {
	h.mac.Reset()
	h.mac.Write(text)
	return h.mac.Sum(h.sum[:0])
}
