// Package route is the handler that turns a batch into messages, and commits
// them together with its mark.
package route

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
)

// callTimeout bounds each call. It is below transactionTimeout, so that we
// give up on a transaction before the broker does.
const callTimeout = 25 * time.Second

// Handler serves one pipeline. Its producer and the mark that it remembers are
// a cache: any instance can take any call. Calls run one at a time.
type Handler struct {
	pipeline config.Pipeline
	reader   *kgo.Client
	store    catalog.Store
	// halfRead is a reading of the catalog that ran out of time.
	halfRead atomic.Pointer[catalog.Reader]

	mu       sync.Mutex
	encoder  *Encoder
	producer *producer // nil before the first call and after any failure
	current  catalog.StoredMark
}

// New makes no request. The caller must Close the handler.
func New(pipeline config.Pipeline) (*Handler, error) {
	reader, err := kafka.NewClient(pipeline.Kafka)
	if err != nil {
		return nil, err
	}
	return &Handler{
		pipeline: pipeline,
		reader:   reader,
		store:    catalog.NewStore(reader, pipeline.Name),
		encoder:  newPipelineEncoder(pipeline),
	}, nil
}

// Close ends the handler's connections.
func (h *Handler) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dropProducer()
	h.reader.Close()
}

// Peek returns a recent mark, and disturbs nobody. A leader may be past it.
func (h *Handler) Peek(ctx context.Context) (change.Mark, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stored, err := h.store.LastMark(ctx, catalog.Settled)
	return stored.Mark, kafka.Explain(h.pipeline.Kafka, err)
}

// Fence ends every earlier producer of the pipeline, and returns the mark that
// they left. Only the holder of the lease should call it.
func (h *Handler) Fence(ctx context.Context) (change.Head, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := h.fence(ctx); err != nil {
		return change.Head{}, h.fail(err)
	}
	thin, err := h.store.Underreplicated(ctx)
	return change.Head{Mark: h.current.Mark, CatalogLost: h.catalogLost(), Underreplicated: thin}, kafka.Explain(h.pipeline.Kafka, err)
}

func (h *Handler) catalogLost() bool {
	return h.current.ID != "" && h.current.CatalogID != h.producer.catalogID
}

// Catalog returns the whole catalog. After Fence it is that of the current mark.
// Without transactions nobody is fenced, so Peek must then confirm that mark.
func (h *Handler) Catalog(ctx context.Context) (change.Entries, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entries, _, err := h.readCatalog(ctx)
	return entries, kafka.Explain(h.pipeline.Kafka, err)
}

// Commit writes the batch if it follows the current mark. After an error nobody
// knows whether it did: call again with the same batch, which adds nothing
// twice, or call Fence. The handler keeps no reference to the batch's buffers.
func (h *Handler) Commit(ctx context.Context, batch *change.Batch) (change.Receipt, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	receipt, err := h.commit(call, batch)
	if err != nil {
		if call.Err() != nil && !fault.IsPermanent(err) && h.isWell(ctx, batch) {
			h.reset()
			return change.Receipt{}, fmt.Errorf("write a batch to Kafka: %w (%s)", change.ErrTooSlow, callTimeout)
		}
		return change.Receipt{}, h.fail(err)
	}
	if h.producer.doubtful.Load() {
		h.dropProducer()
	}
	return receipt, nil
}

func (h *Handler) commit(ctx context.Context, batch *change.Batch) (change.Receipt, error) {
	// A remembered mark is safe to build on: if it is stale, the producer has
	// been fenced and the commit fails. It is never safe to report.
	if h.producer == nil || batch.Follows != h.current.ID {
		if err := h.fence(ctx); err != nil {
			return change.Receipt{}, err
		}
	}
	if batch.Follows != h.current.ID {
		return change.Receipt{Conflict: batch.Mark.ID != h.current.ID, Mark: h.current.Mark}, nil
	}
	// Only a new term restores a lost catalog. Any other mark would make the empty one pass for the true one.
	if h.catalogLost() && batch.Mark.Term == h.current.Term {
		return change.Receipt{}, errors.New("the catalog topic was deleted")
	}
	h.encoder.deadLetterMaxBytes = int(h.producer.limit(h.pipeline.Messages.DeadLetterTopic))
	h.producer.learnLimits(batch.Tables)
	write := h.writeInSteps
	if h.producer.transactional {
		write = h.writeAtomically
	}
	mark, err := write(ctx, batch)
	if err != nil {
		return change.Receipt{}, err
	}
	h.current = mark
	return change.Receipt{Mark: mark.Mark, DeadLetters: h.encoder.deadLetters}, nil
}

// fence starts a producer and only then reads the mark, so that nobody can add one in between.
func (h *Handler) fence(ctx context.Context) (err error) {
	h.dropProducer()
	if h.producer, err = h.startProducer(ctx); err != nil {
		return err
	}
	stored, err := h.store.LastMark(ctx, catalog.Whole)
	if err != nil {
		return err
	}
	h.current = stored
	h.current.Pending = nil
	return h.writeEntries(ctx, stored.Pending)
}

func (h *Handler) fail(err error) error {
	h.reset()
	return kafka.Explain(h.pipeline.Kafka, err)
}

// reset drops the producer after any error: franz-go's own recovery could fence a newer leader.
func (h *Handler) reset() {
	h.dropProducer()
	// The closing client may still be reading the records.
	h.encoder = newPipelineEncoder(h.pipeline)
}

func (h *Handler) dropProducer() {
	if h.producer != nil {
		h.producer.client.Close()
		h.producer = nil
	}
}
