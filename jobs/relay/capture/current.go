package capture

import (
	"cmp"
	"context"
	"slices"

	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// Tracked returns a table's definition in a catalog, or nil.
func Tracked(entries change.Entries, name change.TableName) (*schema.Table, error) {
	return storedTables.One(entries, name)
}

// Current returns the columns that are sent of a table as the server has it
// now. It prefers the tracked definition, which may be nil, if that fits, because
// the server can misreport ENUM and SET labels. Any goroutine may call it.
func (o Options) Current(ctx context.Context, name change.TableName, tracked *schema.Table) (*change.Definition, error) {
	if !o.Pipeline.Tables.Captures(name) {
		return nil, fault.Permanentf("it is not captured; see tables.include and tables.exclude")
	}
	table, _, err := o.Server.ReadTable(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case table.Unknown != "":
		return nil, fault.Permanentf("its definition cannot be read: %s", table.Unknown)
	case tracked != nil && slices.Equal(tracked.PrimaryKey, table.PrimaryKey) && slices.EqualFunc(tracked.Columns, table.Columns, storedAlike):
		table = tracked
	}
	choice, err := cmp.Or(o.Withheld, withheld.New(o.Pipeline.Topics, o.Pipeline.Transforms)).Choose(name, &table.Definition, tracked == nil)
	if err != nil {
		return nil, err
	}
	sent, _, err := project(choice.Subject, &table.Definition, table.Versioning)
	if err != nil {
		return nil, err
	}
	if err := checkLabels(o.Pipeline.Messages, o.Pipeline.Topics.For(name), table, sent); err != nil {
		return nil, fault.Permanentf("%w", err)
	}
	return sent, nil
}

func storedAlike(a, b change.Column) bool {
	return a.Name == b.Name && a.Type == b.Type && a.Unsigned == b.Unsigned && a.Length == b.Length && a.Scale == b.Scale &&
		a.Charset == b.Charset && len(a.Labels) == len(b.Labels)
}
