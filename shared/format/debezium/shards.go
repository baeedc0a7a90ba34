package debezium

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"binrelay/shared/fault"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/connect"
	"binrelay/shared/registry"
)

// shards finds tables that have one topic and the same columns, but other scales or units.
// A consumer reads such tables with one schema. It is not safe for concurrent use.
type shards map[digest]shard

type digest [sha256.Size]byte

// shard is the table that was last seen with a topic and a set of columns.
type shard struct {
	table string
	units digest
}

func shardOf(topic string, envelope connect.Schema) (digest, shard) {
	units := map[string]string{}
	for _, column := range columnsOf(envelope).Fields {
		units[column.Name] = unitOf(column.Schema)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", topic, slices.Sorted(maps.Keys(units))))
	return key, shard{tableOf(envelope.Name), sha256.Sum256(fmt.Appendf(nil, "%q", units))}
}

// check compares a table with those that this process has met, and else with the topic's first table in the registry.
func (s shards) check(ctx context.Context, r Registry, topic string, envelope connect.Schema) error {
	if r.Subjects == TopicRecordSubjects {
		return nil
	}
	key, own := shardOf(topic, envelope)
	if _, met := s[key]; !met {
		text, err := r.Client.Latest(ctx, r.first(topic, false, envelope.Name))
		if err != nil && !errors.Is(err, registry.ErrNotFound) {
			return err
		}
		first, _ := avro.Parse(text) // one of another kind is zero, and has no column
		if itsKey, other := shardOf(topic, first); itsKey == key {
			s[key] = other
		}
	}
	if other, met := s[key]; met && other.table != own.table && other.units != own.units {
		return fault.Permanentf("topic %s also has %s, with the same columns but another scale or unit of time, so a consumer with a fixed schema would read wrong values; "+
			"send the two to different topics, or set registry.subjects: topic-record if every consumer reads each message with its own schema", topic, other.table)
	}
	s[key] = own
	return nil
}
