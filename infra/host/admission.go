package host

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// leastWeight stands for what any call may take, such as a part that it fetches.
	leastWeight = 2 << 20
	// leastRoom lets calls run side by side where max_body is small.
	leastRoom = 32 << 20
	// queueTime is how long a call waits for its turn. Its caller then tries again.
	queueTime = 10 * time.Second
)

// gate bounds the memory of calls that come at once, by making some wait.
type gate struct{ *semaphore.Weighted }

// newBodyGate has room for one body of the largest size, beside two small calls for each pipeline.
func newBodyGate(maxBody, pipelines int) gate {
	return gate{semaphore.NewWeighted(int64(max(maxBody, leastRoom) + 2*leastWeight*pipelines))}
}

// newTurnstile admits one call of weight 1 at a time.
func newTurnstile() gate { return gate{semaphore.NewWeighted(1)} }

// weightOf is the most that the body can be once it is read and decompressed.
func weightOf(request *http.Request, maxBody int) int {
	size := maxBody
	if request.ContentLength >= 0 && request.Header.Get("Content-Encoding") == "" {
		size = int(request.ContentLength)
	}
	if size > maxBody {
		return 0 // it is refused unread
	}
	return max(size, leastWeight)
}

func (g gate) enter(ctx context.Context, weight int) (leave func(), err error) {
	if weight == 0 {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	if g.Acquire(ctx, int64(weight)) != nil {
		return nil, refuse(http.StatusServiceUnavailable, "the function is busy with other large calls; try again, or give each pipeline its own instance")
	}
	return func() { g.Release(int64(weight)) }, nil
}
