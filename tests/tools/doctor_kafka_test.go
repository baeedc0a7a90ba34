package tools_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestDoctorNamesMissingACLs(t *testing.T) {
	t.Parallel()
	kafka := rig.StartSecuredKafka(t, rig.NewAuthority(t))
	kafka.AddUser(t, rig.User)
	f := fixture.With(t, fixture.Options{Kafka: kafka.Kafka})
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.Configure(fmt.Sprintf("kafka: {brokers: ['%s'], sasl: {mechanism: SCRAM-SHA-512, user: %s, password: hunter2}}", kafka.SASL, rig.User))
	diagnose(f).want("kafka.connection", "problem", "kafka.sasl.password")
	f.Configure("kafka: {sasl: {password: " + rig.Password + "}}")
	state := "_binrelay." + f.Name + "."
	allow := func(prefix string, operations ...kmsg.ACLOperation) {
		for _, operation := range operations {
			kafka.Allow(t, rig.User, rig.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: prefix, Prefixed: true, Operation: operation})
		}
	}
	diagnose(f).want("kafka.transactions", "problem", "lacks Write on transactional id").
		want("kafka.rights", "problem", "lacks Create", state+"marks", "DB.t").want("kafka.rights", "problem", "lacks Write", state+"marks", "DB.t").
		want("kafka.rights", "problem", "lacks DescribeConfigs", "DB.t").want("kafka.rights", "problem", "lacks Read", state+"catalog", "!DB.t")

	allow(state, kmsg.ACLOperationCreate, kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	allow(f.Prefix, kmsg.ACLOperationCreate, kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationDescribe)
	id := rig.ACL{Resource: kmsg.ACLResourceTypeTransactionalId, Name: "binrelay." + f.Name, Operation: kmsg.ACLOperationDescribe}
	kafka.Allow(t, rig.User, id)
	diagnose(f).want("kafka.transactions", "problem", "lacks Write").want("kafka.rights", "problem", "lacks Write", "DB.t", "!"+state)
	if topics := kafka.Topics(t, ""); len(topics) > 0 {
		t.Errorf("the doctor has made the topics %v", topics)
	}
	f.Run("provision", 0)
	diagnose(f).want("kafka.rights", "problem", "lacks Write", "DB.t", "!"+state)

	id.Operation = kmsg.ACLOperationWrite
	kafka.Allow(t, rig.User, id)
	allow(f.Prefix, kmsg.ACLOperationWrite)
	diagnose(f).wantOK("kafka.transactions", "kafka.rights", "kafka.topics")
	f.RelayAll()
	f.Run("tail DB.t", 1, "lacks Read")
}

func TestDoctorJudgesTopics(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.Kafka.CreateTopic(t, "_binrelay."+f.Name+".marks", 1, nil)
	rig.WaitFor(t, "the topic", func() bool { return len(f.Kafka.Topics(t, "_binrelay."+f.Name)) == 1 })
	f.Configure(`topics: {replication: 3}`)
	diagnose(f).want("kafka.replication", "problem", "cannot be created", "lower the replication").want("kafka.topics", "problem", "cleanup.policy=delete")
}

func TestDoctorJudgesAClusterOfSeveralBrokers(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	kafka := rig.StartKafka(t, rig.KafkaOptions{Brokers: 2, Settings: map[string]string{
		"transaction.state.log.replication.factor": "3", "transaction.max.timeout.ms": "10000", "default.replication.factor": "1",
	}})
	f := fixture.With(t, fixture.Options{Kafka: kafka})
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	diagnose(f).want("kafka.transactions", "problem", "transaction.state.log.replication.factor").
		want("kafka.transactions", "problem", "transaction.max.timeout.ms").want("kafka.replication", "problem", "one replica", "DB.t", "!marks")
	f.Configure(`topics: {replication: 2}`)
	diagnose(f).wantOK("kafka.replication")
	f.Run("provision", 0)
	diagnose(f).wantOK("kafka.replication")
}
