package rocketmq_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/simulation/memqueue"
	"binrelay/tests/simulation/network"
)

// contract is a queue.Queue with one new topic of three partitions.
type contract struct {
	queue.Queue
	t        *testing.T
	pipeline config.Pipeline
	topic    queue.Topic
}

func rocketSettings(t *testing.T) string {
	return fmt.Sprintf("rocketmq: {name_servers: [%q]}", rig.SharedRocketMQ(t).NameServer.Addr)
}

// TestEveryQueueKeepsTheContract lies here because only this package can start RocketMQ.
func TestEveryQueueKeepsTheContract(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) *contract{
		"Kafka": func(t *testing.T) *contract {
			return open(t, fmt.Sprintf("kafka: {brokers: [%q]}", rig.SharedKafka(t).Brokers[0]))
		},
		"RocketMQ":           func(t *testing.T) *contract { return open(t, rocketSettings(t)) },
		"simulated Kafka":    func(t *testing.T) *contract { return simulated(t, memqueue.Kafka) },
		"simulated RocketMQ": func(t *testing.T) *contract { return simulated(t, memqueue.RocketMQ) },
	} {
		for promise, test := range map[string]func(*contract){
			"topics": (*contract).managesTopics, "batches": (*contract).deliversBatches,
			"leaders": (*contract).stopsAStaleLeader, "groups": (*contract).keepsGroupOffsets,
		} {
			t.Run(name+"/"+promise, func(t *testing.T) {
				t.Parallel()
				test(connect(t).withTopic())
			})
		}
	}
}

func simulated(t *testing.T, kind memqueue.Kind) *contract {
	link := network.New(1, nil).Link("test")
	return &contract{Queue: memqueue.NewCluster(kind).Connect(link), t: t, pipeline: config.Pipeline{Name: rig.Unique("p")}}
}

func (c *contract) withTopic() *contract {
	c.topic = c.create(rig.Unique("topic"))
	return c
}

func open(t *testing.T, settings string) *contract {
	file := filepath.Join(t.TempDir(), "binrelay.yaml")
	assert.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "name: %s\n%s", rig.Unique("p"), settings), 0o600))
	loaded, err := config.Load(file, nil)
	assert.NoError(t, err)
	c := &contract{t: t, pipeline: loaded.Pipelines[0]}
	c.Queue, err = queues.OpenForHandler(c.pipeline)
	assert.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func (c *contract) create(name string) queue.Topic {
	created, err := c.Create(c.t.Context(), []queue.Spec{{Name: name, Partitions: 3}})
	assert.NoError(c.t, err)
	assert.Lines(c.t, created, name)
	topics, err := c.AwaitWritable(c.t.Context(), map[string]int32{name: 3})
	assert.NoError(c.t, err)
	return topics[name]
}

func (c *contract) describe() queue.Topic {
	topics, err := c.Describe(c.t.Context())
	assert.NoError(c.t, err)
	return topics[c.topic.Name]
}

func (c *contract) managesTopics() {
	t, ctx, name := c.t, c.t.Context(), c.topic.Name
	created, err := c.Create(ctx, []queue.Spec{{Name: name, Partitions: 1}})
	assert.NoError(t, err)
	assert.Lines(t, created)
	assert.Equal(t, c.describe(), c.topic)
	assert.NoError(t, c.Grow(ctx, map[string]int32{name: 5})[name])
	assert.Equal(t, c.describe().Partitions, 5)
	assert.Equal(t, c.describe().ID, c.topic.ID)

	offset, err := c.Append(ctx, name, []byte("appended"))
	assert.NoError(t, err)
	assert.Equal(t, string(c.read(0)[offset].Value), "appended")

	remove := func() {
		assert.NoError(t, c.Delete(ctx, queue.Topics{name: c.topic}, time.Now().Add(time.Minute))[name])
	}
	remove()
	assert.Equal(t, c.describe(), queue.Topic{})
	later := c.create(name)
	remove()
	assert.Equal(t, c.describe(), later)
	assert.Equal(t, len(c.read(0)), 0)
}

// leader writes through a sink of its own.
type leader struct {
	*contract
	sink queue.Sink
	mark change.Mark
}

func (c *contract) lead() *leader {
	l := &leader{contract: c, sink: c.NewSink()}
	c.t.Cleanup(l.sink.Reset)
	head, err := l.sink.Fence(c.t.Context())
	assert.NoError(c.t, err)
	l.mark = head.Mark
	l.mark.Term++
	assert.NoError(c.t, l.commit(nil))
	return l
}

// records numbers so many from first on, and deals them to the partitions in turn.
func (c *contract) records(first, count int) (records []change.Record) {
	for seq := first; seq < first+count; seq++ {
		text := []byte(strconv.Itoa(seq))
		records = append(records, change.Record{
			Topic: c.topic.Name, Partition: int32(seq % 3), Time: time.Now(), Key: text, Value: []byte(strings.Repeat(string(text), 100)),
			Headers: []change.Header{{Key: change.SeqHeader, Value: text}, {Key: change.PipelineHeader, Value: []byte(c.pipeline.Name)}},
		})
	}
	return records
}

func (l *leader) send(records []change.Record) (queue.Write, error) {
	pin := change.Pin{Topic: l.topic.Name, TopicID: l.topic.ID, Partitions: 3, Queues: l.topic.Queues}
	batch := &change.Batch{
		Follows: l.mark.ID, Mark: change.Mark{ID: rand.Text(), Term: l.mark.Term}, Number: l.mark.Seq,
		Tables: []change.Table{{Placement: change.Placement{Pin: pin, TopicMaxBytes: 1 << 20}}},
	}
	if _, err := l.sink.Current(l.t.Context(), batch.Follows); err != nil {
		return nil, err
	}
	write, err := l.sink.Begin(l.t.Context(), batch)
	if err != nil {
		return nil, err
	}
	write.Send(records)
	return write, write.Flush()
}

