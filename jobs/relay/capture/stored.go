package capture

import (
	"cmp"

	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// The catalog has every table's definition, captured or not, so that one
// which is included later, or renamed into the captured set, is known.
const (
	storedTables    catalog.Section[schema.Table]    = "table"
	storedDatabases catalog.Section[schema.Database] = "database"
	// storedTemporaries has one entry, under the empty name.
	storedTemporaries catalog.Section[schema.Temporaries] = "temporary"
)

func record(changes schema.Changes, into change.Entries) {
	if len(changes.Tables) > 0 {
		storedTables.PutAll(into, changes.Tables)
	}
	for name, database := range changes.Databases {
		storedDatabases.Put(into, change.TableName{Database: name}, database)
	}
	if changes.Temporaries != nil {
		storedTemporaries.Put(into, change.TableName{}, changes.Temporaries)
	}
}

func entriesOf(definitions *schema.Schema) change.Entries {
	entries := change.Entries{}
	record(schema.Changes{Tables: definitions.Tables, Databases: definitions.Databases, Temporaries: definitions.Temporaries}, entries)
	entries.Apply(ShareDefinitions(entries))
	return entries
}

// ShareDefinitions returns the changes by which a catalog stores one definition for many equal tables.
func ShareDefinitions(entries change.Entries) change.Entries { return storedTables.Share(entries) }

// LoadSchema decodes the definitions in a catalog.
func LoadSchema(entries change.Entries) (*schema.Schema, error) { return new(Loader).Load(entries) }

// Loader is LoadSchema that decodes only the definitions which its last catalog did not have.
type Loader struct {
	tables catalog.Cache[schema.Table]
}

// Load is not safe for concurrent use.
func (l *Loader) Load(entries change.Entries) (*schema.Schema, error) {
	tables, err := l.tables.All(storedTables, entries)
	if err != nil {
		return nil, err
	}
	databases, err := storedDatabases.All(entries)
	if err != nil {
		return nil, err
	}
	loaded := &schema.Schema{Tables: tables, Databases: map[string]*schema.Database{}}
	for name, database := range databases {
		loaded.Databases[name.Database] = &database
	}
	loaded.Temporaries, err = storedTemporaries.One(entries, change.TableName{})
	return loaded, err
}

// Redefine returns the changes that give a catalog these definitions and no others.
func Redefine(entries change.Entries, definitions *schema.Schema) (change.Entries, error) {
	return Standpoint{Definitions: definitions}.Changes(entries)
}

// Describe returns a table with the columns that its rule sends, if its definition is known.
func Describe(topics rules.Topics, definitions *schema.Schema, name change.TableName) change.Table {
	table, _, _ := DescribeSent(withheld.New(topics, nil), definitions, name) // it fails only on a history of renames, and there is none
	return table
}

// DescribeSent is Describe without the columns that were withheld under earlier names,
// which it returns. Where transforms apply, the definition has their Treatment. Its error is the one with which a row of the table would stop the relay.
func DescribeSent(tracker *withheld.Tracker, definitions *schema.Schema, name change.TableName) (change.Table, []withheld.Followed, error) {
	table, tracked := change.Table{Name: name}, definitions.Tables[name]
	if tracked == nil || tracked.Unknown != "" {
		return table, nil, nil
	}
	choice, err := tracker.Choose(name, &tracked.Definition, false)
	read, _, misfit := project(choice.Subject, &tracked.Definition, tracked.Versioning)
	table.Definition = read
	return table, choice.Followed, cmp.Or(misfit, err)
}
