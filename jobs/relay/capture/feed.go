package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/transform/treat"
)

// messageOverhead estimates a message's fixed fields, and the record that holds it.
const messageOverhead = 400

// feed decodes one captured table under one definition.
type feed struct {
	name change.TableName
	// definition has the columns that are read. plan is its treatment, or nil.
	definition *change.Definition
	plan       *treat.Plan
	decoder    *rows.Decoder
	// periods is set for a system-versioned table, whose binlog includes history rows.
	periods *periodEnds
	// overhead estimates what a row's message adds to its cells.
	overhead int
	// skipped is true for the kinds that messages.skip names.
	skipped [change.Delete + 1]bool
	// isOutbox says that the rows are sent as events, which cannot mark the end of a transaction.
	isOutbox bool
	// damaged names a column whose old value the server logs wrongly in an update, if there is one.
	damaged string
}

func (f *feed) open(e entry) (rows.Event, error) {
	event, err := f.decoder.Open(e.eventType, e.body)
	if err == nil && f.damaged != "" && event.Kind() == change.Update && (!f.skipped[change.Update] || f.plan != nil) {
		return event, fmt.Errorf("MySQL before 5.7.22 logs a wrong old value for the virtual JSON column %s", f.damaged)
	}
	if err == nil && f.periods != nil {
		err = f.periods.open(e)
	}
	return event, err
}

// decodeRow appends the event's next row, and returns its kind, or 0 if it is not to be sent.
func (f *feed) decodeRow(event *rows.Event, cells *change.Cells) (kind change.Kind, err error) {
	first := cells.Len()
	if err := event.Next(cells); err != nil {
		return 0, err
	}
	if uint64(len(cells.Text)) > math.MaxUint32 {
		return 0, errors.New("one event decodes to more than 4 GiB")
	}
	kind = event.Kind()
	if f.periods != nil {
		kind, err = f.periods.next()
	}
	if f.plan != nil && kind != 0 && err == nil {
		kind, err = f.plan.Sift(kind, cells, first)
	}
	if f.skipped[kind] {
		return 0, err
	}
	return kind, err
}

// mappedTable is what a table map was found to be. Its feed is nil if the table is not captured.
type mappedTable struct {
	name change.TableName
	feed *feed
	// version is that of the server that wrote the map, on which its meaning depends.
	version int
}

func (r *Reader) feedFor(ctx context.Context, tableMap []byte) (*feed, error) {
	shape := shapeOfMap(tableMap)
	if known, found := r.feeds[string(shape)]; found && known.version == r.step.Dialect.Version {
		return known.feed, nil
	}
	parsed, err := rows.ParseTableMap(tableMap, r.step.Dialect)
	if err != nil {
		return nil, fault.Permanentf("the table map before %s: %w; check the file with mysqlbinlog, or %s", r.step.After.Place, err, binlog.StepOver)
	}
	table := mappedTable{name: r.Server.Fold(parsed.Name), version: r.step.Dialect.Version}
	if r.captures(table.name) {
		unseen := r.schema.Tables[table.name] == nil
		definition, err := r.define(ctx, table.name, parsed)
		if err != nil {
			return nil, err
		}
		// Only its definition shows that a table is a sequence.
		if r.captures(table.name) {
			read, keep, err := r.columnsFor(ctx, table.name, definition, unseen)
			if err != nil {
				return nil, err
			}
			if table.feed, err = r.newFeed(ctx, table.name, parsed, definition, read, keep); err != nil {
				return nil, fault.Permanentf("cannot decode table %q at %s: %w", table.name, r.step.Before, err)
			}
		}
	}
	r.feeds[string(shape)] = table
	return table.feed, nil
}

