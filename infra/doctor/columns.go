package doctor

import (
	"slices"
	"strings"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

const (
	checkColumns = "tables.columns"
	checkKeys    = "tables.keys"
)

// checkSent looks at what the rules and the catalog leave of each table, and returns the tables so.
func (r *report) checkSent(pipeline config.Pipeline, found inventory, entries change.Entries) (tables []change.Table) {
	if found.definitions == nil {
		return nil
	}
	tracker, err := withheld.Load(pipeline.Topics, pipeline.Transforms, entries)
	if err != nil {
		r.Fail(checkColumns, err)
		return nil
	}
	var keyless, byUnique, empty []checkup.Subject
	var read []change.Table
	for _, name := range found.captured {
		table, _, err := capture.DescribeSent(tracker, found.definitions, name)
		if plan := treat.PlanOf(table.Definition); plan == nil || plan.Err == nil {
			r.Fail(checkColumns, err)
		}
		read = append(read, table)
		treated := table.Definition
		table.Definition = treated.Sent()
		tables = append(tables, table)
		switch {
		case table.Definition == nil:
		case len(table.Definition.Columns) == 0:
			empty = append(empty, checkup.Subject{Name: name})
		case len(table.Definition.PrimaryKey) == 0 && len(pipeline.Topics.For(name).Key) == 0:
			if unique := database.KeyAmong(found.indexes[name], treated); len(unique) > 0 {
				byUnique = append(byUnique, checkup.Subject{Name: name, Note: strings.Join(unique, ", ")})
			} else {
				keyless = append(keyless, checkup.Subject{Name: name})
			}
		}
	}
	r.addKeys(keyless, byUnique)

	r.AddTables(checkColumns, checkup.Problem, empty, "the rules leave no column, so a row would stop the relay", "correct columns or drop_columns in topics.rules")
	r.checkGenerated(read, found)
	for _, mistake := range tracker.Mistakes(pipeline.Tables, found.definitions) {
		if len(mistake.Tables) == 0 {
			r.Add(checkColumns, checkup.Problem, mistake.Detail, mistake.Remedy)
		}
		r.AddTables(checkColumns, checkup.Problem, subjects(mistake.Tables), mistake.Detail, mistake.Remedy)
	}
	r.AddTables(checkColumns, checkup.Warning, namesakes(pipeline.Topics, tables), "a column is sent although a rule for other tables drops its name",
		"if the table holds a copy of those values, widen that rule's tables")
	r.Pass(checkColumns, "every rule that chooses columns takes effect")
	r.checkCopies(read, found.generated)
	r.checkTransforms(pipeline, tracker, read, entries)
	return tables
}

// checkGenerated finds the generated columns that are read, and that the server does not log as they are.
func (r *report) checkGenerated(read []change.Table, found inventory) {
	var damaged, omitted []checkup.Subject
	for _, table := range read {
		isRead := func(column string) bool { return table.Definition != nil && table.Definition.Index(column) >= 0 }
		for _, column := range found.definitions.Tables[table.Name].VirtualJSON {
			if isRead(column) {
				damaged = append(damaged, checkup.Subject{Name: table.Name, Note: column})
			}
		}
		for _, column := range found.generated[table.Name] {
			if found.mayOmitGenerated && isRead(column.name) {
				omitted = append(omitted, checkup.Subject{Name: table.Name, Note: column.name})
			}
		}
	}
	r.AddTables(checkColumns, checkup.Problem, damaged, "MySQL before 5.7.22 logs wrong old values for a virtual JSON column, so an update would stop the relay",
		"drop the column in topics.rules, or upgrade the server")
	r.AddTables(checkColumns, checkup.Warning, omitted, "some releases of MariaDB, such as 11.8.9, log updates and deletes without their generated columns, which would stop the relay",
		"put the columns in drop_columns of topics.rules")
}

// addKeys reports the tables for which no primary key is sent.
func (r *report) addKeys(keyless, byUnique []checkup.Subject) {
	r.AddTables(checkKeys, checkup.Problem, keyless, "no primary key is sent, so consumers cannot tell the rows apart, and all go to one partition",
		"add a primary key, name the columns that choose the partition as key in topics.rules, or exclude the table; snapshot, verify and apply work either way")
	r.AddTables(checkKeys, checkup.Warning, byUnique, "a unique key tells the rows apart, but the messages do not name it, and all go to one partition",
		"have your consumers upsert by that key, as apply does; to spread the rows, make it the primary key, or name its columns as key in topics.rules")
	r.Pass(checkKeys, "every captured table has a key")
}

// namesakes finds what may be a copy that a query has filled, which no DDL ties to its original.
func namesakes(topics rules.Topics, tables []change.Table) (found []checkup.Subject) {
	for _, table := range tables {
		var columns []string
		for _, rule := range topics.Rules {
			if table.Definition != nil && !rule.Matches(table.Name) {
				columns = append(columns, rule.DropColumns...)
			}
		}
		own := topics.For(table.Name)
		columns = slices.DeleteFunc(columns, func(name string) bool { return table.Definition.Index(name) < 0 || own.Lists(name) })
		if len(columns) > 0 {
			slices.Sort(columns)
			found = append(found, checkup.Subject{Name: table.Name, Note: strings.Join(slices.Compact(columns), ", ")})
		}
	}
	return found
}

func subjects(names []change.TableName) (tables []checkup.Subject) {
	for _, name := range names {
		tables = append(tables, checkup.Subject{Name: name})
	}
	return tables
}
