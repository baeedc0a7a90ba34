// Package wait pauses work that can be cancelled.
package wait

import (
	"context"
	"time"
)

// For returns true after the pause, or false as soon as ctx ends.
func For(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
