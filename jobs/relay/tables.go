package relay

import (
	"context"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
)

// CapturedTables lists the captured tables that the server has now, without their definitions.
func CapturedTables(ctx context.Context, pipeline config.Pipeline) ([]change.Table, error) {
	return Inspector{pipeline}.Tables(ctx, change.Mark{}, nil)
}

func existingTables(ctx context.Context, pipeline config.Pipeline, server *source.Server, definitions *schema.Schema, tracker *withheld.Tracker) ([]change.Table, error) {
	names, err := server.TablesWhere(ctx, pipeline.Tables.Captures)
	var tables []change.Table
	for _, name := range names {
		table, _, _ := capture.DescribeSent(tracker, definitions, name) // a doubt stops only the table's rows
		tables = append(tables, table)
	}
	return tables, err
}

// leaveKeysOpen takes the definitions from tables that have sent no row, so
// that a restart between a CREATE and its ALTER pins no key.
func leaveKeysOpen(tables []change.Table, entries change.Entries) error {
	pins, err := catalog.Pins.All(entries)
	for i, table := range tables {
		if pins[table.Name].KeyFrom == "" {
			tables[i].Definition = nil
		}
	}
	return err
}
