package canal

import (
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// Stamp is what a message says of its change besides the data.
type Stamp = message.Stamp

// RowChange is a row, and for an update the row as it was before.
type RowChange = change.RowChange

var typeNames = [...]string{
	change.Insert: "INSERT", change.Update: "UPDATE", change.Delete: "DELETE",
	change.CreateTable: "CREATE", change.AlterTable: "ALTER", change.DropTable: "ERASE",
	change.TruncateTable: "TRUNCATE", change.RenameTable: "RENAME",
	change.CreateIndex: "CINDEX", change.DropIndex: "DINDEX", change.DropDatabase: "QUERY",
}

// AppendRows appends the message for one or more rows of the same kind.
func (t *Table) AppendRows(dst []byte, stamp *Stamp, rows []RowChange) []byte {
	dst = append(dst, `{"data":[`...)
	for i := range rows {
		dst = t.appendData(jsontext.AppendComma(dst, i), &rows[i], stamp.Meter)
	}
	dst = stamp.Alike.Append(dst, 0, func(dst []byte) []byte {
		dst = appendOrigin(append(append(dst, `],"database":`...), t.database...), stamp)
		return append(append(append(dst, `,"isDdl":false,"mysqlType":{`...), t.mysqlTypes...), `},"old":`...)
	})
	if stamp.Kind == change.Update {
		dst = t.appendOld(dst, rows, stamp.Meter)
	} else {
		dst = append(dst, "null"...)
	}
	dst = append(append(dst, `,"pkNames":`...), t.pkNames...)
	dst = t.appendSQLTypes(append(dst, `,"sql":"","sqlType":{`...), &rows[len(rows)-1])
	dst = stamp.Alike.Append(dst, 1, func(dst []byte) []byte {
		return appendBuilt(append(append(dst, `},"table":`...), t.table...), stamp)
	})
	return appendType(dst, stamp)
}

func (t *Table) appendData(dst []byte, row *RowChange, meter *message.Meter) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for i := range t.columns {
		if text, state := row.At(i); state != change.Absent {
			c := &t.columns[i]
			dst = c.appendValue(c.AppendMember(dst, len(dst) > start), c.shorten(text, meter), state)
		}
	}
	return append(dst, '}')
}

// appendOld gives every row the columns that changed in any of them. Flink
// looks a column up in all rows at once, and would read a missing one as NULL.
func (t *Table) appendOld(dst []byte, rows []RowChange, meter *message.Meter) []byte {
	changed := make([]int, 0, 64) // on the stack, unless more columns change
	for i := range t.columns {
		for r := range rows {
			if rows[r].Changed(i) {
				changed = append(changed, i)
				break
			}
		}
	}
	dst = append(dst, '[')
	for r := range rows {
		dst = append(jsontext.AppendComma(dst, r), '{')
		for n, i := range changed {
			c := &t.columns[i]
			text, state := rows[r].Before.At(i)
			dst = c.appendValue(c.AppendMember(dst, n > 0), c.shorten(text, meter), state)
		}
		dst = append(dst, '}')
	}
	return append(dst, ']')
}

// AppendStatement appends the message for DDL.
func AppendStatement(dst []byte, stamp *Stamp, statement change.Statement) []byte {
	dst = jsontext.AppendString(append(dst, `{"data":null,"database":`...), statement.Subject.Database)
	dst = appendOrigin(dst, stamp)
	dst = append(dst, `,"isDdl":true,"mysqlType":null,"old":null,"pkNames":null,"sql":`...)
	dst = jsontext.AppendString(dst, statement.SQL)
	dst = jsontext.AppendString(append(dst, `,"sqlType":null,"table":`...), statement.Subject.Table)
	return appendType(appendBuilt(dst, stamp), stamp)
}

func appendOrigin(dst []byte, s *Stamp) []byte {
	dst = strconv.AppendInt(append(dst, `,"es":`...), s.Logged*1000, 10)
	dst = jsontext.AppendString(append(dst, `,"gtid":`...), s.GTIDs)
	return strconv.AppendUint(append(dst, `,"id":`...), s.Batch, 10)
}

func appendBuilt(dst []byte, s *Stamp) []byte {
	if s.Snapshot {
		dst = append(dst, `,"snapshot":true`...)
	}
	return strconv.AppendInt(append(dst, `,"ts":`...), s.Built, 10)
}

func appendType(dst []byte, s *Stamp) []byte {
	dst = append(append(dst, `,"type":"`...), typeNames[s.Kind]...)
	return append(dst, `"}`...)
}
