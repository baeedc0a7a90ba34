package faults

import (
	"syscall"
	"time"

	"binrelay/tests/faults/proxy"
)

var (
	killAtRandom     = fault{name: "kill -9 at a random moment", inject: endAtRandom("kill -9", (*relay).kill)}
	terminate        = fault{name: "SIGTERM", inject: endAtRandom("SIGTERM", (*relay).terminate)}
	killInProduce    = fault{name: "kill -9 before messages arrive", inject: killAt(proxy.Producing)}
	killAfterProduce = fault{name: "kill -9 after messages are stored", inject: killAt(proxy.Produced)}
	killBeforeCommit = fault{name: "kill -9 before the commit arrives", inject: killAt(proxy.Committing)}
	killAfterCommit  = fault{name: "kill -9 after the commit", inject: killAt(proxy.Committed)}
	killBeforeSave   = fault{name: "kill -9 before the checkpoint is saved", inject: killAt(proxy.Saving)}

	killInLargeProduced  = fault{name: "kill -9 with part of a transaction produced", inject: killInLargeAt(proxy.Produced)}
	killInLargeCommitted = fault{name: "kill -9 with part of a transaction committed", inject: killInLargeAt(proxy.Committed)}

	commitAfterTakeover = fault{name: "kill -9, and its commit arrives after the takeover", inject: deliverAfterTakeover}
	pause               = fault{name: "SIGSTOP past the lease", inject: pauseLeader}
)

// endAtRandom also times the takeover: from the signal until a row that was
// written after the leader's end has reached the consumer.
func endAtRandom(signal string, end func(*relay)) func(*system) {
	return func(s *system) {
		leader := s.leader()
		within := 150 * time.Millisecond // anywhere in a batch
		if s.timed {
			within = 750 * time.Millisecond // anywhere between two renewals of the default lease
		}
		time.Sleep(time.Duration(s.random.Int64N(int64(within))))
		began := time.Now()
		end(leader)
		s.awaitFlow()
		if s.timed {
			s.report.timeTakeover(signal, time.Since(began))
		}
	}
}

func killAt(step proxy.Step) func(*system) {
	return func(s *system) { s.catch(step).killSender() }
}

func killInLargeAt(step proxy.Step) func(*system) {
	return func(s *system) { s.catchInLarge(step).killSender() }
}

func (h held) killSender() {
	h.relay.kill()
	h.drop()
}

func deliverAfterTakeover(s *system) {
	commit := s.catch(proxy.Committing)
	commit.relay.kill()
	s.awaitFlow()
	commit.release()
}

// pauseLeader stops the leader within a batch, and wakes it when another has gone
// on. The judge sees whatever it then adds.
func pauseLeader(s *system) {
	steps := []proxy.Step{proxy.MidTransaction, proxy.Produced, proxy.Committed}
	message := s.catch(steps[s.random.IntN(len(steps))])
	sleeper := message.relay
	setbacks := sleeper.setbacks()
	wasLeading := sleeper.leads()
	s.orphanLease(sleeper)
	sleeper.process.Load().Signal(syscall.SIGSTOP)
	message.release()
	s.awaitFlow()
	sleeper.process.Load().Signal(syscall.SIGCONT)
	if wasLeading {
		s.awaitRecovery(sleeper, setbacks)
	}
}

// awaitRecovery waits until a leader has given up its term and is ready again.
func (s *system) awaitRecovery(r *relay, setbacks int) {
	s.t.Helper()
	s.await("the leader to step down and be ready again", func() bool { return r.setbacks() > setbacks && r.ready() })
}
