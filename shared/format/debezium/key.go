package debezium

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
)

// The headers by which the two halves of a changed key name each other.
const (
	NewKeyHeader = "__debezium.newkey"
	OldKeyHeader = "__debezium.oldkey"
)

// key writes some of a table's columns as a Kafka key.
type key struct {
	indexes []int
	fields  []field
}

func newKey(definition *change.Definition, names []string, options Options) (key, error) {
	indexes, err := column.Indexes(definition, names)
	k := key{indexes: indexes}
	for _, i := range indexes {
		c := newField(definition.Columns[i], options)
		c.required = true
		k.fields = append(k.fields, c)
	}
	return k, err
}

// AppendKey appends a row's Kafka key, or nothing if the table has none.
func (k *key) AppendKey(dst []byte, row *change.RowChange) []byte {
	if len(k.indexes) == 0 {
		return dst
	}
	start := len(dst)
	dst = append(dst, '{')
	for n, i := range k.indexes {
		c := &k.fields[n]
		text, state := row.At(i)
		dst = c.appendValue(c.AppendMember(dst, n > 0), text, state)
	}
	return jsontext.AsJackson(append(dst, '}'), start)
}

// MovesKey reports whether an update changes a column of the key.
func (k *key) MovesKey(update *change.RowChange) bool {
	return slices.ContainsFunc(k.indexes, update.Changed)
}

// Hasher partitions a table's rows by Kafka's murmur2 of the key that Debezium
// would write. It is not safe for concurrent use.
type Hasher struct {
	key
	kafka  kgo.TopicPartitioner
	record kgo.Record
}

// NewHasher prepares the hash of the named columns.
func NewHasher(definition *change.Definition, names []string, options Options) (*Hasher, error) {
	k, err := newKey(definition, names, options)
	for i := range k.fields {
		if c := &k.fields[i]; c.Type == "bigint" && c.Unsigned {
			c.format = appendWrapped
		}
	}
	return &Hasher{key: k, kafka: kgo.StickyKeyPartitioner(nil).ForTopic("")}, err
}

// appendWrapped lets the upper half of BIGINT UNSIGNED go negative, so that such keys stay where Debezium put them.
func appendWrapped(_ *field, dst, text []byte) []byte {
	return strconv.AppendInt(dst, int64(column.Unsigned(text)), 10)
}

// Partition places a row among count partitions. Rows without a key share the first, which keeps their order.
func (h *Hasher) Partition(row *change.RowChange, count int32) int32 {
	if len(h.indexes) == 0 {
		return 0
	}
	h.record.Key = h.AppendKey(h.record.Key[:0], row)
	return int32(h.kafka.Partition(&h.record, int(count)))
}

// BareHasher partitions rows by Kafka's murmur2 of their key's bare text. It is not safe for concurrent use.
type BareHasher struct{ *Hasher }

// NewBareHasher prepares the hash of the named columns.
func NewBareHasher(definition *change.Definition, names []string) (BareHasher, error) {
	h, err := NewHasher(definition, names, Options{})
	h.record.Key = []byte{} // a nil key would get a random partition
	return BareHasher{h}, err
}

// Partition places a row among count partitions. A NULL counts as empty, which keeps such rows in order.
func (h BareHasher) Partition(row *change.RowChange, count int32) int32 {
	h.record.Key = h.record.Key[:0]
	for n, i := range h.indexes {
		if text, _ := row.At(i); len(h.fields[n].Labels) > 0 {
			h.record.Key = h.fields[n].Column.Column.AppendLabels(h.record.Key, text)
		} else {
			h.record.Key = append(h.record.Key, text...)
		}
	}
	return int32(h.kafka.Partition(&h.record, int(count)))
}
