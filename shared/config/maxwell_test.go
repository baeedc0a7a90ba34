package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// maxwellConf makes a file that holds the least that loads, from line 3 on followed by the given lines.
func maxwellConf(t *testing.T, lines string) string {
	t.Helper()
	return filepath.Join(folder(t, map[string]string{maxwellFile: "producer=kafka\nkafka.bootstrap.servers=127.0.0.1:9092\n" + lines}), maxwellFile)
}

func TestMaxwellsSettings(t *testing.T) {
	path := maxwellConf(t, `host=127.0.0.1
port: 3307
user=reader
password=a${b} #c
env_config_prefix=MW_
schema_database=state
kafka_topic=cdc_%{database}.%{table}
producer_partition_by=column
producer_partition_columns=name, absent
producer_partition_by_fallback=table
kafka_partition_hash=murmur3
kafka_key_format=array
output_binlog_position=true
output_server_id=true # no comment to Maxwell
output_ddl=TRUE
exclude_columns=card
filter=exclude: shop.log, include: shop.log, blacklist: *.tmp
jdbc_options=useSSL=true&serverTimezone=Asia/Shanghai
kafka.acks=1
metrics_type=jmx
fliter=x`)
	p, notices := mustLoad(t, filepath.Dir(path), "MW_CLIENT_ID=eu west")
	rule := p.Topics.For(tableNamed("Shop.t").Name)
	got := fmt.Sprintln(p.Name, p.MySQL.Address, p.MySQL.User, string(p.MySQL.Password), p.MySQL.TLS.On(), p.MySQL.Start, p.Messages.Format, p.Messages.Maxwell,
		rule.TopicNames(tableNamed("Shop.t").Name).Plain, rule.Key, rule.MissingKey, rule.DropColumns, p.Topics.Previous.Hash)
	const want = "eu_west [127.0.0.1:3307] reader a${b} #c true maxwell:state/eu west maxwell {table murmur3 array [position] true false} " +
		"cdc_Shop.t [name absent] skip [card] maxwell-murmur3:table\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	for _, words := range []string{"output_server_id: \"true # no comment to maxwell\" counts as false", "did you mean filter?", "delivery: kafka.acks, metrics_type", "stop Maxwell"} {
		if !strings.Contains(notices, words) || strings.Contains(notices, "a${b}") {
			t.Errorf("want %q in:\n%s", words, notices)
		}
	}

	loaded, _ := Load(path, []string{"MW_CLIENT_ID=eu west"})
	var saved strings.Builder
	if err := loaded.WriteYAML(&saved); err != nil {
		t.Fatal(err)
	}
	again, err := load(t, saved.String(), "BINRELAY_MYSQL_PASSWORD="+string(p.MySQL.Password))
	if err != nil || len(again.Pipelines[0].Differences(p)) > 0 {
		t.Errorf("%v: the printed settings load otherwise:\n%s", err, &saved)
	}

	p, _ = mustLoad(t, maxwellConf(t, "host=127.0.0.1\nreplication_host=127.0.0.2\nreplication_user=r\nreplication_password=p\nuser=u\npassword=q"))
	if got := fmt.Sprint(p.MySQL.Address, p.MySQL.User, string(p.MySQL.Password), " ", p.MySQL.Start); got != "[127.0.0.2:3306]rp maxwell:maxwell/maxwell@127.0.0.1:3306" {
		t.Errorf("with a replication_host: %s", got)
	}
}

func TestMaxwellsFilter(t *testing.T) {
	tables := strings.Fields("shop.orders shop.order_log shop.items Shop.orders shop2.orders crm.orders maxwell.heartbeats")
	for keys, want := range map[string]string{
		"":                                    "shop.orders shop.order_log shop.items Shop.orders shop2.orders crm.orders",
		"filter=exclude:*.*,include:shop.*":   "shop.orders shop.order_log shop.items",
		"filter=include: shop.*":              "shop.orders shop.order_log shop.items Shop.orders shop2.orders crm.orders",
		"filter=exclude: /shop/.*":            "Shop.orders crm.orders",
		`filter=exclude: /(^c|\\d$)/./s$/`:    "shop.orders shop.order_log shop.items Shop.orders",
		"filter=exclude: /(?i)^shop$/./^ord/": "shop.items shop2.orders crm.orders",
		"filter=exclude: shop.*, include: `shop`./order/, exclude: *.'order_log'": "shop.orders Shop.orders shop2.orders crm.orders",
		"filter=exclude: *.*, exclude: a.b, include: *.items, include: maxwell.*": "shop.items",
		"filter=blacklist: shop.*, exclude: *.*, include: *.orders":               "Shop.orders shop2.orders crm.orders",
		"include_dbs=shop,crm\nexclude_tables=/log/":                              "shop.orders shop.items crm.orders",
		"include_dbs=crm\nfilter=exclude: *.orders":                               "shop.order_log shop.items",
	} {
		p, _ := mustLoad(t, maxwellConf(t, keys))
		var captured []string
		for _, table := range tables {
			if p.Tables.Captures(tableNamed(table).Name) {
				captured = append(captured, table)
			}
		}
		if got := strings.Join(captured, " "); got != want {
			t.Errorf("%s: captures %q, want %q", keys, got, want)
		}
	}
}

func TestWhatOfMaxwellsIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"producer=redis":                         `:3: producer: is "redis"`,
		"kafka.bootstrap.servers=":               "command line",
		"canal.destinations=example":             "has Canal's keys",
		"port=x":                                 ":3: port:",
		"ssl=maybe":                              ":3: ssl:",
		"output_nulls=false":                     "always sends a NULL",
		"output_row_query=true":                  ":3: output_row_query:",
		"output_everything=true":                 "newer Maxwell",
		"javascript=/etc/filter.js":              "transforms",
		"encrypt=data\nsecret_key=hunter2":       "does not encrypt",
		"kafka_topic=t_%{type}":                  "out of order",
		"kafka_topic=t_%{db}":                    ":3: kafka_topic:",
		"output_ddl=true\nddl_kafka_topic=ddl":   ":4: ddl_kafka_topic:",
		"producer_partition_by=column":           "needs producer_partition_columns",
		"producer_partition_by=row":              "not one of database",
		"exclude_columns=/^secret/":              "list the columns",
		"filter='shop.*'":                        "without quotes",
		"filter=exclude: *.*":                    "excludes every table",
		"filter=include: a.b.c = 1":              "where under transforms",
		"filter=exclude: a./^(?!keep)/":          "list the tables",
		"kafka.interceptor.classes=org.Watchful": "Java classes",
	} {
		if _, err := Load(maxwellConf(t, keys), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestAnInstanceFileBesideCanalsOwn(t *testing.T) {
	dir := folder(t, map[string]string{
		canalServerFile:   "canal.serverMode=kafka\ncanal.destinations=example",
		canalInstanceFile: "canal.instance.master.address=127.0.0.1:3307",
	})
	for _, path := range []string{dir, filepath.Join(dir, canalInstanceFile)} {
		if p, notices := mustLoad(t, path); p.Name != "example" || p.MySQL.Address[0] != "127.0.0.1:3307" || !strings.Contains(notices, "only destination") {
			t.Errorf("%s: pipeline %s at %s, with:\n%s", path, p.Name, p.MySQL.Address, notices)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, canalServerFile), []byte("canal.destinations=a,b"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir, nil); err == nil || !strings.Contains(err.Error(), "canal.instance.master.address: is missing") {
		t.Errorf("with two destinations: %v", err)
	}
}
