package canal

import (
	"cmp"

	"binrelay/shared/change"
)

// SQLType is a column's java.sql.Types code, which Canal varies by value.
type SQLType struct {
	usual string
	// ifNull, if set, is the code of a NULL.
	ifNull string
	// ifLarge is the code of an unsigned value above signedMax.
	ifLarge, signedMax string
}

var sqlTypes = map[string]SQLType{
	"tinyint":    {usual: "-6", ifLarge: "5", signedMax: "127"},
	"smallint":   {usual: "5", ifLarge: "4", signedMax: "32767"},
	"mediumint":  {usual: "4"},
	"int":        {usual: "4", ifLarge: "-5", signedMax: "2147483647"},
	"bigint":     {usual: "-5", ifLarge: "3", signedMax: "9223372036854775807"},
	"decimal":    {usual: "3"},
	"float":      {usual: "7"},
	"double":     {usual: "8"},
	"bit":        {usual: "-7"},
	"date":       {usual: "91"},
	"time":       {usual: "92"},
	"datetime":   {usual: "93"},
	"timestamp":  {usual: "93"},
	"char":       {usual: "1"},
	"tinytext":   {usual: "2005"},
	"text":       {usual: "2005"},
	"mediumtext": {usual: "2005"},
	"longtext":   {usual: "2005"},
	"enum":       {usual: "4"},
	"set":        {usual: "-7", ifNull: "2004"},
	"json":       {usual: "12", ifNull: "1111"},
}

// SQLTypeOf gives a column's codes.
func SQLTypeOf(c change.Column) SQLType {
	if c.Spelling() == change.Bytes {
		return SQLType{usual: "2004"}
	}
	code := cmp.Or(sqlTypes[c.Type], SQLType{usual: "12"})
	if !c.Unsigned {
		code.ifLarge = ""
	}
	return code
}

func (s *SQLType) varies() bool { return s.ifNull != "" || s.ifLarge != "" }

// Of gives the code for a cell.
func (s *SQLType) Of(text []byte, state change.State) string {
	switch {
	case state == change.Null && s.ifNull != "":
		return s.ifNull
	case s.ifLarge != "" && (len(text) > len(s.signedMax) || len(text) == len(s.signedMax) && string(text) > s.signedMax):
		return s.ifLarge
	}
	return s.usual
}

func (t *Table) appendSQLTypes(dst []byte, last *RowChange) []byte {
	usual := true
	for _, i := range t.varying {
		code := &t.columns[i].sqlType
		usual = usual && code.Of(last.At(i)) == code.usual
	}
	if usual {
		return append(dst, t.usualSQLTypes...)
	}
	for i := range t.columns {
		c := &t.columns[i]
		dst = append(c.AppendMember(dst, i > 0), c.sqlType.Of(last.At(i))...)
	}
	return dst
}
