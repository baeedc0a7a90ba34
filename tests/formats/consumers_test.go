package formats

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// consumed is a column of the table that consumers read. Its selector gives what they must make of it.
type consumed struct{ name, mysql, flink, selector string }

const moment = "DATE_FORMAT(?, '%Y-%m-%d %H:%i:%s.%f')"

var consumedColumns = []consumed{
	{"id", "int PRIMARY KEY", "INT", "?"},
	{"big", "bigint unsigned", "DECIMAL(20,0)", "?"},
	{"flag", "boolean", "TINYINT", "?"},
	{"amount", "decimal(30,4)", "DECIMAL(30,4)", "?"},
	{"ratio", "double", "DOUBLE", "?"},
	{"note", "varchar(40)", "STRING", "?"},
	{"state", "enum('new','paid')", "STRING", "?"},
	{"day", "date", "DATE", "DATEDIFF(?, '1970-01-01')"},
	{"clock", "time", "TIME", "TIME_TO_SEC(?) * 1000"},
	{"at", "datetime(6)", "TIMESTAMP(6)", moment},
	{"stamp", "timestamp(3) NULL", "TIMESTAMP(3)", moment},
	{"tags", "set('a','b','c')", "STRING", "?"},
	{"raw", "varbinary(8)", "BYTES", "HEX(?)"},
	{"doc", "json", "STRING", "?"},
}

// inFormat changes the columns that a format's consumers must declare otherwise.
func inFormat(format string) []consumed {
	columns := slices.Clone(consumedColumns)
	for i, c := range columns {
		switch c.name + " " + format {
		case "raw canal-json", "raw canal-protobuf":
			columns[i].flink, columns[i].selector = "STRING", "CONVERT(? USING latin1)"
		case "tags maxwell-json":
			columns[i].flink = "ARRAY<STRING>"
		case "doc maxwell-json":
			columns[i].selector = "REPLACE(?, ' ', '')"
		case "stamp debezium-json":
			columns[i].flink = "TIMESTAMP_LTZ(3)"
		}
	}
	return columns
}

func listed(columns []consumed, item func(consumed) string) string {
	var items []string
	for _, c := range columns {
		items = append(items, item(c))
	}
	return strings.Join(items, ", ")
}

// produce has one row sent by a snapshot, and the others from the binlog. It returns the rows that MySQL is left with.
func produce(t *testing.T, messages string, columns []consumed) (records []rig.Record, rows []string) {
	f := newFixture(t, rig.SharedMySQL(t, rig.MySQL84), rig.Unique("d"), messages)
	runScript(f, "CREATE TABLE t ("+listed(columns, func(c consumed) string { return c.name + " " + c.mysql })+")",
		"INSERT INTO t (id, note) VALUES (100, 'was there')")
	relay := f.Start()
	f.WantExit(0, "snapshot", f.DB+".t")
	runScript(f, `INSERT INTO t VALUES
		(1, 18446744073709551615, true, -12345678901234567890123456.7890, 0.1, '界 "😀" \\', 'paid', '1969-12-31', '23:59:59',
			'2024-02-29 01:02:03.000004', '2025-07-18 20:25:10.120', 'a,c', x'00ff41', '{"a": [1, true]}'),
		(2, 0, false, 99, -2.5, '', 'new', '2024-01-02', '00:00:00', '1000-01-01 00:00:00', '1970-01-01 00:00:01', '', '', '[]')`,
		"INSERT INTO t (id, note, flag) VALUES (3, 'c', 1), (4, 'd', 1), (5, 'e', 1), (6, NULL, 1), (7, 'g', 1), (8, 'h', 1), (9, 'i', 1)",
		// Each row changes other columns, which is where packed rows can give false NULLs.
		"UPDATE t SET note = IF(id % 2, note, 'even'), flag = IF(id % 2, NULL, flag), amount = IF(id = 9, 1, amount) WHERE id < 100",
		"ALTER TABLE t ADD INDEX (note)", "UPDATE t SET id = id + 10 WHERE id IN (1, 4)", "DELETE FROM t WHERE id IN (3, 5)")
	f.CatchUp(relay)
	selectors := listed(columns, func(c consumed) string {
		return "IFNULL(CONCAT(" + strings.Replace(c.selector, "?", c.name, 1) + "), 'NULL')"
	})
	for _, row := range f.SQL.Query("SELECT " + selectors + " FROM t") {
		var values []string
		for _, value := range row {
			values = append(values, value.String)
		}
		rows = append(rows, fmt.Sprintf("%q", values))
	}
	return f.Records(), slices.Sorted(slices.Values(rows))
}

