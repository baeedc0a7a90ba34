// Package partition knows the hashes that a pin can name. A pin's hash places
// its rows whatever their format, so that a change of format moves no key.
package partition

import (
	"fmt"
	"strconv"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/format/message"
)

// Canal's hashes: of the database and the key, of the key alone, and of the table's name.
const (
	Canal      = canal.Hash
	CanalKey   = "canal-key"
	CanalTable = "canal-table"
)

// Outbox is Kafka's murmur2 of the key's bare text, as for the events of Debezium's outbox router.
const Outbox = "debezium-outbox"

const fixedPrefix = "partition:"

// Fixed names the hash that sends every row to one partition.
func Fixed(partition int32) string { return fixedPrefix + strconv.Itoa(int(partition)) }

func parseFixed(hash string) (int32, bool) {
	digits, found := strings.CutPrefix(hash, fixedPrefix)
	if !found {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 30)
	return int32(n), err == nil && Fixed(int32(n)) == hash
}

// Check refuses a name that no hash has.
func Check(hash string) error {
	_, isFixed := parseFixed(hash)
	_, isMaxwell := maxwell.ParseHash(hash)
	_, isDebezium := debezium.ParseHash(hash)
	if plain, _ := Unwrap(hash); isFixed || isMaxwell || isDebezium || isCanals(plain) || hash == Outbox {
		return nil
	}
	return fmt.Errorf("%q is none of canal, canal-key, canal-table, partition:N, debezium, debezium:DECIMALS:TIMES, "+
		"maxwell:BY and maxwell-murmur3:BY, where BY is one of %s", hash, strings.Join(maxwell.ByDatabase.Choices(), ", "))
}

// UsesKey reports whether the hash looks at a key that was chosen in this way.
func UsesKey(hash string, from change.KeyOrigin) bool {
	if strings.HasPrefix(hash, "maxwell") {
		options, _ := maxwell.ParseHash(hash)
		return from == change.RuleKey || options.PartitionBy == maxwell.ByPrimaryKey
	}
	hash, _ = Unwrap(hash)
	return hash != CanalTable && !strings.HasPrefix(hash, fixedPrefix)
}

// ByRow reports whether all changes of a row go to one partition, and so stay in order.
func ByRow(hash string) bool {
	options, isMaxwell := maxwell.ParseHash(hash)
	by := options.PartitionBy
	return !isMaxwell || by != maxwell.ByTransaction && by != maxwell.ByThread && by != maxwell.ByChance
}

// Least is the number of partitions that the hash needs.
func Least(hash string) int32 {
	if partition, isFixed := parseFixed(hash); isFixed {
		return partition + 1
	}
	return 1
}

// ForDDL gives the one partition that gets a table's DDL. It is the first, unless
// all rows go to one whose number is fixed or, as in Maxwell, hashed from a name.
func ForDDL(name change.TableName, pin change.Pin) int32 {
	if plain, _ := Unwrap(pin.Hash); plain == "" || isCanals(plain) {
		return 0
	}
	partition, _ := Of(name, pin, nil, nil) // 0 for a hash that needs a row
	return partition
}

// Placer places the rows of one table. It is not safe for concurrent use.
type Placer struct {
	// Partition places a row.
	Partition func(*message.Stamp, *change.RowChange) int32
	// MovesKey reports whether an update changes a column that chooses the partition.
	MovesKey func(*change.RowChange) bool
}

// New prepares the pin's hash for rows of the definition.
func New(name change.TableName, pin change.Pin, definition *change.Definition) (Placer, error) {
	count := pin.Partitions
	if inner, wraps := unwrapped(pin); wraps {
		placer, err := New(name, inner, definition)
		return placer.wrappedAt(count), err
	}
	if options, is := maxwell.ParseHash(pin.Hash); is {
		h, err := maxwell.NewHasher(name, definition, pin, options)
		return Placer{func(stamp *message.Stamp, row *change.RowChange) int32 { return h.Partition(stamp, row, count) }, h.MovesKey}, err
	}
	if options, is := debezium.ParseHash(pin.Hash); is {
		h, err := debezium.NewHasher(definition, pin.Key, options)
		return Placer{func(_ *message.Stamp, row *change.RowChange) int32 { return h.Partition(row, count) }, h.MovesKey}, err
	}
	if pin.Hash == Outbox {
		h, err := debezium.NewBareHasher(definition, pin.Key)
		return Placer{func(_ *message.Stamp, row *change.RowChange) int32 { return h.Partition(row, count) }, h.MovesKey}, err
	}
	if partition, is := parseFixed(pin.Hash); is {
		if partition >= count {
			return Placer{}, fmt.Errorf("partition %d is not among its %d", partition, count)
		}
		return Placer{func(*message.Stamp, *change.RowChange) int32 { return partition }, func(*change.RowChange) bool { return false }}, nil
	}
	seed, is := canalSeed(name, pin.Hash)
	if !is {
		return Placer{}, Check(pin.Hash)
	}
	if pin.Hash == CanalTable {
		pin.Key = nil
	}
	h, err := canal.NewHasher(seed, definition, pin.Key)
	return Placer{func(_ *message.Stamp, row *change.RowChange) int32 { return h.Partition(row, count) }, h.MovesKey}, err
}

// canalSeed gives the name that one of Canal's hashes starts from.
func canalSeed(name change.TableName, hash string) (string, bool) {
	switch hash {
	case Canal, "":
		return name.Database, true
	case CanalTable:
		return name.Table, true
	}
	return "", hash == CanalKey
}
