package relay

import (
	"context"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/queue/queues"
)

// CheckRules returns a permanent error if a table that exists has a rule or a transform which would stop the relay at its next row.
func (i Inspector) CheckRules(ctx context.Context, mark change.Mark) error {
	entries, pins, err := queues.ReadCatalog(ctx, i.Pipeline)
	if err != nil {
		return err
	}
	tables, err := i.Tables(ctx, mark, entries)
	if err == nil {
		tables, err = i.transformed(ctx, mark, entries, tables)
	}
	for _, table := range tables {
		if table.Definition != nil && len(table.Definition.Columns) == 0 {
			return fault.Permanentf("the rule of table %q leaves no column; correct columns or drop_columns in topics.rules", table.Name)
		}
		if err := i.Pipeline.Topics.Check(pins, table); err != nil {
			return err
		}
	}
	return err
}
