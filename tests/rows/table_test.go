package rows_test

import (
	"database/sql"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/rows"
	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const sessionZone = "-03:30"

var zone = time.FixedZone(sessionZone, -(3*60+30)*60)

type cell struct {
	text  string
	state change.State
}

// table is a server's table, whose first column identifies a row, and a copy
// of it that is built from the binlog alone.
type table struct {
	*server

	name     string
	def      *change.Definition
	copied   map[string][]cell
	tableMap *rows.TableMap // the latest
	seen     map[replication.EventType]int
}

func (s *server) createTable(name, rest string) *table {
	s.Exec("CREATE TABLE " + name + " " + rest)
	return &table{server: s, name: name, def: s.definition(name), copied: map[string][]cell{}, seen: map[replication.EventType]int{}}
}

func (s *server) definition(name string) *change.Definition {
	read, err := s.dialect.ReadCreateTable(s.Query("SHOW CREATE TABLE " + name)[0][1].String)
	assert.NoError(s.t, err)
	return &read.Definition
}

type rowChange struct {
	before, after []cell
	partial       bool
}

// newChanges decodes what has been logged since the last call.
func (tb *table) newChanges() []rowChange {
	var changes []rowChange
	var decoder *rows.Decoder
	for _, e := range tb.newEvents() {
		if e.kind == replication.TABLE_MAP_EVENT {
			decoder = tb.newDecoder(e.body)
		} else if _, ok := rows.KindOf(e.kind); ok {
			tb.seen[e.kind]++
			changes = append(changes, tb.decode(decoder, e)...)
		}
	}
	return changes
}

func (tb *table) newDecoder(body []byte) *rows.Decoder {
	var err error
	tb.tableMap, err = rows.ParseTableMap(body, tb.dialect)
	assert.NoError(tb.t, err)
	def, err := tb.tableMap.Resolve(tb.def)
	assert.NoError(tb.t, err)
	if def != tb.def || tb.tableMap.Name.Table != tb.name {
		tb.t.Fatalf("the map of %s gives\n%+v, not\n%+v", tb.tableMap.Name, def, tb.def)
	}
	decoder, err := rows.NewDecoder(tb.tableMap, def, slices.Repeat([]bool{true}, len(def.Columns)), zone)
	assert.NoError(tb.t, err)
	return decoder
}

func (tb *table) decode(decoder *rows.Decoder, e event) []rowChange {
	opened, err := decoder.Open(e.kind, e.body)
	assert.NoError(tb.t, err)
	var changes []rowChange
	for width := len(tb.def.Columns); opened.More(); {
		var cells change.Cells
		assert.NoError(tb.t, opened.Next(&cells))
		images := make([]cell, cells.Len())
		for i := range images {
			text, state := cells.At(i)
			images[i] = cell{string(text), state}
		}
		c := rowChange{partial: opened.Partial()}
		if opened.Kind() != change.Insert {
			c.before = images[:width]
		}
		if opened.Kind() != change.Delete {
			c.after = images[len(images)-width:]
		}
		changes = append(changes, c)
	}
	return changes
}

// verify replays the new changes on the copy, which must hold each row that
// they replace, and then holds the copy against the server's table.
func (tb *table) verify() {
	tb.t.Helper()
	for _, c := range tb.newChanges() {
		if c.partial {
			tb.t.Fatal("a full image is reported as partial")
		}
		if c.before != nil {
			tb.compare("the next image", tb.copied[c.before[0].text], c.before)
			delete(tb.copied, c.before[0].text)
		}
		if c.after != nil {
			tb.copied[c.after[0].text] = c.after
		}
	}
	selectors := make([]string, len(tb.def.Columns))
	for i, column := range tb.def.Columns {
		selectors[i] = selector(column)
	}
	selected := tb.Query("SELECT " + strings.Join(selectors, ", ") + " FROM " + tb.name)
	if len(selected) != len(tb.copied) {
		tb.t.Fatalf("%s has %d rows, but its copy has %d", tb.name, len(selected), len(tb.copied))
	}
	for _, row := range selected {
		tb.compare("SELECT", tb.copied[row[0].String], tb.cellsOf(row))
	}
	tb.verifyDirect()
}

func selector(column change.Column) string {
	name := "`" + column.Name + "`"
	switch spelling := column.Spelling(); {
	case column.Type == "bit" || spelling == change.Enum || spelling == change.Set:
		return "CAST(" + name + " AS UNSIGNED)"
	case spelling == change.Float:
		return name + " * 1e0" // all its digits
	case strings.Contains(column.FullType, "zerofill"):
		return name + " + 0"
	default:
		return name
	}
}

// missedEscapes mends where MySQL 5.7 prints invalid JSON: U+001F, and the line breaks in base64.
var missedEscapes = strings.NewReplacer("\x1f", `\u001f`, "\n", `\n`)

func (tb *table) cellsOf(row []sql.NullString) []cell {
	cells := make([]cell, len(row))
	for i, value := range row {
		if cells[i].text = value.String; !value.Valid {
			cells[i].state = change.Null
		}
		if tb.version == rig.MySQL57 && tb.def.Columns[i].Type == "json" {
			cells[i].text = missedEscapes.Replace(value.String)
		}
	}
	return cells
}

func (tb *table) compare(witness string, got, want []cell) {
	tb.t.Helper()
	if got == nil {
		tb.t.Fatalf("%s has row %s of %s, which was never decoded", witness, want[0].text, tb.name)
	}
	for i, column := range tb.def.Columns {
		if got[i] != want[i] && !sameFloat(column, got[i].text, want[i].text) {
			tb.t.Fatalf("row %s, %s %.60s %s: decoded\n%.700q (state %d), but %s has\n%.700q (state %d)", want[0].text,
				column.Name, column.FullType, column.Charset, got[i].text, got[i].state, witness, want[i].text, want[i].state)
		}
	}
}

// sameFloat compares bits, since we lay the digits out as Java does.
func sameFloat(column change.Column, ours, theirs string) bool {
	bits := map[string]int{"float": 32, "double": 64}[column.Type]
	a, errOurs := strconv.ParseFloat(ours, bits)
	b, errTheirs := strconv.ParseFloat(theirs, 64)
	return bits != 0 && errOurs == nil && errTheirs == nil && math.Float64bits(a) == math.Float64bits(b)
}
