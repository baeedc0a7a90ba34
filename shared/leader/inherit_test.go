package leader

import (
	"context"
	"log/slog"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// unmarked has no mark, until a late commit adds one while the catalog is read.
type unmarked struct {
	Router
	current, late change.Mark
}

func (u *unmarked) Fence(context.Context) (change.Head, error) {
	return change.Head{Mark: u.current}, nil
}

func (u *unmarked) Catalog(context.Context) (change.Entries, error) {
	u.current = u.late
	return change.Entries{"pin/shop/t": []byte("{}")}, nil
}

func TestALateFirstCommitIsNotTakenForADeletedTopic(t *testing.T) {
	pipeline := config.Pipeline{
		Name: "p", Kafka: config.Kafka{Delivery: config.ExactlyOnce}, Redis: config.Redis{URL: config.Secret("redis://" + miniredis.RunT(t).Addr())},
	}
	for lateMark, stops := range map[string]bool{"first": false, "": true} {
		c, err := NewCandidate(pipeline, nil, &unmarked{late: change.Mark{ID: lateMark}}, nil, NewMonitor("p"), slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.inherit(t.Context()); err == nil || fault.IsPermanent(err) != stops {
			t.Errorf("with the late mark %q: got %v, want an error that stops the pipeline: %t", lateMark, err, stops)
		}
		c.Close()
	}
}
