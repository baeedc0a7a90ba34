// Package transforms_test filters rows and hides columns between real servers.
package transforms_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// hashingKey contains the text that no command may print.
const hashingKey = fixture.Secret + "-0123456789abcdef"

// newFixture has one partition for each topic, the hashing key, and the entries of transforms.
func newFixture(t *testing.T, entries string) *fixture.Pipeline {
	t.Helper()
	t.Parallel()
	return configured(fixture.New(t), entries)
}

func configured(f *fixture.Pipeline, entries string) *fixture.Pipeline {
	f.T.Helper()
	f.Configure("{topics: {partitions: 1}, hashing: {key: " + hashingKey + "}, transforms: [" + entries + "]}")
	return f
}

func hashOf(text string) string {
	mac := hmac.New(sha256.New, []byte(hashingKey))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// shown is a hash as fixture.Message shows it.
func shown(text string) string { return hashOf(text)[:40] }
