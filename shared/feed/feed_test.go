package feed

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

// memory is a queue.Logs with one topic. A read gives up to perBatch records.
type memory struct {
	queue.Logs // a feed needs none of its other methods
	partitions [][]change.Record
	perBatch   int64
	// fail, if set, is asked before each read. fetched counts the bytes of all fetches.
	fail    func() error
	fetched int
}

func newMemory(partitions int) *memory {
	return &memory{partitions: make([][]change.Record, partitions), perBatch: 4}
}

// add leaves out a header whose text is empty.
func (m *memory) add(partition int, writer, seq string, value []byte) {
	r := change.Record{Offset: int64(len(m.partitions[partition])), Value: value}
	for key, text := range map[string]string{change.PipelineHeader: writer, change.SeqHeader: seq} {
		if text != "" {
			r.Headers = append(r.Headers, change.Header{Key: key, Value: []byte(text)})
		}
	}
	m.partitions[partition] = append(m.partitions[partition], r)
}

func (m *memory) Partitions(_ context.Context, _ catalog.Reach, topics ...string) (map[string][]queue.Partition, error) {
	var all []queue.Partition
	for i, records := range m.partitions {
		all = append(all, queue.Partition{
			Topic: queue.Topic{Name: topics[0]}, Number: int32(i), End: int64(len(records)),
			NewReader: func() queue.Reader { return &reader{memory: m, records: records} },
		})
	}
	return map[string][]queue.Partition{topics[0]: all}, nil
}

// reader keeps a fetch of whole batches, which ends at the offset end and takes size bytes.
type reader struct {
	*memory
	records []change.Record
	end     int64
	size    int
}

func (r *reader) Read(_ context.Context, from int64, maxBytes int32) ([]change.Record, int64, error) {
	if r.fail != nil {
		if err := r.fail(); err != nil {
			return nil, from, err
		}
	}
	first, count := from-from%r.perBatch, int64(len(r.records))
	if r.Release(from) == 0 {
		for r.end = first; r.end < count && (r.end%r.perBatch > 0 || r.size < int(maxBytes)); r.end++ {
			r.size += 1 + len(r.records[r.end].Value)/10 // compressed
		}
		r.fetched += r.size
	}
	next := min(first+r.perBatch, count)
	return r.records[from:next], next, nil
}

func (r *reader) Release(offset int64) int {
	if offset >= r.end {
		r.size = 0
	}
	return r.size
}

func list(logs queue.Logs, topic string) []queue.Partition {
	partitions, _ := logs.Partitions(context.Background(), catalog.Whole, topic)
	return partitions[topic]
}

func open(logs queue.Logs, topic string) *Feed {
	f := New("east", config.Messages{DeadLetterTopic: "dead"})
	var cursors []*Cursor
	for _, p := range list(logs, topic) {
		cursors = append(cursors, f.Cursor(p, 0))
	}
	f.Use(cursors...)
	return f
}

func wantMerged(t *testing.T, f *Feed, limit uint64, want ...uint64) {
	t.Helper()
	var got []uint64
	err := f.Merge(t.Context(), limit, func(c *Cursor) error {
		got = append(got, c.Head().Seq)
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("visited %v, want %v: %v", got, want, err)
	}
}

func TestEveryRecordIsVisitedOnceAndInOrderDespiteFaults(t *testing.T) {
	errFault := errors.New("a fault")
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		m := newMemory(1 + random.IntN(6))
		m.fail = func() error { return []error{errFault, nil, nil, nil}[random.IntN(4)] }
		var got, want []string
		for seq := 1; len(want) < 200; seq += []int{1, 1, 1, 2 * nearTurn}[random.IntN(4)] {
			text := strconv.Itoa(seq)
			m.add(random.IntN(len(m.partitions)), "east", text, []byte(text))
			want = append(want, text)
		}
		f := open(m, "orders")
		for err := errFault; err != nil; {
			err = f.Merge(t.Context(), All, func(c *Cursor) error {
				if err := m.fail(); err != nil {
					return err
				}
				got = append(got, string(c.Head().Value))
				if random.IntN(2) == 0 {
					c.Advance()
				}
				return nil
			})
		}
		if !slices.Equal(got, want) || f.ahead.unpacked != 0 || f.ahead.fetched != 0 {
			t.Fatalf("seed %d: visited %v, want %v; %+v is left", seed, got, want, f.ahead)
		}
	}
}

