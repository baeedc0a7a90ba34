package apply

import (
	"testing"

	"binrelay/jobs/relay/schema/plain"
	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

func TestOneEntrySkipsOneStatement(t *testing.T) {
	const first = 10
	type sent struct{ topic, database, table string }
	for name, test := range map[string]struct {
		sql string
		// The first of the messages is listed, and only the last belongs to a second statement.
		messages []sent
	}{
		"a rename on the next shard": {"RENAME TABLE a TO b", []sent{{"d1.b", "d1", "b"}, {"d1.a", "d1", "b"}, {"d2.b", "d2", "b"}}},
		"gh-ost on the next shard":   {"RENAME TABLE t TO _t_del, _t_gho TO t", []sent{{"d1.t", "d1", "t"}, {"d2.t", "d2", "t"}}},
		"a swap and its undoing":     {"RENAME TABLE a TO x, b TO a, x TO b", []sent{{"d.a", "d", "a"}, {"d.b", "d", "b"}, {"d.a", "d", "a"}}},
		"an ALTER on the next shard": {"ALTER TABLE t DROP c", []sent{{"d1.t", "d1", "t"}, {"d2.t", "d2", "t"}}},
	} {
		var s skipped
		for i, to := range test.messages {
			m := &message.Message{Seq: uint64(first + i), SQL: test.sql, Table: change.TableName{Database: to.database, Table: to.table}}
			if got := s.passes([]int64{first}, to.topic, m, plain.Read(m.SQL, m.Table, nil).Renames); got != (i < len(test.messages)-1) {
				t.Errorf("%s: message %d is passed over: %t", name, i, got)
			}
		}
	}
}
