package faults

import (
	"sync"
	"sync/atomic"

	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
)

// trap catches the first message of a step for which its condition holds.
type trap struct {
	step proxy.Step
	// when runs in a proxy's goroutine, while the message waits.
	when   func(*relay) bool
	caught chan held
}

// held is a message that waits in a proxy until it is released.
type held struct {
	relay   *relay
	link    *proxy.Link
	release func()
}

// drop loses the message, and its connection.
func (h held) drop() {
	h.link.Cut()
	h.release()
}

func (s *system) watch(r *relay, step proxy.Step, link *proxy.Link) {
	if step == proxy.ProducingRead {
		defer s.watch(r, proxy.Producing, link)
	}
	t := s.trap.Load()
	if t == nil || t.step != step || !t.when(r) || !s.trap.CompareAndSwap(t, nil) {
		return
	}
	released := make(chan struct{})
	t.caught <- held{r, link, sync.OnceFunc(func() { close(released) })}
	select {
	case <-released:
	case <-s.t.Context().Done():
	}
}

func (s *system) setTrap(step proxy.Step, when func(*relay) bool) *trap {
	t := &trap{step, when, make(chan held, 1)}
	s.trap.Store(t)
	return t
}

func (s *system) awaitCatch(t *trap) held {
	s.t.Helper()
	s.await("a relay to reach the step "+string(t.step), func() bool { return len(t.caught) > 0 })
	return <-t.caught
}

// afterFirst lets one message pass. A batch is one Produce to each broker, so the second is most likely of the same.
func afterFirst() func(*relay) bool {
	var seen atomic.Bool
	return func(*relay) bool { return seen.Swap(true) }
}

// catch holds a leader at a step. Standbys read the binlog too, to check the source.
func (s *system) catch(step proxy.Step) held {
	s.t.Helper()
	return s.awaitCatch(s.setTrap(step, (*relay).leads))
}

// catchInLarge writes a large transaction, and holds the leader at a step of the first batch that has some of it.
func (s *system) catchInLarge(step proxy.Step) held {
	s.t.Helper()
	s.awaitFlow() // so that no earlier one is still on its way
	var before int64
	s.await("the end of the bulk topic", func() (known bool) {
		before, known = s.bulkEnd()
		return known
	})
	t := s.setTrap(step, func(*relay) bool {
		end, known := s.bulkEnd()
		return known && end > before
	})
	s.load.WriteLarge()
	return s.awaitCatch(t)
}

// bulkEnd sums the end offsets of the bulk topic.
func (s *system) bulkEnd() (sum int64, known bool) { return s.queue.count(s, s.topic(load.Bulk)) }
