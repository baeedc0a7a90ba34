package oracle

import (
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"binrelay/tests/rig"
)

// Source runs statements on the server, in utf8mb4. [rig.Conn] is one.
type Source interface {
	Run(statement string) ([][]sql.NullString, error)
}

type column struct {
	name      string
	kind      string // information_schema's data_type
	precision string // its numeric_precision
}

const (
	ignoredDatabases = "('mysql', 'sys', 'information_schema', 'performance_schema', '" + rig.MarkerDatabase + "')"

	listDatabases = `SELECT CONVERT(schema_name USING utf8mb4) FROM information_schema.schemata
		WHERE schema_name NOT IN ` + ignoredDatabases

	listColumns = `SELECT CONVERT(table_schema USING utf8mb4), CONVERT(table_name USING utf8mb4),
			column_name, CONVERT(data_type USING utf8mb4), numeric_precision
		FROM information_schema.columns
		WHERE table_schema NOT IN ` + ignoredDatabases + `
		AND (BINARY table_schema, BINARY table_name) NOT IN (
			SELECT BINARY table_schema, BINARY table_name FROM information_schema.tables
			WHERE table_schema NOT IN ` + ignoredDatabases + ` AND table_type IN ('VIEW', 'SEQUENCE'))`
)

// workingTable matches the copies that gh-ost and pt-online-schema-change make.
var workingTable = regexp.MustCompile(`^_.+_(gho|ghc|del|new|old)$`)

// Databases returns the quoted names of the databases that a ledger watches: all
// but the server's own and the rig's.
func Databases(source Source) ([]string, error) {
	rows, err := source.Run(listDatabases)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = quote(row[0].String)
	}
	return names, err
}

// snapshot reads every row of every watched table.
func snapshot(source Source, format Format) (bag, error) {
	listed, err := source.Run(listColumns)
	if err != nil {
		return nil, err
	}
	tables := map[string][]column{}
	for _, row := range listed {
		if database, name := row[0].String, row[1].String; !workingTable.MatchString(name) {
			table := qualify(database, name)
			tables[table] = append(tables[table], column{name: row[2].String, kind: row[3].String, precision: row[4].String})
		}
	}
	rows := bag{}
	for table, columns := range tables {
		if err := readTable(source, format, table, columns, rows); err != nil {
			return nil, fmt.Errorf("read %s: %w", table, err)
		}
	}
	return rows, nil
}

func readTable(source Source, format Format, table string, columns []column, into bag) error {
	selectors := make([]string, len(columns))
	for i, c := range columns {
		selectors[i] = format.selector(c)
	}
	rows, err := source.Run("SELECT " + strings.Join(selectors, ", ") + " FROM " + table)
	if err != nil {
		return err
	}
	for _, row := range rows {
		cells := make([]string, len(columns))
		for i, value := range row {
			var text *string
			if value.Valid {
				text = &value.String
			}
			if cells[i], err = format.cell(columns[i], text); err != nil {
				return err
			}
		}
		into[newImage(table, cells)]++
	}
	return nil
}

// selector is an expression that gives the column's value without loss.
func (c column) selector() string {
	name := quote(c.name)
	switch {
	case c.kind == "bit", c.kind == "enum", c.kind == "set":
		return "CAST(" + name + " AS UNSIGNED)"
	case c.kind == "float", c.kind == "double":
		return name + " * 1e0" // a FLOAT alone prints only six digits
	case holdsBytes(c.kind):
		return "HEX(" + name + ")"
	default:
		return "CONVERT(" + name + " USING utf8mb4)"
	}
}

func qualify(database, table string) string {
	return quote(database) + "." + quote(table)
}

func quote(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
