package transforms_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/transform/condition"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// sample is a column, with the values that its rows have.
type sample struct {
	name, declared string
	values         []string
}

// group is columns that can be compared with each other, and with these further literals.
type group struct {
	columns  []sample
	literals []string
	patterns []string
}

func values(list string) []string { return strings.Split(list, "|") }

var textValues = values(`''|'a'|'A'|'a '|'ab'|'a%'|'a_b'|'a\\b'|'é'|'É'|'z'|'it''s'|'a\tb'`)

var groups = []group{
	{columns: []sample{
		{"tiny", "tinyint", values("-128|-1|0|1|127")},
		{"big", "bigint", values("-9223372036854775808|-1|0|9007199254740993|9223372036854775807")},
		{"huge", "bigint unsigned", values("0|1|9007199254740992|9223372036854775808|18446744073709551614|18446744073709551615")},
		{"filled", "int(6) zerofill", values("0|1|127|4294967295")},
		{"price", "decimal(12,2)", values("-1.50|-0.01|0|0.10|1|127.00|9999999999.99")},
		{"exact", "decimal(65,30)", values("-0.000000000000000000000000000001|0.1|0.100000000000000000000000000001|18446744073709551615|99999999999999999999999999999999999.5")},
		{"bits", "bit(9)", values("0|1|127|511")},
	}, literals: values("TRUE|FALSE|-0|-0.0|.1|1.|+1|0001|1.5|-1.5|126.999|128|18446744073709551616|-9223372036854775809|0.005")},
	{columns: []sample{
		{"narrow", "float", values("-1.5|0|0.1|16777216|0.000001")},
		{"wide", "double", values("-1.5|0|0.1|16777217|9007199254740992|100000000000000000000000")},
	}, literals: values("1|0.10000000149011612|9007199254740993")},
	{columns: []sample{{"born", "year", values("0|1901|2000|2155")}}, literals: values("1999|2154")},
	{columns: []sample{
		{"name", "varchar(10) CHARACTER SET utf8mb4", append(values("'😀'|'a😀b'|'ｚ'"), textValues...)},
		{"western", "text CHARACTER SET latin1", append(values("'€'"), textValues...)},
		{"code", "char(4) CHARACTER SET utf8mb4", textValues},
		{"state", "enum('y','é','b')", values("'y'|'é'|'b'")},
		{"flags", "set('y','b')", values("''|'y'|'b'|'y,b'")},
	}, literals: values(`"ab"|'a\'b'|'c'`), patterns: values(`''|'%'|'_'|'a%'|'%b'|'a_b'|'a\_b'|'a\%'|'%a%b%'|'__'|'A%'|'a\\\\b'|'%é'|'a!%' ESCAPE '!'|'%,%'|'_%_'`)},
	{columns: []sample{
		{"raw", "varbinary(4)", values("''|'a'|'A'|'a '|x'6100'|x'ff'|'é'")},
		{"padded", "binary(2)", values("''|'a'|'ab'|x'ff00'")},
	}, literals: values("0x61|X'0000'"), patterns: values(`'%'|'_'|'__'|'a%'|'a_'`)},
	{columns: []sample{
		{"day", "date", values("'1000-01-01'|'2024-02-29'|'2024-03-01'|'9999-12-31'")},
		{"moment", "datetime(3)", values("'2024-02-29 00:00:00'|'2024-02-29 00:00:00.001'|'2024-02-29 23:59:59.999'|'2024-03-01'")},
		{"stamp", "timestamp NULL", values("'1970-01-02 00:00:01'|'2024-02-29 00:00:00'|'2024-02-29 23:59:59'")},
	}, literals: values("'2024-02-29 00:00:00.0005'|'2024-02-29 23:59:59.5'|'2024-02-29 12:00:00'")},
	{columns: []sample{
		{"span", "time(1)", values("'-838:59:59'|'-00:00:00.5'|'00:00:00'|'09:00:00'|'100:00:00.5'")},
		{"clock", "time(4)", values("'-10:00:00'|'00:00:00'|'09:00:00'|'23:59:59.9'")},
	}, literals: values("'09:00:00.400'|'-09:00:00'")},
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) literal(of group) string {
	for {
		switch n := g.IntN(12); {
		case n == 0 && of.columns[0].name != "span":
			return "NULL"
		case n < 4:
			return pick(g, of.literals)
		}
		// It would be refused beside the ENUM, whose label it has in another case.
		if value := pick(g, pick(g, of.columns).values); value != "'É'" {
			return value
		}
	}
}

func (g generator) predicate() string {
	of := pick(g, groups)
	column, not := pick(g, of.columns).name, pick(g, []string{"", "NOT "})
	operator := pick(g, []string{"=", "<>", "!=", "<", "<=", ">", ">=", "<=>"})
	switch n := g.IntN(12); {
	case n == 0:
		return fmt.Sprintf("`%s` IS %sNULL", column, not)
	case n == 1:
		return fmt.Sprintf("%s %s %s", column, operator, pick(g, of.columns).name)
	case n == 2:
		return fmt.Sprintf("%s %s %s", g.literal(of), operator, strings.ToUpper(column))
	case n == 3:
		return pick(g, groups[0].columns).name
	case n < 6:
		return fmt.Sprintf("%s %sin (%s, %s,%s)", column, not, g.literal(of), g.literal(of), g.literal(of))
	case n < 8:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", column, not, g.literal(of), g.literal(of))
	case n < 11 && of.patterns != nil:
		return fmt.Sprintf("%s %sLIKE %s", column, not, pick(g, of.patterns))
	default:
		return column + operator + g.literal(of)
	}
}