// columnsFor chooses the columns to read, by the rules and transforms of the table's present and earlier names.
func (r *Reader) columnsFor(ctx context.Context, name change.TableName, whole *change.Definition, unseen bool) (read *change.Definition, keep []bool, err error) {
	choice, err := r.Withheld.Note(name, whole, unseen, r.open.catalog)
	if err == nil {
		err = r.expectColumns(ctx, &choice.Subject, whole)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, followed := range choice.Followed {
		if r.first("followed "+followed.Column, name) {
			r.Log.Warn("withholding a column that a rule leaves out under an earlier name", "table", name.String(), "column", followed.Column,
				"rule_table", followed.Table.String(), "rule_column", followed.As)
		}
	}
	if stray := choice.Rule.StrayColumns(whole); len(stray) > 0 && len(choice.Followed) == 0 && r.first("stray", name) {
		r.Log.Warn("a rule keeps or drops columns that the table does not have", "table", name.String(), "columns", stray)
	}
	read, keep, err = project(choice.Subject, whole, cmp.Or(r.schema.Tables[name], &schema.Table{}).Versioning)
	if plan := treat.PlanOf(read); plan != nil {
		r.warnOfFollowed(plan)
	}
	return read, keep, err
}

func (r *Reader) newFeed(ctx context.Context, name change.TableName, tableMap *rows.TableMap, whole, read *change.Definition, keep []bool) (*feed, error) {
	tracked := cmp.Or(r.schema.Tables[name], &schema.Table{})
	if len(read.Columns) == 0 {
		return nil, errors.New("its rule leaves no column; correct columns or drop_columns in topics.rules")
	}
	if err := r.checkLabels(ctx, name, tracked, tableMap, read); err != nil {
		return nil, err
	}
	decoder, err := rows.NewDecoder(tableMap, whole, keep, r.Zone)
	if err != nil {
		return nil, fmt.Errorf("%w; drop the column in topics.rules, or exclude the table", err)
	}
	if r.Pipeline.MySQL.AcceptUnmappedText {
		decoder.OnUnmapped = func(string) { r.accept(UnmappedText, name) }
	}
	f := &feed{name: name, definition: read, plan: treat.PlanOf(read), decoder: decoder, overhead: read.Sent().Overhead()}
	if f.plan != nil {
		f.overhead += f.plan.Growth()
	}
	damaged := slices.IndexFunc(tracked.VirtualJSON, func(column string) bool { return read.Index(column) >= 0 })
	if damaged >= 0 && schema.DamagesVirtualJSON(r.step.Dialect.MariaDB, r.step.Dialect.Version) {
		f.damaged = tracked.VirtualJSON[damaged]
	}
	f.isOutbox = r.Pipeline.Topics.For(name).Outbox
	for kind := change.Insert; kind <= change.Delete; kind++ {
		f.skipped[kind] = r.Pipeline.Messages.Skips(kind)
	}
	f.periods, err = newPeriodEnds(tableMap, whole, tracked.Versioning)
	return f, err
}

// checkLabels accepts doubtful ENUM and SET labels if the table map has full metadata, which gives the true ones.
func (r *Reader) checkLabels(ctx context.Context, name change.TableName, tracked *schema.Table, tableMap *rows.TableMap, sent *change.Definition) error {
	doubt := checkLabels(r.Pipeline.Messages, r.Pipeline.Topics.For(name), tracked, sent)
	if doubt == nil {
		return nil
	}
	if _, err := tableMap.Resolve(nil); err == nil {
		return nil
	}
	return r.withMetadataAdvice(ctx, doubt)
}

// shapeOfMap returns a table map without its table id, which can change while the table does not.
func shapeOfMap(tableMap []byte) []byte {
	const idAndFlags = 8
	return tableMap[min(idAndFlags, len(tableMap)):]
}

// forgetFeeds drops the cached feeds after DDL. A table map can stay the same while column names
// or signedness change, or while a table with other withheld columns takes the name.
func (r *Reader) forgetFeeds(st schema.Statement, changed map[change.TableName]*schema.Table) {
	moves := slices.Concat(st.Renames, st.Copies())
	if len(changed)+len(moves) > 0 {
		maps.DeleteFunc(r.feeds, func(_ string, table mappedTable) bool {
			_, stale := changed[table.name]
			return stale || slices.ContainsFunc(moves, func(move schema.Rename) bool { return move.To == table.name })
		})
	}
}
