package rows

import (
	"slices"
	"strings"

	"binrelay/shared/change"
)

// MySQL keeps the columns behind functional and multi-valued indexes out of
// the binlog. MariaDB logs, after all other columns, the hash that it keeps
// for each long unique key. Alibaba Cloud's MySQL logs there the row id
// that it gives a table without a primary key.

const alibabaRowID = "__#alibaba_rds_row_id#__"

// Exceeds reports whether the map has columns after the definition's. Resolve
// takes them for hidden ones, which without full metadata look like any BIGINT.
func (m *TableMap) Exceeds(definition *change.Definition) bool {
	return !m.named && len(m.columns) > len(definition.Columns)
}

// fewestVisible counts the columns without those that may be hidden in a table of that definition.
func (m *TableMap) fewestVisible(definition *change.Definition) int {
	n := len(m.columns)
	if n > 1 && m.mayBeRowID(&m.columns[n-1], definition) {
		return n - 1
	}
	for n > 1 && m.mayBeHash(n-1) {
		n--
	}
	return n
}

func (m *TableMap) mayBeRowID(last *column, definition *change.Definition) bool {
	if m.named {
		return last.name == alibabaRowID
	}
	return m.server.Alibaba && last.storage == bigInt && len(definition.PrimaryKey) == 0
}

func (m *TableMap) mayBeHash(i int) bool {
	c := &m.columns[i]
	if !m.server.MariaDB || c.storage != bigInt || c.sign == signed {
		return false
	}
	if m.named {
		return strings.HasPrefix(c.name, "DB_ROW_HASH_")
	}
	// A hash can be NULL only if a part of its key can.
	return !c.nullable || slices.ContainsFunc(m.columns[:i], func(part column) bool { return part.nullable })
}
