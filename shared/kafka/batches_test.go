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
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	must(err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.TransactionalID("w"), kgo.DefaultProduceTopic("t"))
	must(err)
	defer client.Close()
	var want []string
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryAbort, kgo.TryCommit} {
		must(client.BeginTransaction())
		for batch := range 2 {
			first, second := strconv.Itoa(100*i+10*batch), strconv.Itoa(100*i+10*batch+1)
			must(client.ProduceSync(t.Context(), kgo.StringRecord(first), kgo.StringRecord(second)).FirstErr())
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
		for from := int64(0); from < extents[0].End; {
			var records []*kgo.Record
			records, from, err = batches.Read(t.Context(), extents[0].Log, from, maxBytes)
			must(err)
			if len(records) > 0 {
				got, from = append(got, string(records[0].Value)), records[0].Offset+1
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("fetches of %d bytes give %v, want %v", maxBytes, got, want)
		}
	}
}
