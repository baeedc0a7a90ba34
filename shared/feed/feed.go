// Package feed reads a pipeline's own topics in the order of their sequence numbers, in
// bounded memory. It joins no consumer group: the caller says where each cursor begins.
package feed

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"time"

	"binrelay/shared/config"
	"binrelay/shared/format"
	"binrelay/shared/queue"
)

// All is a limit for Merge that no sequence number exceeds.
const All = math.MaxUint64

// Feed merges partitions. Neither it nor its cursors are safe for concurrent use.
type Feed struct {
	// Admit decides whether the cursor's head is visited or skipped. It is asked once about each record that
	// lacks the pipeline's name or a sequence number. By default only other pipelines' records are skipped.
	Admit func(context.Context, *Cursor) (bool, error)
	// BeforeRead, if set, is called before each read, also while many records are skipped.
	BeforeRead func() error
	// DropKeys saves memory for a reader that has no use for the records' keys.
	DropKeys bool
	// ReadsForeign is for a reader that also decodes other programs' records, whose schemas are otherwise not fetched.
	ReadsForeign bool
	// Timeout, unless zero, limits each read.
	Timeout time.Duration

	pipeline, deadLetterTopic string
	messages                  *format.Reader

	cursors []*Cursor
	ahead   readAhead
	// turn is the sequence number of the record that is being visited.
	turn uint64
}

// New makes a feed for the named pipeline, without cursors.
func New(pipeline string, messages config.Messages) *Feed {
	f := &Feed{pipeline: pipeline, deadLetterTopic: messages.DeadLetterTopic, messages: format.NewReader(messages)}
	f.Admit = func(_ context.Context, c *Cursor) (bool, error) { return !c.IsOtherPipelines(), nil }
	return f
}

// Use chooses the cursors for Peek and Merge, which share the memory budgets. Call it again after their ends have moved.
func (f *Feed) Use(cursors ...*Cursor) {
	f.cursors, f.ahead = cursors, countReadAhead(cursors)
}

// Peek moves the cursor to its next admitted record and returns that, or nil at the cursor's end.
// The record may lack its key and value until Merge visits it.
func (f *Feed) Peek(ctx context.Context, c *Cursor) (*Record, error) {
	for len(c.window) > 0 || c.next < c.End {
		head := c.Head()
		if head == nil {
			if err := f.read(ctx, c); err != nil {
				return nil, err
			}
			continue
		}
		if c.admitted || f.isOwn(head) {
			return head, nil
		}
		if err := f.fetchSchemas(ctx, head); err != nil {
			return nil, err
		}
		admitted, err := f.Admit(ctx, c)
		if err != nil {
			return nil, err
		}
		c.admitted = admitted
		if !admitted {
			c.Advance()
		}
	}
	return nil, nil
}

// fetchSchemas lets a registry that is away fail the read, so that the record is not taken for unreadable.
func (f *Feed) fetchSchemas(ctx context.Context, r *Record) error {
	if r.Seq == 0 && !f.ReadsForeign {
		return nil
	}
	return f.messages.Fetch(ctx, r.Key, r.Value)
}

func (f *Feed) isOwn(r *Record) bool { return r.Seq > 0 && r.Writer == f.pipeline }

// Merge visits the cursors' records, always taking the head with the lowest sequence number, until no head is at or below
// the limit. A cursor advances when its visit succeeds, unless visit has advanced it. After an error Merge can be called again.
func (f *Feed) Merge(ctx context.Context, limit uint64, visit func(*Cursor) error) error {
	var due cursorHeap
	for _, c := range f.cursors {
		head, err := f.Peek(ctx, c)
		if err != nil {
			return err
		}
		if head != nil && head.Seq <= limit {
			heap.Push(&due, c)
		}
	}
	for len(due) > 0 && ctx.Err() == nil {
		head, err := f.visitHead(ctx, due[0], visit)
		switch {
		case err != nil:
			return err
		case head != nil && head.Seq <= limit:
			heap.Fix(&due, 0)
		default:
			heap.Pop(&due)
		}
	}
	return ctx.Err()
}

// ReadOn visits one topic's partitions in order, from the offsets in next up to their ends. It
// moves next past what it has visited, also on an error. A partition without an offset is read from its start.
func (f *Feed) ReadOn(ctx context.Context, partitions []queue.Partition, next map[int32]int64, visit func(*Cursor) error) error {
	cursors := make([]*Cursor, len(partitions))
	for i, p := range partitions {
		cursors[i] = f.Cursor(p, next[p.Number])
	}
	f.Use(cursors...)
	err := f.Merge(ctx, All, visit)
	for _, c := range cursors {
		next[c.Number] = c.Offset()
	}
	return err
}

// visitHead returns the cursor's next head.
func (f *Feed) visitHead(ctx context.Context, c *Cursor, visit func(*Cursor) error) (*Record, error) {
	head := *c.Head()
	f.turn = head.Seq
	if !head.placeholder {
		if err := f.fetchSchemas(ctx, &head); err != nil {
			return nil, err
		}
		if err := visit(c); err != nil {
			return nil, err
		}
	}
	if c.Offset() == head.Offset {
		c.Advance() // after a placeholder this reads the same record again, now in full
	}
	return f.Peek(ctx, c)
}

// cursorHeap has the cursor with the earliest head on top.
type cursorHeap []*Cursor

func (h cursorHeap) Len() int      { return len(h) }
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)   { *h = append(*h, c.(*Cursor)) }

func (h cursorHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].window[0].Seq, h[j].window[0].Seq), cmp.Compare(h[i].Number, h[j].Number)) < 0
}

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
