// Package canal writes Canal's flat JSON messages, and partitions as Canal does.
package canal

import (
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
)

// Table encodes the rows of one table under one definition. What is the same
// for every row is worked out once. It is safe for concurrent use.
type Table struct {
	*Hasher
	columns []field
	// primary indexes the columns of the message key, in column order.
	primary []int
	// varying indexes the columns whose sqlType depends on the value.
	varying []int

	database, mysqlTypes, pkNames, usualSQLTypes, table, keyHead []byte
}

type field struct {
	column.Column
	typed   bool
	sqlType SQLType
}

// NewTable prepares a table whose partition is chosen by the key columns. With
// typed, numbers are JSON numbers, and ENUM and SET are labels.
func NewTable(name change.TableName, definition *change.Definition, key []string, typed bool) (*Table, error) {
	t := &Table{
		database: jsontext.AppendString(nil, name.Database),
		table:    jsontext.AppendString(nil, name.Table),
		keyHead:  append(appendKeyHead(nil, name), `"key":{`...),
	}
	for i, source := range definition.Columns {
		c := newField(source, typed)
		t.columns = append(t.columns, c)
		t.mysqlTypes = jsontext.AppendString(c.AppendMember(t.mysqlTypes, i > 0), c.FullType)
		t.usualSQLTypes = append(c.AppendMember(t.usualSQLTypes, i > 0), c.sqlType.usual...)
		if c.sqlType.varies() {
			t.varying = append(t.varying, i)
		}
	}
	var err error
	if t.Hasher, err = NewHasher(name.Database, definition, key); err != nil {
		return nil, err
	}
	if t.primary, err = column.Indexes(definition, definition.PrimaryKey); err != nil {
		return nil, err
	}
	slices.Sort(t.primary)
	t.pkNames = t.encodePKNames()
	return t, nil
}

func newField(source change.Column, typed bool) field {
	return field{column.New(source), typed, SQLTypeOf(source)}
}

func (t *Table) encodePKNames() []byte {
	if len(t.primary) == 0 {
		return []byte("null")
	}
	var list []byte
	for _, i := range t.primary {
		list = jsontext.AppendString(append(list, ','), t.columns[i].Name)
	}
	list[0] = '['
	return append(list, ']')
}
