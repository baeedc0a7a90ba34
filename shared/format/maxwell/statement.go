package maxwell

import (
	"slices"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// statementTypes has no TRUNCATE, for which Maxwell has no message.
var statementTypes = [...]string{
	change.CreateTable: "table-create", change.AlterTable: "table-alter", change.DropTable: "table-drop",
	change.RenameTable: "table-alter", change.CreateIndex: "table-alter", change.DropIndex: "table-alter",
	change.DropDatabase: "database-drop",
}

// Tells reports whether the format has a message for this kind of DDL.
func Tells(kind change.Kind) bool { return statementTypes[kind] != "" }

// AppendStatementKey appends the Kafka key of DDL, which is a bare UUID.
func AppendStatementKey(dst []byte) []byte { return appendUUID(dst) }

// AppendStatement appends the message for DDL. A renamed table goes by its old name.
func AppendStatement(dst []byte, stamp *message.Stamp, statement change.Statement) []byte {
	kind, name := statementTypes[stamp.Kind], statement.Subject
	alters := kind == statementTypes[change.AlterTable] && statement.Before != nil
	if alters {
		name = statement.Before.Name
	}
	dst = jsontext.AppendString(append(dst, `{"type":`...), kind)
	dst = jsontext.AppendString(append(dst, `,"database":`...), name.Database)
	if name.Table != "" {
		dst = jsontext.AppendString(append(dst, `,"table":`...), name.Table)
	}
	if alters {
		dst = appendShape(append(dst, `,"old":`...), statement.Before)
	}
	if statement.After != nil {
		dst = appendShape(append(dst, `,"def":`...), statement.After)
	}
	dst = strconv.AppendInt(append(dst, `,"ts":`...), stamp.Logged*1000, 10)
	return append(jsontext.AppendString(append(dst, `,"sql":`...), statement.SQL), '}')
}

func appendShape(dst []byte, shape *change.Shape) []byte {
	dst = jsontext.AppendString(append(dst, `{"database":`...), shape.Name.Database)
	dst = jsontext.AppendStringOrNull(append(dst, `,"charset":`...), shape.Charset)
	dst = jsontext.AppendString(append(dst, `,"table":`...), shape.Name.Table)
	dst = append(dst, `,"columns":[`...)
	for i, c := range shape.Definition.Columns {
		dst = appendColumn(jsontext.AppendComma(dst, i), c)
	}
	return append(appendStrings(append(dst, `],"primary-key":`...), shape.Definition.PrimaryKey), '}')
}

func appendColumn(dst []byte, c change.Column) []byte {
	dst = jsontext.AppendString(append(dst, `{"type":`...), c.Type)
	dst = jsontext.AppendString(append(dst, `,"name":`...), c.Name)
	switch {
	case c.Spelling() == change.Integer && c.Type != "bit" && c.Type != "year":
		dst = strconv.AppendBool(append(dst, `,"signed":`...), !c.Unsigned)
	case len(c.Labels) > 0:
		dst = appendStrings(append(dst, `,"enum-values":`...), c.Labels)
	case slices.Contains([]string{"time", "datetime", "timestamp"}, c.Type):
		dst = strconv.AppendInt(append(dst, `,"column-length":`...), int64(c.Scale), 10)
	case c.Charset != "" && c.Type != "json":
		dst = jsontext.AppendString(append(dst, `,"charset":`...), c.Charset)
	case c.Spelling() == change.Bytes && !column.IsSpatial(c):
		dst = append(dst, `,"charset":"binary"`...)
	}
	return append(dst, '}')
}

func appendStrings(dst []byte, items []string) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		dst = jsontext.AppendString(jsontext.AppendComma(dst, i), item)
	}
	return append(dst, ']')
}
