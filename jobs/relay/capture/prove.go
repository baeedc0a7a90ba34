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

// Survey returns the catalog entries for a pipeline that begins at the point:
// the server's definitions, except those that DDL may have changed since the point.
func Survey(ctx context.Context, server *source.Server, from binlog.Point) (change.Entries, error) {
	current, _, err := survey(ctx, server, from)
	if err != nil {
		return nil, err
	}
	return entriesOf(current), nil
}

func survey(ctx context.Context, server *source.Server, from binlog.Point) (*schema.Schema, *lookahead, error) {
	current, until, err := server.ReadSchema(ctx)
	if err != nil {
		return nil, nil, err
	}
	var ahead lookahead
	if err := ahead.extend(ctx, server, from, until, nil); err != nil {
		return nil, nil, err
	}
	ahead.doubt(current)
	return current, &ahead, nil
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
		return definition, nil // the map's extra columns are hidden ones, such as MariaDB's hashes of long unique keys
	}
	if definition, err := tableMap.Resolve(nil); err == nil {
		return definition, nil
	}
	unproven := unprovenError{table: name, at: r.step.Before, tracked: doubt, shown: secondDoubt}
	if ddl := r.ahead.lastDDL(name); ddl.Compare(r.step.After.Place) > 0 {
		unproven.lastDDL = ddl
	}
	return nil, r.withMetadataAdvice(ctx, fault.Permanentf("%w; put the table in tables.exclude until the relay is past its last DDL, which skips those rows", unproven))
}

// unprovenError says that nothing proves the definition that a table had when a row was written.
type unprovenError struct {
	table change.TableName
	at    binlog.Point
	// tracked and shown say what is wrong with the tracked definition, and with the server's.
	tracked, shown error
	// lastDDL is where the last later statement ends that reshapes the table, if there is one.
	lastDDL binlog.Place
}

func (e unprovenError) Error() string {
	return fmt.Sprintf("nothing proves the definition that table %q had at %s: not the tracked one (%v), nor the server's (%v)", e.table, e.at, e.tracked, e.shown)
}

// withMetadataAdvice adds to an error that full row metadata would have prevented it, if the server has that setting.
func (r *Reader) withMetadataAdvice(ctx context.Context, stop error) error {
	if could, err := r.Server.CouldLogMetadata(ctx); err == nil && could {
		return fmt.Errorf("%w; for later rows, set binlog_row_metadata=FULL", stop)
	}
	return stop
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

// readProven returns the server's definition, or an unknown one if DDL may have changed it since the current step.
func (r *Reader) readProven(ctx context.Context, name change.TableName) (*schema.Table, error) {
	table, until, err := r.Server.ReadTable(ctx, name)
	if err == nil {
		err = r.ahead.extend(ctx, r.Server, r.step.Before, until, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("read the definition of table %q: %w", name, err)
	}
	if ddl := r.ahead.lastDDL(name); ddl.Compare(r.step.After.Place) > 0 {
		return &schema.Table{Unknown: fmt.Sprintf("DDL before %s has changed it since", ddl)}, nil
	}
	return table, nil
}