func (l *leader) commit(records []change.Record) error {
	write, err := l.send(records)
	if err != nil {
		return err
	}
	mark, err := write.Commit(l.mark.Seq + uint64(len(records)))
	if err == nil {
		l.mark = mark
	}
	return err
}

func (c *contract) read(partition int) (records []change.Record) {
	topics, err := c.Partitions(c.t.Context(), catalog.Whole, c.topic.Name)
	assert.NoError(c.t, err)
	p := topics[c.topic.Name][partition]
	assert.NoError(c.t, p.Read(c.t.Context(), p.Start, p.End, func(record *change.Record) { records = append(records, *record) }))
	return records
}

// wantOnceInOrder checks that the pipeline's records are those from 1 to last.
func (c *contract) wantOnceInOrder(last int) {
	c.t.Helper()
	for partition := range 3 {
		var got, want []string
		for _, record := range c.read(partition) {
			if seq, _ := record.Seq(); record.Pipeline() == c.pipeline.Name {
				got = append(got, fmt.Sprint(seq, record.Partition, len(record.Value)))
			}
		}
		for _, record := range c.records(1, last) {
			if seq, _ := record.Seq(); int(record.Partition) == partition {
				want = append(want, fmt.Sprint(seq, record.Partition, len(record.Value)))
			}
		}
		assert.Lines(c.t, got, want...)
	}
}

func (c *contract) deliversBatches() {
	t, first, records := c.t, c.lead(), c.records(1, 6000)
	records[0].Key = []byte{0, 1, 2, 0xff}
	assert.NoError(t, first.commit(records))
	c.wantOnceInOrder(6000)
	assert.Equal(t, c.read(1)[0].Key, records[0].Key)

	// The leader dies when some partitions have their part of a batch.
	_, err := first.send(c.records(6001, 2))
	assert.NoError(t, err)
	second := c.lead()
	assert.Equal(t, second.mark.Seq, 6000)
	assert.NoError(t, second.commit(c.records(6001, 100)))
	c.wantOnceInOrder(6100)

	stored, err := c.State(c.pipeline.Name).LastMark(t.Context(), catalog.Whole)
	assert.NoError(t, err)
	assert.Equal(t, stored.ID, second.mark.ID)
	early, err := c.OffsetsAt(t.Context(), time.Now().Add(-time.Hour), c.topic.Name)
	assert.NoError(t, err)
	late, err := c.OffsetsAt(t.Context(), time.Now().Add(time.Hour), c.topic.Name)
	assert.NoError(t, err)
	assert.Equal(t, early[c.topic.Name][2] == 0 && late[c.topic.Name][2] > 2000, true)
}

func (c *contract) stopsAStaleLeader() {
	stale := c.lead()
	rightful := c.lead()
	assert.NoError(c.t, rightful.commit(c.records(1, 30)))
	rig.WaitFor(c.t, "the stale leader to be refused", func() bool {
		// On RocketMQ eight stale marks in a row would hide this leader's. A real stale leader stops after one, for lack of the lease.
		assert.NoError(c.t, rightful.commit(nil))
		return stale.commit(nil) != nil
	})
	assert.Equal(c.t, stale.commit(c.records(1, 10)) != nil, true)
	c.wantOnceInOrder(30)
	stored, err := c.State(c.pipeline.Name).LastMark(c.t.Context(), catalog.Whole)
	assert.NoError(c.t, err)
	assert.Equal(c.t, stored.Term, 2)
}

func (c *contract) keepsGroupOffsets() {
	assert.NoError(c.t, c.lead().commit(c.records(1, 30)))
	group, offset := rig.Unique("g"), queue.Offset{Topic: c.topic.Name, Partition: 2, At: 7}
	assert.NoError(c.t, c.CommitOffsets(c.t.Context(), group, []queue.Offset{offset}))
	readers, _ := c.Readership(c.t.Context()) // other tests' groups may be changing
	assert.Lines(c.t, readers.Groups(c.topic.Name), group)
	found := readers[c.topic.Name][group]
	assert.Equal(c.t, []int64{int64(len(found.Offsets)), found.Offsets[2].At}, []int64{1, 7})
}

func TestALeaderFindsItsMessagesAmongAnotherPipelines(t *testing.T) {
	t.Parallel()
	c, other := open(t, rocketSettings(t)).withTopic(), open(t, rocketSettings(t))
	other.topic = c.topic
	_, err := c.lead().send(c.records(1, 50))
	assert.NoError(t, err)
	assert.NoError(t, other.lead().commit(other.records(1, 900)))
	records := c.records(1, 100)
	records[99].Key = []byte(strings.Repeat("k", 40_000))
	assert.NoError(t, c.lead().commit(records))
	c.wantOnceInOrder(100)
	other.wantOnceInOrder(900)

	all := c.rocketHeaders(t)
	assert.Equal(t, []string{all["binrelay.omitted"], all["KEYS"]}, []string{"KEYS", ""})
}

// rocketHeaders are the properties of the last message in partition 1.
func (c *contract) rocketHeaders(t *testing.T) (headers map[string]string) {
	for _, record := range rig.SharedRocketMQ(t).Read(t, c.topic.Name) {
		if record.Partition == 1 {
			headers = record.Headers
		}
	}
	return headers
}
