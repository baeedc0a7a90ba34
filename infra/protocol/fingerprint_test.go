package protocol

import (
	"os"
	"path/filepath"
	"testing"

	"binrelay/shared/config"
)

const everyFirstSetting = `
kafka: {delivery: at-least-once}
topics:
  prefix: cdc.
  partitions: 4
  replication: 2
  settings: {retention.ms: 1000}
  create: never
  max: 9
  rules:
    - {tables: ['a\..*', 'b\.t'], topic: '{database}', partitions: 12, replication: 3, settings: {retention.ms: -1}, key: [id], columns: [id, v]}
    - {tables: 'c\..*', drop_columns: card}
messages: {format: canal, values: typed, pack: true, ddl: none, max_bytes: 1MiB, dead_letter_topic: dead}`

// The first release computes these. Its relays and functions refuse a peer that computes others.
func TestReleasedFingerprintsStay(t *testing.T) {
	for text, want := range map[string]Fingerprint{
		"name: defaults":  "topics=9fb9efbf7f2aee36,messages=3de69665c66ce4c3,kafka.delivery=7360f32b6f6944ac",
		everyFirstSetting: "topics=9e149d9ac76a6404,messages=33b6f6487ca9349c,kafka.delivery=091b7f15a9ef3eac",
	} {
		path := filepath.Join(t.TempDir(), "binrelay.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := config.Load(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := FingerprintOf(loaded.Pipelines[0]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
