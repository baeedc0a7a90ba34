package pipeline_test

import (
	"net/http"
	"strings"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestBadConfigurationExitsWith2(t *testing.T) {
	t.Parallel()
	for settings, words := range map[string][]string{
		`topics: {partitons: 3}`:                              {"topics.partitons", "did you mean partitions?"},
		`tables: {exclude: ['shop\.(']}`:                      {"tables.exclude[0]", "regular expression"},
		`mysql: {time_zone: CST}`:                             {"mysql.time_zone"},
		`redis: {url: 'redis://:hunter2%@127.0.0.1:1/0'}`:     {"redis.url", "percent-encoded"},
		`redis: {url: 'redis://u:12/hunter2@127.0.0.1:1/0'}`:  {"redis.url", "percent-encode"},
		`mysql: {address: 'root:hunter2@tcp(127.0.0.1:1)/d'}`: {"mysql.address", "host:port"},
	} {
		f := newFixture(t)
		f.Configure(settings)
		f.WantFailure(f.Call("run"), 2, words...)
	}
	f := newFixture(t)
	f.WantFailure(f.Call("run", "--nonsense"), 2, "--nonsense")
}

func TestWrongPasswordAndMissingGrantsAreNamed(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.SharedMySQL(t, version))
		f.Configure(`mysql: {password: hunter2}`)
		f.WantStop("mysql.password")
		for _, grants := range []string{"SELECT, REPLICATION SLAVE", "SELECT, REPLICATION CLIENT", "REPLICATION SLAVE, REPLICATION CLIENT"} {
			f.Exec("CREATE USER DB IDENTIFIED BY 'hunter2'", "GRANT "+grants+" ON *.* TO DB")
			f.Configure(`mysql: {user: DB}`)
			f.WantStop("mysql.user", "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT")
			f.Exec("DROP USER DB")
		}
		if marks := f.Kafka.Read(t, "_binrelay."+f.Name); len(marks) > 0 {
			t.Errorf("%d records of state were stored", len(marks))
		}
	})
}

func TestUnfitBinlogIsNamed(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, "--binlog-row-image=MINIMAL"))
	f.WantStop("binlog_row_image=FULL")
	f.Exec("SET GLOBAL binlog_format = MIXED")
	f.WantStop("binlog_format=ROW")
	fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, "--skip-log-bin")).WantStop("--log-bin")
}

func TestUnreachableServerIsNamedAndRetried(t *testing.T) {
	t.Parallel()
	for setting, settings := range map[string]string{
		"mysql.address": `mysql: {address: ADDRESS}`,
		"kafka.brokers": `kafka: {brokers: [ADDRESS]}`,
		"redis.url":     `redis: {url: 'redis://:hunter2@ADDRESS/0'}`,
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Configure(strings.ReplaceAll(settings, "ADDRESS", rig.FreeAddr(t)))
			relay := f.Launch()
			rig.WaitFor(t, "the fault in the log", func() bool { return strings.Contains(relay.Log(), setting) })
			ready, _ := relay.Get("/readyz")
			alive, health := relay.Get("/healthz")
			if ready != http.StatusServiceUnavailable || alive != http.StatusOK || strings.Contains(health+relay.Log(), "hunter2") {
				t.Errorf("/readyz %d, /healthz %d %s", ready, alive, health)
			}
			f.WantText(health, `"state":"retrying"`, setting)
			relay.Stop()
			if setting != "redis.url" {
				f.WantFailure(f.Call("provision"), 1, setting)
			}
		})
	}
}
