package database

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/change"
)

// ErrNoKey is the answer to a read by key from a table that has none.
var ErrNoKey = errors.New("it has no primary key")

// Cursor is a row's key as the server holds it. Cells would not do:
// two codes can be one character, and two instants one local time. It may be stored as JSON.
type Cursor [][]byte

// copyTo returns a copy that reuses the memory of an earlier one, which may be nil.
func (c Cursor) copyTo(earlier Cursor) Cursor {
	if earlier == nil {
		earlier = make(Cursor, len(c))
	}
	for i, part := range c {
		earlier[i] = append(earlier[i][:0], part...)
	}
	return earlier
}

// keyPart is one column of the key.
type keyPart struct {
	change.Column
	index      int
	collation  string
	descending bool
	zone       *time.Location
	mysql57    bool
}

// operand is what a condition compares.
func (p keyPart) operand() string {
	wide := slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32"}, p.Charset)
	// A SET's 64th member would count as a sign, and 5.7 finds no wide ENUM by its number in an index.
	if p.Spelling() == change.Set || p.Spelling() == change.Enum && wide && p.mysql57 {
		return selector(p.Column)
	}
	return Quote(p.Name)
}

// sortedBy must order rows as the operand compares.
func (p keyPart) sortedBy() string {
	// 5.7 sorts an empty TEXT first, but compares it as a space. Trailing spaces never count there.
	if p.mysql57 && strings.HasSuffix(p.Type, "text") {
		return "CONCAT(" + Quote(p.Name) + ", ' ')"
	}
	return Quote(p.Name)
}

// The columns of SHOW INDEX.
const nonUnique, keyName, keyField, keyOrder, keyNullable = 1, 2, 4, 5, 9

// KeyOf names the columns by which a table's rows are read and told apart. That is the primary key, or else the
// first unique key whose columns are NOT NULL and reach the messages, plain or hashed. It is nil if there is neither.
func (r *Reader) KeyOf(name change.TableName, definition *change.Definition) ([]string, error) {
	if len(definition.PrimaryKey) > 0 {
		return definition.PrimaryKey, nil
	}
	indexes, err := r.Query("SHOW INDEX FROM " + QuoteTable(name))
	return KeyAmong(indexes, definition), err
}

// KeyAmong is KeyOf for a caller that has the rows of SHOW INDEX.
func KeyAmong(indexes [][]string, definition *change.Definition) []string {
	_, columns := chooseKey(indexes, definition)
	return columns
}

// chooseKey keeps the server's order, whose first key is the one that a partial row image has.
func chooseKey(indexes [][]string, definition *change.Definition) (index string, columns []string) {
	if len(definition.PrimaryKey) > 0 {
		return "PRIMARY", definition.PrimaryKey
	}
	unfit := func(row []string) bool {
		return row[nonUnique] != "0" || row[keyNullable] != "" || definition.Index(row[keyField]) < 0 ||
			definition.Treatment != nil && !definition.Treatment.Distinguishes(row[keyField])
	}
	for _, first := range indexes {
		parts := slices.DeleteFunc(slices.Clone(indexes), func(row []string) bool { return row[keyName] != first[keyName] })
		if slices.ContainsFunc(parts, unfit) {
			continue
		}
		for _, row := range parts {
			columns = append(columns, definition.Columns[definition.Index(row[keyField])].Name)
		}
		return first[keyName], columns
	}
	return "", nil
}

// keyParts asks the server for what a definition does not say.
func (r *Reader) keyParts(name change.TableName, definition *change.Definition) ([]keyPart, error) {
	columns, err := r.Query("SHOW FULL COLUMNS FROM " + QuoteTable(name))
	if err != nil {
		return nil, err
	}
	indexes, err := r.Query("SHOW INDEX FROM " + QuoteTable(name))
	if err != nil {
		return nil, err
	}
	const field, collation = 0, 2
	chosen, key := chooseKey(indexes, definition)
	parts := make([]keyPart, len(key))
	for i, column := range key {
		index := definition.Index(column)
		if index < 0 {
			return nil, ErrNoKey
		}
		parts[i] = keyPart{Column: definition.Columns[index], index: index, zone: r.source.Zone, mysql57: r.isMySQL57()}
		if at := slices.IndexFunc(columns, func(row []string) bool { return strings.EqualFold(row[field], column) }); at >= 0 {
			parts[i].collation = columns[at][collation]
		}
		parts[i].descending = slices.ContainsFunc(indexes, func(row []string) bool {
			return row[keyName] == chosen && strings.EqualFold(row[keyField], column) && row[keyOrder] == "D"
		})
	}
	return parts, nil
}

// Key names the columns by which Chunk and Find read, as KeyOf does.
func (t *Table) Key() (columns []string) {
	for _, part := range t.key {
		columns = append(columns, part.Name)
	}
	return columns
}

// Order describes how Chunk sorts. A cursor is good only for the order in which it was made.
func (t *Table) Order() string {
	parts := make([]string, len(t.key))
	for i, part := range t.key {
		parts[i] = fmt.Sprintf("%s %s %s %t", Quote(part.Name), part.FullType, part.collation, part.descending)
	}
	return strings.Join(parts, ", ")
}

var errBadKey = errors.New("a key does not suit the column")

// bind returns SQL with one question mark, and its argument, for the part of a
// cursor. Text is in the given character set.
func (p keyPart) bind(value []byte, set string) (sql string, argument any, err error) {
	sql, argument = "?", string(value)
	switch spelling := p.Spelling(); {
	case spelling == change.Integer && len(value) > 0 && value[0] == '-':
		argument, err = strconv.ParseInt(string(value), 10, 64)
	case spelling == change.Integer, spelling == change.Enum, spelling == change.Set:
		argument, err = strconv.ParseUint(string(value), 10, 64)
	case p.Type == "float":
		argument, err = strconv.ParseFloat(string(value), 32)
	case p.Type == "double":
		argument, err = strconv.ParseFloat(string(value), 64)
	case spelling == change.Decimal:
		sql = fmt.Sprintf("CAST(? AS DECIMAL(%d,%d))", p.Length, p.Scale) // a string would be compared as a double
	case spelling == change.Bytes:
		sql, argument = "UNHEX(?)", hex.EncodeToString(value)
	case p.Charset != "":
		sql = fmt.Sprintf("CONVERT(CONVERT(UNHEX(?) USING %s) USING %s) COLLATE %s", Quote(set), Quote(p.Charset), Quote(p.collation))
		argument = hex.EncodeToString(value)
	}
	if err != nil {
		return "", nil, &ValueError{p.Name, errBadKey}
	}
	return sql, argument, nil
}

// readings returns what a cell may stand for, as parts of a cursor. A TIMESTAMP
// has two in the hour that the clocks repeat.
func (p keyPart) readings(cell []byte) ([][]byte, error) {
	if p.Type != "timestamp" || isZeroDate(cell) {
		return [][]byte{cell}, nil
	}
	clock, fraction, err := splitTimestamp(cell)
	if err != nil {
		return nil, &ValueError{p.Name, err}
	}
	var readings [][]byte
	for _, instant := range Instants(clock, p.zone) {
		readings = append(readings, append(instant.AppendFormat(nil, time.DateTime), fraction...))
	}
	return readings, nil
}
