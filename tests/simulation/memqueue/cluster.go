// Package memqueue is a queue.Queue in memory, for one pipeline. It behaves like Kafka or like RocketMQ,
// and makes a call over the simulated network for each step that the real one needs a request for.
package memqueue

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// Kind says which real queue a cluster behaves like.
type Kind string

// The kinds of cluster.
const (
	Kafka    Kind = "Kafka"
	RocketMQ Kind = "RocketMQ"
)

// Cluster is the brokers. It is safe for concurrent use.
type Cluster struct {
	// OnStored and OnDeleted, if set, are told of each record that can be read, and of each topic that is deleted.
	// They must not call the cluster.
	OnStored  func(queue.Topic, change.Record)
	OnDeleted func(queue.Topic)

	kind Kind
	// mu guards the fields below, and is held while a request is served.
	mu      sync.Mutex
	topics  map[string]*topic
	created int
	// members has the group that reads a topic, by the topic's name.
	members map[string]string
	coordinator
	// marks is RocketMQ's state topic.
	marks []numberedMark
}

type topic struct {
	queue.Topic
	settings map[string]string
	logs     [][]entry
	// offsets is by group, and then by partition.
	offsets map[string]map[int32]queue.Offset
}

// entry takes one offset. The end of a transaction is an entry that is aborted.
type entry struct {
	record change.Record
	// outcome is shared by a transaction's entries.
	outcome *outcome
}

type outcome int

const (
	committed outcome = iota
	open
	aborted
)

// NewCluster makes a cluster without topics.
func NewCluster(kind Kind) *Cluster {
	return &Cluster{kind: kind, topics: map[string]*topic{}, members: map[string]string{}}
}

func (c *Cluster) create(spec queue.Spec) {
	c.created++
	t := &topic{
		Topic:    queue.Topic{Name: spec.Name, ID: strconv.Itoa(c.created), MinReplicas: 1, MaxReplicas: 1},
		settings: map[string]string{"cleanup.policy": "delete"}, offsets: map[string]map[int32]queue.Offset{},
	}
	maps.Copy(t.settings, spec.Settings)
	t.grow(spec.Partitions)
	c.topics[spec.Name] = t
}

func (t *topic) grow(partitions int32) {
	for ; t.Partitions < partitions; t.Partitions++ {
		t.logs = append(t.logs, nil)
	}
}

func (c *Cluster) find(name string, partition int32) (*topic, error) {
	if t := c.topics[name]; t != nil && partition < t.Partitions {
		return t, nil
	}
	return nil, fmt.Errorf("topic %s has no partition %d", name, partition)
}

// store appends a record, and returns it with its offset.
func (t *topic) store(record change.Record, fate *outcome) change.Record {
	record.Offset = int64(len(t.logs[record.Partition]))
	t.logs[record.Partition] = append(t.logs[record.Partition], entry{record, fate})
	return record
}

func (c *Cluster) announce(t *topic, record change.Record) {
	if c.OnStored != nil {
		c.OnStored(t.Topic, record)
	}
}

// read returns the committed records from an offset up to the first open transaction, and the offset there.
func (t *topic) read(partition int32, from int64) (records []change.Record, next int64) {
	log := t.logs[partition]
	for next = from; next < int64(len(log)) && *log[next].outcome != open; next++ {
		if *log[next].outcome == committed {
			records = append(records, log[next].record)
		}
	}
	return records, next
}

func (t *topic) commitOffset(group string, offset queue.Offset) {
	if t.offsets[group] == nil {
		t.offsets[group] = map[int32]queue.Offset{}
	}
	t.offsets[group][offset.Partition] = offset
}

// Join gives a group a member that has every partition of the topic, once that exists.
func (c *Cluster) Join(group, topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members[topic] = group
}

// Leave takes the topic's member away.
func (c *Cluster) Leave(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, topic)
}

// Poll lets the topic's member read and commit the partitions that ready accepts. The highest comes first,
// since a key that has moved there is then most likely to be read out of order.
func (c *Cluster) Poll(name string, ready func(partition int32) bool, visit func(queue.Topic, change.Record)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, group := c.topics[name], c.members[name]
	if t == nil || group == "" {
		return
	}
	for p := t.Partitions - 1; p >= 0; p-- {
		from := t.offsets[group][p].At
		if from == int64(len(t.logs[p])) || !ready(p) {
			continue
		}
		records, next := t.read(p, from)
		for _, record := range records {
			visit(t.Topic, record)
		}
		t.commitOffset(group, queue.Offset{Topic: name, Partition: p, At: next})
	}
}

// copyOf returns records that share no buffer with the encoder.
func copyOf(records []change.Record) []change.Record {
	records = slices.Clone(records)
	for i := range records {
		r := &records[i]
		r.Key, r.Value, r.Headers, r.Table = slices.Clone(r.Key), slices.Clone(r.Value), slices.Clone(r.Headers), nil
		for h := range r.Headers {
			r.Headers[h].Value = slices.Clone(r.Headers[h].Value)
		}
	}
	return records
}
