package dispatch

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"binrelay/shared/change"
	"binrelay/shared/leader"
)

const (
	// messageOverhead estimates what a message takes besides its bytes.
	messageOverhead = 200
)

// outbox is where one reader fills the next batch while the previous one commits.
type outbox struct {
	// limit is the size of its messages at which a batch is full.
	limit atomic.Int64

	mu    sync.Mutex
	batch *change.Batch
	// position is always that of the batch's end. Only the reader changes it.
	position position
	bytes    int
	// listed holds each table's index in the batch.
	listed map[listing]int32

	filled, taken chan struct{}
}

// listing is what tells a batch's tables apart.
type listing struct {
	name       change.TableName
	definition *change.Definition
	gone       bool
}

func newOutbox(start position, limit int) *outbox {
	o := &outbox{
		batch: &change.Batch{Catalog: change.Entries{}}, position: start, listed: map[listing]int32{},
		filled: make(chan struct{}, 1), taken: make(chan struct{}, 1),
	}
	o.Limit(limit)
	return o
}

// Limit implements leader.Limiter.
func (o *outbox) Limit(bytes int) { o.limit.Store(int64(bytes)) }

func (o *outbox) Filled() <-chan struct{} { return o.filled }

func (o *outbox) Take(spare *change.Batch) (*change.Batch, leader.Position) {
	spare.Reset()
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.batch
	o.batch, o.bytes = spare, 0
	clear(o.listed)
	signal(o.taken)
	encoded, _ := json.Marshal(o.position) // only strings and numbers
	return batch, leader.Position{Source: "kafka:" + o.position.Cluster + "/" + o.position.Topic, Encoded: encoded}
}

// add waits for room in the batch. The table means nothing if the message is unreadable.
func (o *outbox) add(ctx context.Context, m change.Message, table listing) error {
	size := m.Size() + messageOverhead
	o.mu.Lock()
	for o.bytes > 0 && o.bytes+size > int(o.limit.Load()) {
		o.mu.Unlock()
		select {
		case <-o.taken:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		o.mu.Lock()
	}
	defer o.mu.Unlock()
	if m.Unreadable == "" {
		m.Table = o.indexOf(table)
	}
	o.batch.Messages, o.bytes = append(o.batch.Messages, m), o.bytes+size
	o.position.Offsets[m.Origin.Partition] = m.Origin.Offset + 1
	signal(o.filled)
	return nil
}

// skip moves the position past a record that is not sent.
func (o *outbox) skip(origin change.Origin) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.position.Offsets[origin.Partition] = origin.Offset + 1
}

// addPartition gives the position one more partition, at its beginning.
func (o *outbox) addPartition() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.position.Offsets = append(o.position.Offsets, 0)
}

func (o *outbox) indexOf(table listing) int32 {
	index, found := o.listed[table]
	if !found {
		index = int32(len(o.batch.Tables))
		o.listed[table] = index
		o.batch.Tables = append(o.batch.Tables, change.Table{Name: table.name, Definition: table.definition, Gone: table.gone})
	}
	return index
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
