package faults

import (
	"slices"

	"github.com/redis/go-redis/v9"

	"binrelay/tests/assert"
)

// steadyLease does not lapse on a starved machine, where a leader that was only slow could rightly cause
// repeats. So a round with it can forbid repeats. To save the wait, the suite ends the lease of a leader that it has stopped.
const steadyLease = "redis: {lease: 30s}"

// orphan is the lease of a leader that can no longer renew it.
type orphan struct {
	relay *relay
	token string
}

func (s *system) key(name string) string { return "binrelay:{" + s.pipeline.Name + "}:" + name }

// orphanLease precedes a kill or a pause of the relay. The lease then ends in the system's next wait.
func (s *system) orphanLease(r *relay) {
	if s.steady && r.leads() {
		s.orphan = &orphan{r, s.redisClient.Get(s.t.Context(), s.key("lease")).Val()}
	}
}

var deleteLease = redis.NewScript(`if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 1`)

// endOrphanedLease first lets the brokers answer the relay's last sends, as they would within a real lease.
func (s *system) endOrphanedLease() {
	if s.orphan == nil {
		return
	}
	s.orphan.relay.rocket.Settle()
	assert.NoError(s.t, deleteLease.Run(s.t.Context(), s.redisClient, []string{s.key("lease")}, s.orphan.token).Err())
	s.orphan = nil
}

// settle keeps a late send of one fault from being counted against the next.
func (s *system) settle() {
	senders := s.relays
	if s.gateway != nil {
		senders = slices.Concat(senders, s.gateway.instances)
	}
	for _, r := range senders {
		if r.rocket != nil {
			r.rocket.Settle()
		}
	}
}
