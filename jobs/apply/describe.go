package apply

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/alteration"
	"binrelay/shared/change"
)

// layout is one of the target's tables, as its information_schema has it. Only these names go into statements on rows.
type layout struct {
	name    change.TableName
	engine  string
	columns []column
	// indexes names every index, and primary the columns of that key.
	indexes, primary []string
	// hasUnique says that it has a unique key beside the primary.
	hasUnique bool
	// candidates has the columns of each unique key that has no nullable part, and so could be the primary key.
	candidates [][]string
}

type column struct {
	change.Column
	generated bool
}

const whereTable = " WHERE table_schema = ? AND table_name = ?"

// describe returns nil if the target has no such table.
func (s *session) describe(name change.TableName) (*layout, error) {
	tables, err := s.rowsOn(name, "engine FROM information_schema.tables"+whereTable)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	l := &layout{name: change.TableName{Database: tables[0][0], Table: tables[0][1]}, engine: tables[0][2]}
	columns, err := s.rowsOn(name, "column_name, data_type, column_type, character_set_name, extra, "+
		"COALESCE(character_maximum_length, numeric_precision), COALESCE(numeric_scale, datetime_precision) "+
		"FROM information_schema.columns"+whereTable+" ORDER BY ordinal_position")
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		l.columns = append(l.columns, newColumn(row[2:]))
	}
	indexes, err := s.rowsOn(name, "index_name, column_name, non_unique, nullable FROM information_schema.statistics"+whereTable+" ORDER BY index_name, seq_in_index")
	for _, row := range indexes {
		index, part, unique := row[2], row[3], row[4] == "0"
		l.indexes = append(l.indexes, index)
		if index == alteration.Primary {
			l.primary = append(l.primary, part)
		} else {
			l.hasUnique = l.hasUnique || unique
		}
	}
	l.candidates = candidateKeys(indexes)
	return l, err
}

// candidateKeys takes the rows of describe's query for indexes.
func candidateKeys(indexes [][]string) (keys [][]string) {
	const index, part, nonUnique, nullable = 2, 3, 4, 5
	parts, unfit := map[string][]string{}, map[string]bool{}
	for _, row := range indexes {
		parts[row[index]] = append(parts[row[index]], row[part])
		unfit[row[index]] = unfit[row[index]] || row[nonUnique] != "0" || row[nullable] != ""
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if !unfit[name] {
			keys = append(keys, parts[name])
		}
	}
	return keys
}

// rowsOn selects a table's name and then the rest. It compares names itself, since information_schema may ignore case and accents.
func (s *session) rowsOn(name change.TableName, rest string) ([][]string, error) {
	rows, err := s.conn.query("SELECT table_schema, table_name, "+rest, name.Database, name.Table)
	return slices.DeleteFunc(rows, func(row []string) bool {
		return s.folded(change.TableName{Database: row[0], Table: row[1]}) != s.folded(name)
	}), err
}

var (
	generated = regexp.MustCompile(`(VIRTUAL|STORED) GENERATED`)
	label     = regexp.MustCompile(`(?s)'((?:[^']|'')*)'`)
	unescape  = strings.NewReplacer("''", "'", `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")
)

func newColumn(row []string) column {
	c := column{change.Column{Name: row[0], Type: row[1], FullType: row[2], Charset: row[3]}, generated.MatchString(row[4])}
	c.Length, _ = strconv.Atoi(row[5]) // 0 where the type has none
	c.Scale, _ = strconv.Atoi(row[6])
	if c.Labels = labelsOf(c.FullType); c.Labels == nil {
		c.Unsigned = strings.Contains(c.FullType, " unsigned")
	}
	return c
}

func labelsOf(fullType string) (labels []string) {
	for _, match := range label.FindAllStringSubmatch(fullType, -1) {
		labels = append(labels, unescape.Replace(match[1]))
	}
	return labels
}

// column returns nil if there is none of that name.
func (l *layout) column(name string) *column {
	if i := slices.IndexFunc(l.columns, func(c column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return &l.columns[i]
	}
	return nil
}
