package capture

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
)

// statement is one DDL message, and the captured tables whose topics get it.
type statement struct {
	change.Statement
	kind   change.Kind
	tables []change.Table
}

func (r *Reader) statement(ctx context.Context, t *transaction, step *binlog.Step) error {
	st, err := Traveller{Server: r.Server, Tables: r.Pipeline.Tables}.settle(ctx, r.schema, &r.ahead, step)
	if err != nil {
		return fmt.Errorf("find out what the statement at %s did: %w", step.Before, err)
	}
	if err := cmp.Or(r.checkWrites(st, step), r.checkOutcome(st, step)); err != nil {
		return err
	}
	before := r.capturedBy(st)
	shapes := r.shapesOf(before)
	changes := r.schema.Apply(st)
	record(changes, t.catalog)
	r.Withheld.Follow(st, changes, int64(step.Time), t.catalog)
	r.forgetFeeds(st, changes.Tables)
	r.forgetNotices(changes.Tables)
	if st.Kind == 0 || changes.Temporary {
		return nil
	}
	for _, message := range r.address(st, before, changes) {
		if shapes != nil {
			message.Before, message.After = shapes[predecessor(st, message.Subject)], r.shapeOf(message.Subject)
		}
		t.statements = append(t.statements, message)
		if err := t.add(step, replication.QUERY_EVENT, len(t.statements)-1, nil); err != nil {
			return err
		}
	}
	return nil
}

// capturedBy lists the captured tables that the statement is about, and that exist now.
func (r *Reader) capturedBy(st schema.Statement) []change.TableName {
	names := slices.Clone(st.Tables)
	for _, rename := range st.Renames {
		names = append(names, rename.From, rename.To)
	}
	if st.Kind == change.DropDatabase {
		for name := range r.schema.Tables {
			if name.Database == st.Database {
				names = append(names, name)
			}
		}
	}
	names = slices.DeleteFunc(names, func(name change.TableName) bool { return r.schema.Tables[name] == nil || !r.captures(name) })
	slices.SortFunc(names, change.TableName.Compare)
	return slices.Compact(names)
}

// address gives each captured table that the statement touches one message:
// under its own name, or under the name that it was renamed to.
func (r *Reader) address(st schema.Statement, before []change.TableName, changes schema.Changes) []statement {
	var messages []statement
	add := func(subject change.TableName, table change.Table) {
		i := slices.IndexFunc(messages, func(m statement) bool { return m.Subject == subject })
		if i < 0 {
			i, messages = len(messages), append(messages, statement{Statement: change.Statement{Subject: subject, SQL: r.concealed(st, subject)}, kind: st.Kind})
		}
		messages[i].tables = append(messages[i].tables, table)
	}
	after := r.capturedBy(st)
	for _, name := range after {
		_, changed := changes.Tables[name]
		// No definition: the key is pinned at the first row, since an ALTER may yet add it.
		add(name, change.Table{
			Name: name, Fresh: changed && st.Kind == change.CreateTable, Renamed: change.Renamed{From: predecessor(st, name), Columns: st.RenamedColumns()},
		})
	}
	for _, name := range before {
		if !slices.Contains(after, name) {
			add(successor(st, name), change.Table{Name: name, Gone: true})
		}
	}
	return messages
}

// successor is the name in the DDL message of a table that is gone, such as its new name after a rename.
func successor(st schema.Statement, name change.TableName) change.TableName {
	if st.Kind == change.DropDatabase {
		return change.TableName{Database: st.Database}
	}
	for _, rename := range st.Renames {
		if rename.From == name {
			name = rename.To
		}
	}
	return name
}

// predecessor is the name that a table had before the statement.
func predecessor(st schema.Statement, name change.TableName) change.TableName {
	for _, rename := range slices.Backward(st.Renames) {
		if rename.To == name {
			name = rename.From
		}
	}
	return name
}

// shapesOf gives the tables as they are now, or nil if the format does not send definitions with DDL.
func (r *Reader) shapesOf(names []change.TableName) map[change.TableName]*change.Shape {
	if !r.Pipeline.Messages.NeedsShapes() {
		return nil
	}
	shapes := map[change.TableName]*change.Shape{}
	for _, name := range names {
		shapes[name] = r.shapeOf(name)
	}
	return shapes
}

func (r *Reader) shapeOf(name change.TableName) *change.Shape {
	table := r.schema.Tables[name]
	if table == nil || table.Unknown != "" {
		return nil
	}
	choice, _ := r.Withheld.Choose(name, &table.Definition, false) // a shape has no values
	read, _, _ := project(choice.Subject, &table.Definition, table.Versioning)
	return &change.Shape{Name: name, Charset: table.Charset, Definition: *read.Sent()}
}
