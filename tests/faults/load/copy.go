package load

import (
	"maps"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// Copy is what another server holds of [Database], by table.
type Copy map[string]CopiedTable

// CopiedTable has its rows as text by column, since some may be hashed.
type CopiedTable struct {
	Revision int64
	Rows     []map[string]string
}

// ReadCopy reads the target of `binrelay apply`.
func ReadCopy(tb testing.TB, target *rig.MySQL) Copy {
	tb.Helper()
	s := target.Session(tb)
	defer s.Close()
	columns := map[string]map[string]bool{}
	for _, row := range s.Query("SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = '" + Database + "'") {
		if columns[row[0].String] == nil {
			columns[row[0].String] = map[string]bool{}
		}
		columns[row[0].String][row[1].String] = true
	}
	tables := Copy{}
	for table, names := range columns {
		revision, err := RevisionOf(maps.Keys(names))
		assert.NoError(tb, err)
		copied := CopiedTable{Revision: revision}
		for _, row := range s.Query("SELECT id, stamp, amount FROM " + Database + "." + table) {
			copied.Rows = append(copied.Rows, map[string]string{"id": row[0].String, "stamp": row[1].String, "amount": row[2].String})
		}
		tables[table] = copied
	}
	return tables
}
