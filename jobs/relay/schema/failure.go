package schema

import (
	"slices"
	"strings"

	"binrelay/shared/change"
)

// errBadTable is the code of a DROP TABLE that missed some tables, and was refused none.
const errBadTable = 1051

// settleRemoval is for MySQL 5.7, which logs a DROP TABLE whole if it dropped any of the tables.
func (d *draft) settleRemoval(st Statement, rm removal, h Hindsight) Statement {
	var dropped, unproven []change.TableName
	for _, name := range rm.tables {
		if d.table(name) == nil {
			continue
		}
		switch presence := h.Presence(name); {
		case presence == Present:
		case presence == Absent, st.errorCode == errBadTable:
			dropped = append(dropped, name)
		case presence != DroppedLater: // or else that statement tells consumers, and no row comes before it
			unproven = append(unproven, name)
		}
	}
	return withUnproven(dropping(dropped), unproven)
}

// dropping is a DROP TABLE that the binlog only implies.
func dropping(tables []change.TableName) Statement {
	if len(tables) == 0 {
		return Statement{}
	}
	quoted := make([]string, len(tables))
	for i, name := range tables {
		quoted[i] = quoteTable(name)
	}
	return Statement{Kind: change.DropTable, SQL: "DROP TABLE " + strings.Join(quoted, ","), Tables: tables, effect: removal{tables: tables}}
}

func quoteTable(name change.TableName) string {
	quote := func(part string) string { return "`" + strings.ReplaceAll(part, "`", "``") + "`" }
	return quote(name.Database) + "." + quote(name.Table)
}

// giveUp is for a statement that failed at a point that nothing tells.
func (d *draft) giveUp(st Statement) Statement {
	names, _ := st.Reshapes()
	names = slices.Concat(names, st.Tables)
	for name := range d.base.Tables {
		if st.Kind == change.DropDatabase && name.Database == st.Database {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, change.TableName.Compare)
	return withUnproven(Statement{Writes: st.Writes, WritesUnknown: st.WritesUnknown}, slices.Compact(names))
}

func withUnproven(st Statement, names []change.TableName) Statement {
	st.Unproven = names
	for _, name := range names {
		st.proofs.add(name, unknown("a statement about it failed half way"))
	}
	return st
}
