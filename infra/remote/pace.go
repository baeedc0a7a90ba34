package remote

import (
	"context"
	"net/http"
	"sync"
	"time"

	"binrelay/shared/wait"
)

const (
	// throttledGap keeps us under the 10 calls a second that Lambda allows one instance, with room for a standby's.
	throttledGap = 125 * time.Millisecond
	// throttledFor is how long the gap is kept after the last 429.
	throttledFor = 10 * time.Minute
)

// pacer spaces calls once the platform has throttled one. Batches then grow, so little throughput is lost.
type pacer struct {
	mu          sync.Mutex
	next, until time.Time
}

// await returns when it is the caller's turn, or ctx has ended.
func (p *pacer) await(ctx context.Context) {
	p.mu.Lock()
	now := time.Now()
	var delay time.Duration
	if now.Before(p.until) {
		delay = max(0, p.next.Sub(now))
		p.next = now.Add(delay + throttledGap)
	}
	p.mu.Unlock()
	if delay > 0 {
		wait.For(ctx, delay)
	}
}

func (p *pacer) throttle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.next, p.until = now.Add(throttledGap), now.Add(throttledFor)
}

// send repeats a request that is throttled. That is safe for every call, since the function has not seen it.
func (c *client) send(request *http.Request) (*http.Response, error) {
	const mostTries = 8
	for tries := 1; ; tries++ {
		c.pace.await(request.Context())
		response, err := c.http.Do(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests {
			return response, err
		}
		c.pace.throttle()
		if tries == mostTries {
			return response, nil
		}
		_ = response.Body.Close()
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}
