package audit_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// addPrefix returns the topic that the rules then give the table.
func (s *audited) addPrefix() string {
	s.Configure(fmt.Sprintf("topics: {prefix: %q}", s.canal()))
	return s.canal() + s.orders
}

// messages returns what a copy must keep of a partition.
func (s *audited) messages(topic string, partition int32) (kept []kgo.Record) {
	s.T.Helper()
	topics, err := kafka.Describe(s.T.Context(), s.client, topic)
	assert.NoError(s.T, err)
	log := kafka.Log{Client: s.client, Topic: topics[topic], Partition: partition}
	end, err := log.End(s.T.Context())
	assert.NoError(s.T, err)
	assert.NoError(s.T, log.Read(s.T.Context(), 0, end, func(r *kgo.Record) {
		kept = append(kept, kgo.Record{Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
	}))
	return kept
}

func (s *audited) wantCopied(from, to string) {
	s.T.Helper()
	for p := range int32(s.partitions(from)) {
		originals, copies := s.messages(from, p), s.messages(to, p)
		if len(originals) == 0 || len(copies) < len(originals) || !reflect.DeepEqual(originals, copies[:len(originals)]) {
			s.T.Fatalf("the %d messages of partition %d do not begin the %d of the copy", len(originals), p, len(copies))
		}
	}
}

func (s *audited) produceAborted(topic string) {
	s.T.Helper()
	client := s.Kafka.Client(s.T, kgo.TransactionalID(rig.Unique("t")))
	assert.NoError(s.T, client.BeginTransaction())
	assert.NoError(s.T, client.ProduceSync(s.T.Context(), &kgo.Record{Topic: topic, Value: []byte("aborted")}).FirstErr())
	assert.NoError(s.T, client.EndTransaction(s.T.Context(), kgo.TryAbort))
}

func TestMovesUnderLoadWithMessagesAndOffsets(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.set(s.orders, "retention.ms", "-1")
	flink, service := rig.Unique("flink"), rig.Unique("service")
	s.send(s.orders)
	s.produceAborted(s.orders)
	s.send(s.orders)
	s.commit(flink, s.orders)
	consumer := s.join(service, s.orders)
	stop := s.load()

	moved := s.addPrefix()
	s.Configure("audit: {grace: 0s}")
	s.until(config.MissingPrefix, s.orders, says(audit.Wait, "have members: "+service), "--apply", "--stopped", service, "--stopped", flink)
	consumer.leave()
	s.until(config.MissingPrefix, s.orders, says(audit.Wait, flink), "--apply", "--stopped", service)
	assert.Equal(t, s.partitions(moved), 0)

	s.until(config.MissingPrefix, s.orders, repaired, "--apply", "--stopped", service, "--stopped", flink)
	stop()
	s.send(moved)
	s.wantCopied(s.orders, moved)
	s.wantInOrder(rowsOf(s.Kafka.Read(t, moved)), 1)
	s.wantInOrder(s.unread(flink, moved), 3)
	assert.Equal(t, s.Setting(moved, "retention.ms"), "-1")
	s.wantSettled("--apply")

	// The old topic is retired like an idle one.
	s.until(config.Idle, s.orders, says(audit.Wait, flink), "--apply")
	_, err := s.admin.DeleteGroups(t.Context(), flink, service)
	assert.NoError(t, err)
	s.until(config.Idle, s.orders, repaired, "--apply")
	assert.Equal(t, s.partitions(s.orders), 0)
	s.send(moved)
}

func TestMovesTheHistoryOfAReplacedTool(t *testing.T) {
	t.Parallel()
	const history, consumed = 17_000, 16_500 // more than one transaction of the copy takes
	s := newAudited(t)
	s.Kafka.CreateTopic(s.T, s.orders, 1, nil)
	records := make([]*kgo.Record, history)
	for i := range records {
		records[i] = &kgo.Record{Topic: s.orders, Value: fmt.Append(nil, i)}
	}
	assert.NoError(t, s.client.ProduceSync(t.Context(), records...).FirstErr())
	group := rig.Unique("g")
	s.commit(group, s.orders)
	assert.NoError(t, s.admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsFromRecords(*records[consumed-1])))
	s.Start()
	s.write()
	rig.WaitFor(t, "our first messages", func() bool { return len(s.messages(s.orders, 0)) == history+keys })

	moved := s.addPrefix()
	s.until(config.MissingPrefix, s.orders, repaired, "--apply=missing-prefix", "--stopped", group)
	s.wantCopied(s.orders, moved)
	assert.Equal(t, len(s.unread(group, moved)), history-consumed+keys)
}

func TestATopicWithAnotherProducerIsNotMoved(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.send(s.orders)
	s.produce(s.orders)
	moved := s.addPrefix()
	s.until(config.MissingPrefix, s.orders, says(audit.Report, "another producer wrote to it"), "--apply")
	assert.Equal(t, s.partitions(moved), 0)
}

func TestMisroutedTablesMoveOrSwitch(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	refunds := s.createTable("refunds")
	route := func(rules string) { s.Configure("topics: {rules: [" + rules + "]}") }
	v1, v2, own := s.Name+".all_v1", s.Name+".all_v2", s.Name+".own"
	route(fmt.Sprintf("{tables: '.*', topic: %s}", v1))
	s.Start()
	s.send(v1)

	route(fmt.Sprintf("{tables: '.*', topic: %s}", v2))
	s.until(config.Misrouted, v1, says(audit.Move, refunds+" to "+v2), "--apply")
	assert.Equal(t, s.partitions(v2), 0)
	s.until(config.Misrouted, v1, repaired, "--apply=misrouted")
	s.send(v2)
	s.wantInOrder(rowsOf(s.Kafka.Read(t, v2)), 1)

	// One table cannot take a shared topic's messages along.
	route(fmt.Sprintf("{tables: '%s', topic: %s}, {tables: '.*', topic: %s}", s.orders, own, v2))
	s.until(config.Misrouted, v2, repaired, "--apply=misrouted")
	s.send(own)
	s.wantInOrder(rowsOf(append(s.Kafka.Read(t, v2), s.Kafka.Read(t, own)...)), 1)
	s.wantSettled("--apply=misrouted")
}
