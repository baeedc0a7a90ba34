package encode

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/maxwell"
	"binrelay/tests/assert"
)

// mixed makes events of all kinds for three tables, of which the last has no primary key.
// Some updates change the key, and one row in 500 is 20 times as large as the others.
func mixed(seed uint64, hash string) *change.Batch {
	random, batch := rand.New(rand.NewPCG(seed, 1)), &change.Batch{Number: seed}
	for n := range 3 {
		table := largeUpdate("text", nil, nil).Tables[0]
		table.Name.Table, table.Placement.Topic, table.Placement.Hash = fmt.Sprint("t", n), fmt.Sprint("d.t", n), hash
		if n == 2 {
			table.Definition.PrimaryKey, table.Placement.Key = nil, nil
		}
		batch.Tables = append(batch.Tables, table)
	}
	image := func(id int) {
		batch.Cells.Text = strconv.AppendInt(batch.Cells.Text, int64(id), 10)
		batch.Cells.Close(change.Present)
		batch.Cells.Text = append(batch.Cells.Text, strings.Repeat("x", random.IntN(400)+8000*(random.IntN(500)/499))...)
		batch.Cells.Close(change.Present)
	}
	for len(batch.Cells.Text) < (mostShares+1)*leastShare {
		n := len(batch.Events)
		batch.Events = append(batch.Events, change.Event{File: "bin.1", Offset: uint64(n), XID: uint64(n)})
		c := change.Change{Kind: change.Insert + change.Kind(random.IntN(3)), Table: random.Int32N(3), Event: int32(n + 1), Time: int64(n), GTIDs: fmt.Sprint("0-1-", n)}
		for range 1 + random.IntN(20) {
			id := random.IntN(1000)
			c.Index = int32(batch.Cells.Len())
			if image(id); c.Kind == change.Update {
				image(id + random.IntN(4)/3)
			}
			batch.Changes, c.Joined = append(batch.Changes, c), true
		}
	}
	return batch
}

func withCores(layout config.Messages, cores int) *Encoder {
	encoder := New("shop", layout)
	encoder.cores = cores
	return encoder
}

func TestSharesGiveTheRecordsOfOneGoroutine(t *testing.T) {
	for n, layout := range layouts(t) {
		layout.MaxBytes, layout.DeadLetterTopic = 8000, "dead"
		layout.Maxwell = maxwell.Options{Key: "array", PartitionBy: maxwell.ByPrimaryKey} // the other key is random without a primary key
		layout.Tombstones = !layout.Pack && n%2 == 1
		one, several, deadLetters := withCores(layout, 1), withCores(layout, 2+n%3), 0
		for seed := range uint64(6) {
			batch := mixed(seed, layout.Hash())
			want, got := encode(t, one, batch, 100*seed), encode(t, several, batch, 100*seed)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v, seed %d: got %d records up to %d, want %d others up to %d", layout, seed, len(got.Records), got.Seq, len(want.Records), want.Seq)
			}
			deadLetters += got.DeadLetters
		}
		if several.helpers[1+n%3] == nil || deadLetters == 0 {
			t.Errorf("%+v: the batches were not divided, or had no dead letter", layout)
		}
	}
}

func TestNothingIsSentAfterAShareThatFails(t *testing.T) {
	layout := config.Messages{MaxBytes: 8000}
	for seed := range uint64(20) {
		var one, several kept
		batch := mixed(seed, layout.Hash())
		_, want := withCores(layout, 1).Encode(t.Context(), batch, 0, time.Unix(0, 0), &one)
		_, got := withCores(layout, mostShares).Encode(t.Context(), batch, 0, time.Unix(0, 0), &several)
		assert.Equal(t, fmt.Sprint(got), fmt.Sprint(want))
		for i, record := range several.Records {
			if seq, _ := record.Seq(); seq != uint64(i+1) {
				t.Fatalf("seed %d: record %d has the number %d", seed, i+1, seq)
			}
		}
	}
}

func TestSharesThatExpandAreStoredAsTheyAreEncoded(t *testing.T) {
	batch := updates(1, 30_001, false)
	batch.Tables[0].Definition.Columns[1].Name = strings.Repeat("v", 1000)
	for i := range batch.Changes {
		batch.Changes[i].Joined = false
	}
	var out tally
	encoder := withCores(settings, mostShares)
	_, err := encoder.Encode(t.Context(), batch, 0, time.Unix(0, 0), &out)
	if err != nil || out.records != 30_000 || out.most > mostWaiting+1<<20 || encoder.helpers[mostShares-1] == nil {
		t.Errorf("%d records, of which %d bytes waited at once: %v", out.records, out.most, err)
	}
}

// withLargeRows ends a batch of single inserts with rows of the given sizes.
func withLargeRows(sizes ...int) *change.Batch {
	batch := largeUpdate("text", nil, nil)
	batch.Changes = nil
	for _, size := range append(make([]int, 100), sizes...) {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Index: int32(batch.Cells.Len())})
		for _, cell := range []string{"1", strings.Repeat("x", size)} {
			batch.Cells.Text = append(batch.Cells.Text, cell...)
			batch.Cells.Close(change.Present)
		}
	}
	return batch
}

// Without transactions, what is flushed before a row that stops the batch is repeated at every start.
func TestAHeavyShareIsNotFlushedEarly(t *testing.T) {
	var out tally
	batch := withLargeRows(append(slices.Repeat([]int{500 << 10}, 14), 2<<20)...)
	_, err := withCores(settings, mostShares).Encode(t.Context(), batch, 0, time.Unix(0, 0), &out)
	if !fault.IsPermanent(err) || out.records == 0 || out.records > 100 || out.held != out.most {
		t.Errorf("%d records were passed on, and %d of their %d bytes are unflushed: %v", out.records, out.held, out.most, err)
	}
}

func TestAnIdleHelperKeepsNothingLarge(t *testing.T) {
	encoder := withCores(config.Messages{MaxBytes: 64 << 20}, 2)
	encode(t, encoder, withLargeRows(keptBytes), 0)
	if out := &encoder.helpers[1].out; cap(out.text) > 0 || out.outlet != nil {
		t.Errorf("it keeps %d bytes, and the outlet %T", cap(out.text), out.outlet)
	}
}

func TestTextThatIsWrittenOnceFollowsEachRow(t *testing.T) {
	for _, layout := range layouts(t) {
		if layout.Pack {
			continue
		}
		layout.MaxBytes, layout.Maxwell = 1<<20, maxwell.Options{Key: "array"}
		batch := mixed(1, layout.Hash())
		// Joined rows that differ in one thing each, as after routing or from a function's caller.
		for i := range batch.Changes {
			c := &batch.Changes[i]
			switch i % 8 {
			case 1:
				c.Time++
			case 3:
				c.GTIDs = "other"
			case 5:
				c.Snapshot = true
			case 7:
				c.Table = (c.Table + 1) % 3
			}
		}
		want, plain := kept{}, withCores(layout, 1)
		plain.begin(batch, 0, time.Unix(0, 0), &want)
		plain.stamp.Alike = nil
		assert.NoError(t, plain.prepareTables())
		assert.NoError(t, plain.encodeChanges(t.Context(), 0, len(batch.Changes), 0))
		plain.out.send()
		if got := encode(t, withCores(layout, 1), batch, 0); !reflect.DeepEqual(got.Records, want.Records) {
			t.Errorf("%+v: the messages differ from those that are written in full", layout)
		}
	}
}
