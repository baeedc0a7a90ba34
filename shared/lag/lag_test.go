package lag

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

// counter is a source whose places are numbers. Its timestamps say that everything is an hour old.
type counter struct{ end, dumps uint64 }

func place(position json.RawMessage) uint64 {
	n, _ := strconv.ParseUint(string(position), 10, 64)
	return n
}

func (c *counter) End(context.Context, json.RawMessage) (func(json.RawMessage) bool, error) {
	end := c.end
	return func(position json.RawMessage) bool { return place(position) >= end }, nil
}

func (c *counter) Backlog(_ context.Context, position json.RawMessage) (Backlog, error) {
	return Backlog{Bytes: new(c.end - place(position))}, nil
}

func (c *counter) Age(context.Context, json.RawMessage) (time.Duration, error) {
	c.dumps++
	return time.Hour, nil
}

func (*counter) None() Backlog { return Backlog{Bytes: new(uint64)} }

func measure(t *testing.T, m *Meter, source *counter, position uint64) Lag {
	t.Helper()
	encoded := json.RawMessage(strconv.FormatUint(position, 10))
	lag, err := m.Measure(t.Context(), source, encoded, func() (json.RawMessage, error) { return encoded, nil })
	if err != nil {
		t.Fatal(err)
	}
	return lag
}

func TestMeter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Meter
		source := &counter{}
		// A step takes ten seconds, and one that is behind is judged two seconds into it.
		for _, step := range []struct {
			what                 string
			end, position, dumps uint64
			seconds              float64
		}{
			{"a backlog that is older than the meter", 10, 5, 1, 3600},
			{"stuck there", 20, 5, 1, 3610},
			{"past the first end that was seen", 30, 10, 1, 12},
			{"level", 30, 30, 1, 0},
			{"just behind, whatever the timestamps say", 40, 30, 1, 2},
			{"stuck on an idle source", 40, 30, 1, 12},
			{"stuck on a busy one", 50, 30, 1, 22},
			{"catching up", 60, 40, 1, 12},
			{"set back", 60, 1, 2, 3600},
		} {
			next := time.After(10 * time.Second)
			source.end = step.end
			lag := measure(t, &m, source, step.position)
			if lag.Seconds != step.seconds || *lag.Bytes != step.end-step.position || source.dumps != step.dumps {
				t.Errorf("%s: %v s and %d bytes after %d dumps, want %+v", step.what, lag.Seconds, *lag.Bytes, source.dumps, step)
			}
			<-next
		}
	})
}

func TestLongOutageKeepsFewSightingsEvenlySpread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Meter
		source := &counter{}
		measure(t, &m, source, 0)
		const rounds = 4 * maxSightings
		for source.end = 1; source.end < rounds; source.end++ {
			measure(t, &m, source, 0)
		}
		held, want := len(m.ahead), rounds/2*grace.Seconds()
		if lag := measure(t, &m, source, rounds/2); held > maxSightings || lag.Seconds < 0.99*want || lag.Seconds > want {
			t.Errorf("%v s from %d sightings, want %v s", lag.Seconds, held, want)
		}
	})
}
