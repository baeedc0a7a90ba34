package pipeline_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func redisOf(f *fixture.Pipeline) *redis.Client {
	f.T.Helper()
	return connect(f.T, rig.SharedRedis(f.T))
}

func checkpointKey(f *fixture.Pipeline) string { return "binrelay:{" + f.Name + "}:checkpoint" }

func storedCheckpoint(f *fixture.Pipeline) map[string]string {
	return redisOf(f).HGetAll(f.T.Context(), checkpointKey(f)).Val()
}

func stateTopic(f *fixture.Pipeline, name string) string { return "_binrelay." + f.Name + "." + name }

func TestNewerFormatsAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	const newer = `{"version":2,"value":"from a later release"}`
	produce := func(f *fixture.Pipeline, topic, key string) {
		record := &kgo.Record{Topic: stateTopic(f, topic), Key: []byte(key), Value: []byte(newer)}
		assert.NoError(f.T, f.Kafka.Client(f.T).ProduceSync(f.T.Context(), record).FirstErr())
	}
	for name, store := range map[string]func(*fixture.Pipeline){
		"checkpoint": func(f *fixture.Pipeline) { redisOf(f).HSet(f.T.Context(), checkpointKey(f), "progress", newer) },
		"mark":       func(f *fixture.Pipeline) { produce(f, "marks", "mark") },
		"catalog": func(f *fixture.Pipeline) {
			produce(f, "catalog", "pin/d/t")
			redisOf(f).Del(f.T.Context(), checkpointKey(f))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Begin()
			store(f)
			checkpoint, records := storedCheckpoint(f), len(f.Kafka.Read(t, stateTopic(f, "")))
			f.WantStop("format version 2", "upgrade binrelay")
			if !maps.Equal(checkpoint, storedCheckpoint(f)) || records != len(f.Kafka.Read(t, stateTopic(f, ""))) {
				t.Error("the stored state was changed")
			}
		})
	}
}

func TestEitherStoreRestoresTheOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`messages: {ddl: none}`)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, c0 int)")
	f.Begin()
	forget := func() { redisOf(f).Del(t.Context(), checkpointKey(f)) }
	var want []string
	for i, step := range []struct {
		damage func()
		logged string
	}{
		{func() { f.DeleteTopics(stateTopic(f, "catalog")) }, "the catalog topic was deleted"},
		{forget, "rebuilt the checkpoint from Kafka"},
		{func() { f.DeleteTopics(stateTopic(f, "marks")) }, "the marks topic was deleted"},
		{func() { redisOf(f).HSet(t.Context(), checkpointKey(f), "progress", "junk") }, "rebuilt the checkpoint from Kafka"},
	} {
		// Only the stored definition can name this row's column.
		f.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", i), fmt.Sprintf("ALTER TABLE t CHANGE c%d c%d int", i, i+1))
		want = append(want, fmt.Sprintf("INSERT t c%d=0 id=%d", i, i))
		step.damage()
		f.WantText(f.RelayAll(), step.logged)
		f.WantMessages(want...)
	}
	forget()
	f.DeleteTopics(stateTopic(f, "marks"))
	f.WantStop("was deleted", "Redis has no checkpoint")
}

func TestStateTopicsMustBeCompacted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Kafka.CreateTopic(f.T, stateTopic(f, "marks"), 1, map[string]*string{"cleanup.policy": new("delete")})
	f.WantStop(stateTopic(f, "marks"), "set it to compact")
}

func TestUncapturedTrafficAdvancesOnlyTheCheckpoint(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.Configure(`tables: {exclude: ['DB\.other']}`)
	f.Exec("CREATE TABLE other (id int)")
	f.Start()
	f.Exec("FLUSH BINARY LOGS", "INSERT INTO other VALUES (1)")
	file, offset := binlogEnd(f)
	rig.WaitFor(t, "the checkpoint to reach the end", func() bool {
		return strings.Contains(storedCheckpoint(f)["progress"], fmt.Sprintf(`"file":%q,"offset":%d`, file, offset))
	})
	if marks := f.Kafka.Read(t, stateTopic(f, "marks")); len(marks) != 1 {
		t.Errorf("%d marks, want only the term's first", len(marks))
	}
}
