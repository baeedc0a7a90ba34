package apply

import (
	"slices"

	"binrelay/shared/alteration"
	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// skipped is the last statement that apply.skip_ddl passed over. A rename has
// up to two messages for each of its tables, and one entry passes them all.
type skipped struct {
	seq     uint64
	renames []alteration.Rename
	met     map[addressee]bool
}

// addressee gets one message of a statement, so a second is another statement's.
type addressee struct {
	topic   string
	subject change.TableName
}

// passes reports whether the message is listed, or belongs to the same statement as the last one that was.
func (s *skipped) passes(listed []int64, topic string, m *message.Message, renames []alteration.Rename) bool {
	to := addressee{topic, m.Table}
	switch {
	case m.Seq < s.seq+uint64(2*len(s.renames)) && slices.Equal(renames, s.renames) && !s.met[to]:
		s.met[to] = true
	case slices.Contains(listed, int64(m.Seq)):
		*s = skipped{m.Seq, renames, map[addressee]bool{to: true}}
	default:
		return false
	}
	return true
}
