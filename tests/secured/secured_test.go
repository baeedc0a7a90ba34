package secured_test

import (
	"testing"

	"binrelay/tests/rig"
)

// servers are shared by all the tests, since a broker is slow to start.
type servers struct {
	authority *rig.Authority
	kafka     *rig.SecuredKafka
	redis     *rig.Redis
}

func TestSecured(t *testing.T) {
	s := servers{authority: rig.NewAuthority(t), redis: rig.SharedRedis(t)}
	s.kafka = rig.StartSecuredKafka(t, s.authority)
	s.kafka.AddUser(t, rig.User)
	for name, test := range map[string]func(*testing.T){
		"Kafka logins":   s.kafkaLogins,
		"Kafka refusals": s.kafkaRefusals,
		"wrong listener": s.wrongListener,
		"missing ACLs":   s.missingACLs,
		"at-least-once":  s.withoutTransactions,
		"restoring":      s.restoring,
		"new name":       s.newNameWithoutRead,
		"AWS":            s.aws,
		"MySQL":          s.mysql,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
