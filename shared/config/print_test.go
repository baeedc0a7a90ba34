package config

import (
	"io"
	"reflect"
	"strings"
	"testing"
)

func TestPrintedSettingsLoadAgain(t *testing.T) {
	const address = "canal.instance.master.address=127.0.0.1:1\n"
	secrets := []string{
		"BINRELAY_MYSQL_PASSWORD=hunter2", "BINRELAY_REDIS_URL=redis://:hunter2@127.0.0.1:1/0", "BINRELAY_FUNCTIONS_TOKEN=hunter2",
		"BINRELAY_KAFKA_SASL_PASSWORD=hunter2", "BINRELAY_KAFKA_SASL_USER=true", "BINRELAY_KAFKA_SASL_MECHANISM=PLAIN",
	}
	yamlFile := func(text string) string { return folder(t, map[string]string{"f": text}) + "/f" }
	for _, path := range []string{
		"",
		sampleConf,
		folder(t, map[string]string{
			canalServerFile:         "canal.zkServers=127.0.0.1:1\ncanal.metrics.pull.port=2",
			"a/instance.properties": address + "canal.mq.dynamicTopic=shop, .*\\\\.t\\\\d{1,2}\ncanal.instance.filter.rows=true",
			"b/instance.properties": address + "canal.mq.partitionHash=.*:pk",
		}),
		yamlFile(`
mysql: {user: '$${a} $$${b} ${', start: 'after:b.000001:9@127.0.0.1:1', timeout: 90s, tls: {enabled: false, verify: ca}}
topics: {prefix: '007', settings: {retention.ms: -1, x: ''}, rules: [{tables: ['a: b', '#'], key: ['null', '~']}]}
messages: {format: maxwell, max_bytes: 4MB, maxwell: {ddl: true, include: [gtid]}}
audit: {schedule: off, schedules: {idle: '@daily'}, apply: [true, misrouted], settle: 0s, grace: 1h30m}
log: {format: json}`),
	} {
		want, err := Load(path, secrets)
		if err != nil {
			t.Fatal(err)
		}
		for i := range want.Pipelines {
			want.Pipelines[i].Messages.maxBytesGiven = true // defaults are printed too
		}
		for _, write := range []func(io.Writer) error{want.WriteYAML, want.WriteJSON} {
			var printed strings.Builder
			if err := write(&printed); err != nil || strings.Contains(printed.String(), "hunter2") {
				t.Fatalf("%v in:\n%s", err, &printed)
			}
			if _, err := load(t, printed.String()); err != nil {
				t.Fatalf("without the secrets: %v in:\n%s", err, &printed)
			}
			got, err := load(t, printed.String(), secrets...)
			got.Notices = want.Notices
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%v\n got %+v\nwant %+v\nfrom:\n%s", err, got, want, &printed)
			}
		}
	}
}

func TestRedisURLIsShownWithoutPasswords(t *testing.T) {
	for url, want := range map[string]string{
		"redis://127.0.0.1:1/0":                          "url: redis://127.0.0.1:1/0\n",
		"redis://127.0.0.1:1/0?password=hunter2&db=1":    "password=***&db=1",
		"redis://:hunter2/x@127.0.0.1:1":                 "'***'",
		"127.0.0.1:hunter2":                              "'***'",
		"redis://127.0.0.1:1?sentinel_password=hunter2x": "password=***",
	} {
		var printed strings.Builder
		loaded, err := Load("", []string{"BINRELAY_REDIS_URL=" + url})
		if err != nil || loaded.WriteYAML(&printed) != nil || !strings.Contains(printed.String(), want) || strings.Contains(printed.String(), "hunter2") {
			t.Errorf("%s: %v, want %q in:\n%s", url, err, want, &printed)
		}
	}
}
