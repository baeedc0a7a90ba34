package pipeline_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/functions/route"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

// state is a pipeline's two state topics, written by route handlers alone.
type state struct {
	t     *testing.T
	kafka *rig.Kafka
	name  string
	// mark and entries are what the last commit must have left.
	mark    string
	entries change.Entries
}

func newState(t *testing.T) *state {
	t.Parallel()
	rig.RequireApacheKafka(t)
	s := &state{t: t, kafka: rig.SharedKafka(t), name: rig.Unique("p"), entries: change.Entries{}}
	t.Cleanup(func() { s.kafka.DeleteTopics(t, "_binrelay."+s.name+".") })
	return s
}

func (s *state) handlerAt(broker, delivery string) *route.Handler {
	settings, err := config.Load("", []string{"BINRELAY_NAME=" + s.name, "BINRELAY_KAFKA_BROKERS=" + broker, "BINRELAY_KAFKA_DELIVERY=" + delivery})
	assert.NoError(s.t, err)
	handler, err := route.New(settings.Pipelines[0])
	assert.NoError(s.t, err)
	s.t.Cleanup(handler.Close)
	return handler
}

func (s *state) handler(delivery string) *route.Handler {
	return s.handlerAt(s.kafka.Brokers[0], delivery)
}

func (s *state) batch(changes change.Entries) *change.Batch {
	return &change.Batch{Follows: s.mark, Mark: change.Mark{ID: rig.Unique("m"), Term: 1, Position: json.RawMessage("1")}, Catalog: changes}
}

func (s *state) commit(handler *route.Handler, changes change.Entries) {
	s.t.Helper()
	batch := s.batch(changes)
	receipt, err := handler.Commit(s.t.Context(), batch)
	if assert.NoError(s.t, err); receipt.Conflict {
		s.t.Fatalf("conflict with %s", receipt.Mark.ID)
	}
	s.mark = batch.Mark.ID
	s.entries.Apply(changes)
}

// check reads the state as an onlooker does.
func (s *state) check() {
	s.t.Helper()
	store := catalog.NewStore(s.kafka.Client(s.t), s.name)
	mark, err := store.LastMark(s.t.Context(), catalog.Whole)
	assert.NoError(s.t, err)
	entries, err := store.Entries(s.t.Context(), catalog.Whole)
	if assert.NoError(s.t, err); mark.ID != s.mark || !reflect.DeepEqual(entries, s.entries) {
		s.t.Fatalf("mark %s with %.500s, want %s with %.500s", mark.ID, fmt.Sprintf("%s", entries), s.mark, fmt.Sprintf("%s", s.entries))
	}
}

func (s *state) produce(topic, key string, value []byte) {
	assert.NoError(s.t, s.kafka.Client(s.t).ProduceSync(s.t.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: value}).FirstErr())
}

// living returns the keys that compaction would leave in the catalog topic.
func (s *state) living() []string {
	entries := change.Entries{}
	for _, record := range s.kafka.Read(s.t, catalog.EntriesTopic(s.name)) {
		entries.Apply(change.Entries{string(record.Key): record.Value})
	}
	return slices.Sorted(maps.Keys(entries))
}

func entry(key, value string) change.Entries { return change.Entries{key: catalog.Seal(value)} }

const atLeastOnce, exactlyOnce = "at-least-once", "exactly-once"

func TestAStaleLeadersWriteIsVoidWheneverItArrives(t *testing.T) {
	for held, name := range []string{"its link", "its mark"} {
		t.Run(name, func(t *testing.T) {
			s := newState(t)
			var countdown atomic.Int32
			reached, release := make(chan struct{}), make(chan struct{})
			slow := proxy.Kafka(t, s.kafka.Brokers, func(step proxy.Step, _ *proxy.Link) {
				if step == proxy.Producing && countdown.Add(-1) == 0 {
					close(reached)
					<-release
				}
			})
			stale, next := s.handlerAt(slow[0].Addr, atLeastOnce), s.handler(atLeastOnce)
			s.commit(stale, entry("table/d/t", "first"))

			countdown.Store(int32(held + 1))
			late, outcome := s.batch(entry("table/d/t", "stale")), make(chan error)
			go func() {
				_, err := stale.Commit(t.Context(), late)
				outcome <- err
			}()
			<-reached
			s.commit(next, entry("table/d/t", "second"))
			s.commit(next, entry("table/d/u", "third"))
			close(release)
			if err := <-outcome; err == nil {
				t.Error("the stale leader believes that it has committed")
			}
			s.check()
			s.commit(next, nil) // the leader goes on undisturbed
			s.check()
		})
	}
}

func TestLateStateNeverMisnamesAColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`{kafka: {delivery: at-least-once}, messages: {ddl: none}}`)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, c0 int)")
	f.Begin()
	forget := func() { redisOf(f).Del(t.Context(), checkpointKey(f)) }
	repeat := func(topic string) func() {
		return func() {
			records := f.Kafka.Read(t, stateTopic(f, topic))
			client := f.Kafka.Client(t)
			for _, r := range slices.Backward(records) {
				assert.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: r.Topic, Key: r.Key, Value: r.Value}).FirstErr())
			}
			forget()
		}
	}
	var want []string
	for i, damage := range []func(){
		func() { f.DeleteTopics(stateTopic(f, "catalog")) }, repeat("marks"),
		func() { f.DeleteTopics(stateTopic(f, "marks")) }, repeat("catalog"),
	} {
		f.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", i), fmt.Sprintf("ALTER TABLE t CHANGE c%d c%d int", i, i+1))
		want = append(want, fmt.Sprintf("INSERT t c%d=0 id=%d", i, i))
		damage()
		f.RelayAll()
		f.WantMessages(want...)
	}
	forget()
	f.DeleteTopics(stateTopic(f, "marks"))
	f.WantStop("was deleted", "Redis has no checkpoint")
}

func TestTheChainFollowsTheLivingEntries(t *testing.T) {
	s := newState(t)
	handler, follower := s.handler(atLeastOnce), catalog.Reader{Store: catalog.NewStore(s.kafka.Client(t), s.name)}
	for i := range 30 {
		changes := entry(fmt.Sprint("table/d/", i), strings.Repeat("x", 50_000))
		changes[fmt.Sprint("table/d/", i-1)] = nil
		s.commit(handler, changes)
		if entries, changed, err := follower.Read(t.Context(), catalog.Settled); err != nil || !changed || !reflect.DeepEqual(entries, s.entries) {
			t.Fatalf("after batch %d the follower has %d entries: %v", i, len(entries), err)
		}
	}
	if s.check(); len(s.living()) > 8 {
		t.Errorf("one entry takes the records %v", s.living())
	}
}

func TestStateOutlastsAnUpgradeAndChangesOfDelivery(t *testing.T) {
	s := newState(t)
	id, err := catalog.NewStore(s.kafka.Client(t), s.name).Prepare(t.Context())
	assert.NoError(s.t, err)
	// A leader of the first release died between its mark and the pending entry.
	released := fmt.Appendf(nil, `{"version":1,"value":{"id":"old","term":1,"source":"","position":1,"seq":0,"catalog_id":%q,"pending":{"table/d/b":"Mg=="}}}`, id)
	s.produce(catalog.EntriesTopic(s.name), "table/d/a", []byte("1"))
	s.produce(catalog.MarksTopic(s.name), "mark", released)
	s.mark, s.entries = "old", change.Entries{"table/d/a": []byte("1"), "table/d/b": []byte("2")}

	s.commit(s.handler(atLeastOnce), entry("table/d/b", "chained"))
	s.produce(catalog.MarksTopic(s.name), "mark", released)
	s.produce(catalog.EntriesTopic(s.name), "table/d/gone", []byte("2"))
	s.check()

	stale := s.handler(exactlyOnce)
	s.commit(stale, change.Entries{"table/d/a": nil})
	s.commit(stale, entry("table/d/c", "plain"))
	s.check()
	assert.Lines(t, s.living(), "table/d/b", "table/d/c")

	late := s.batch(entry("table/d/c", "late"))
	s.commit(s.handler(atLeastOnce), nil)
	_, err = stale.Commit(t.Context(), late) // nothing has fenced it
	assert.NoError(s.t, err)
	s.check()
}

func TestALargeCatalogFitsStateTopicsThatWereMadeByHand(t *testing.T) {
	for _, delivery := range []string{atLeastOnce, exactlyOnce} {
		t.Run(delivery, func(t *testing.T) {
			s := newState(t)
			settings := map[string]*string{"cleanup.policy": new("compact"), "max.message.bytes": new("1000000")}
			_, err := s.kafka.Admin(t).CreateTopics(t.Context(), 1, 1, settings, catalog.MarksTopic(s.name), catalog.EntriesTopic(s.name))
			assert.NoError(s.t, err)
			rig.WaitFor(t, "the topics", func() bool { return len(s.kafka.Topics(t, "_binrelay."+s.name+".")) == 2 })
			handler, large := s.handler(delivery), change.Entries{}
			for i := range 2000 {
				maps.Copy(large, entry(fmt.Sprint("table/d/", i), strings.Repeat("x", 3000)))
			}
			s.commit(handler, large)

			_, err = handler.Commit(t.Context(), s.batch(entry("table/d/wide", strings.Repeat("x", 1<<20))))
			if !fault.IsPermanent(err) || !strings.Contains(err.Error(), "max.message.bytes") {
				t.Errorf("an entry that can never be stored gives: %v", err)
			}
			_, err = handler.Fence(t.Context())
			assert.NoError(s.t, err)
			s.check()
		})
	}
}
