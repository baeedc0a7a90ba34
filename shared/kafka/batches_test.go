package kafka_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/kafka"
)

func TestBatchesLeaveOutAbortedTransactions(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))
	must(err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.TransactionalID("w"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(err)
	defer client.Close()
	record := func(value string) *kgo.Record { return &kgo.Record{Topic: "t", Partition: 1, Value: []byte(value)} }
	var want []string
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryAbort, kgo.TryCommit} {
		must(client.BeginTransaction())
		for batch := range 2 {
			first, second := strconv.Itoa(100*i+10*batch), strconv.Itoa(100*i+10*batch+1)
			must(client.ProduceSync(t.Context(), record(first), record(second)).FirstErr())
			if outcome == kgo.TryCommit {
				want = append(want, first, second)
			}
		}
		must(client.EndTransaction(t.Context(), outcome))
	}
	extents, err := kafka.Extents(t.Context(), client, "t")
	must(err)

	for _, maxBytes := range []int32{1, 200, 1 << 20} {
		var batches kafka.Batches
		var got []string
		// It takes one record at a time, so each batch is read again from its middle.
		for from := int64(0); from < extents[1].End; {
			var records []*kgo.Record
			records, from, err = batches.Read(t.Context(), extents[1].Log, from, maxBytes)
			must(err)
			if len(records) > 0 {
				got, from = append(got, string(records[0].Value)), records[0].Offset+1
				if records[0].Partition != 1 {
					t.Fatalf("the record at offset %d claims partition %d", records[0].Offset, records[0].Partition)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("fetches of %d bytes give %v, want %v", maxBytes, got, want)
		}
	}
}
