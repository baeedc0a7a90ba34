package encode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/maxwell"
)

var settings = config.Messages{DDL: config.FirstPartition, MaxBytes: 1 << 20}

// updates makes one event in which each row changes its key, or else its value.
func updates(from, to int, moveKey bool) *change.Batch {
	definition := &change.Definition{
		Columns:    []change.Column{{Name: "id", Type: "int", FullType: "int"}, {Name: "v", Type: "int", FullType: "int"}},
		PrimaryKey: []string{"id"},
	}
	batch := &change.Batch{Tables: []change.Table{{
		Name: change.TableName{Database: "d", Table: "t"}, Definition: definition,
		Placement: change.Placement{Pin: change.Pin{Topic: "d.t", Partitions: 3, Hash: canal.Hash, Key: []string{"id"}}, TopicMaxBytes: 2 << 20},
	}}}
	for id := from; id < to; id++ {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Update, Joined: id > from, Index: int32(batch.Cells.Len())})
		cells := []int{id, 0, id, 1}
		if moveKey {
			cells[2] = -id
		}
		for _, cell := range cells {
			batch.Cells.Text = strconv.AppendInt(batch.Cells.Text, int64(cell), 10)
			batch.Cells.Close(change.Present)
		}
	}
	return batch
}

// kept is an outlet that keeps every record.
type kept struct {
	Result
	Records         []change.Record
	deadLetterLimit int
}

func (k *kept) Send(records []change.Record) {
	for _, record := range records {
		record.Headers = slices.Clone(record.Headers)
		k.Records = append(k.Records, record)
	}
}

func (*kept) Flush() error { return nil }

func (k *kept) DeadLetterLimit() int { return cmp.Or(k.deadLetterLimit, 99<<20) }

func encode(t *testing.T, encoder *Encoder, batch *change.Batch, seq uint64) (out kept) {
	t.Helper()
	var err error
	if out.Result, err = encoder.Encode(t.Context(), batch, seq, time.Unix(0, 0), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestAFormatThatCannotPrepareATableIsAskedAgain(t *testing.T) {
	encoder, away, calls := New("", settings), errors.New("the registry is away"), 0
	encoder.format.Prepare = func(context.Context, format.Table) error {
		calls++
		return map[int]error{1: away}[calls]
	}
	var out kept
	if _, err := encoder.Encode(t.Context(), updates(1, 3, false), 0, time.Unix(0, 0), &out); !errors.Is(err, away) || fault.IsPermanent(err) || len(out.Records) > 0 {
		t.Fatalf("%d records, and the error %v", len(out.Records), err)
	}
	for range 2 {
		if got := len(encode(t, encoder, updates(1, 3, false), 0).Records); got != 2 || calls != 2 {
			t.Errorf("%d records after %d calls", got, calls)
		}
	}
	ofNextLeader := updates(1, 3, false)
	ofNextLeader.Mark.Term++
	if encode(t, encoder, ofNextLeader, 0); calls != 3 {
		t.Errorf("%d calls after a takeover", calls)
	}
}

func describe(encoded kept) (lines []string) {
	for _, record := range encoded.Records {
		lines = append(lines, fmt.Sprintf("%s %d %s %s", record.Headers[0].Value, record.Partition, record.Key, record.Value))
	}
	return lines
}

func TestSequenceNumbersDoNotDependOnBatches(t *testing.T) {
	encoder := New("", settings)
	whole := describe(encode(t, encoder, updates(1, 10, true), 100))
	first := encode(t, encoder, updates(1, 4, true), 100)
	parts := describe(first)
	parts = append(parts, describe(encode(t, encoder, updates(4, 10, true), first.Seq))...)
	if !slices.Equal(whole, parts) || len(whole) != 18 || whole[0][:4] != "101 " || whole[17][:4] != "118 " {
		t.Errorf("in one batch:\n%q\nin two:\n%q", whole, parts)
	}
}

func TestPackThatIsTooLargeIsSplitInOrder(t *testing.T) {
	packed := settings
	packed.Pack, packed.MaxBytes = true, 1000
	encoded := encode(t, New("", packed), updates(1, 301, false), 0)
	last, rows := map[int32]int{}, 0
	for _, record := range encoded.Records {
		var message struct {
			Data []struct {
				ID int `json:"id,string"`
			} `json:"data"`
		}
		if err := json.Unmarshal(record.Value, &message); err != nil || len(record.Value) > 1000 || record.Key != nil {
			t.Fatalf("%v: %s %s", err, record.Key, record.Value)
		}
		if seq := string(record.Headers[0].Value); seq != strconv.Itoa(message.Data[0].ID) {
			t.Errorf("sequence number %s is not that of the first row, %d", seq, message.Data[0].ID)
		}
		for _, row := range message.Data {
			if row.ID <= last[record.Partition] {
				t.Errorf("row %d follows row %d", row.ID, last[record.Partition])
			}
			last[record.Partition] = row.ID
			rows++
		}
	}
	if rows != 300 || len(encoded.Records) > 30 {
		t.Errorf("%d rows in %d messages", rows, len(encoded.Records))
	}
}

func TestEncodingAllocatesNothingPerRow(t *testing.T) {
	for _, chosen := range []config.Messages{
		{}, {Pack: true}, {Format: config.CanalProtobuf}, {Format: config.CanalProtobuf, Pack: true}, {Format: config.Debezium}, withAvro(t),
		{Format: config.Maxwell, Maxwell: maxwell.Options{PartitionBy: maxwell.ByPrimaryKey, Hash: maxwell.Murmur3}},
	} {
		chosen.MaxBytes = settings.MaxBytes
		for _, moveKey := range []bool{false, true} {
			encoder, batch := New("shop", chosen), updates(1, 1001, moveKey)
			batch.Tables[0].Placement.Hash = chosen.Hash()
			var out tally
			allocations := testing.AllocsPerRun(3, func() { _, _ = encoder.Encode(t.Context(), batch, 0, time.Unix(0, 0), &out) })
			if allocations > 5 || out.records == 0 {
				t.Errorf("%+v: %v allocations for 1000 rows", chosen, allocations)
			}
		}
	}
}

func TestAPinPlacesAlikeInEveryFormat(t *testing.T) {
	withRegistry := withAvro(t)
	for _, hash := range []string{"canal", "canal-key", "canal-table", "partition:2", "maxwell:primary_key", "maxwell-murmur3:table", "debezium"} {
		placed := map[string]bool{}
		for _, name := range config.Canal.Choices() {
			chosen, batch := withRegistry, updates(1, 30, false)
			chosen.Format, batch.Tables[0].Placement.Hash = config.Format(name), hash
			var partitions []int32
			for _, record := range encode(t, New("", chosen), batch, 0).Records {
				partitions = append(partitions, record.Partition)
			}
			placed[fmt.Sprint(partitions)] = true
		}
		if len(placed) != 1 {
			t.Errorf("%s: %v", hash, placed)
		}
	}
}

func TestDDLFollowsRowsThatShareAPartition(t *testing.T) {
	for hash, want := range map[string]int32{"canal": 0, "canal-table": 0, "partition:2": 2, "maxwell:database": 1, "maxwell:primary_key": 0} {
		batch := updates(1, 1, false)
		batch.Tables[0].Placement.Hash, batch.Statements = hash, []change.Statement{{}}
		batch.Changes = []change.Change{{Kind: change.AlterTable}}
		if records := encode(t, New("", settings), batch, 0).Records; len(records) != 1 || records[0].Partition != want {
			t.Errorf("%s: %d records, the first in partition %d, want %d", hash, len(records), records[0].Partition, want)
		}
	}
}