func (g generator) condition(depth int) string {
	switch n := g.IntN(6); {
	case depth == 0 || n < 2:
		return g.predicate()
	case n == 2:
		return "NOT " + g.condition(depth-1)
	case n == 3:
		return "(" + g.condition(depth-1) + ")"
	default:
		return g.condition(depth-1) + pick(g, []string{" AND ", " or "}) + g.condition(depth-1)
	}
}

// fillSamples makes the table t, and the view judged, in which text compares as the manual says.
func fillSamples(f *fixture.Pipeline, g generator, collation string) {
	const rows = 80
	declared, viewed := []string{"id int PRIMARY KEY"}, []string{"id"}
	tuples := make([]string, rows)
	for _, of := range groups {
		for _, c := range of.columns {
			declared, viewed = append(declared, c.name+" "+c.declared), append(viewed, c.name)
			if of.columns[0].name == "name" {
				viewed[len(viewed)-1] = fmt.Sprintf("CONVERT(%s USING utf8mb4) COLLATE %s AS %[1]s", c.name, collation)
			}
			for i := range tuples {
				tuples[i] += ", " + pick(g, append(slices.Clip(c.values), "NULL"))
			}
		}
	}
	for i := range tuples {
		tuples[i] = fmt.Sprintf("(%d%s)", i, tuples[i])
	}
	f.Exec("SET time_zone = '+00:00'", "CREATE TABLE t ("+strings.Join(declared, ", ")+") CHARSET utf8mb4", "INSERT INTO t VALUES "+strings.Join(tuples, ", "),
		"CREATE VIEW judged AS SELECT "+strings.Join(viewed, ", ")+" FROM t",
		"SET sql_mode = ''", "INSERT INTO t (id, day, moment, state) VALUES (100, '0000-00-00', '2024-00-00 01:00:00', 'invalid')")
}

// readSamples returns the table's cells as the relay has them.
func readSamples(f *fixture.Pipeline) (*change.Definition, []change.Row) {
	ctx, name := f.T.Context(), change.TableName{Database: f.DB, Table: "t"}
	settings := config.MySQL{Address: []config.Address{config.Address(f.MySQL.Addr)}, User: rig.User, Password: rig.Password, Timeout: config.Duration(time.Minute)}
	server, err := source.Find(ctx, settings, binlog.Point{})
	assert.NoError(f.T, err)
	table, _, err := server.ReadTable(ctx, name)
	assert.NoError(f.T, err)
	reader, err := database.Source{Server: server.Access(), Zone: time.UTC}.Open(ctx)
	assert.NoError(f.T, err)
	defer reader.Close()
	selected, err := reader.Table(name, &table.Definition)
	assert.NoError(f.T, err)
	cells := &change.Cells{}
	chunk, err := selected.Chunk(nil, database.Limit{}, cells)
	assert.NoError(f.T, err)
	rows := make([]change.Row, chunk.Rows)
	for i := range rows {
		rows[i] = cells.Row(i * len(table.Columns))
	}
	return &table.Definition, rows
}

func TestGeneratedConditionsGetMySQLsAnswers(t *testing.T) {
	t.Parallel()
	judgeConditions(t, 1, 1500)
}

func TestManyMoreConditionsGetMySQLsAnswers(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	judgeConditions(t, 2, 30_000)
}

func judgeConditions(t *testing.T, seed uint64, count int) {
	t.Helper()
	f, g := fixture.New(t), generator{rand.New(rand.NewPCG(seed, 0))}
	fillSamples(f, g, "utf8mb4_0900_bin")
	definition, rows := readSamples(f)
	failures, telling := 0, 0
	for range count {
		generated := g.condition(3)
		if _, err := compile(generated, definition); errors.Is(err, condition.ErrInexact) {
			continue
		}
		// Not in WHERE, whose optimizer takes -0.001 for 0 beside a DECIMAL(12,2).
		answers := f.SQL.Query("SELECT id, (" + generated + ") AND TRUE FROM judged ORDER BY id")
		// With its negation, which tells NULL from false.
		for answer, text := range map[string]string{"1": generated, "0": "NOT (" + generated + ")"} {
			var want []string
			for _, row := range answers {
				if row[1].String == answer {
					want = append(want, row[0].String)
				}
			}
			if got := admitted(t, text, definition, rows); !slices.Equal(got, want) {
				failures++
				t.Errorf("%s\n  admits %v\n  MySQL  %v", text, got, want)
			}
			if len(want) > 0 && len(want) < len(rows) {
				telling++
			}
		}
		if failures > 20 {
			t.FailNow()
		}
	}
	if telling < count {
		t.Errorf("only %d of %d conditions tell rows apart", telling, 2*count)
	}
}

func compile(text string, definition *change.Definition) (func(change.RowChange) bool, error) {
	var parsed condition.Condition
	if err := parsed.UnmarshalText([]byte(text)); err != nil {
		return nil, err
	}
	return parsed.Compile(definition, definition.Index)
}

func admitted(t *testing.T, text string, definition *change.Definition, rows []change.Row) (ids []string) {
	t.Helper()
	meets, err := compile(text, definition)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	for _, row := range rows {
		if id, _ := row.At(0); meets(change.RowChange{Row: row}) {
			ids = append(ids, string(id))
		}
	}
	return ids
}
