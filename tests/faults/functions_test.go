package faults

import (
	"net/http"
	"sync"

	"binrelay/tests/faults/proxy"
)

var (
	instanceKilledAfterProduce = fault{name: "kill -9 of an instance after messages are stored", inject: killInstanceAt(proxy.Produced)}
	instanceKilledBeforeCommit = fault{name: "kill -9 of an instance before the commit arrives", inject: killInstanceAt(proxy.Committing)}
	instanceKilledAfterCommit  = fault{name: "kill -9 of an instance after the commit", inject: killInstanceAt(proxy.Committed)}
	instanceCommitsLate        = fault{name: "kill -9 of an instance, whose commit arrives later", inject: deliverInstancesCommitLate}

	answerLost         = fault{name: "a call's answer is lost", inject: loseAnswer}
	callRepeated       = fault{name: "a call reaches all instances at once", inject: repeatCall}
	callDelayed        = fault{name: "a call arrives after later ones", inject: delayCall}
	callOutlivesLeader = fault{name: "kill -9, and its call arrives around the takeover", inject: delayCallPastLeader}
	callsReplayed      = fault{name: "old calls of every type are replayed", inject: replayCalls}
)

func killInstanceAt(step proxy.Step) func(*system) {
	return func(s *system) {
		s.awaitCatch(s.setTrap(step, s.gateway.serves)).killSender()
		s.awaitFlow()
		s.gateway.restartInstances()
	}
}

func deliverInstancesCommitLate(s *system) {
	commit := s.awaitCatch(s.setTrap(proxy.Committing, s.gateway.serves))
	commit.relay.kill()
	s.awaitFlow()
	commit.release()
	s.gateway.restartInstances()
}

func loseAnswer(s *system) {
	caught := s.gateway.intercept()
	s.gateway.deliver(caught.call)
	caught.answer <- badGateway
}

// repeatCall gives the relay the first answer, while the other instances are still at work.
func repeatCall(s *system) {
	caught := s.gateway.intercept()
	var first sync.Once
	var deliveries sync.WaitGroup
	for range s.gateway.instances {
		deliveries.Go(func() {
			answer := s.gateway.deliver(caught.call)
			first.Do(func() { caught.answer <- answer })
		})
	}
	deliveries.Wait()
}

func delayCall(s *system) {
	caught := s.gateway.intercept()
	caught.answer <- reply{status: http.StatusGatewayTimeout}
	s.awaitFlow()
	s.wantConflict(caught.call)
}

func delayCallPastLeader(s *system) {
	leader := s.leader()
	caught := s.gateway.intercept()
	leader.kill()
	caught.answer <- badGateway
	// The new leader has read the mark, and the old one's batch slips in ahead of its first.
	first := s.gateway.intercept()
	s.gateway.deliver(caught.call)
	first.answer <- s.gateway.deliver(first.call)
	s.awaitFlow()
	s.wantConflict(caught.call)
}

func replayCalls(s *system) {
	old := s.gateway.latestCalls()
	s.awaitFlow()
	for _, c := range old {
		for range s.gateway.instances {
			s.gateway.deliver(c)
		}
	}
}

// wantConflict delivers a stale batch until an instance, which the others keep fencing, can judge it.
func (s *system) wantConflict(stale call) {
	s.t.Helper()
	var answer reply
	s.await("an answer to the stale batch", func() bool {
		answer = s.gateway.deliver(stale)
		return answer.status < http.StatusInternalServerError
	})
	if answer.status != http.StatusConflict {
		s.t.Errorf("a stale batch was answered with %d: %s", answer.status, answer.body)
	}
}
