package schema_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/tests/rig"
)

// witness asks the server what its tables are, in a session of its own.
type witness struct {
	*rig.Session
	t *testing.T
}

func newWitness(t *testing.T, server *rig.MySQL) witness {
	t.Helper()
	w := witness{server.Session(t), t}
	w.Exec("SET sql_mode = '', sql_log_bin = 0")
	return w
}

func (w witness) dialect() schema.Dialect {
	row := w.Query("SELECT VERSION(), @@lower_case_table_names")[0]
	var major, minor, patch int
	if _, err := fmt.Sscanf(row[0].String, "%d.%d.%d", &major, &minor, &patch); err != nil {
		w.t.Fatal(err)
	}
	return schema.Dialect{
		MariaDB:        strings.Contains(row[0].String, "MariaDB"),
		Version:        major*10000 + minor*100 + patch,
		LowerCaseNames: row[1].String != "0",
	}
}

func (w witness) databases() map[string]*schema.Database {
	databases := map[string]*schema.Database{}
	for _, row := range w.Query(`SELECT schema_name, default_character_set_name FROM information_schema.schemata
		WHERE schema_name IN ('one', 'two')`) {
		databases[row[0].String] = &schema.Database{Charset: charsetOf(row[1])}
	}
	return databases
}

// tables asks for one database at a time, which old servers answer much faster.
func (w witness) tables() map[change.TableName]*schema.Table {
	tables := map[change.TableName]*schema.Table{}
	for _, database := range []string{"one", "two"} {
		for name, table := range w.tablesIn(database) {
			tables[change.TableName{Database: database, Table: name}] = table
		}
	}
	return tables
}

func (w witness) tablesIn(database string) map[string]*schema.Table {
	tables, where := map[string]*schema.Table{}, " WHERE table_schema = '"+database+"'"
	for _, row := range w.Query("SELECT table_name, table_type, table_collation FROM information_schema.tables" +
		where + " AND table_type <> 'VIEW'") {
		table := &schema.Table{Sequence: row[1].String == "SEQUENCE", Charset: charsetOf(row[2])}
		if tables[row[0].String] = table; row[1].String == "SYSTEM VERSIONED" {
			table.Versioning = &schema.Versioning{}
		}
	}
	if len(tables) == 0 {
		return nil
	}
	for _, row := range w.Query(`SELECT table_name, column_name, data_type, column_type, character_set_name,
		character_maximum_length, numeric_precision, numeric_scale, datetime_precision
		FROM information_schema.columns` + where + " ORDER BY ordinal_position") {
		if table := tables[row[0].String]; table != nil {
			table.Columns = append(table.Columns, columnOf(row[1:]))
		}
	}
	for _, row := range w.Query("SELECT table_name, column_name FROM information_schema.statistics" +
		where + " AND index_name = 'PRIMARY' ORDER BY seq_in_index") {
		tables[row[0].String].PrimaryKey = append(tables[row[0].String].PrimaryKey, row[1].String)
	}
	return tables
}

func columnOf(row []sql.NullString) change.Column {
	c := change.Column{Name: row[0].String, Type: row[1].String, FullType: row[2].String, Charset: charsetOf(row[3])}
	c.Unsigned = strings.HasSuffix(strings.TrimSuffix(c.FullType, " zerofill"), " unsigned")
	switch c.Type {
	case "char", "varchar", "binary", "varbinary":
		c.Length = number(row[4])
	case "enum", "set":
		c.Charset = cmp.Or(c.Charset, "binary") // which MySQL 8 shows as NULL
	case "vector":
		c.Length = number(row[4]) / 4
	case "decimal", "bit":
		c.Length, c.Scale = number(row[5]), number(row[6])
	case "time", "datetime", "timestamp":
		c.Scale = number(row[7])
	}
	return c
}

func number(cell sql.NullString) int {
	n, _ := strconv.Atoi(cell.String) // NULL counts as 0
	return n
}

func charsetOf(charsetOrCollation sql.NullString) string {
	name, _, _ := strings.Cut(charsetOrCollation.String, "_")
	if name == "utf8" {
		return "utf8mb3"
	}
	return name
}

func (w witness) showCreate(name change.TableName) string {
	return w.Query("SHOW CREATE TABLE " + quoted(name.Database) + "." + quoted(name.Table))[0][1].String
}

// labels stores each member of an ENUM or SET in a copy of its column and reads
// it back, since information_schema cannot show every character.
func (w witness) labels(name change.TableName, column change.Column) []string {
	probe := quoted(name.Database) + ".probe"
	w.Exec("CREATE TEMPORARY TABLE " + probe + " SELECT " + quoted(column.Name) + " AS label FROM " +
		quoted(name.Database) + "." + quoted(name.Table) + " LIMIT 0")
	defer w.Exec("DROP TEMPORARY TABLE " + probe)
	for i := range column.Labels {
		member := i + 1
		if column.Type == "set" {
			member = 1 << i
		}
		w.Exec(fmt.Sprintf("INSERT INTO %s (label) VALUES (%d)", probe, member))
	}
	var labels []string
	for _, row := range w.Query("SELECT label FROM " + probe + " ORDER BY label + 0") {
		labels = append(labels, row[0].String)
	}
	return labels
}

// checkLabels passes over those that a table itself calls doubtful.
func (w witness) checkLabels(statement string, name change.TableName, table *schema.Table) {
	w.t.Helper()
	for _, column := range table.Columns {
		if column.Labels == nil || column.Charset == "binary" || slices.Contains(table.DoubtfulLabels, column.Name) {
			continue
		}
		if want := w.labels(name, column); !slices.Equal(column.Labels, want) {
			w.t.Errorf("%s\nlabels of %s:\n got %q\nwant %q", statement, column.Name, column.Labels, want)
		}
	}
}

func quoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// hindsight tells which tables exist, and proves no definition: those must come from the DDL.
type hindsight struct{ witness witness }

func (h hindsight) Presence(name change.TableName) schema.Presence {
	if h.witness.tablesIn(name.Database)[name.Table] == nil {
		return schema.Absent
	}
	return schema.Present
}

func (hindsight) Table(change.TableName) *schema.Table { return nil }

func (hindsight) Database(string) *schema.Database { return nil }

func (hindsight) Unchanged(change.TableName) bool { return false }

func (hindsight) Temporaries() []schema.Temporary { return nil }

func (hindsight) Wants(change.TableName) bool { return true }
