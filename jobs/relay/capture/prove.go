package capture

import (
	"context"
	"errors"
	"fmt"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// lookahead knows the DDL between the reader and a later point. A definition
// read from the server holds for earlier rows only if none of it is in between.
type lookahead struct {
	reached binlog.Point
	// Where the last statement ends that may reshape a table, a database, or anything.
	tables    map[change.TableName]binlog.Place
	databases map[string]binlog.Place
	anything  binlog.Place
	dropped   map[string]bool
}

func (l *lookahead) extend(ctx context.Context, server *source.Server, from binlog.Point, until binlog.Place) error {
	if l.reached.Compare(from.Place) <= 0 {
		*l = lookahead{
			reached: from, tables: map[change.TableName]binlog.Place{}, databases: map[string]binlog.Place{}, dropped: map[string]bool{},
		}
	}
	return server.Scan(ctx, l.reached, until, func(step *binlog.Step) error {
		step.Overlook() // DDL that it may hide is like any other that was not logged
		if step.Kind.Ends() {
			l.reached = step.After
		}
		if step.Kind == binlog.Statement {
			l.note(step.Dialect.Read(step.Query), step.After.Place)
		}
		return nil
	})
}

func (l *lookahead) note(st schema.Statement, end binlog.Place) {
	if st.Kind == change.DropDatabase {
		l.dropped[st.Database] = true
	}
	if st.ReshapesUnknown {
		l.anything = end
	}
	// Applications run CREATE ... IF NOT EXISTS at every start. It cannot change what was there.
	tables, databases := st.Reshapes()
	for _, name := range tables {
		if !st.OnlyIfAbsent() || l.dropped[name.Database] {
			l.tables[name] = end
		}
	}
	for _, name := range databases {
		if !st.OnlyIfAbsent() || l.dropped[name] {
			l.databases[name] = end
		}
	}
}

// doubt makes unknown what the DDL may have changed.
func (l *lookahead) doubt(definitions *schema.Schema) {
	unknown := &schema.Table{Unknown: "DDL has changed it since the position that the pipeline was given"}
	for name := range l.tables {
		definitions.Tables[name] = unknown
	}
	for name := range l.databases {
		definitions.Databases[name] = &schema.Database{}
	}
	if l.anything.File != "" {
		for name := range definitions.Tables {
			definitions.Tables[name] = unknown
		}
	}
}

// lastDDL returns where the last statement ends that may reshape the table.
func (l *lookahead) lastDDL(name change.TableName) binlog.Place {
	if l.anything.Compare(l.tables[name]) > 0 {
		return l.anything
	}
	return l.tables[name]
}

// Survey returns the catalog entries for a pipeline that begins at the point:
// the server's definitions, less those that DDL since then makes doubtful.
func Survey(ctx context.Context, server *source.Server, from binlog.Point) (change.Entries, error) {
	current, err := survey(ctx, server, from)
	if err != nil {
		return nil, err
	}
	entries := change.Entries{}
	record(schema.Changes{Tables: current.Tables, Databases: current.Databases}, entries)
	return entries, nil
}

func survey(ctx context.Context, server *source.Server, from binlog.Point) (*schema.Schema, error) {
	current, until, err := server.ReadSchema(ctx)
	if err != nil {
		return nil, err
	}
	var ahead lookahead
	if err := ahead.extend(ctx, server, from, until); err != nil {
		return nil, err
	}
	ahead.doubt(current)
	return current, nil
}

// define finds the definition for a table map: the tracked one, or else the
// server's, or else the map's own if it has full metadata.
func (r *Reader) define(ctx context.Context, name change.TableName, tableMap *rows.TableMap) (*change.Definition, error) {
	tracked := r.schema.Tables[name]
	definition, doubt := resolve(tableMap, tracked)
	if doubt == nil && !tableMap.Exceeds(definition) {
		return definition, nil
	}
	current, err := r.readProven(ctx, name)
	if err != nil {
		return nil, err
	}
	proven, secondDoubt := resolve(tableMap, current)
	if secondDoubt == nil && (definition == nil || len(proven.Columns) > len(definition.Columns)) {
		r.Log.Info("took a table's definition from the server, since the tracked one is missing or does not fit", "table", name.String())
		r.schema.Tables[name] = current
		storedTables.Put(r.open.catalog, name, current)
		return proven, nil
	}
	if definition != nil {
		return definition, nil // the extra columns are hashes after all
	}
	if definition, err := tableMap.Resolve(nil); err == nil {
		return definition, nil
	}
	return nil, fault.Permanentf("nothing proves the definition that table %q had at %s: not the tracked one (%w), nor the server's (%w); "+
		"put the table in tables.exclude until the relay is past its last DDL, which skips those rows, "+
		"and set binlog_row_metadata=FULL so that it cannot recur", name, r.step.Before, doubt, secondDoubt)
}

func resolve(tableMap *rows.TableMap, table *schema.Table) (*change.Definition, error) {
	switch {
	case table == nil:
		return nil, errors.New("its creation was not seen")
	case table.Unknown != "":
		return nil, errors.New(table.Unknown)
	case table.Sequence:
		return &table.Definition, nil // its rows are never decoded
	}
	return tableMap.Resolve(&table.Definition)
}

// readProven returns the server's definition, or an unknown one if it may not hold at the current step.
func (r *Reader) readProven(ctx context.Context, name change.TableName) (*schema.Table, error) {
	table, until, err := r.Server.ReadTable(ctx, name)
	if err == nil {
		err = r.ahead.extend(ctx, r.Server, r.step.Before, until)
	}
	if err != nil {
		return nil, fmt.Errorf("read the definition of table %q: %w", name, err)
	}
	if ddl := r.ahead.lastDDL(name); ddl.Compare(r.step.After.Place) > 0 {
		return &schema.Table{Unknown: fmt.Sprintf("DDL before %s has changed it since", ddl)}, nil
	}
	return table, nil
}
