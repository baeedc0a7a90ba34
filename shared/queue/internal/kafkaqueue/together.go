package kafkaqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
	"binrelay/shared/wait"
)

const (
	// togetherTimeout is how long the transaction of a process that died keeps the pipelines waiting,
	// until the broker's next search for such transactions.
	togetherTimeout = 10 * time.Second
	membersAtOnce   = 16
	memberPoll      = 20 * time.Millisecond
)

// member is one of the pipelines that are amended together.
type member struct {
	name           string
	store          catalog.Store
	marks, entries kafka.Log
	// mark is the last before end, which is where the marks ended when the decision began.
	mark change.Mark
	end  int64
}

// AmendTogether writes every pipeline's changes and next mark in one transaction, and fences the pipelines
// while that is open. So a leader that started earlier can commit no more, and one that starts later waits
// for the outcome when it reads its mark. The ends of the marks then show whether any has committed meanwhile.
func (c *connection) AmendTogether(ctx context.Context, pipelines []string, decide func(context.Context) (map[string]change.Entries, error)) error {
	members := make([]*member, len(pipelines))
	for i, name := range pipelines {
		members[i] = &member{name: name, store: catalog.NewStore(c.client, name)}
	}
	if err := eachMember(ctx, members, c.noteMark); err != nil {
		return err
	}
	changes, err := decide(ctx)
	if err != nil || len(changes) == 0 {
		return err
	}
	var records []*kgo.Record
	for _, m := range members {
		next := m.mark
		next.ID, next.Term = rand.Text(), next.Term+1
		records = append(append(records, m.store.EntryRecords(changes[m.name])...), m.store.MarkRecord(catalog.StoredMark{Mark: next}))
	}
	if err := c.commitTogether(ctx, members, records); err != nil {
		return err
	}
	// Kafka ends the transaction in one partition after another. The caller's next look must see all of it.
	_ = eachMember(ctx, members, func(ctx context.Context, m *member) error {
		_, err := awaitSettled(ctx, m.entries)
		return err
	})
	return nil
}

func eachMember(ctx context.Context, members []*member, do func(context.Context, *member) error) error {
	ctx, cancel := context.WithTimeout(ctx, togetherTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(membersAtOnce)
	for _, m := range members {
		group.Go(func() error {
			if err := do(ctx, m); err != nil {
				return fmt.Errorf("pipeline %s: %w", m.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *connection) noteMark(ctx context.Context, m *member) error {
	topics, err := kafka.Describe(ctx, c.client, m.store.Topics()...)
	if err != nil {
		return err
	}
	m.marks = kafka.Log{Client: c.client, Topic: topics[catalog.MarksTopic(m.name)]}
	m.entries = kafka.Log{Client: c.client, Topic: topics[catalog.EntriesTopic(m.name)]}
	if len(topics) < len(m.store.Topics()) {
		return errStateLost
	}
	if m.end, err = awaitSettled(ctx, m.marks); err != nil {
		return err
	}
	stored, end, err := m.store.LastMarkAndEnd(ctx, catalog.Settled)
	switch {
	case err != nil:
		return err
	case end != m.end:
		return queue.ErrOvertaken
	case stored.CatalogID != m.entries.Topic.ID.String():
		return errStateLost
	case stored.Offset != nil || stored.Pending != nil:
		return fault.Permanentf("it last ran without transactions, so it cannot be fenced; start its relay with kafka.delivery: exactly-once")
	}
	m.mark = stored.Mark
	return nil
}

var errStateLost = errors.New("one of its state topics was deleted; start its relay, which restores the topic")

// awaitSettled returns the partition's end, once no transaction is open in it.
func awaitSettled(ctx context.Context, log kafka.Log) (int64, error) {
	for {
		end, endErr := log.End(ctx)
		stable, stableErr := log.StableEnd(ctx)
		if err := errors.Join(endErr, stableErr); ctx.Err() == nil && (err != nil || stable >= end) {
			return stable, err
		}
		if !wait.For(ctx, memberPoll) {
			return 0, fmt.Errorf("%w, or has left a transaction open", queue.ErrOvertaken)
		}
	}
}

func (c *connection) commitTogether(ctx context.Context, members []*member, records []*kgo.Record) error {
	client, err := c.newAuditProducer(ctx, togetherTimeout)
	if err != nil {
		return err
	}
	defer client.Close()
	// Not even a signal should leave the transaction open, since the pipelines wait for it.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), togetherTimeout)
	defer cancel()
	defer context.AfterFunc(lasting, client.Close)()
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	if err = client.ProduceSync(lasting, records...).FirstErr(); err != nil {
		err = kafka.NeedsWrite(lasting, client, fmt.Errorf("write to the pipelines' state topics: %w", err), records)
	} else {
		err = eachMember(lasting, members, c.fenceMember)
	}
	if err != nil {
		_ = client.EndTransaction(lasting, kgo.TryAbort) // if not, the broker aborts it
		return err
	}
	return client.EndTransaction(lasting, kgo.TryCommit)
}

// fenceMember ends the pipeline's producer, and then checks that only our mark has followed the noted one.
func (c *connection) fenceMember(ctx context.Context, m *member) error {
	id, request := catalog.TransactionalID(m.name), kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &id, int32(togetherTimeout.Milliseconds())
	for {
		response, err := request.RequestWith(ctx, c.client)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err == nil {
			break
		}
		transient := errors.Is(err, kerr.ConcurrentTransactions) || kerr.IsRetriable(err)
		if !transient || !wait.For(ctx, memberPoll) {
			return fmt.Errorf("fence it, which needs Write on the transactional id %s: %w", id, err)
		}
	}
	end, err := m.marks.End(ctx)
	if err == nil && end != m.end+1 {
		return queue.ErrOvertaken
	}
	return err
}
