package audit_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// stateOf lists all Redis keys and state topics that have the name in them, without the code under test.
func (s *audited) stateOf(name string) []string {
	s.T.Helper()
	keys, err := s.redis.Keys(s.T.Context(), "*"+name+"*").Result()
	assert.NoError(s.T, err)
	return slices.Sorted(slices.Values(slices.AppendSeq(keys, maps.Keys(s.Kafka.Topics(s.T, "_binrelay."+name)))))
}

// destroyTopics runs the command again while other tests' catalogs or groups, which come and go, leave it in doubt.
func (s *audited) destroyTopics(flags string, status int, words ...string) {
	s.T.Helper()
	var result rig.Result
	rig.WaitFor(s.T, "a run that is in no doubt", func() bool {
		result = s.Call(strings.Fields("destroy --topics " + flags)...)
		s.T.Log(result.Stdout, result.Stderr)
		return !strings.Contains(result.Stderr, "could not tell")
	})
	assert.Equal(s.T, result.Code, status)
	s.WantText(result.Stdout+result.Stderr, words...)
}

func TestDestroyLeavesWhatOthersUse(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	prefix := s.canal()
	topic := func(table string) string { return prefix + s.Name + "." + table }
	for _, table := range []string{"shared", "read", "stopped", "written", "protected"} {
		s.createTable(table)
	}
	s.Configure(`{kafka: {delivery: at-least-once}, topics: {prefix: ` + prefix + `}, messages: {heartbeat: 1s}, audit: {protect: ['DB\.protected']}}`)
	s.Run("destroy --yes", 0, "Nothing is left")

	// This neighbour's state topics and keys begin like the pipeline's own.
	twin := s.Name + ".marks"
	s.Env = []string{"BINRELAY_NAME=" + twin, `BINRELAY_TABLES_INCLUDE=` + s.DB + `\.shared`}
	s.Begin()
	s.Env = nil
	twinState := s.stateOf(twin)

	relay := s.Start()
	s.Run("destroy --topics --yes", 1, "is running in", "stop every process")
	relay.Stop()
	s.commit("billing", topic("read"))
	s.commit("retired", topic("stopped"))
	s.produce(topic("written"))
	for _, key := range []string{lease.Key(s.Name, "of-a-later-release"), lease.Key(s.Name+"/part", "state")} {
		assert.NoError(t, s.redis.Set(t.Context(), key, "x", 0).Err())
	}
	before := s.stateOf(s.Name)
	s.Run("destroy --stopped retired --yes", 2, "add --topics")
	s.Run("destroy "+s.Name, 2, "--pipeline")
	s.destroyTopics("", 2, "add --yes", "_binrelay."+s.Name+".catalog", topic("orders"),
		topic("shared")+": it is also in the catalog of pipeline "+twin, prefix+"heartbeat: pipeline "+twin,
		topic("read")+": groups have offsets on it: billing", topic("written")+": another producer", topic("protected")+": audit.protect")
	assert.Equal(t, s.stateOf(s.Name), before)

	s.destroyTopics("--stopped retired --yes --json", 0, `"removed":true`)
	assert.Equal(t, s.stateOf(s.Name), twinState)
	left := func() []string { return slices.Sorted(maps.Keys(s.Kafka.Topics(t, prefix))) }
	kept := []string{prefix + "heartbeat", topic("protected"), topic("read"), topic("shared"), topic("written")}
	slices.Sort(kept)
	assert.Equal(t, left(), kept)

	// A run that was killed between the state topics and Redis is finished by the next.
	s.DeleteTopics("_binrelay." + twin + ".marks")
	s.Env = []string{"BINRELAY_NAME=" + twin}
	s.Run("destroy --yes", 0, "Done")
	assert.Equal(t, len(s.stateOf(s.Name)), 0)
	assert.Equal(t, left(), kept)
}
