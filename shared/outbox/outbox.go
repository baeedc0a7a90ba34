// Package outbox is where a source fills the next batch while the leader commits the previous one.
package outbox

import (
	"context"
	"sync"
	"sync/atomic"

	"binrelay/shared/change"
)

// Position is a source's own type for how far it has read.
type Position[P any] interface {
	// Clone returns a copy that later reading does not change.
	Clone() P
}

// Outbox has one goroutine that writes and one that takes. K tells the tables of a batch apart.
type Outbox[P Position[P], K comparable] struct {
	limit         atomic.Int64
	filled, taken chan struct{}

	// mu guards draft. It is locked for the whole of a Write, so a batch that is taken always matches its position.
	mu    sync.Mutex
	draft Draft[P, K]
}

// Draft is the batch that is being filled. It may be used only during a Write.
type Draft[P Position[P], K comparable] struct {
	Batch *change.Batch
	// Position is that of the batch's end.
	Position P
	// Overhead is the writer's estimate of the bytes that the batch's messages need besides its cells.
	Overhead int

	outbox *Outbox[P, K]
	tables map[K]int32
}

// New makes an empty outbox. The limit is as for Limit.
func New[P Position[P], K comparable](start P, limit int) *Outbox[P, K] {
	o := &Outbox[P, K]{filled: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
	o.draft = Draft[P, K]{Batch: &change.Batch{Catalog: change.Entries{}}, Position: start, outbox: o, tables: map[K]int32{}}
	o.Limit(limit)
	return o
}

// Limit sets the estimated size of its messages at which a batch is full.
func (o *Outbox[P, K]) Limit(bytes int) { o.limit.Store(int64(bytes)) }

// Filled signals that the batch may have something in it.
func (o *Outbox[P, K]) Filled() <-chan struct{} { return o.filled }

// Wake signals Filled even if the batch is empty.
func (o *Outbox[P, K]) Wake() { signal(o.filled) }

// Position returns how far the writer has come.
func (o *Outbox[P, K]) Position() P {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.draft.Position.Clone()
}

// Take returns the batch and the position at its end. The writer goes on in the spare's buffers.
func (o *Outbox[P, K]) Take(spare *change.Batch) (*change.Batch, P) {
	spare.Reset()
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.draft.Batch
	o.draft.Batch, o.draft.Overhead = spare, 0
	clear(o.draft.tables)
	signal(o.taken)
	return batch, o.draft.Position.Clone()
}

// Write lets fill add to the batch and move the position. The two must match whenever
// fill returns, also with an error, and whenever it calls AwaitRoom.
func (o *Outbox[P, K]) Write(fill func(*Draft[P, K]) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := fill(&o.draft)
	if !o.draft.Batch.Empty() {
		o.Wake()
	}
	return err
}

// Size estimates the bytes of the batch's messages.
func (d *Draft[P, K]) Size() int { return len(d.Batch.Cells.Text) + d.Overhead }

// Limit is the Size at which the batch is full.
func (d *Draft[P, K]) Limit() int { return int(d.outbox.limit.Load()) }

// AwaitRoom returns once so many more bytes fit, or the batch is empty. The batch
// may be taken meanwhile, so the caller must read Batch and call IndexOf again.
func (d *Draft[P, K]) AwaitRoom(ctx context.Context, bytes int) (err error) {
	for o := d.outbox; err == nil && d.Size() > 0 && d.Size()+bytes > d.Limit(); err = context.Cause(ctx) {
		o.Wake()
		o.mu.Unlock()
		select {
		case <-o.taken:
		case <-ctx.Done():
		}
		o.mu.Lock()
	}
	return err
}

// IndexOf returns the index of the key's table in the batch, and adds the table if the key is new there.
func (d *Draft[P, K]) IndexOf(key K, name change.TableName, definition *change.Definition) int32 {
	index, listed := d.tables[key]
	if !listed {
		index = d.Add(change.Table{Name: name, Definition: definition})
		d.tables[key] = index
	}
	return index
}

// Add appends a table to the batch, and returns its index.
func (d *Draft[P, K]) Add(table change.Table) int32 {
	d.Batch.Tables = append(d.Batch.Tables, table)
	return int32(len(d.Batch.Tables) - 1)
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
