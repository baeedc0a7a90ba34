package doctor

import (
	"slices"
	"strings"

	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/rules"
	"binrelay/shared/transform/transforms"
	"binrelay/shared/transform/treat"
)

const checkTransforms = "tables.transforms"

// checkTransforms does with the tables what a start would, and reports what it would refuse or warn of.
func (r *report) checkTransforms(pipeline config.Pipeline, tracker *withheld.Tracker, tables []change.Table, entries change.Entries) {
	const mostMisfits = 10
	var names []change.TableName
	start, misfits := &change.Batch{Catalog: change.Entries{}}, 0
	for _, table := range tables {
		names = append(names, table.Name)
		if plan := treat.PlanOf(table.Definition); plan == nil || plan.Err == nil {
			start.Tables = append(start.Tables, table)
		} else if misfits < mostMisfits {
			r.Fail(checkTransforms, plan.Err)
			misfits++
		}
	}
	for _, entry := range tracker.Unmatched(names) {
		r.Add(checkTransforms, checkup.Problem, entry.Setting("tables")+" matches no captured table", "correct the pattern, or what the entry should keep back is sent")
	}
	chain, err := transforms.Open(pipeline, entries)
	if err == nil {
		_, err = chain.Apply(start)
	}
	r.Fail(checkTransforms, err)
	after := change.Entries{}
	after.Apply(entries)
	after.Apply(start.Catalog)
	unaligned, err := treat.Unaligned(after)
	r.Fail(checkTransforms, err)
	r.AddTables(checkTransforms, checkup.Warning, subjects(unaligned), "the filter has changed, so the topic does not match the condition", treat.Realign)
	if len(pipeline.Transforms) > 0 {
		r.Pass(checkTransforms, "every transform fits its tables")
	}
}

// checkCopies finds the columns that are sent as they are, and that contain or may contain a hidden column's values.
func (r *report) checkCopies(tables []change.Table, generated map[change.TableName][]generatedColumn) {
	var derived, alike []checkup.Subject
	hiddenSomewhere := map[string]bool{}
	for _, table := range tables {
		plan := treat.PlanOf(table.Definition)
		if plan == nil {
			continue
		}
		for _, entry := range plan.Entries {
			for _, use := range entry.Uses() {
				if use.Action != rules.Filter && !slices.Contains(plan.Sent().PrimaryKey, use.Column) { // every table has an id
					hiddenSomewhere[strings.ToLower(use.Column)] = true
				}
			}
		}
		if columns := derivedFromHidden(plan, generated[table.Name]); len(columns) > 0 {
			derived = append(derived, checkup.Subject{Name: table.Name, Note: strings.Join(columns, ", ")})
		}
	}
	for _, table := range tables {
		if columns := sentAsTheyAre(table.Definition, hiddenSomewhere); len(columns) > 0 {
			alike = append(alike, checkup.Subject{Name: table.Name, Note: strings.Join(columns, ", ")})
		}
	}
	r.AddTables(checkTransforms, checkup.Problem, derived, "a generated column is computed from a hidden column, and is sent",
		"hide it too, or say in doctor.acknowledge that it reveals nothing")
	r.AddTables(checkTransforms, checkup.Warning, alike, "a column is sent although a transform hides its name in another table",
		"if the table has a copy of those values, widen that entry's tables")
}

func derivedFromHidden(plan *treat.Plan, generated []generatedColumn) (columns []string) {
	isHidden := func(name string) bool { return plan.HidingOf(name).Action != rules.Filter }
	for _, column := range generated {
		if plan.Sent().Index(column.name) >= 0 && !isHidden(column.name) && slices.ContainsFunc(column.reads, isHidden) {
			columns = append(columns, column.name)
		}
	}
	return columns
}

// sentAsTheyAre lists those of the names, which are in lower case, that a table sends unchanged.
func sentAsTheyAre(read *change.Definition, names map[string]bool) (columns []string) {
	if read == nil {
		return nil
	}
	for _, column := range read.Sent().Columns {
		if plan := treat.PlanOf(read); names[strings.ToLower(column.Name)] && (plan == nil || plan.HidingOf(column.Name).Action == rules.Filter) {
			columns = append(columns, column.Name)
		}
	}
	return columns
}
