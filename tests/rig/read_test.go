package rig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestReadSeesExactlyWhatIsCommitted(t *testing.T) {
	kafka := rig.SharedKafka(t)
	topic := rig.Unique("read")
	kafka.CreateTopic(t, topic, 2, nil)
	producer := kafka.Client(t, kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check := func(err error) {
		t.Helper()
		assert.NoError(t, err)
	}
	begin := func(value string) {
		t.Helper()
		check(producer.BeginTransaction())
		check(producer.ProduceSync(t.Context(),
			&kgo.Record{Partition: 0, Value: []byte(value + "0")},
			&kgo.Record{Partition: 1, Value: []byte(value + "1")}).FirstErr())
	}
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, record := range kafka.Read(t, topic) {
			got = append(got, string(record.Value))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("read %q, want %q", got, want)
		}
	}

	begin("first")
	expect()
	check(producer.EndTransaction(t.Context(), kgo.TryCommit))
	expect("first0", "first1")
	begin("aborted")
	check(producer.EndTransaction(t.Context(), kgo.TryAbort))
	expect("first0", "first1")
	begin("last")
	check(producer.EndTransaction(t.Context(), kgo.TryCommit))
	expect("first0", "last0", "first1", "last1")

	if got := strings.Fields(kafka.Kcat(t, "-C", "-e", "-t", topic, "-p", "1")); !slices.Equal(got, []string{"first1", "last1"}) {
		t.Errorf("kcat read %q", got)
	}
}

func TestRecordsOutliveTheirLeader(t *testing.T) {
	rig.RequireApacheKafka(t)
	kafka := rig.StartKafka(t, rig.KafkaOptions{Brokers: 3})
	const topic = "replicated"
	if _, err := kafka.Admin(t).CreateTopic(t.Context(), 3, -1, nil, topic); err != nil {
		t.Fatal(err)
	}
	// A broker may hear of the topic late.
	producer := kafka.Client(t, kgo.UnknownTopicRetries(-1), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for partition := range int32(3) {
		assert.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Partition: partition}).FirstErr())
	}
	for _, step := range []func(testing.TB){kafka.Broker(t, 0).Stop, kafka.Broker(t, 0).Start} {
		step(t)
		if records := kafka.Read(t, topic); len(records) != 3 {
			t.Fatalf("read %d records, want 3", len(records))
		}
	}
}