func TestMergeStopsAtItsLimitAndAtTheListedEnd(t *testing.T) {
	m := newMemory(2)
	for seq := 1; seq <= 8; seq++ {
		m.add(seq%2, "east", strconv.Itoa(seq), nil)
	}
	f := open(m, "orders")
	wantMerged(t, f, 3, 1, 2, 3)
	if even, odd := f.cursors[0].Offset(), f.cursors[1].Offset(); even != 1 || odd != 2 {
		t.Errorf("the cursors are at %d and %d", even, odd)
	}
	m.add(0, "east", "9", nil)
	wantMerged(t, f, All, 4, 5, 6, 7, 8)
	f.cursors[0].Partition = list(m, "orders")[0]
	wantMerged(t, f, All, 9)

	part := list(m, "orders")[1]
	part.Start, part.End = 1, 3
	next, got := map[int32]int64{}, []uint64{}
	err := f.ReadOn(t.Context(), []queue.Partition{part}, next, func(c *Cursor) error {
		got = append(got, c.Head().Seq)
		return nil
	})
	if err != nil || !slices.Equal(got, []uint64{3, 5}) || next[1] != 3 {
		t.Errorf("offsets 1 to 3 gave %v, and end at %v: %v", got, next, err)
	}
}

func TestOtherWritersAreAdmittedOrSkipped(t *testing.T) {
	m := newMemory(2)
	m.add(0, "west", "900", nil)
	m.add(0, "east", "1", nil)
	m.add(0, "", "3", nil)
	m.add(1, "", "", nil)
	m.add(1, "east", "2", nil)
	wantMerged(t, open(m, "orders"), 3, 0, 1, 2, 3)

	f := open(m, "orders")
	var asked []uint64
	f.Admit = func(_ context.Context, c *Cursor) (bool, error) {
		asked = append(asked, c.Head().Seq)
		return c.Head().Seq == 3, nil
	}
	wantMerged(t, f, 2, 1, 2)
	wantMerged(t, f, 3, 3)
	if !slices.Equal(asked, []uint64{900, 0, 3}) {
		t.Errorf("Admit was asked about %v", asked)
	}
}

func TestMemoryIsBoundedAndEachByteIsFetchedOnce(t *testing.T) {
	const partitions, count, size = 200, 8000, 16 << 10
	m, value := newMemory(partitions), make([]byte, size)
	for seq := 1; seq <= count; seq++ {
		m.add(seq%partitions, "east", strconv.Itoa(seq), value)
	}
	m.perBatch = 20 // one batch of each partition is four times the budget
	f := open(m, "orders")
	var visited, most int
	err := f.Merge(t.Context(), All, func(c *Cursor) error {
		visited += len(c.Head().Value) / size
		if visited%50 == 1 {
			most = max(most, countReadAhead(f.cursors).unpacked)
		}
		return nil
	})
	if stored := count * (1 + size/10); err != nil || visited != count || most > 2*unpackedBudget || m.fetched != stored {
		t.Errorf("visited %d records, with up to %d bytes unpacked, and fetched %d bytes of %d: %v", visited, most, m.fetched, stored, err)
	}
}

func TestMessagesAndNoticesAreDecoded(t *testing.T) {
	orders := change.TableName{Database: "shop", Table: "orders"}
	for _, c := range []struct {
		topic, seq, value string
		kind              change.Kind
		readable          bool
	}{
		{"orders", "7", `{"database":"shop","table":"orders","type":"insert","ts":1,"data":{"id":1}}`, change.Insert, true},
		{"orders", "seven", `{"database":"shop","table":"orders","type":"insert","ts":1,"data":{"id":1}}`, 0, false},
		{"dead", "7", `{"database":"shop","table":"orders"}`, 0, true},
		{"dead", "7", `no notice`, 0, false},
	} {
		m := newMemory(1)
		m.add(0, "east", c.seq, []byte(c.value))
		f := open(m, c.topic)
		if _, err := f.Peek(t.Context(), f.cursors[0]); err != nil {
			t.Fatal(err)
		}
		got, err := f.cursors[0].Message()
		if (err == nil) != c.readable || c.readable && (got.Table != orders || got.Kind != c.kind || got.Seq != 7) {
			t.Errorf("%+v gave %+v: %v", c, got, err)
		}
	}
}
