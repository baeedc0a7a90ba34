package relay

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/wait"
)

// heartbeats vouches for the stream. It asks the server for its time and the end of its binlog, and makes a heartbeat
// once the stream has passed that end. The dump's own heartbeats would not do: they may be old when they are read.
type heartbeats struct {
	interval time.Duration
	server   *source.Server
	log      *slog.Logger
	// wake signals the stream's Filled.
	wake func()
	// awaited is the end that the stream has yet to pass. It is not replaced, or a stream that lags would never pass it.
	awaited atomic.Pointer[source.End]
	// due belongs to the goroutine that calls next.
	due *change.Heartbeat
}

// newHeartbeats returns nil without messages.heartbeat.
func (r *Relay) newHeartbeats(s *stream) *heartbeats {
	interval := time.Duration(r.pipeline.Messages.Heartbeat)
	if interval == 0 {
		return nil
	}
	return &heartbeats{interval: interval, server: s.server, log: r.log, wake: s.Wake}
}

// watch asks the server until ctx ends. A failure only costs a heartbeat.
func (h *heartbeats) watch(ctx context.Context) error {
	failing := false
	for more := true; more; more = wait.For(ctx, h.interval) {
		if h.awaited.Load() != nil {
			continue
		}
		end, err := h.server.EndNow(ctx)
		if err == nil {
			h.awaited.Store(&end)
			h.wake()
		} else if !failing && ctx.Err() == nil {
			h.log.Warn("no heartbeat is sent, since MySQL does not tell how far it has come", "error", err)
		}
		failing = err != nil
	}
	return nil
}

// next returns the heartbeat, if any, for a batch that ends at the position. A heartbeat vouches only for
// earlier batches, since a consumer may see one partition of a batch before another.
func (h *heartbeats) next(position capture.Position) *change.Heartbeat {
	due, end := h.due, h.awaited.Load()
	h.due = nil
	if end != nil && len(position.Partial) == 0 && position.Compare(end.Place) >= 0 {
		h.due = &change.Heartbeat{Time: end.Time.UnixMilli(), File: position.File, Offset: position.Offset, GTIDs: position.GTIDs}
		h.awaited.Store(nil)
		h.wake()
	}
	return due
}
