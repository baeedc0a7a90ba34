// Package change is the model that sources and handlers share: tables, the
// batches that carry their changes, and the marks and pins that place them.
package change

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// TableName names a table as the binlog does.
type TableName struct {
	Database string `json:"database"`
	Table    string `json:"table"`
	// Branch, if set, narrows the name to the rows of a routed table that have one value; see BranchOf.
	Branch string `json:"branch,omitempty"`
}

// String gives the form that patterns match. It has no branch, and is ambiguous when a name
// holds a dot, so it must never serve as a key.
func (n TableName) String() string { return n.Database + "." + n.Table }

// Compare orders names by database, then by table, then by branch.
func (n TableName) Compare(other TableName) int {
	return cmp.Or(cmp.Compare(n.Database, other.Database), cmp.Compare(n.Table, other.Table), cmp.Compare(n.Branch, other.Branch))
}

// Definition is a table's shape at one place in the binlog. It is never
// changed once shared: DDL makes a new one.
type Definition struct {
	Columns []Column `json:"columns"`
	// PrimaryKey names columns in key order, written as in Columns.
	PrimaryKey []string `json:"primary_key,omitempty"`
	// Treatment is set where a transform applies. Rows have these columns as they are read, and those of Sent afterwards.
	Treatment Treatment `json:"treatment,omitempty"`
}

// Equal compares by value, since each decoded batch has definitions of its own. Either may be nil.
func (d *Definition) Equal(other *Definition) bool { return d == other || reflect.DeepEqual(d, other) }

// Index finds a column without regard to case, as MySQL does, or returns -1.
func (d *Definition) Index(column string) int {
	return slices.IndexFunc(d.Columns, func(c Column) bool { return strings.EqualFold(c.Name, column) })
}

// Column describes one column. Its JSON form is stored in the catalog.
type Column struct {
	Name string `json:"name"`
	// Type is information_schema's DATA_TYPE, such as "int".
	Type string `json:"type"`
	// FullType is information_schema's COLUMN_TYPE, such as "int(5) unsigned zerofill".
	FullType string `json:"full_type"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Length is the declared size: characters of CHAR and VARCHAR, bytes of BINARY
	// and VARBINARY, digits of DECIMAL, bits of BIT, dimensions of VECTOR.
	Length int `json:"length,omitempty"`
	// Scale counts the digits after the point of DECIMAL, TIME, DATETIME and TIMESTAMP.
	Scale int `json:"scale,omitempty"`
	// Charset is set for text, ENUM and SET. It says "utf8mb3", never "utf8".
	Charset string `json:"charset,omitempty"`
	// Labels are the members of an ENUM or SET, in UTF-8.
	Labels []string `json:"labels,omitempty"`
}

// Spelling says how a column's cells are written.
type Spelling uint8

// The spellings. Only Bytes may hold invalid UTF-8.
const (
	Text    Spelling = iota // UTF-8, also for temporal types, JSON, UUID and INET
	Integer                 // decimal digits, also for BIT and YEAR ("0000")
	Decimal                 // digits with the declared scale
	Float                   // shortest digits in Java's layout: 1.0, 1.0E7
	Enum                    // the label's number, from 1; 0 for an invalid value
	Set                     // the bit mask, in decimal
	Bytes                   // the stored bytes, also for spatial types and VECTOR
)

// Spelling tells how the column's cells are written.
func (c Column) Spelling() Spelling {
	switch c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year":
		return Integer
	case "decimal":
		return Decimal
	case "float", "double":
		return Float
	case "enum":
		return Enum
	case "set":
		return Set
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring",
		"multipolygon", "geomcollection", "geometrycollection":
		return Bytes
	default:
		return Text
	}
}
