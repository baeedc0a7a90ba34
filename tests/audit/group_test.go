package audit_test

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// member is a consumer in a group. It starts at latest, and looks for new partitions only when told to.
type member struct {
	*kgo.Client
	leave func()

	mu   sync.Mutex
	rows []row
	// byDatabase has the same rows, for a topic that pipelines share.
	byDatabase map[string][]row
}

func (s *audited) join(group, topic string, options ...kgo.Opt) *member {
	s.T.Helper()
	m := &member{byDatabase: map[string][]row{}, Client: s.Kafka.Client(s.T, append([]kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.MetadataMaxAge(time.Hour),
		kgo.AutoCommitInterval(300 * time.Millisecond), kgo.HeartbeatInterval(300 * time.Millisecond), kgo.FetchMaxWait(200 * time.Millisecond),
	}, options...)...)}
	ctx, cancel := context.WithCancel(s.T.Context())
	var polling sync.WaitGroup
	polling.Go(func() {
		for ctx.Err() == nil {
			m.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.rows = append(m.rows, rowOf(record.Value))
				var message struct{ Database string }
				if json.Unmarshal(record.Value, &message) == nil {
					m.byDatabase[message.Database] = append(m.byDatabase[message.Database], rowOf(record.Value))
				}
			})
		}
	})
	m.leave = sync.OnceFunc(func() { cancel(); polling.Wait(); m.Close() })
	s.T.Cleanup(m.leave)
	rig.WaitFor(s.T, "the member to join", func() bool { _, generation := m.GroupMetadata(); return generation > 0 })
	return m
}

func (m *member) seen() []row {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.rows)
}

func (m *member) seenOf(database string) []row {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.byDatabase[database])
}

// commit gives a group without members, as a Flink job is, the offsets just
// past the topic's last messages. The transaction markers lie beyond them.
func (s *audited) commit(group, topic string) {
	s.T.Helper()
	var offsets kadm.Offsets
	for p := range int32(s.partitions(topic)) {
		offsets.AddOffset(topic, p, 0, -1)
	}
	for _, record := range s.Kafka.Read(s.T, topic) {
		offsets.AddOffset(topic, record.Partition, record.Offset+1, -1)
	}
	rig.WaitFor(s.T, "the group's coordinator", func() bool { return s.admin.CommitAllOffsets(s.T.Context(), group, offsets) == nil })
}

// unread returns what the group would read next.
func (s *audited) unread(group, topic string) []row {
	s.T.Helper()
	offsets, err := s.admin.FetchOffsets(s.T.Context(), group)
	assert.NoError(s.T, err)
	return rowsOf(slices.DeleteFunc(s.Kafka.Read(s.T, topic), func(r rig.Record) bool {
		committed, has := offsets.Lookup(topic, r.Partition)
		return !has || r.Offset < committed.At
	}))
}
