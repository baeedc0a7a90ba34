package plain

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"binrelay/shared/alteration"
	"binrelay/shared/database"
)

var (
	types = strings.Fields(`TINYINT SMALLINT MEDIUMINT INT INTEGER BIGINT SERIAL BOOL BOOLEAN DECIMAL DEC NUMERIC FLOAT DOUBLE REAL BIT
		YEAR DATE TIME DATETIME TIMESTAMP CHAR VARCHAR NCHAR NVARCHAR BINARY VARBINARY TINYTEXT TEXT MEDIUMTEXT LONGTEXT
		TINYBLOB BLOB MEDIUMBLOB LONGBLOB ENUM SET JSON VECTOR UUID INET4 INET6 GEOMETRY POINT LINESTRING POLYGON
		MULTIPOINT MULTILINESTRING MULTIPOLYGON GEOMETRYCOLLECTION GEOMCOLLECTION`)
	attributes = strings.Fields("PRECISION SIGNED UNSIGNED ZEROFILL BINARY NOT NULL AUTO_INCREMENT UNIQUE PRIMARY KEY VISIBLE INVISIBLE FIRST")

	numberPart = regexp.MustCompile(`^([-+.]|\d+(E\d*)?)$`)
	number     = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)(E[-+]?\d+)?$`)
	// escapes suit a session in utf8mb4 that lacks NO_BACKSLASH_ESCAPES.
	escapes = strings.NewReplacer("'", "''", `\`, `\\`, "\x00", `\0`)
)

func (r *reader) changeColumn() {
	renames := r.keyword("MODIFY", "CHANGE") == "CHANGE"
	r.Accept("COLUMN")
	r.Accept("IF", "EXISTS")
	from := r.Name()
	to := from
	if renames {
		to = r.Name()
	}
	r.column(alteration.Clause{
		Action: alteration.ChangeColumn, Name: from, NewName: to, SQL: "CHANGE " + database.Quote(from) + " " + database.Quote(to),
	})
}

// column completes a clause with the definition that comes next.
func (r *reader) column(clause alteration.Clause) {
	words := []string{r.keyword(types...)}
	clause.Type = strings.ToLower(words[0])
	known := clause.Type != ""
	if known && r.Accept("(") {
		words[0] += r.arguments()
	}
	for known && !r.Done() && !r.Is(",", ")") {
		var word string
		word, known = r.attribute(&clause)
		if word != "" {
			words = append(words, word)
		}
	}
	r.SkipTo(",", ")")
	definition := strings.Join(words, " ")
	clause.SQL += " " + definition
	if !known {
		clause.SQL = ""
	}
	// Unless it is plainly NULL, a TIMESTAMP's value depends on the session's zone and settings.
	plainlyNull := strings.Contains(definition, " NULL") && !strings.Contains(definition, " NOT NULL")
	clause.Unrepeatable = clause.Unrepeatable || clause.Type == "serial" || clause.Type == "timestamp" && !plainlyNull
	r.add(clause)
}

func (r *reader) attribute(clause *alteration.Clause) (sql string, known bool) {
	switch {
	case r.Is(attributes...):
		clause.Unrepeatable = clause.Unrepeatable || r.Is("AUTO_INCREMENT")
		return r.keyword(attributes...), true
	case r.Is("CHARACTER", "CHARSET", "COLLATE"):
		return r.encoding(), true
	case r.Accept("DEFAULT"):
		value, constant := r.defaultValue()
		clause.Unrepeatable = clause.Unrepeatable || !constant || clause.Type == "timestamp" && value != "NULL"
		if value == "" {
			return "", true
		}
		return "DEFAULT " + value, true
	case r.Accept("ON", "UPDATE"):
		value, _ := r.defaultValue()
		return "ON UPDATE " + value, value != ""
	case r.Accept("COMMENT"):
		return "COMMENT " + r.text(), true
	case r.Accept("AFTER"):
		return "AFTER " + database.Quote(r.Name()), true
	case r.Accept("SRID"):
		return "SRID " + strconv.Itoa(r.Int()), true
	case r.Accept("CHECK"):
		r.Skip()
		return "", true
	}
	return "", false
}

func (r *reader) arguments() string {
	var list []string
	for more := true; more; more = r.Accept(",") {
		if r.AtText() {
			list = append(list, r.text())
		} else {
			list = append(list, strconv.Itoa(r.Int()))
		}
	}
	r.Expect(")")
	return "(" + strings.Join(list, ",") + ")"
}

// defaultValue returns "" for an expression, which is left out, since every message has the value itself.
func (r *reader) defaultValue() (sql string, constant bool) {
	r.AcceptAny("_UTF8MB4", "_UTF8MB3", "_UTF8")
	switch word := r.Word(); {
	case r.AtText():
		return r.text(), true
	case r.Is("NULL", "TRUE", "FALSE"):
		return r.keyword(word), true
	case r.Is("X", "B"), strings.HasPrefix(word, "0X"), strings.HasPrefix(word, "0B"):
		if bytes := r.Literal().Value; bytes != "" {
			return fmt.Sprintf("0x%x", bytes), true
		}
		return "''", true
	case numberPart.MatchString(word):
		return r.number(), true
	case r.AcceptAny("CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"):
		if !r.Accept("(", ")") && r.Accept("(") {
			return "CURRENT_TIMESTAMP" + r.arguments(), false
		}
		return "CURRENT_TIMESTAMP", false
	}
	if !r.Is("(") {
		r.Skip() // MariaDB takes a function without parentheses around it
	}
	if r.Is("(") {
		r.Skip()
	}
	return "", false
}

func (r *reader) number() string {
	var digits strings.Builder
	for numberPart.MatchString(r.Word()) {
		digits.WriteString(r.keyword(r.Word()))
	}
	if !number.MatchString(digits.String()) {
		r.Fail("expected a number")
		return ""
	}
	return digits.String()
}

func (r *reader) text() string {
	if !r.AtText() {
		r.Fail("expected a string")
	}
	return "'" + escapes.Replace(r.Literal().Value) + "'"
}
