package signal

import (
	"cmp"
	"encoding/json"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
)

// SchemaChange is the message for one statement.
type SchemaChange struct {
	// Source is Debezium's block of that name.
	Source   json.RawMessage `json:"source"`
	Built    int64           `json:"ts_ms"`
	Database string          `json:"databaseName"`
	// Schema is always null, since MySQL has only databases.
	Schema  *string       `json:"schemaName"`
	DDL     string        `json:"ddl"`
	Changes []tableChange `json:"tableChanges"`
}

type tableChange struct {
	Type  string `json:"type"`
	ID    string `json:"id"`
	Table *table `json:"table"`
}

// In table and column, a nil field is one that does not apply, or that the relay does not track.
type table struct {
	Charset    *string  `json:"defaultCharsetName"`
	PrimaryKey []string `json:"primaryKeyColumnNames"`
	Columns    []column `json:"columns"`
	Comment    *string  `json:"comment"`
}

type column struct {
	Name            string   `json:"name"`
	JDBCType        int      `json:"jdbcType"`
	NativeType      *int     `json:"nativeType"`
	TypeName        string   `json:"typeName"`
	TypeExpression  string   `json:"typeExpression"`
	Charset         *string  `json:"charsetName"`
	Length          *int     `json:"length"`
	Scale           *int     `json:"scale"`
	Position        int      `json:"position"`
	Optional        *bool    `json:"optional"`
	AutoIncremented *bool    `json:"autoIncremented"`
	Generated       *bool    `json:"generated"`
	Comment         *string  `json:"comment"`
	Default         *string  `json:"defaultValueExpression"`
	EnumValues      []string `json:"enumValues"`
}

// TellsOf reports whether the kind of DDL has a SchemaChange. TRUNCATE changes no definition.
func TellsOf(kind change.Kind) bool { return kind != change.TruncateTable }

// NewSchemaChange describes a statement. The caller sets Source and Built.
func NewSchemaChange(kind change.Kind, statement change.Statement) SchemaChange {
	subject := statement.Subject
	s := SchemaChange{Database: subject.Database, DDL: statement.SQL, Changes: []tableChange{}}
	c := tableChange{Type: "ALTER", ID: quote(subject.Database) + "." + quote(subject.Table), Table: describe(statement.After)}
	switch kind {
	case change.DropDatabase:
		return s
	case change.CreateTable:
		c.Type = "CREATE"
	case change.DropTable:
		c.Type, c.Table = "DROP", nil
	default:
	}
	s.Changes = append(s.Changes, c)
	return s
}

// AppendKey appends the message's key.
func (s *SchemaChange) AppendKey(dst []byte) []byte {
	return append(jsontext.AppendString(append(dst, `{"databaseName":`...), s.Database), '}')
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func describe(shape *change.Shape) *table {
	if shape == nil {
		return nil
	}
	t := &table{Charset: orNull(shape.Charset), PrimaryKey: append([]string{}, shape.Definition.PrimaryKey...), Columns: []column{}}
	for i, c := range shape.Definition.Columns {
		t.Columns = append(t.Columns, describeColumn(c, i+1))
	}
	return t
}

func describeColumn(c change.Column, position int) column {
	words := []string{c.Type}
	for _, word := range []string{"unsigned", "zerofill"} {
		if c.Unsigned && strings.Contains(c.FullType, " "+word) {
			words = append(words, word)
		}
	}
	typeName := strings.ToUpper(strings.Join(words, " "))
	d := column{
		Name: c.Name, JDBCType: cmp.Or(jdbcTypes[c.Type], otherJDBCType), TypeName: typeName, TypeExpression: typeName,
		Charset: orNull(c.Charset), Length: orNull(c.Length), Position: position,
	}
	switch c.Type {
	case "decimal":
		d.Scale = &c.Scale
	case "time", "datetime", "timestamp":
		d.Length = orNull(c.Scale)
	case "enum":
		d.Length = new(1)
	case "set":
		d.Length = new(2*len(c.Labels) - 1) // as if each label were one character
	}
	for _, label := range c.Labels {
		d.EnumValues = append(d.EnumValues, "'"+strings.ReplaceAll(label, "'", "''")+"'")
	}
	return d
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// jdbcTypes has the constants of java.sql.Types that Debezium gives MySQL's types. Canal chooses others.
var jdbcTypes = map[string]int{
	"tinyint": -6, "smallint": 5, "mediumint": 4, "int": 4, "year": 4, "bigint": -5, "bit": -7,
	"decimal": 3, "float": 6, "double": 8,
	"char": 1, "enum": 1, "set": 1, "varchar": 12, "tinytext": 12, "text": 12, "mediumtext": 12, "longtext": 12,
	"binary": -2, "varbinary": -3, "tinyblob": 2004, "blob": 2004, "mediumblob": 2004, "longblob": 2004,
	"date": 91, "time": 92, "datetime": 93, "timestamp": 2014,
}

const otherJDBCType = 1111
