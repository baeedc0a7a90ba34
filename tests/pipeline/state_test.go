package pipeline_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func (f *fixture) redis() *redis.Client {
	f.t.Helper()
	return connect(f.t, rig.SharedRedis(f.t))
}

func (f *fixture) checkpointKey() string { return "binrelay:{" + f.Name + "}:checkpoint" }

func (f *fixture) checkpoint() map[string]string {
	return f.redis().HGetAll(f.t.Context(), f.checkpointKey()).Val()
}

func (f *fixture) stateTopic(name string) string { return "_binrelay." + f.Name + "." + name }

func TestNewerFormatsAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	const newer = `{"version":2,"value":"from a later release"}`
	produce := func(f *fixture, topic, key string) {
		record := &kgo.Record{Topic: f.stateTopic(topic), Key: []byte(key), Value: []byte(newer)}
		assert.NoError(f.t, f.kafka.Client(f.t).ProduceSync(f.t.Context(), record).FirstErr())
	}
	for name, store := range map[string]func(*fixture){
		"checkpoint": func(f *fixture) { f.redis().HSet(f.t.Context(), f.checkpointKey(), "progress", newer) },
		"mark":       func(f *fixture) { produce(f, "marks", "mark") },
		"catalog": func(f *fixture) {
			produce(f, "catalog", "pin/d/t")
			f.redis().Del(f.t.Context(), f.checkpointKey())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.begin()
			store(f)
			checkpoint, records := f.checkpoint(), len(f.kafka.Read(t, f.stateTopic("")))
			f.wantStop("format version 2", "upgrade binrelay")
			if !maps.Equal(checkpoint, f.checkpoint()) || records != len(f.kafka.Read(t, f.stateTopic(""))) {
				t.Error("the stored state was changed")
			}
		})
	}
}

func TestEitherStoreRestoresTheOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.configure(`messages: {ddl: none}`)
	f.exec("CREATE TABLE t (id int PRIMARY KEY, c0 int)")
	f.begin()
	forget := func() { f.redis().Del(t.Context(), f.checkpointKey()) }
	var want []string
	for i, step := range []struct {
		damage func()
		logged string
	}{
		{func() { f.deleteTopic(f.stateTopic("catalog")) }, "the catalog topic was deleted"},
		{forget, "rebuilt the checkpoint from Kafka"},
		{func() { f.deleteTopic(f.stateTopic("marks")) }, "the marks topic was deleted"},
		{func() { f.redis().HSet(t.Context(), f.checkpointKey(), "progress", "junk") }, "rebuilt the checkpoint from Kafka"},
	} {
		// Only the stored definition can name this row's column.
		f.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", i), fmt.Sprintf("ALTER TABLE t CHANGE c%d c%d int", i, i+1))
		want = append(want, fmt.Sprintf("INSERT t c%d=0 id=%d", i, i))
		step.damage()
		f.wantText(f.relayAll(), step.logged)
		f.wantMessages(want...)
	}
	forget()
	f.deleteTopic(f.stateTopic("marks"))
	f.wantStop("was deleted", "Redis has no checkpoint")
}

func TestStateTopicsMustBeCompacted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.createTopic(f.stateTopic("marks"), 1, map[string]*string{"cleanup.policy": new("delete")})
	f.wantStop(f.stateTopic("marks"), "set it to compact")
}

func TestUncapturedTrafficAdvancesOnlyTheCheckpoint(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.configure(`tables: {exclude: ['DB\.other']}`)
	f.exec("CREATE TABLE other (id int)")
	f.Start()
	f.exec("FLUSH BINARY LOGS", "INSERT INTO other VALUES (1)")
	file, offset := f.binlogEnd()
	rig.WaitFor(t, "the checkpoint to reach the end", func() bool {
		return strings.Contains(f.checkpoint()["progress"], fmt.Sprintf(`"file":%q,"offset":%d`, file, offset))
	})
	if marks := f.kafka.Read(t, f.stateTopic("marks")); len(marks) != 1 {
		t.Errorf("%d marks, want only the term's first", len(marks))
	}
}
