package canal

import (
	"strconv"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// AppendKey appends a row's Kafka key, or nothing if the table has no primary
// key. The key names the table, so that shards on one compacted topic do not
// erase each other, and holds strings whatever messages.values says.
func (t *Table) AppendKey(dst []byte, row *RowChange) []byte {
	if len(t.primary) == 0 {
		return dst
	}
	dst = append(dst, t.keyHead...)
	for n, i := range t.primary {
		c := &t.columns[i]
		text, _ := row.At(i)
		dst = c.appendString(c.AppendMember(dst, n > 0), text)
	}
	return append(dst, "}}"...)
}

// AppendStatementKey appends the Kafka key of DDL. A compacted topic needs one,
// and keeps every statement because the sequence number makes it unique.
func AppendStatementKey(dst []byte, subject change.TableName, seq uint64) []byte {
	dst = append(appendKeyHead(dst, subject), `"ddl":`...)
	return append(strconv.AppendUint(dst, seq, 10), '}')
}

func appendKeyHead(dst []byte, name change.TableName) []byte {
	dst = jsontext.AppendString(append(dst, `{"database":`...), name.Database)
	dst = jsontext.AppendString(append(dst, `,"table":`...), name.Table)
	return append(dst, ',')
}

// ReadKey returns the delete that a tombstone with this key stands for, or nil if the key is not a row's of this format.
func ReadKey(key []byte) *message.Message {
	fields := gjson.GetManyBytes(key, "database", "table", "key")
	name := change.TableName{Database: fields[0].Str, Table: fields[1].Str}
	if name.Table == "" {
		return nil
	}
	return message.Erasing(name, message.Fields(fields[2]), Unspell)
}
