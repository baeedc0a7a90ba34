package schema

import (
	"cmp"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/shared/change"
)

// databaseChange creates, alters or drops a database.
type databaseChange struct {
	name string
	// result is nil when the database is dropped.
	result     *Database
	dropTables bool
	// ifAbsent leaves an existing database as it is.
	ifAbsent bool
}

func (c databaseChange) apply(d *draft) {
	old := d.database(c.name)
	switch {
	case old != nil && (c.ifAbsent || !c.dropTables && old.Charset == c.result.Charset):
		return
	case c.dropTables:
		d.setDatabase(c.name, c.result)
	default:
		d.setDatabase(c.name, &Database{Charset: c.result.Charset, AlteredBy: d.session})
	}
	if !c.dropTables || c.ifAbsent {
		return
	}
	for name := range d.base.Tables {
		if name.Database == c.name {
			d.setTable(name, nil)
		}
	}
}

func (c databaseChange) reshapes() ([]change.TableName, []string) { return nil, []string{c.name} }

func (r *reader) createDatabase(replace bool) Statement {
	// A new database has no tables, whatever was in doubt before.
	c := databaseChange{dropTables: true, ifAbsent: r.Accept("IF", "NOT", "EXISTS") && !r.status.hasXID}
	c.name = r.dialect.fold(r.Name())
	if r.Failure() != "" {
		return r.unreadable()
	}
	c.result = cmp.Or(r.databaseOptions(), &Database{Charset: r.status.serverCharset})
	if replace {
		return Statement{Kind: change.DropDatabase, Database: c.name, effect: c}
	}
	return Statement{effect: c}
}

func (r *reader) alterDatabase() Statement {
	c := databaseChange{name: r.database}
	if !r.atDatabaseOption() {
		c.name = r.dialect.fold(r.Name())
		if r.Failure() != "" {
			return r.unreadable()
		}
	}
	if c.result = r.databaseOptions(); c.result == nil {
		return Statement{}
	}
	return Statement{effect: c}
}

// atDatabaseOption tells ALTER DATABASE's first option from its optional name.
func (r *reader) atDatabaseOption() bool {
	if r.Is("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ") {
		return true
	}
	ahead := r.Scanner
	return ahead.AcceptAny("CHARSET", "COMMENT", "ENCRYPTION") &&
		!ahead.Is("DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "READ", "COMMENT", "ENCRYPTION")
}

// databaseOptions returns nil if no option names a character set.
func (r *reader) databaseOptions() *Database {
	var db *Database
	for !r.Done() {
		switch name, ok := r.defaultCharset(); {
		case !ok:
			r.Skip()
		case name == coltype.DefaultCharset:
			db = &Database{Charset: r.status.serverCharset}
		case name != "":
			db = &Database{Charset: name}
		}
	}
	if r.Failure() != "" {
		return &Database{}
	}
	return db
}

func (r *reader) dropDatabase() Statement {
	r.Accept("IF", "EXISTS")
	name := r.dialect.fold(r.Name())
	if r.Failure() != "" {
		return r.unreadable()
	}
	return Statement{Kind: change.DropDatabase, Database: name, effect: databaseChange{name: name, dropTables: true}}
}
