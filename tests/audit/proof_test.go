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

func TestAWriteTakesBackATopicThatSurvivedItsAuditor(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	relay := s.Start()
	s.send(s.orders)
	before := s.pin()
	s.interruptRetiring()

	// The topic still has messages, so the new rules must not move their keys.
	relay.Stop()
	s.Configure("topics: {rules: [{tables: '.*orders', key: [tenant]}]}")
	s.Start()
	s.send(s.orders)
	rig.WaitFor(t, "the pin", func() bool { return !s.pin().Retired })
	assert.Equal(t, fmt.Sprint(s.pin()), fmt.Sprint(before))
	s.wantInOrder(rowsOf(s.Kafka.Read(t, s.orders)), 1)
	s.until(config.Idle, s.orders, says(audit.Flag, "no write since"))
}

func TestAWriteWaitsForADeletionThatIsUnderWay(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	relay := s.Start()
	s.send(s.orders)
	s.interruptRetiring()

	s.write()
	rig.WaitFor(t, "the relay to wait", func() bool { return strings.Contains(relay.Log(), "just retired") })
	s.deleteTopic(s.orders) // the dead auditor's request arrives
	s.await(s.orders)
	s.wantInOrder(rowsOf(s.Kafka.Read(t, s.orders)), 2)
}

func TestBrokersThatDeleteNothingStopNothing(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	mysql, kafka := rig.SharedMySQL(t, rig.MySQL84), rig.StartKafka(t, rig.KafkaOptions{Settings: map[string]string{"delete.topic.enable": "false"}})
	p, sql := rig.NewPipeline(t, mysql, kafka, rig.SharedRedis(t)), mysql.Session(t)
	t.Cleanup(func() { kafka.Broker(t, 0).Kill(t) }) // or the rig would try to delete the topics
	p.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, audit: {idle_after: 1ms, grace: 0s, protect: 'rig\..*'}}`, p.Name))
	sql.Exec("CREATE DATABASE " + p.Name)
	sql.Exec("CREATE TABLE " + p.Name + ".t (id int AUTO_INCREMENT PRIMARY KEY)")
	relay := p.Start()
	sql.Exec("INSERT INTO " + p.Name + ".t VALUES ()")
	p.CatchUp(relay)

	var result rig.Result
	rig.WaitFor(t, "the attempt", func() bool { result = p.Call("audit", "--apply"); return result.Code != 3 })
	if result.Code != 1 || !strings.Contains(result.Stderr, "delete.topic.enable") {
		t.Fatalf("%+v", result)
	}
	sql.Exec("INSERT INTO " + p.Name + ".t VALUES ()")
	p.CatchUp(relay)
	assert.Equal(t, len(p.Records()), 2)
}

func TestOnlyADropFreesACompactedTopic(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	renamed, dropped := s.createTable("renamed"), s.createTable("dropped")
	s.SQL.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", s.Name, rig.Password))
	s.SQL.Exec("GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO " + s.Name)
	s.Configure(fmt.Sprintf("{mysql: {user: %s}, topics: {settings: {cleanup.policy: compact}}}", s.Name))
	s.Start()
	s.SQL.Exec(fmt.Sprintf("RENAME TABLE %[1]s TO %[1]s2, %[2]s TO %[2]s2", renamed, dropped))
	s.SQL.Exec(fmt.Sprintf("DROP TABLE %s2", dropped))
	s.send(s.orders)
	s.SQL.Exec("REVOKE SELECT ON *.* FROM " + s.Name)
	s.SQL.Exec("GRANT SELECT ON rig.* TO " + s.Name)

	s.Configure(retireAtOnce)
	rig.WaitFor(t, "the dropped table's topics to go", func() bool { s.audit("--apply"); return len(s.Topics()) <= 3 })
	for _, topic := range []string{s.orders, renamed, renamed + "2"} {
		s.until(config.Idle, topic, says(audit.Report, "may exist"), "--apply")
	}
}

func TestAReaderIsRememberedWhenItsOffsetsHaveExpired(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.send(s.orders)
	group := rig.Unique("g")
	s.commit(group, s.orders)
	assert.Equal(t, len(s.audit()), 0)
	_, err := s.admin.DeleteGroup(t.Context(), group)
	assert.NoError(t, err)

	s.Configure(retireAtOnce)
	remembered := says(audit.Report, "may only have expired: "+group)
	s.until(config.Idle, s.orders, remembered, "--apply")
	// A run that may retire has copied the reader into the catalog. Being stopped for another repair does not strike it off.
	assert.NoError(t, s.redis.Del(t.Context(), lease.Key(s.Name, "readers")).Err())
	s.until(config.Idle, s.orders, remembered, "--apply", "--stopped", group)

	s.audit("--apply=idle", "--stopped", group)
	rig.WaitFor(t, "the deletion", func() bool { s.audit("--apply"); return s.partitions(s.orders) == 0 })
}
