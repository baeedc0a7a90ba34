// Package route is the handler that encodes a batch, and commits its messages together with its mark.
package route

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"binrelay/functions/route/internal/encode"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

// callTimeout bounds each call. It is below Kafka's transaction timeout, so
// that we give up on a transaction before the broker does.
const callTimeout = 25 * time.Second

// Handler serves one pipeline. It keeps only caches, so any instance can take any call.
type Handler struct {
	name     string
	messages config.Messages
	signals  config.SignalTopics
	topics   rules.Topics
	queue    queue.Queue

	// mu lets one call at a time write through the sink, and guards the encoder.
	mu      sync.Mutex
	sink    queue.Sink
	encoder *encode.Encoder
}

// New makes no request. The caller must Close the handler.
func New(pipeline config.Pipeline) (*Handler, error) {
	q, err := queues.OpenForHandler(pipeline)
	if err != nil {
		return nil, err
	}
	return On(q, pipeline), nil
}

// On is New with a given queue, which the handler closes.
func On(q queue.Queue, pipeline config.Pipeline) *Handler {
	h := &Handler{name: pipeline.Name, messages: pipeline.Messages, signals: pipeline.SignalTopics(), topics: pipeline.Topics, queue: q, sink: q.NewSink()}
	h.reset()
	return h
}

// Close ends the handler's connections.
func (h *Handler) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sink.Reset()
	h.queue.Close()
}

// Peek returns a recent mark, and disturbs nobody. A leader may be past it.
func (h *Handler) Peek(ctx context.Context) (change.Mark, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stored, err := h.queue.State(h.name).LastMark(ctx, catalog.Settled)
	return stored.Mark, h.queue.Explain(err)
}

// Fence ends every earlier producer of the pipeline, and returns the mark that
// they left. Only the holder of the lease should call it.
func (h *Handler) Fence(ctx context.Context) (change.Head, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	head, err := h.sink.Fence(ctx)
	if err != nil {
		h.reset()
	}
	return head, h.queue.Explain(err)
}

// Catalog returns the whole catalog. After Fence it is that of the current mark.
// Without transactions nobody is fenced, so Peek must then confirm that mark.
func (h *Handler) Catalog(ctx context.Context) (change.Entries, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entries, err := h.sink.Catalog(ctx)
	return entries, h.queue.Explain(err)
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
	if err == nil {
		return receipt, nil
	}
	tooSlow := call.Err() != nil && !fault.IsPermanent(err) && h.sink.Healthy(ctx, batch)
	h.reset()
	if outdated, refused := errors.AsType[*queue.OutdatedError](err); refused {
		return change.Receipt{Conflict: true, Mark: outdated.Current}, nil
	}
	if tooSlow {
		return change.Receipt{}, fmt.Errorf("write a batch: %w (%s)", change.ErrTooSlow, callTimeout)
	}
	return change.Receipt{}, h.queue.Explain(err)
}

func (h *Handler) commit(ctx context.Context, batch *change.Batch) (change.Receipt, error) {
	current, err := h.sink.Current(ctx, batch.Follows)
	if err != nil || current.ID != batch.Follows {
		return change.Receipt{Conflict: current.ID != batch.Mark.ID, Mark: current}, err
	}
	batch = new(*batch) // its mark is completed below, and the caller may send it again
	write, err := h.sink.Begin(ctx, batch)
	if err != nil {
		return change.Receipt{}, err
	}
	// The batch's own number is the higher one where the marks were lost, or a topic holds another pipeline's messages.
	encoded, err := h.encoder.Encode(ctx, batch, max(current.Seq, batch.Mark.Seq), time.Now(), write)
	if err != nil {
		return change.Receipt{}, err
	}
	batch.Mark.Open = encoded.Open
	mark, err := write.Commit(encoded.Seq)
	return change.Receipt{Mark: mark, DeadLetters: encoded.DeadLetters}, err
}

// reset follows every error. It replaces the encoder, whose buffers a closing client may still be reading.
func (h *Handler) reset() {
	h.sink.Reset()
	h.encoder = encode.New(h.name, h.messages).WithSignals(h.signals).WithCompaction(h.compacts)
}

func (h *Handler) compacts(table change.TableName) bool {
	return strings.Contains(h.topics.For(table).Settings["cleanup.policy"], "compact")
}
