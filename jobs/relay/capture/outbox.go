package capture

import (
	"context"
	"sync"
	"sync/atomic"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
)

// Outbox is where a reader fills the next batch while the previous one commits.
type Outbox struct {
	// limit is the estimated size of its messages at which a batch is full.
	limit atomic.Int64

	// mu is held while a transaction is written, so a batch always matches its position.
	mu       sync.Mutex
	batch    *change.Batch
	position Position
	// overhead estimates what the batch's messages add to its cells.
	overhead int
	// tables holds each feed's index in the batch.
	tables map[*feed]int32

	filled, taken chan struct{}
}

func newOutbox(position Position, limit int) *Outbox {
	o := &Outbox{
		batch: &change.Batch{Catalog: change.Entries{}}, position: position, tables: map[*feed]int32{},
		filled: make(chan struct{}, 1), taken: make(chan struct{}, 1),
	}
	o.Limit(limit)
	return o
}

// Limit sets the estimated size of its messages at which a batch is full.
func (o *Outbox) Limit(bytes int) { o.limit.Store(int64(bytes)) }

// Filled signals that the batch may have something in it.
func (o *Outbox) Filled() <-chan struct{} { return o.filled }

// Wake signals Filled whatever the batch holds.
func (o *Outbox) Wake() { signal(o.filled) }

// Take returns the batch and the position at its end, and goes on with the spare's buffers.
func (o *Outbox) Take(spare *change.Batch) (*change.Batch, Position) {
	spare.Reset()
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.batch
	o.batch, o.overhead = spare, 0
	clear(o.tables)
	signal(o.taken)
	return batch, o.position
}

// Point returns how far the reader has come.
func (o *Outbox) Point() binlog.Point {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.position.Point
}

// excess is how far the batch is past its limit.
func (o *Outbox) excess() int { return len(o.batch.Cells.Text) + o.overhead - int(o.limit.Load()) }

func (o *Outbox) full() bool { return o.excess() >= 0 }

// overfull says that the batch must end even within an event. Events of the usual 8 KiB stay whole.
func (o *Outbox) overfull() bool {
	const leastRoom, mostRoom = 256 << 10, 4 << 20
	return o.excess() >= min(max(int(o.limit.Load()), leastRoom), mostRoom)
}

// awaitRoom lets go of the lock until a full batch has been taken.
func (o *Outbox) awaitRoom(ctx context.Context) error {
	for o.full() && ctx.Err() == nil {
		signal(o.filled)
		o.mu.Unlock()
		select {
		case <-o.taken:
		case <-ctx.Done():
		}
		o.mu.Lock()
	}
	return context.Cause(ctx)
}

func (o *Outbox) indexOf(f *feed) int32 {
	index, listed := o.tables[f]
	if !listed {
		index = o.addTable(change.Table{Name: f.name, Definition: f.definition})
		o.tables[f] = index
	}
	return index
}

func (o *Outbox) addTable(table change.Table) int32 {
	o.batch.Tables = append(o.batch.Tables, table)
	return int32(len(o.batch.Tables) - 1)
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
