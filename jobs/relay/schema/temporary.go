package schema

import (
	"slices"

	"binrelay/shared/change"
)

// A temporary table hides the real one of its name from its own session. A
// session in statement format logs DDL on it. CREATE and DROP say TEMPORARY.
// The others have only a flag, which is also set on all that a stored routine
// does after it has used any temporary table. So a flagged statement means the
// real table unless there is none, or the session is known to hide it.

// Session identifies the connection that ran a statement.
type Session struct {
	Server uint32 `json:"server"`
	Thread uint32 `json:"thread"`
}

// Temporary is a temporary table whose creation was logged.
type Temporary struct {
	Session
	change.TableName
}

// Temporaries are the sessions' temporary tables. The value is never changed
// once returned, and its JSON form is stored in the catalog.
type Temporaries struct {
	Tables []Temporary `json:"tables,omitempty"`
	// Recalled says that those made before the pipeline's start were looked for.
	Recalled bool `json:"recalled,omitempty"`
}

// maxTemporaries bounds what crashed servers leave behind: they log no DROP.
const maxTemporaries = 1000

// shadowing is CREATE or DROP TEMPORARY TABLE.
type shadowing struct {
	tables  []change.TableName
	creates bool
}

func (s shadowing) apply(d *draft) {
	for _, name := range s.tables {
		d.setTemporary(Temporary{d.session, name}, s.creates)
	}
}

func (shadowing) reshapes() ([]change.TableName, []string) { return nil, nil }

func (r *reader) temporaryTables(creates bool) Statement {
	_ = r.Accept("IF", "EXISTS") || r.Accept("IF", "NOT", "EXISTS")
	return Statement{effect: shadowing{tables: r.tableNames(), creates: creates}}
}

func (d *draft) setTemporary(table Temporary, exists bool) {
	tables := d.temporaries.Tables
	switch i := slices.Index(tables, table); {
	case exists && i < 0:
		d.temporaries.Tables = append(slices.Clip(tables[max(len(tables)+1-maxTemporaries, 0):]), table)
	case !exists && i >= 0:
		d.temporaries.Tables = slices.Concat(tables[:i], tables[i+1:])
	}
}

// hides tells whether the statement's session is known to have a temporary table of the name.
func (d *draft) hides(name change.TableName) bool {
	return slices.Contains(d.temporaries.Tables, Temporary{d.session, name})
}

// meansTemporary tells whether a statement other than RENAME TABLE means a temporary table by a name.
func (d *draft) meansTemporary(name change.TableName) bool {
	return d.threadSpecific && (d.table(name) == nil || d.hides(name))
}

func (d *draft) isAboutTemporary(st Statement) bool {
	return st.Kind != change.CreateTable && st.Kind != change.DropTable && len(st.Tables) > 0 && d.meansTemporary(st.Tables[0])
}

// renameTemporary follows a temporary table from one name to another, if its creation was logged.
func (d *draft) renameTemporary(rename Rename) {
	if d.hides(rename.From) || d.threadSpecific {
		d.setTemporary(Temporary{d.session, rename.From}, false)
		d.setTemporary(Temporary{d.session, rename.To}, true)
	}
}

// FollowTemporaries is Apply for a schema that holds nothing but temporary tables.
func (s *Schema) FollowTemporaries(st Statement) {
	d := s.draft(st)
	if effect, ok := st.effect.(shadowing); ok {
		effect.apply(d)
	}
	for _, rename := range st.Renames {
		if d.hides(rename.From) && (st.Kind == change.RenameTable && st.mariaDB || len(st.Tables) > 0 && st.threadSpecific) {
			d.renameTemporary(rename)
		}
	}
	s.Temporaries = new(d.temporaries)
}
