package canal

import (
	"bytes"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
)

// Hash is the name under which pins record this package's partitioning.
const Hash = "canal"

// Hasher partitions a table's rows by their key columns.
type Hasher struct {
	hashed []int
	// hashes has the function for each hashed column.
	hashes       []func([]byte) int32
	databaseHash int32
}

// NewHasher leaves the database out of the hash if it is empty, as Canal does with database.hash=false.
func NewHasher(database string, definition *change.Definition, key []string) (*Hasher, error) {
	hashed, err := column.Indexes(definition, key)
	h := &Hasher{hashed: hashed, databaseHash: column.JavaHash([]byte(database))}
	for _, i := range hashed {
		h.hashes = append(h.hashes, hashOf(definition.Columns[i]))
	}
	return h, err
}

// Partition places a row among count partitions.
func (h *Hasher) Partition(row *RowChange, count int32) int32 {
	hash := h.databaseHash
	for n, i := range h.hashed {
		if text, state := row.At(i); state == change.Present {
			hash ^= h.hashes[n](text)
		}
	}
	return place(hash, count)
}

// PartitionOf places a row by its key's values, as a message writes them. A NULL is left out.
func PartitionOf(database string, key []string, count int32) int32 {
	hash := column.JavaHash([]byte(database))
	for _, value := range key {
		hash ^= column.JavaHash([]byte(value))
	}
	return place(hash, count)
}

func place(hash, count int32) int32 { return int32(max(int64(hash), -int64(hash)) % int64(count)) }

// MovesKey reports whether an update changes a column that chooses the partition.
func (h *Hasher) MovesKey(update *RowChange) bool {
	return slices.ContainsFunc(h.hashed, update.Changed)
}

// hashOf hashes a value as Canal writes it, even where we write it better, so
// that keys stay where Canal put them.
func hashOf(c change.Column) func([]byte) int32 {
	switch {
	case c.Spelling() == change.Decimal:
		return func(text []byte) int32 { return hashDecimal(text, c.Scale) }
	case c.Spelling() != change.Bytes:
		return column.JavaHash
	case c.Type == "binary":
		return func(raw []byte) int32 { return hashLatin1(bytes.TrimRight(raw, "\x00")) }
	}
	return hashLatin1
}

func hashLatin1(raw []byte) (hash int32) {
	for _, b := range raw {
		hash = 31*hash + int32(b)
	}
	return hash
}

// hashDecimal drops the last (scale mod 9) digits if all are zero, and leaves ".0" if no other remains.
func hashDecimal(text []byte, scale int) int32 {
	tail := scale % 9
	kept := len(text) - tail
	if tail == 0 || kept < 0 || len(bytes.TrimRight(text, "0")) > kept {
		return column.JavaHash(text)
	}
	hash := column.JavaHash(text[:kept])
	if tail == scale {
		hash = 31*hash + '0'
	}
	return hash
}
