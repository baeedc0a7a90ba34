package status

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

const (
	heartbeatWait = time.Second
	// rateWindow is the time over which the rate is averaged.
	rateWindow = 10 * time.Second
)

// heartbeat is what a Witness remembers from one heartbeat to the next.
type heartbeat struct {
	*Witness
	id     string
	counts []count
	// recorded is the last fault that was written to Redis.
	recorded leader.Fault
	// cleanedTerm is the term in which cleanUp last succeeded.
	cleanedTerm uint64
}

// count is how many changes the process had sent at some time.
type count struct {
	at      time.Time
	changes uint64
}

// sendHeartbeats runs until ctx ends, and then unregisters the process. It logs
// no error, since the lease already reports a Redis that fails.
func (w *Witness) sendHeartbeats(ctx context.Context) {
	h := &heartbeat{Witness: w, id: rand.Text()}
	tick := time.NewTicker(heartbeatEvery)
	defer tick.Stop()
	for last := false; !last; {
		// The write ignores the end of ctx, so that a fault which ends the process is still recorded.
		round, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatWait)
		last = ctx.Err() != nil
		if last {
			h.cleanedTerm = 0 // clean up again, or another process's fault would show as the reason for this stop
		}
		if err := h.send(round); last && err == nil {
			_ = w.observer.registry.remove(round, h.id) // after an error the heartbeat expires
		}
		cancel()
		select {
		case <-tick.C:
		case <-w.monitor.News():
		case <-ctx.Done():
		}
	}
}

func (h *heartbeat) send(ctx context.Context) error {
	self, last := h.describe(), h.monitor.LastFault()
	var unrecorded *Fault
	if last != h.recorded {
		unrecorded = &Fault{Fault: last, Process: self.Name, Overcome: self.State == leader.Leading}
	}
	if err := h.observer.registry.write(ctx, h.id, self, unrecorded); err != nil {
		return err
	}
	h.recorded = last
	if self.State != leader.Leading || self.Term == h.cleanedTerm {
		return nil
	}
	return h.cleanUp(ctx, self)
}

// cleanUp runs once in each term of a leader. It unregisters crashed processes, and marks the last fault as overcome.
func (h *heartbeat) cleanUp(ctx context.Context, self Process) error {
	registry := h.observer.registry
	stored, err := registry.read(ctx)
	for _, id := range stored.crashed {
		_ = registry.remove(ctx, id) // the next leader tries again
	}
	if stored.fault != nil && !stored.fault.Overcome {
		stored.fault.Overcome = true
		err = registry.write(ctx, h.id, self, stored.fault)
	}
	if err == nil {
		h.cleanedTerm = self.Term
	}
	return err
}

func (h *heartbeat) describe() Process {
	now := count{time.Now(), h.monitor.Changes()}
	h.counts = slices.DeleteFunc(append(h.counts, now), func(c count) bool { return now.at.Sub(c.at) > rateWindow })
	rate := float64(now.changes-h.counts[0].changes) / max(now.at.Sub(h.counts[0].at), heartbeatEvery).Seconds()
	health := h.monitor.Health()
	h.mu.Lock()
	defer h.mu.Unlock()
	if health.State != h.self.State {
		h.self.Since = now.at.UTC()
	}
	h.self.State, h.self.Error, h.self.Term, h.self.Rate = health.State, health.Error, h.monitor.Term(), math.Round(10*rate)/10
	return h.self
}

func processName() string {
	host, _ := os.Hostname() // after an error the process id alone names it
	return fmt.Sprintf("%s/%d", host, os.Getpid())
}

func digestRules(pipeline config.Pipeline) string {
	tables, _ := yaml.Marshal(pipeline.Tables) // only a type can make it fail
	topics, _ := yaml.Marshal(pipeline.Topics)
	if len(pipeline.Transforms) > 0 {
		transforms, _ := yaml.Marshal(pipeline.Transforms)
		topics = append(topics, transforms...)
	}
	sum := sha256.Sum256(append(tables, topics...))
	return fmt.Sprintf("%x", sum[:4])
}
