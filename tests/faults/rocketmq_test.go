package faults

import (
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

var (
	sendAfterTakeover = fault{name: "kill -9, and its messages arrive after the takeover", inject: deliverSendAfterTakeover}
	sendAfterGivingUp = fault{name: "RocketMQ: a send fails for the leader, and is stored later", inject: deliverSendLate}
	sendReplyLost     = fault{name: "RocketMQ: reply to a send lost", inject: lostProduceReply.inject}
	markReplyLost     = fault{name: "RocketMQ: reply to a mark lost", inject: lostCommitReply.inject}

	rocketRestart     = fault{name: "RocketMQ: broker restarted", inject: restartRocketBroker((*rig.RocketMQServer).Stop)}
	rocketCrash       = fault{name: "RocketMQ: broker killed and restarted", inject: restartRocketBroker((*rig.RocketMQServer).Kill)}
	nameServerCrash   = fault{name: "RocketMQ: name server killed and restarted", inject: crashNameServer}
	rewoundBrokerAway = fault{name: "Redis: rolled back, with kill -9 and a broker away", inject: rewindWithBrokerAway}

	mysqlCrashAndReturn     = fault{name: mysqlCrash.name, inject: crashMySQLAndReturn}
	redisEmptiedAndRestored = fault{name: redisEmptied.name, inject: emptyRedisAndAwaitRestore}
	redisEmptiedForAll      = fault{name: "Redis: restarted empty with no relay left, then an old backup", inject: emptyRedisWithoutRelays}
)

func deliverSendAfterTakeover(s *system) {
	send := s.catch(proxy.Producing)
	send.relay.kill()
	s.deliverLate(send)
}

// deliverSendLate is what a send that times out looks like.
func deliverSendLate(s *system) {
	send := s.catch(proxy.Producing)
	send.link.HangUp()
	s.deliverLate(send)
}

// deliverLate lets a send through once the next term has sent the same changes, and later ones.
func (s *system) deliverLate(send held) {
	s.awaitFlow()
	s.awaitFlow()
	send.release()
}

// restartRocketBroker strikes while a batch is half stored. A table is created meanwhile.
func restartRocketBroker(end func(*rig.RocketMQServer, testing.TB)) func(*system) {
	return func(s *system) {
		broker := s.rocket.Brokers[s.random.IntN(len(s.rocket.Brokers))]
		s.catch(proxy.Produced).release()
		end(broker, s.t)
		s.load.Touch(s.load.AddTable())
		defer s.load.Pause()() // the broker needs the processors to start; XA goes on
		broker.Start(s.t)
	}
}

// crashMySQLAndReturn ends with a handover, which takes the pipeline from the replica back to the primary.
// Otherwise the next kill might do so with a batch unfinished, which comes again under new numbers.
func crashMySQLAndReturn(s *system) {
	crashMySQL(s)
	s.awaitFlow()
	s.leader().terminate()
}

// crashNameServer leaves the brokers to register again one by one, so that each seems to be away for a while.
func crashNameServer(s *system) {
	s.rocket.NameServer.Kill(s.t)
	s.leader().kill()
	s.rocket.NameServer.Start(s.t)
}

// rewindWithBrokerAway makes Redis lose a pin while only a part of its topic can be seen.
func rewindWithBrokerAway(s *system) {
	defer s.load.Pause()() // so that the new table is the first change to be read again
	defer s.load.PauseXA()()
	s.awaitFlow()
	rewind := s.backUpCheckpoint()
	s.load.Touch(s.load.AddTable())
	s.awaitFlow()
	s.leader().kill()
	broker := s.rocket.Brokers[s.random.IntN(len(s.rocket.Brokers))]
	complaints := func() (count int) {
		for _, r := range s.relays {
			if process := r.process.Load(); process != nil {
				count += strings.Count(process.Log(), broker.Name+" is away")
			}
		}
		return count
	}
	before := complaints()
	broker.Kill(s.t)
	rewind()
	s.await("the new leader to wait for the broker", func() bool { return complaints() > before })
	broker.Start(s.t)
}

// emptyRedisAndAwaitRestore keeps the next fault from ending the only process that knows the position.
// One row can still arrive before the leader has noticed, so this waits for one, and the caller for another.
func emptyRedisAndAwaitRestore(s *system) {
	redisEmptied.inject(s)
	s.awaitFlow()
}

// emptyRedisWithoutRelays leaves nobody who knows the position. A relay must then refuse to start from the binlog's end.
func emptyRedisWithoutRelays(s *system) {
	restore := s.outdateCheckpoint()
	leader := s.leader()
	for _, r := range slices.DeleteFunc(slices.Clone(s.relays), func(r *relay) bool { return r == leader }) {
		r.kill()
	}
	leader.kill()
	s.settle()
	emptyRedis(s)
	s.load.Beat() // which a start from the binlog's end would skip
	refused := s.pipeline.Launch()
	assert.Equal(s.t, refused.Wait(), 1)
	assert.Contains(s.t, refused.Log(), "Redis has lost its checkpoint")
	restore()
	s.restartRelays()
}
