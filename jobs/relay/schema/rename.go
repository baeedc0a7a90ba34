package schema

import (
	"slices"

	"binrelay/shared/change"
)

// renaming is RENAME TABLE.
type renaming struct {
	renames []Rename
	// temporary are the renames of temporary tables, which only MariaDB makes by this statement.
	temporary []Rename
}

func (rn renaming) apply(d *draft) {
	for _, rename := range rn.temporary {
		d.renameTemporary(rename)
	}
	for _, rename := range rn.renames {
		switch t := d.table(rename.From); {
		case t != nil:
			d.setTable(rename.From, nil)
			d.setTable(rename.To, t)
		case d.base.Tables[rename.To] != nil && d.table(rename.To) == nil:
			// That may be a view, but without an entry the table would count as dropped.
			d.setTable(rename.To, unknown("it was replaced by one whose creation was not seen"))
		}
	}
}

func (rn renaming) reshapes() (tables []change.TableName, _ []string) {
	for _, rename := range rn.renames {
		tables = append(tables, rename.From, rename.To)
	}
	return tables, nil
}

func (r *reader) rename() Statement {
	if !r.AcceptAny("TABLE", "TABLES") {
		return Statement{}
	}
	r.Accept("IF", "EXISTS")
	var renames []Rename
	for more := true; more; more = r.Accept(",") {
		from := r.tableName()
		r.skipLockWait()
		r.Expect("TO")
		renames = append(renames, Rename{From: from, To: r.tableName()})
	}
	if r.Failure() != "" {
		return r.unreadable()
	}
	return Statement{Kind: change.RenameTable, Renames: renames, effect: renaming{renames: renames}}
}

// settleRenaming leaves out the renames that moved no real table. MariaDB logs
// that of a temporary table in any binlog format, and with no sign of what it is.
func (d *draft) settleRenaming(st Statement, rn renaming, h Hindsight) Statement {
	if !st.mariaDB {
		return st
	}
	// temporary holds the names that temporary tables have as the statement goes on.
	temporary := map[change.TableName]bool{}
	journeys := journeysOf(rn.renames)
	for _, journey := range journeys {
		i := slices.IndexFunc(journeys, func(other Rename) bool { return other.To == journey.From })
		switch {
		case d.table(journey.From) == nil, isSystem(journey.From.Database), i >= 0 && d.table(journeys[i].From) != nil:
			temporary[journey.From] = d.hides(journey.From)
		default:
			temporary[journey.From] = d.stayed(journey, i >= 0, h)
		}
	}
	var settled renaming
	for _, rename := range rn.renames {
		switch {
		case temporary[rename.From]:
			temporary[rename.From], temporary[rename.To] = false, true
			settled.temporary = append(settled.temporary, rename)
		case d.table(rename.From) == nil && d.table(rename.To) != nil: // a real table cannot take a name that is in use
		default:
			settled.renames = append(settled.renames, rename)
			renaming{renames: []Rename{rename}}.apply(d)
		}
	}
	st.Renames, st.effect = settled.renames, settled
	if len(settled.renames) == 0 {
		st.Kind, st.SQL = 0, ""
	}
	return st
}

// journeysOf gives each table's first and last name in a series of renames.
func journeysOf(renames []Rename) []Rename {
	var journeys []Rename
	for _, rename := range renames {
		if i := slices.IndexFunc(journeys, func(journey Rename) bool { return journey.To == rename.From }); i >= 0 {
			journeys[i].To = rename.To
		} else {
			journeys = append(journeys, rename)
		}
	}
	return journeys
}

// stayed tells whether a real table kept its name, since a temporary one was renamed in its
// place. If the statement gives the old name to another table, that name proves nothing.
func (d *draft) stayed(journey Rename, nameReused bool, h Hindsight) bool {
	arrival := Unproven
	if d.table(journey.To) == nil {
		arrival = h.Presence(journey.To)
	}
	if arrival == Present {
		return false
	}
	if !nameReused {
		if presence := h.Presence(journey.From); presence == Present || presence == Absent {
			return presence == Present
		}
	}
	return arrival == Absent || d.hides(journey.From)
}
