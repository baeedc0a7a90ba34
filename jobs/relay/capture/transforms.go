package capture

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// arrival is DDL that gives a table a column of some name.
type arrival struct {
	column string
	end    binlog.Place
	// added is false if the column had another name before.
	added bool
}

func (l *lookahead) noteArrivals(st schema.Statement, end binlog.Place) {
	altered, alters := st.Altered()
	if !alters {
		return
	}
	for _, name := range append(rules.Originals(altered), altered) {
		for _, column := range st.RenamedColumns() {
			l.arrivals[name] = append(l.arrivals[name], arrival{column, end, false})
		}
		for _, column := range st.AddedColumns() {
			l.arrivals[name] = append(l.arrivals[name], arrival{column, end, true})
		}
	}
}

// isAddedLater reports whether the next column that the table gets under the name is a new one.
func (l *lookahead) isAddedLater(name change.TableName, column string, after binlog.Place) bool {
	arrivals := l.arrivals[name]
	i := slices.IndexFunc(arrivals, func(a arrival) bool { return a.end.Compare(after) > 0 && strings.EqualFold(a.column, column) })
	return i >= 0 && arrivals[i].added
}

// expectColumns lets a relay that lags behind an ADD COLUMN run with a transform for that column.
// Otherwise it would have to pass the ALTER without the transform, and would send the column's values.
func (r *Reader) expectColumns(ctx context.Context, subject *treat.Subject, whole *change.Definition) error {
	missing := subject.Missing(whole)
	if len(missing) == 0 {
		return nil
	}
	end, err := r.Server.End(ctx)
	if err == nil {
		err = r.ahead.extend(ctx, r.Server, r.step.Before, end.Place, nil)
	}
	if err != nil {
		return fmt.Errorf("look for the DDL that adds column %q to table %q: %w", missing[0].Column, subject.Name, err)
	}
	for _, hiding := range missing {
		if r.ahead.isAddedLater(subject.Name, hiding.Column, r.step.After.Place) {
			r.Withheld.NoteAbsent(subject.Name, hiding.Column, r.open.catalog)
			subject.Absent = append(slices.Clip(subject.Absent), hiding.Column)
		}
	}
	return nil
}

// warnOfFollowed logs the transforms that apply although they name neither the table nor the column as it is now.
func (r *Reader) warnOfFollowed(plan *treat.Plan) {
	for _, note := range plan.Followed() {
		if r.first(note, plan.Name) {
			r.Log.Warn("a transform follows a rename", "table", plan.Name.String(), "detail", note)
		}
	}
}

// concealed returns the statement's text with the types that the table's hidden columns are sent with, and without their values.
func (r *Reader) concealed(st schema.Statement, name change.TableName) string {
	if len(r.Pipeline.Transforms) == 0 {
		return st.SQL
	}
	subject := r.Withheld.Subject(name)
	if len(subject.Entries) == 0 {
		return st.SQL
	}
	return st.Conceal(func(column string) (schema.Concealment, bool) {
		hiding := subject.HidingOf(column)
		sent := change.Column{Type: "longtext", FullType: "longtext", Charset: "utf8mb4"}
		if table := r.schema.Tables[name]; table != nil && table.Index(column) >= 0 && len(table.Columns[table.Index(column)].Labels) == 0 {
			sent = table.Columns[table.Index(column)]
		}
		return schema.Concealment{Column: hiding.TypeOf(sent), Distinct: hiding.Action == rules.Hash}, hiding.Action != rules.Filter
	})
}

// CheckTransforms returns a permanent error if the transforms do not fit one of the tables, unless DDL
// that lies ahead removes the cause. It then takes the table's definition away, and leaves the verdict to its rows.
func (o Options) CheckTransforms(ctx context.Context, tables []change.Table) error {
	for i, table := range tables {
		plan := treat.PlanOf(table.Definition)
		if plan == nil || plan.Err == nil {
			continue
		}
		now, _, err := o.Server.ReadTable(ctx, table.Name)
		if err != nil {
			return err
		}
		if now.Unknown != "" {
			return plan.Err
		}
		if _, _, still := project(plan.Subject, &now.Definition, now.Versioning); still != nil && still.Error() == plan.Err.Error() {
			return still
		}
		tables[i].Definition = nil
	}
	return nil
}
