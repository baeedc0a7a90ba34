package leader

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/lease"
)

// recorder commits every batch, and notes its position.
type recorder struct {
	Router
	positions []string
}

func (r *recorder) Commit(_ context.Context, batch *change.Batch) (change.Receipt, error) {
	r.positions = append(r.positions, string(batch.Mark.Position))
	return change.Receipt{Mark: batch.Mark}, nil
}

func TestUncapturedTrafficIsMarkedOnceAMinute(t *testing.T) {
	pipeline := config.Pipeline{Name: "p", Redis: config.Redis{URL: config.Secret("redis://" + miniredis.RunT(t).Addr())}}
	route := &recorder{}
	c, err := NewCandidate(pipeline, nil, route, nil, NewMonitor("p"), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	held, tenure, err := lease.Acquire(t.Context(), c.redis, "p", time.Minute, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Release()
	term, err := c.newTerm(tenure, held, inheritance{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer term.saver.Stop()

	for _, step := range []struct {
		sinceMark time.Duration
		position  string
	}{{time.Minute, "1"}, {0, "2"}, {time.Minute, "3"}, {time.Hour, "3"}} {
		term.markedAt = time.Now().Add(-step.sinceMark)
		if err := term.advance(t.Context(), &change.Batch{}, Position{Encoded: json.RawMessage(step.position)}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(route.positions, []string{"1", "3"}) {
		t.Errorf("marked %v, want neither a position that came early nor one that had not moved", route.positions)
	}
}
