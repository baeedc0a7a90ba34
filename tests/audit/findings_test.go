package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestBeforeTheFirstStart(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	small := s.createTable("small")
	s.Kafka.CreateTopic(s.T, small, 1, nil)
	report := s.Call("audit")
	assert.Equal(t, report.Code, 3)
	assert.Equal(t, strings.Contains(report.Stdout, "no topic for "+s.orders), true)
	assert.Equal(t, s.Call("audit", "--findings-ok").Code, 0)
	assert.Equal(t, s.partitions(s.orders), 0)

	s.until(config.Missing, s.orders, repaired, "--apply=missing")
	assert.Equal(t, s.partitions(small), 1)
	s.until(config.Undersized, small, repaired, "--apply")
	assert.Equal(t, s.partitions(s.orders)+s.partitions(small), 4)
	assert.Equal(t, s.Call("audit", "--json").Stdout, "[]\n")
	assert.Equal(t, len(s.Kafka.Topics(t, "_binrelay."+s.Name)), 0)
}

func TestRestoresADeletedTopicUnderARunningRelay(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.send(s.orders)
	s.deleteTopic(s.orders)
	s.until(config.Missing, s.orders, says(audit.Provision, "was deleted"))
	s.until(config.Missing, s.orders, repaired, "--apply")
	s.send(s.orders)
	s.wantInOrder(rowsOf(s.Kafka.Read(t, s.orders)), 2)
	s.wantSettled("--apply")
}

func TestDrift(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.Configure("topics: {replication: 3, settings: {retention.ms: 86400000, min.cleanable.dirty.ratio: 0.250}}")
	s.until(config.Drift, s.orders, says(audit.Configure, `retention.ms is "604800000", not "86400000"`))
	s.until(config.Drift, s.orders, says(audit.Report, "its replication is 1, not 3"), "--apply")
	assert.Equal(t, s.Setting(s.orders, "retention.ms"), "86400000")
	s.wantSettled("--apply")

	s.Configure("topics: {settings: {no.such.setting: 1}}")
	rig.WaitFor(t, "the broker's refusal", func() bool {
		result := s.Call("audit", "--apply", "--findings-ok")
		return result.Code == 1 && strings.Contains(result.Stderr, "no.such.setting")
	})
}

func TestHotPartition(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	even := s.createTable("even")
	s.Configure(fmt.Sprintf("topics: {rules: [{tables: '%s', key: [tenant]}]}", s.orders))
	s.Start()
	rows := make([]string, 1200)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, 7, 0)", i)
	}
	for _, table := range []string{even, s.orders} {
		s.SQL.Exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
	}
	s.until(config.HotPartition, s.orders, says(audit.Report, "has the key (tenant)"))
	assert.Equal(t, len(s.audit("--apply")), 1)
}

func TestScheduledRunsTakeTurns(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start().Stop()
	s.Configure(`
topics: {partitions: 4, settings: {retention.ms: 86400000}}
audit: {idle_after: 1ms, grace: 0s, apply: [undersized, idle], schedules: {undersized: "@every 1s", drift: "@every 2s"}}`)
	turn := lease.Key(s.Name+"/audit", "lease")
	assert.NoError(t, s.redis.Set(t.Context(), turn, "another process", 0).Err())
	leader, standby := s.Start(), s.Start()
	s.until(config.Undersized, s.orders, says(audit.Grow, ""), "--apply=false")
	s.send(s.orders)
	assert.Equal(t, s.partitions(s.orders), 2)

	assert.NoError(t, s.redis.Del(t.Context(), turn).Err())
	rig.WaitFor(t, "a repair and a report", func() bool {
		_, metrics := leader.Get("/metrics")
		return strings.Contains(metrics, `binrelay_audit_findings{kind="drift",pipeline="`+s.Name+`"} 1`) &&
			strings.Contains(metrics, `binrelay_audit_steps_total{action="switch",pipeline="`+s.Name+`"} 1`)
	})
	assert.Equal(t, s.pin().Partitions, 4)
	assert.Equal(t, s.Setting(s.orders, "retention.ms"), "604800000")
	assert.Equal(t, strings.Contains(standby.Log(), "audit"), false)
	leader.Stop()
}

func TestBadCallsAreRefused(t *testing.T) {
	t.Parallel()
	for want, command := range map[string]rig.Command{
		"is no schedule":        {Args: []string{"run"}, Env: []string{"BINRELAY_AUDIT_SCHEDULE=61 * * * *"}},
		"is no kind of finding": {Args: []string{"audit", "--apply=idel"}},
		"--apply=idle":          {Args: []string{"audit", "--apply", "idle"}},
		"--adopt":               {Args: []string{"audit", "--adopt", "("}},
	} {
		// Should a refusal fail, these lead nowhere.
		nowhere := rig.FreeAddr(t)
		command.Env = append(command.Env, "BINRELAY_MYSQL_ADDRESS="+nowhere, "BINRELAY_KAFKA_BROKERS="+nowhere, "BINRELAY_REDIS_URL=redis://"+nowhere)
		if result := command.Call(t); result.Code != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: %+v", command.Args, result)
		}
	}
}