// changelog is a table as a consumer builds it. It can only take back what it was given.
type changelog map[string]bool

func (c changelog) apply(t *testing.T, adds bool, values []string) {
	t.Helper()
	row := fmt.Sprintf("%q", values)
	if c[row] == adds {
		t.Errorf("adds %t, but holds %t: %s", adds, c[row], row)
	}
	if c[row] = true; !adds {
		delete(c, row)
	}
}

// The settings on both sides are those of the manual.
func TestFlinkReadsTheRightRows(t *testing.T) {
	rig.Thorough(t)
	settings := regexp.MustCompile("(?m)^\\| `(\\{.*\\})` \\| `('format' = '(.*?)'.*)` \\|$").FindAllStringSubmatch(manual(t), -1)
	if len(settings) != 4 {
		t.Fatalf("the manual has %d rows of settings for Flink, want 4", len(settings))
	}
	for _, match := range settings {
		messages, options, format := match[1], strings.NewReplacer("'", "", " ", "").Replace(match[2]), match[3]
		t.Run(format, func(t *testing.T) {
			columns := inFormat(format)
			records, want := produce(t, messages, columns)
			rowType := "ROW<" + listed(columns, func(c consumed) string { return "`" + c.name + "` " + c.flink }) + ">"
			table := changelog{}
			for _, line := range throughJava(t, "flink", "FlinkReader", records, append([]string{rowType}, strings.Split(options, ",")...)...) {
				var fields []string
				assert.NoError(t, json.Unmarshal([]byte(line), &fields))
				table.apply(t, fields[0][0] == '+', fields[1:])
			}
			assert.Lines(t, slices.Sorted(maps.Keys(table)), want...)
		})
	}
}

func TestCanalsClientReadsTheProtobuf(t *testing.T) {
	rig.Thorough(t)
	columns := inFormat("canal-protobuf")
	for i, c := range columns {
		if c.name == "state" || c.name == "tags" {
			columns[i].selector = "? + 0"
		} else if c.name != "raw" {
			columns[i].selector = "?"
		}
	}
	for _, pack := range []string{"false", "true"} {
		t.Run("pack="+pack, func(t *testing.T) {
			records, want := produce(t, "{format: canal-protobuf, pack: "+pack+"}", columns)
			table, others := changelog{}, []string{}
			for _, line := range throughJava(t, "canal-client", "CanalReader", records) {
				for _, item := range gjson.Parse(line).Array() {
					if sql := item.Get("change.sql").Str; sql != "" || item.Get("header.snapshot").Bool() {
						others = append(others, item.Get("change.eventType").Str+" "+sql+item.Get("after.id.value").Str)
					}
					for _, side := range []string{"before", "after"} {
						if image := item.Get(side); image.Get("id").Exists() {
							table.apply(t, side == "after", valuesOf(image, columns))
						}
					}
				}
			}
			assert.Lines(t, slices.Sorted(maps.Keys(table)), want...)
			assert.Lines(t, slices.Sorted(slices.Values(others)), "CINDEX ALTER TABLE t ADD INDEX (note)", "INSERT 100")
		})
	}
}

func valuesOf(image gjson.Result, columns []consumed) (values []string) {
	for _, c := range columns {
		if image.Get(c.name + ".isNull").Bool() {
			values = append(values, "NULL")
		} else {
			values = append(values, image.Get(c.name+".value").Str)
		}
	}
	return values
}
