package treat_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"binrelay/shared/transform/treat"
	"binrelay/tests/assert"
)

func TestAHashIsThatOfRFC4231(t *testing.T) {
	got := treat.NewHasher("Jefe").Append(nil, []byte("what do ya want for nothing?"))
	assert.Equal(t, string(got), "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
}

// There are more texts than the hasher remembers, and each comes several times.
func TestARememberedHashIsNeverAnothers(t *testing.T) {
	hasher, random := treat.NewHasher("key"), rand.New(rand.NewPCG(1, 0))
	for range 30_000 {
		text := []byte(strings.TrimPrefix(fmt.Sprint(random.IntN(100)), "0") + strings.Repeat("x", random.IntN(70)))
		mac := hmac.New(sha256.New, []byte("key"))
		mac.Write(text)
		assert.Equal(t, string(hasher.Append(nil, text)), hex.EncodeToString(mac.Sum(nil)))
	}
}
