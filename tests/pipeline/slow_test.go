package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

func TestTheHandlerTellsASlowWriteFromAnOutage(t *testing.T) {
	rig.Thorough(t)
	for _, outage := range []bool{false, true} {
		t.Run(fmt.Sprint("outage=", outage), func(t *testing.T) {
			s := newState(t)
			var stalls atomic.Bool
			broker := proxy.Kafka(t, s.kafka.Brokers, func(step proxy.Step, link *proxy.Link) {
				if step == proxy.Producing && stalls.Load() {
					link.Freeze()
				}
			})[0]
			handler := s.handlerAt(broker.Addr, exactlyOnce)
			s.commit(handler, nil)
			stalls.Store(true)
			if outage {
				broker.Silence()
			}
			if _, err := handler.Commit(t.Context(), s.batch(nil)); err == nil || errors.Is(err, change.ErrTooSlow) == outage {
				t.Errorf("the commit gives: %v", err)
			}
		})
	}
}

func TestAnInterruptedReadingOfTheCatalogGoesOn(t *testing.T) {
	const entries = 100
	s := newState(t)
	large := change.Entries{}
	for i := range entries {
		maps.Copy(large, entry(fmt.Sprint("table/d/", i), strings.Repeat("x", 100_000)))
	}
	client := s.kafka.Client(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	store := catalog.NewStore(client, s.name)
	_, err := store.Prepare(t.Context())
	assert.NoError(s.t, err)
	assert.NoError(s.t, client.ProduceSync(t.Context(), store.EntryRecords(large)...).FirstErr())

	// Each call runs out of time with its first fetch.
	var interrupt context.CancelFunc
	seen, calls := 0, 0
	reader := catalog.Reader{Store: store, Observe: func(string, []byte, []byte) {
		seen++
		interrupt()
	}}
	read := func() change.Entries {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		interrupt = cancel
		whole, _, _ := reader.Read(ctx, catalog.Whole)
		return whole
	}
	var whole change.Entries
	for ; whole == nil && calls < entries; calls++ {
		whole = read()
	}
	if len(whole) != entries || seen != entries || calls < 2 {
		t.Errorf("%d calls gave %d entries, from %d records", calls, len(whole), seen)
	}
}
