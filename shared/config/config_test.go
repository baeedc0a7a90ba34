package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"binrelay/shared/change"
)

func load(t *testing.T, text string, environ ...string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "binrelay.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, environ)
}

func TestFileThenEnvironment(t *testing.T) {
	got, err := load(t, `
name: shop
mysql:
  address: 127.0.0.1:3307
  password: ${PASSWORD}$${KEPT}${UNSET:-x}
redis: {lease: 1d2h}
messages: {max_bytes: 4 MB}
topics:
  partitions: 2
  rules:
    - {tables: 'a\..*', partitions: 12, key: tenant, settings: {retention.ms: -1}}`,
		"PASSWORD=p: #'", "BINRELAY_NAME=other", "BINRELAY_KAFKA_BROKERS=127.0.0.1:1, 127.0.0.1:2",
		`BINRELAY_TABLES_INCLUDE=[ab]\.t\d{1,2},c\.t`, `BINRELAY_TABLES_EXCLUDE=['b\..*']`,
		"BINRELAY_HTTP_LISTEN=127.0.0.1:3", "BINRELAY_REDIS_SERVICE_HOST=from-kubernetes")
	if err != nil {
		t.Fatal(err)
	}
	p := got.Pipelines[0]
	table := change.TableName{Database: "a", Table: "t12"}
	rule := p.Topics.For(table)
	summary := fmt.Sprintln(p.Name, p.MySQL.Address, string(p.MySQL.Password), p.MySQL.Password, p.Kafka.Brokers, time.Duration(p.Redis.Lease),
		p.Messages.MaxBytes, rule.Partitions, rule.Key, rule.Settings, got.HTTP.Listen,
		p.Tables.Captures(table), p.Tables.Captures(change.TableName{Database: "b", Table: "t1"}))
	want := "other [127.0.0.1:3307] p: #'${KEPT}x *** [127.0.0.1:1 127.0.0.1:2] 26h0m0s 4000000 12 [tenant] map[retention.ms:-1] 127.0.0.1:3 true false\n"
	if summary != want {
		t.Errorf("got  %swant %s", summary, want)
	}
}

func TestPipelinesOverlayTheTopLevel(t *testing.T) {
	got, err := load(t, `
pipelines:
  - {name: a, topics: {settings: {x: 1}}}
  - {name: b, mysql: {user: other}}
mysql: {user: canal}
topics: {settings: {y: 2}}`)
	if err != nil {
		t.Fatal(err)
	}
	a, b := got.Pipelines[0], got.Pipelines[1]
	if summary := fmt.Sprintln(a.MySQL.User, a.Topics.Settings, b.MySQL.User, b.Topics.Settings); summary != "canal map[x:1] other map[y:2]\n" {
		t.Error(summary)
	}
}

func TestErrorsNameTheSettingAndHideSecrets(t *testing.T) {
	bomb := "topics:\n  rules:\n    - &r {tables: a, key: [" + strings.Repeat("a,", 1000) + "]}\n" + strings.Repeat("    - *r\n", 1000)
	for _, c := range []struct{ text, environ, want string }{
		{"mysql:\n  pasword: hunter2", "", "binrelay.yaml:2: mysql.pasword: unknown key; did you mean password?"},
		{"mysql: {password:hunter2}", "", "mysql.password: unknown key"},
		{"mysql:\n  password: *hunter2", "", "single quotes"},
		{"mysql:\n  password: [hunter2]", "", "mysql.password: takes a single value"},
		{"mysql:\n  password: !hunter2", "", "mysql.password: begins with ! or &"},
		{"mysql:\n  password: &hunter2", "", "mysql.password: begins with ! or &"},
		{"mysql:\n  password: ${GONE}", "", "GONE is not set"},
		{"mysql:\n  start: 2026-01-31 08:00:00", "", "mysql.start: \"2026-01-31 08:00:00\" is no time with a zone"},
		{"mysql:\n  start: yesterday", "", "none of latest, earliest"},
		{"name: a\nname: b", "", ":2: name: is given twice"},
		{"name: a b", "", "name \"a b\" must be"},
		{"kafka: {delivery: once}", "", "not one of exactly-once, at-least-once"},
		{"redis: {lease: 3}", "", "redis.lease: \"3\" is no duration"},
		{"topics: {partitions: 0}", "", "topics.partitions"},
		{"topics: {prefix: a/b}", "", "topics.prefix"},
		{"topics: {rules: [{topic: t}]}", "", "topics.rules[0].tables is missing"},
		{"messages: {skip: [update]}\ntopics: {rules: [{tables: a, topic: '{row.v}'}]}", "", "messages.skip does not go with {row.COLUMN}"},
		{"topics: {rules: [{tables: a, topic: '{db}'}]}", "", "may use {database}, {table} and {row.COLUMN}"},
		{"topics: {rules: [{tables: a, key: k, drop_columns: K}]}", "", "which the rule drops"},
		{"tables:\n  include:\n    -", "", "tables.include[0]: has no value"},
		{"tables: {include: []}", "", "tables.include is empty"},
		{"{messages: {pack: true}, topics: {settings: {cleanup.policy: compact}}}", "", "messages.pack"},
		{"pipelines: [{name: a}, {name: a}]", "", "two pipelines are named"},
		{"pipelines: [{http: {}}]", "", "pipelines[0].http: unknown key"},
		{"name: a\n---\nname: b", "", "more than one YAML document"},
		{"", "BINRELAY_REDIS_ULR=hunter2", "did you mean BINRELAY_REDIS_URL?"},
		{"", "BINRELAY_TOPICS_MAX=many", "BINRELAY_TOPICS_MAX: \"many\""},
		{strings.Repeat("# padding\n", 110_000), "", "limit of 1 MiB"},
		{bomb, "", "aliases expand"},
	} {
		_, err := load(t, c.text, c.environ)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestStartForms(t *testing.T) {
	const uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	for text, want := range map[string]Start{
		"latest":                               {},
		"earliest":                             {Earliest: true},
		"mysql-bin.000003:4404187722":          {File: "mysql-bin.000003", Offset: 4404187722},
		uuid + ":1-5:7:job:1,\n" + uuid + ":9": {GTIDs: uuid + ":1-5:7:job:1," + uuid + ":9"},
		"0-1-100,1-2-3":                        {GTIDs: "0-1-100,1-2-3"},
		"2026-01-31 00:00:00Z":                 {Time: time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)},
	} {
		var got Start
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %+v (%v), want %+v", text, got, err, want)
		}
	}
}
