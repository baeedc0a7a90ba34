package maxwell

import (
	"bytes"
	"encoding/base64"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
)

const murmurSeed = 25342

// ParseHash is the reverse of [Options.HashName].
func ParseHash(name string) (options Options, known bool) {
	family, by, _ := strings.Cut(name, ":")
	options.PartitionBy = PartitionBy(by)
	if family == "maxwell-murmur3" {
		options.Hash = Murmur3
	}
	return options, options.HashName() == name && slices.Contains(options.PartitionBy.Choices(), by)
}

// Hasher partitions a table's rows. It is not safe for concurrent use.
type Hasher struct {
	options    Options
	name       change.TableName
	definition *change.Definition
	// chosen indexes the columns that a rule names. Where they give nothing, partition_by decides.
	chosen, primary []int
	text            []byte
}

// NewHasher prepares the hash of a pinned table.
func NewHasher(name change.TableName, definition *change.Definition, pin change.Pin, options Options) (h *Hasher, err error) {
	h = &Hasher{options: options, name: name, definition: definition}
	primary := pin.Key
	if pin.KeyFrom == change.RuleKey {
		primary = definition.PrimaryKey
		h.chosen, err = column.Indexes(definition, pin.Key)
	}
	if err == nil && options.PartitionBy == ByPrimaryKey {
		h.primary, err = column.Indexes(definition, primary)
	}
	return h, err
}

// MovesKey reports whether an update changes a column that chooses the partition.
func (h *Hasher) MovesKey(update *change.RowChange) bool {
	return slices.ContainsFunc(h.chosen, update.Changed) ||
		slices.ContainsFunc(h.primary, update.Changed) && len(h.appendColumns(h.text[:0], h.chosen, update)) == 0
}

// Partition places a row among count partitions.
func (h *Hasher) Partition(stamp *message.Stamp, row *change.RowChange, count int32) int32 {
	if h.text = h.appendColumns(h.text[:0], h.chosen, row); len(h.text) == 0 {
		h.text = h.appendFallback(h.text, stamp, row)
	}
	var hash int32
	if h.options.Hash == Murmur3 {
		hash = int32(murmur3.SeedSum32(murmurSeed, h.text))
	} else {
		hash = column.JavaHash(h.text)
	}
	return max(hash%count, -(hash % count))
}

func (h *Hasher) appendFallback(dst []byte, stamp *message.Stamp, row *change.RowChange) []byte {
	switch h.options.PartitionBy {
	case ByTable:
		return append(dst, h.name.Table...)
	case ByPrimaryKey:
		if len(h.primary) == 0 {
			return append(append(dst, h.name.Database...), h.name.Table...)
		}
		if dst = h.appendColumns(dst, h.primary, row); len(dst) == 0 {
			return append(dst, "None"...)
		}
		return dst
	case ByTransaction:
		return appendID(dst, stamp.Event.XID)
	case ByThread:
		return appendID(dst, uint64(stamp.Event.ThreadID))
	case ByChance: // spreads as well, and a repeat goes where the first went
		return appendID(dst, stamp.Seq)
	default:
		return append(dst, h.name.Database...)
	}
}

func appendID(dst []byte, id uint64) []byte {
	if id == 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendUint(dst, id, 10)
}

func (h *Hasher) appendColumns(dst []byte, columns []int, row *change.RowChange) []byte {
	for _, i := range columns {
		if text, state := row.At(i); state == change.Present {
			dst = appendAsJava(dst, &h.definition.Columns[i], text)
		}
	}
	return dst
}

// appendAsJava writes what toString gives for the object that Maxwell holds.
func appendAsJava(dst []byte, c *change.Column, text []byte) []byte {
	switch c.Spelling() {
	case change.Integer:
		return column.AppendNumber(dst, text)
	case change.Decimal:
		return appendBigDecimal(dst, text, c.Scale)
	case change.Bytes:
		if c.Type == "binary" {
			text = bytes.TrimRight(text, "\x00")
		}
		return base64.StdEncoding.AppendEncode(dst, text)
	case change.Enum:
		if ordinal := column.Unsigned(text); ordinal > 0 && ordinal <= uint64(len(c.Labels)) {
			dst = append(dst, c.Labels[ordinal-1]...)
		}
		return dst
	case change.Set:
		dst = append(dst, '[')
		for n, mask := 0, column.Unsigned(text); mask != 0 && bits.TrailingZeros64(mask) < len(c.Labels); n, mask = n+1, mask&(mask-1) {
			if n > 0 {
				dst = append(dst, ", "...)
			}
			dst = append(dst, c.Labels[bits.TrailingZeros64(mask)]...)
		}
		return append(dst, ']')
	default:
		return append(dst, text...)
	}
}

// appendBigDecimal gives a value below 0.000001 an exponent: 1.0E-7, 0E-8.
func appendBigDecimal(dst, text []byte, scale int) []byte {
	if scale <= 6 || !bytes.HasPrefix(bytes.TrimPrefix(text, []byte("-")), []byte("0.000000")) {
		return append(dst, text...)
	}
	if text[0] == '-' {
		dst = append(dst, '-')
	}
	digits := text[len(text)-max(1, len(bytes.TrimLeft(text, "-0."))):]
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	return strconv.AppendInt(append(dst, 'E'), int64(len(digits)-1-scale), 10)
}
