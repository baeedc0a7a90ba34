package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTombstonesAreRefusedWhereTheyCannotErase(t *testing.T) {
	for text, want := range map[string]string{
		"messages: {format: maxwell}":                                     "",
		"messages: {pack: true}":                                          "set messages.pack: false",
		"messages: {skip: [delete]}":                                      "out of messages.skip",
		"messages: {format: maxwell, maxwell: {partition_by: thread_id}}": "maxwell:thread_id spreads them",
		"messages: {format: debezium, debezium: {omit_tombstones: true}}": "contradicts",
		"topics: {rules: [{tables: a, hash: 'maxwell:random'}]}":          "maxwell:random spreads them",
		"topics: {rules: [{tables: a, columns: [b], partial_key: true}]}": "send the whole primary key",
		"rocketmq: {name_servers: [127.0.0.1:9876]}":                      "does not compact",
		"dispatch: {topic: central}":                                      "dispatch.topic",
	} {
		if _, err := load(t, text, "BINRELAY_MESSAGES_TOMBSTONES=true"); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestUnusedSectionsNeedNoSecrets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "binrelay.yaml")
	const text = `
mysql: {password: '${UNSET}'}
transforms: [{tables: a, hash: [email]}]
hashing: {key_file: /nowhere}
pipelines: [{name: a, redis: {url: '${UNSET}'}, functions: {token: '${TOKEN}'}}]`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	unused, environ := []string{"mysql", "redis", "apply", "transforms", "hashing"}, []string{"BINRELAY_APPLY_PASSWORD_FILE=/nowhere"}
	if _, err := LoadWithout(path, environ, unused); err == nil || !strings.Contains(err.Error(), "TOKEN is not set") {
		t.Errorf("without a secret that is used: %v", err)
	}
	if got, err := LoadWithout(path, append(environ, "TOKEN=t"), unused); err != nil || got.Pipelines[0].Functions.Token != "t" {
		t.Errorf("got %v", err)
	}
}
