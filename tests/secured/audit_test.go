package secured_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// audited is a running relay that has sent one row of a table of its own.
type audited struct {
	*rig.Pipeline

	t     *testing.T
	kafka *rig.SecuredKafka
	relay *rig.Process
	// bare is the name of the table's topic without the prefix.
	bare, group string
}

func (m source) newAudited(t *testing.T, prefixed bool) audited {
	t.Helper()
	a := audited{Pipeline: m.newRelay(t), t: t, kafka: m.kafka}
	a.bare, a.group = "shop."+a.Name, a.Name+"-readers"
	root := m.server.Session(t)
	root.Exec("CREATE TABLE " + a.bare + " LIKE shop.t")
	a.Configure(fmt.Sprintf(`{tables: {include: ['shop\.%s']}, topics: {partitions: 1}, audit: {schedule: "off"}}`, a.Name))
	topic := a.Prefix + a.bare
	if !prefixed {
		topic = a.bare
		a.Configure(`topics: {prefix: ""}`)
	}
	a.relay = a.Start()
	root.Exec("INSERT INTO " + a.bare + " VALUES ()")
	rig.WaitFor(t, "the row", func() bool { return len(m.kafka.Read(t, topic)) == 1 })
	return a
}

// park leaves a group that has read the topic, and has no member.
func (a audited) park(topic string) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 1, -1)
	admin := a.kafka.Admin(a.t)
	rig.WaitFor(a.t, "the group", func() bool { return admin.CommitAllOffsets(a.t.Context(), a.group, offsets) == nil })
}

func (a audited) acls(purposes ...string) []rig.ACL {
	names := strings.NewReplacer("<name>", a.Name, "<prefix>", a.Prefix, "<old topic>", a.bare, "<stopped group>", a.group)
	return documentedACLs(a.t, names, append(purposes, "every pipeline", "exactly-once", "audits", "repairs")...)
}

// login makes later commands those of a new user with these ACLs.
func (a audited) login(acls []rig.ACL) {
	user := rig.Unique("auditor")
	a.kafka.AddUser(a.t, user)
	a.kafka.Allow(a.t, user, acls...)
	a.Configure(fmt.Sprintf("kafka: {brokers: %q, sasl: {mechanism: SCRAM-SHA-512, user: %s, password: %s}}", a.kafka.SASL, user, rig.Password))
}

// repair audits until done holds. No audit may fail on the way.
func (a audited) repair(done func(output string) bool, args ...string) {
	a.t.Helper()
	rig.WaitFor(a.t, "audit "+args[0], func() bool {
		result := a.Call(append([]string{"audit", "--findings-ok"}, args...)...)
		if result.Code != 0 || strings.Contains(result.Stdout, "user lacks") {
			a.t.Fatalf("exit status %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
		}
		return done(result.Stdout)
	})
}

// auditing shows that an auditor which cannot see a topic's readers does not take it for unread.
func (m source) auditing(t *testing.T) {
	a := m.newAudited(t, true)
	topic := a.Prefix + a.bare
	a.park(topic)
	a.Configure("audit: {idle_after: 1ms, grace: 1ms}")
	for _, c := range []struct{ name, words string }{
		{"kafka-cluster", "lacks Describe on the cluster"},
		{"*", "lacks Describe on group"},
		{"_binrelay.", "lacks Read on the topics that begin with _binrelay."},
	} {
		a.login(slices.DeleteFunc(a.acls(), func(acl rig.ACL) bool { return acl.Name == c.name }))
		// A finding names one obstacle, which may be another test's catalog that comes or goes.
		rig.WaitFor(t, "an audit to say "+c.words, func() bool {
			result := a.Call("audit", "--apply=idle")
			t.Log(result.Stdout, result.Stderr)
			if result.Code != 3 {
				t.Fatalf("exit status %d, want 3", result.Code)
			}
			return strings.Contains(result.Stdout, c.words)
		})
	}

	a.login(a.acls())
	a.repair(func(output string) bool { return strings.Contains(output, a.group) }, "--apply=idle")
	_, err := m.kafka.Admin(t).DeleteGroup(t.Context(), a.group)
	assert.NoError(t, err)
	a.Configure("topics: {partitions: 2, settings: {retention.ms: 86400000}}")
	a.repair(func(output string) bool { return !strings.Contains(output, "drift") && a.Topics()[topic] == 2 }, "--apply=undersized,drift")
	a.repair(func(output string) bool { return strings.Contains(output, "may only have expired: "+a.group) }, "--apply=idle")
	a.repair(func(string) bool { return len(a.Topics()) == 0 }, "--apply=idle", "--stopped", a.group)
}

// refusedDeletion shows that a topic which the auditor may not delete stays in use.
func (m source) refusedDeletion(t *testing.T) {
	a := m.newAudited(t, true)
	a.Configure("audit: {idle_after: 1ms, grace: 1ms}")
	a.login(slices.DeleteFunc(a.acls(), func(acl rig.ACL) bool { return acl.Operation == kmsg.ACLOperationDelete }))
	var result rig.Result
	rig.WaitFor(t, "the attempt", func() bool { result = a.Call("audit", "--apply=idle"); return result.Code != 3 })
	refused(t, result, 1, "lacks Delete on topic "+a.Prefix+a.bare)
	if history := a.Call("audit", "--history").Stdout; !strings.Contains(history, " flag ") || strings.Contains(history, " delete ") {
		t.Errorf("the history is:\n%s", history)
	}
	m.server.Session(t).Exec("INSERT INTO " + a.bare + " VALUES ()")
	rig.WaitFor(t, "both rows", func() bool { return len(a.Records()) == 2 })
}

func (m source) moving(t *testing.T) {
	a := m.newAudited(t, false)
	a.park(a.bare)
	a.relay.Stop()
	a.Configure("topics: {prefix: " + a.Prefix + "}")
	a.login(a.acls("moving"))
	a.repair(func(string) bool { return len(a.Records()) == 1 }, "--apply=missing-prefix", "--stopped", a.group)
	offsets, err := m.kafka.Admin(t).FetchOffsets(t.Context(), a.group)
	if _, moved := offsets.Lookup(a.Prefix+a.bare, 0); err != nil || !moved {
		t.Errorf("the group has the offsets %v: %v", offsets, err)
	}
}
