// Package maxwell writes and reads Maxwell's JSON messages, and partitions as Maxwell does.
package maxwell

import "cmp"

// Options are the settings under messages.maxwell. The zero value is Maxwell's default.
type Options struct {
	PartitionBy PartitionBy `yaml:"partition_by,omitempty"`
	Hash        HashFunc    `yaml:"hash,omitempty"`
	Key         KeyLayout   `yaml:"key,omitempty"`
	Include     []Extra     `yaml:"include,omitempty"`
	DDL         bool        `yaml:"ddl,omitempty"`
	// PlainSnapshots sends snapshot rows as inserts, for consumers that refuse bootstrap-insert.
	PlainSnapshots bool `yaml:"plain_snapshots,omitempty"`
}

// PartitionBy says what chooses the partition of a table whose rule names no key.
type PartitionBy string

// The values of partition_by.
const (
	ByDatabase    PartitionBy = "database"
	ByTable       PartitionBy = "table"
	ByPrimaryKey  PartitionBy = "primary_key"
	ByTransaction PartitionBy = "transaction_id"
	ByThread      PartitionBy = "thread_id"
	ByChance      PartitionBy = "random"
)

// Choices lists the values that a configuration may give.
func (PartitionBy) Choices() []string {
	return []string{string(ByDatabase), string(ByTable), string(ByPrimaryKey), string(ByTransaction), string(ByThread), string(ByChance)}
}

// HashFunc is Java's String.hashCode unless it is Murmur3.
type HashFunc string

// Murmur3 is the other hash.
const Murmur3 HashFunc = "murmur3"

// Choices lists the values that a configuration may give.
func (HashFunc) Choices() []string { return []string{"default", string(Murmur3)} }

// KeyLayout is the shape of the Kafka key.
type KeyLayout string

const arrayKey KeyLayout = "array"

// Choices lists the values that a configuration may give.
func (KeyLayout) Choices() []string { return []string{"hash", string(arrayKey)} }

// Extra is a field that a message has only on request.
type Extra string

// Choices lists the values that a configuration may give.
func (Extra) Choices() []string {
	return []string{"position", "gtid", "server_id", "thread_id", "primary_key", "primary_key_columns"}
}

// HashName is the name under which pins record the partitioning.
func (o Options) HashName() string {
	by := string(cmp.Or(o.PartitionBy, ByDatabase))
	if o.Hash == Murmur3 {
		return "maxwell-murmur3:" + by
	}
	return "maxwell:" + by
}
