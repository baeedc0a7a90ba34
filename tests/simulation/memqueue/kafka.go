package memqueue

import (
	"context"
	"errors"
	"maps"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/queue"
)

const (
	transactionTimeout = 30 * time.Second
	// markerLag is how long after its commit a transaction is still open to a reader that does not wait.
	markerLag = 5 * time.Millisecond
)

var errFenced = errors.New("the producer is fenced")

// coordinator has the pipeline's transactional id and its two state topics.
type coordinator struct {
	// copierEpoch is that of the auditor's transactional id.
	epoch, copierEpoch int
	// transaction is nil unless one is open.
	transaction *transaction
	// earlier is the state before the last commit.
	earlier, current storedState
	committedAt      time.Time
}

type storedState struct {
	mark    change.Mark
	entries change.Entries
}

type transaction struct {
	outcome outcome
	written []written
	timeout *time.Timer
}

type written struct {
	topic  *topic
	record change.Record
}

func (c *Cluster) stateAt(reach catalog.Reach) storedState {
	if reach == catalog.Settled && time.Since(c.committedAt) < markerLag {
		return c.earlier
	}
	return c.current
}

// fence aborts the open transaction, and returns the only epoch that may write from now on.
func (c *Cluster) fence() (int, error) {
	c.endTransaction(aborted)
	c.epoch++
	return c.epoch, nil
}

func (c *Cluster) produce(epoch int, records []change.Record) error {
	if epoch != c.epoch {
		return errFenced
	}
	if c.transaction == nil {
		begun := &transaction{outcome: open}
		begun.timeout = time.AfterFunc(transactionTimeout, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.transaction == begun {
				_, _ = c.fence() // which cannot fail
			}
		})
		c.transaction = begun
	}
	for _, record := range records {
		t, err := c.find(record.Topic, record.Partition)
		if err != nil {
			return err
		}
		c.transaction.written = append(c.transaction.written, written{t, t.store(record, &c.transaction.outcome)})
	}
	return nil
}

func (c *Cluster) commit(epoch int, mark change.Mark, changes change.Entries) error {
	if epoch != c.epoch {
		return errFenced
	}
	entries := change.Entries{}
	maps.Copy(entries, c.current.entries)
	entries.Apply(changes)
	c.earlier, c.current, c.committedAt = c.current, storedState{mark, entries}, time.Now()
	c.endTransaction(committed)
	return nil
}

func (c *Cluster) endTransaction(how outcome) {
	ended := c.transaction
	if ended == nil {
		return
	}
	ended.timeout.Stop()
	c.transaction, ended.outcome = nil, how
	for _, w := range ended.written {
		if log := w.topic.logs[w.record.Partition]; log[len(log)-1].outcome == &ended.outcome {
			w.topic.store(change.Record{Partition: w.record.Partition, Time: time.Now()}, new(aborted))
		}
		if how == committed {
			c.announce(w.topic, w.record)
		}
	}
}

// fencingSink takes the same steps as the sink of package kafkaqueue does with transactions.
type fencingSink struct {
	*connection
	// epoch is 0 before the first call and after Reset.
	epoch   int
	current change.Mark
}

func (s *fencingSink) Fence(ctx context.Context) (_ change.Head, err error) {
	if s.epoch, err = ask(ctx, s.connection, "fence", (*Cluster).fence); err != nil {
		return change.Head{}, err
	}
	stored, err := s.State("").LastMark(ctx, catalog.Whole)
	s.current = stored.Mark
	return change.Head{Mark: s.current}, err
}

func (s *fencingSink) Current(ctx context.Context, expected string) (_ change.Mark, err error) {
	if s.epoch == 0 || expected != s.current.ID {
		_, err = s.Fence(ctx)
	}
	return s.current, err
}

func (s *fencingSink) Catalog(ctx context.Context) (change.Entries, error) {
	return s.State("").Entries(ctx, catalog.Whole)
}

func (s *fencingSink) Begin(ctx context.Context, batch *change.Batch) (queue.Write, error) {
	return &transactionalWrite{write{ctx: ctx, batch: batch}, s}, nil
}

func (s *fencingSink) Reset() { s.epoch = 0 }

// Healthy is for both kinds of sink.
func (c *connection) Healthy(ctx context.Context, _ *change.Batch) bool {
	_, err := c.Describe(ctx)
	return err == nil
}

// write is what the writes of both kinds of sink share.
type write struct {
	ctx     context.Context
	batch   *change.Batch
	waiting []change.Record
}

func (w *write) Send(records []change.Record) { w.waiting = append(w.waiting, copyOf(records)...) }
func (w *write) DeadLetterLimit() int         { return maxBytes }

func (w *write) markAt(seq uint64) change.Mark {
	mark := w.batch.Mark
	mark.Seq = seq
	return mark
}

type transactionalWrite struct {
	write
	sink *fencingSink
}

func (w *transactionalWrite) Flush() error {
	epoch, records := w.sink.epoch, w.waiting
	w.waiting = nil
	return w.sink.tell(w.ctx, "produce", func(c *Cluster) error { return c.produce(epoch, records) })
}

func (w *transactionalWrite) Commit(seq uint64) (change.Mark, error) {
	if err := w.Flush(); err != nil {
		return change.Mark{}, err
	}
	epoch, mark, changes := w.sink.epoch, w.markAt(seq), maps.Clone(w.batch.Catalog)
	if err := w.sink.tell(w.ctx, "commit", func(c *Cluster) error { return c.commit(epoch, mark, changes) }); err != nil {
		return change.Mark{}, err
	}
	w.sink.current = mark
	return mark, nil
}

func (c *connection) NewCopier(ctx context.Context, _ int) (queue.Copier, error) {
	epoch, err := ask(ctx, c, "fence copier", func(c *Cluster) (int, error) {
		c.copierEpoch++
		return c.copierEpoch, nil
	})
	return copier{c, epoch}, err
}

type copier struct {
	*connection
	epoch int
}

func (c copier) Write(ctx context.Context, records []change.Record) error {
	return c.tell(ctx, "copy", func(cluster *Cluster) error {
		if c.epoch != cluster.copierEpoch {
			return errFenced
		}
		fate := new(aborted)
		for _, record := range records {
			t, err := cluster.find(record.Topic, record.Partition)
			if err != nil {
				return err
			}
			t.store(record, fate)
		}
		*fate = committed
		return nil
	})
}
