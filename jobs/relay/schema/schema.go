// Package schema follows table definitions through the DDL in a binlog.
//
// [Dialect.Read] turns a query event into a [Statement] and needs no state.
// It reads only what shapes a row: names, types, order, character sets and the
// primary key. [Schema.Settle] finds out what the statement really did, where the
// event does not tell, and [Schema.Apply] then moves the definitions past it.
// None fails and none guesses: a table that cannot be followed becomes
// [Table.Unknown], which matters only if its rows are wanted.
package schema

import (
	"cmp"
	"reflect"
	"slices"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/shared/change"
)

// Schema holds every table and database outside the system schemas, at one
// place in the binlog. What it lacks does not exist. Its zero value is empty
// and ready for use.
type Schema struct {
	Tables    map[change.TableName]*Table
	Databases map[string]*Database
	// Temporaries may be nil.
	Temporaries *Temporaries
}

// Database is what a table inherits from its database. Its JSON form is stored
// in the catalog.
type Database struct {
	// Charset is empty if it is not known.
	Charset string `json:"charset,omitempty"`
	// AlteredBy last changed Charset. Other sessions may still take the old one for their default.
	AlteredBy Session `json:"altered_by,omitzero"`
}

// Changes lists the entries that a statement really changed. A nil value means
// that the entry is gone.
type Changes struct {
	Tables    map[change.TableName]*Table
	Databases map[string]*Database
	// Temporary says that the statement turned out to be about a temporary
	// table, so it should not be published.
	Temporary bool
	// Temporaries is nil unless they changed.
	Temporaries *Temporaries
}

// Apply moves the schema past a statement. It replaces entries and never
// changes one in place.
func (s *Schema) Apply(st Statement) Changes {
	d := s.draft(st)
	temporary := d.follow(st)
	changes := Changes{Tables: merge(&s.Tables, d.tables), Databases: merge(&s.Databases, d.databases), Temporary: temporary}
	if old := cmp.Or(s.Temporaries, &Temporaries{}); old.Recalled != d.temporaries.Recalled || !slices.Equal(old.Tables, d.temporaries.Tables) {
		s.Temporaries = new(d.temporaries)
		changes.Temporaries = s.Temporaries
	}
	return changes
}

// follow reports whether the statement was about a temporary table.
func (d *draft) follow(st Statement) (temporary bool) {
	temporary = d.isAboutTemporary(st)
	switch {
	case temporary:
		renaming{temporary: st.Renames}.apply(d)
	case st.effect != nil:
		st.effect.apply(d)
	}
	for name, table := range st.proofs.tables {
		d.setTable(name, table)
	}
	return temporary
}

// merge writes the entries that differ, and returns them.
func merge[K comparable, V Table | Database](into *map[K]*V, entries map[K]*V) map[K]*V {
	for key, entry := range entries {
		switch {
		case reflect.DeepEqual((*into)[key], entry):
			delete(entries, key)
		case entry == nil:
			delete(*into, key)
		case *into == nil:
			*into = map[K]*V{key: entry}
		default:
			(*into)[key] = entry
		}
	}
	return entries
}

// effect is what a statement does to the schema.
type effect interface {
	apply(d *draft)
	reshapes() (tables []change.TableName, databases []string)
}

// draft is a schema with one statement's changes laid over it.
type draft struct {
	base        *Schema
	tables      map[change.TableName]*Table
	databases   map[string]*Database
	temporaries Temporaries
	// session and threadSpecific are those of the statement's Query.
	session        Session
	threadSpecific bool
}

// draft returns the schema as it is before a statement.
func (s *Schema) draft(st Statement) *draft {
	d := &draft{
		base: s, tables: map[change.TableName]*Table{}, databases: map[string]*Database{},
		temporaries: *cmp.Or(st.proofs.temporaries, s.Temporaries, &Temporaries{}), session: st.session, threadSpecific: st.threadSpecific,
	}
	for name, db := range st.proofs.database {
		d.setDatabase(name, db)
	}
	return d
}

// table returns nil for a table that does not exist.
func (d *draft) table(name change.TableName) *Table {
	if isSystem(name.Database) {
		return unknown("it comes from a system schema")
	}
	if t, ok := d.tables[name]; ok {
		return t
	}
	return d.base.Tables[name]
}

func (d *draft) setTable(name change.TableName, t *Table) {
	if !isSystem(name.Database) {
		d.tables[name] = t
	}
}

// database returns nil for a database that does not exist.
func (d *draft) database(name string) *Database {
	if db, ok := d.databases[name]; ok {
		return db
	}
	return d.base.Databases[name]
}

func (d *draft) setDatabase(name string, db *Database) {
	if !isSystem(name) {
		d.databases[name] = db
	}
}

// charsetOf returns a database's character set, or "" if it is not known.
func (d *draft) charsetOf(database string) string {
	if db := d.database(database); db != nil {
		return coltype.CharsetName(db.Charset)
	}
	return ""
}

func isSystem(database string) bool {
	return slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, database)
}
