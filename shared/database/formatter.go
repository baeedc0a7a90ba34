package database

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/charset"
	"binrelay/shared/floattext"
)

// ValueError says that a column's value cannot be written. Reading again will not help.
type ValueError struct {
	Column string
	Err    error
}

func (e *ValueError) Error() string { return fmt.Sprintf("column %s: %v", e.Column, e.Err) }
func (e *ValueError) Unwrap() error { return e.Err }

type column struct {
	name   string
	format formatter
}

// formatter appends the cell for what the column's selector gave.
type formatter func(dst []byte, value *mysql.FieldValue) ([]byte, error)

func selector(def change.Column) string {
	switch def.Type {
	case "bit", "enum", "set":
		return "CAST(" + Quote(def.Name) + " AS UNSIGNED)"
	case "date", "time", "datetime", "timestamp":
		return "CONCAT(" + Quote(def.Name) + ")" // with the declared fraction digits
	default:
		return Quote(def.Name)
	}
}

func (r *Reader) newColumn(def change.Column) (c column, err error) {
	c = column{def.Name, formatExact}
	switch {
	case def.Type == "year":
		c.format = formatYear
	case def.Type == "float":
		c.format = floatFormatter(32)
	case def.Type == "double":
		c.format = floatFormatter(64)
	case def.Type == "decimal":
		c.format = formatDecimal
	case def.Type == "timestamp" && r.source.Zone != time.UTC:
		c.format = timestampFormatter(r.source.Zone)
	case def.Type == "json":
		c.format, err = r.textFormatter("utf8mb4", false)
		if r.isMySQL57() {
			c.format = mendingEscapes(c.format)
		}
	case def.Spelling() == change.Text && def.Charset != "":
		c.format, err = r.textFormatter(def.Charset, def.Type == "char")
	}
	return c, err
}

func formatExact(dst []byte, value *mysql.FieldValue) ([]byte, error) {
	return appendExact(dst, value), nil
}

// appendExact writes a value so that nothing of it is lost.
func appendExact(dst []byte, value *mysql.FieldValue) []byte {
	switch value.Type {
	case mysql.FieldValueTypeSigned:
		return strconv.AppendInt(dst, value.AsInt64(), 10)
	case mysql.FieldValueTypeUnsigned:
		return strconv.AppendUint(dst, value.AsUint64(), 10)
	case mysql.FieldValueTypeFloat:
		return strconv.AppendFloat(dst, value.AsFloat64(), 'g', -1, 64)
	default:
		return append(dst, value.AsString()...)
	}
}

func formatYear(dst []byte, value *mysql.FieldValue) ([]byte, error) {
	if value.AsUint64() == 0 {
		return append(dst, "0000"...), nil
	}
	return appendExact(dst, value), nil
}

func floatFormatter(bits int) formatter {
	return func(dst []byte, value *mysql.FieldValue) ([]byte, error) {
		return floattext.AppendJava(dst, value.AsFloat64(), bits)
	}
}

// formatDecimal leaves out the zeros of ZEROFILL.
func formatDecimal(dst []byte, value *mysql.FieldValue) ([]byte, error) {
	text := value.AsString()
	for len(text) > 1 && text[0] == '0' && text[1] != '.' {
		text = text[1:]
	}
	return append(dst, text...), nil
}

var errNoTimestamp = errors.New("the value is not a TIMESTAMP")

func isZeroDate(text []byte) bool { return bytes.HasPrefix(text, []byte("0000")) }

// splitTimestamp reads the clock of a TIMESTAMP as if it were in UTC.
func splitTimestamp(text []byte) (clock time.Time, fraction []byte, err error) {
	whole := min(len(text), len(time.DateTime))
	if clock, err = time.Parse(time.DateTime, string(text[:whole])); err != nil {
		return clock, nil, errNoTimestamp // the parser's error would quote it
	}
	return clock, text[whole:], nil
}

// Instants returns, in order, the moments at which the zone's clocks showed what clock does in
// UTC. There are two in an hour that they repeat, and none in one that they leave out.
func Instants(clock time.Time, zone *time.Location) (instants []time.Time) {
	// The offset is the one of the day before or that of the day after.
	for _, days := range []int{-1, 1} {
		_, offset := clock.AddDate(0, 0, days).In(zone).Zone()
		instant := clock.Add(-time.Duration(offset) * time.Second)
		if _, actual := instant.In(zone).Zone(); actual == offset {
			instants = append(instants, instant)
		}
	}
	return slices.CompactFunc(instants, time.Time.Equal)
}

func timestampFormatter(zone *time.Location) formatter {
	return func(dst []byte, value *mysql.FieldValue) ([]byte, error) {
		if isZeroDate(value.AsString()) {
			return append(dst, value.AsString()...), nil
		}
		instant, fraction, err := splitTimestamp(value.AsString())
		return append(instant.In(zone).AppendFormat(dst, time.DateTime), fraction...), err
	}
}

func (r *Reader) textFormatter(set string, padded bool) (formatter, error) {
	encoding, err := charset.Lookup(set)
	return func(dst []byte, value *mysql.FieldValue) ([]byte, error) {
		text, err := encoding.AppendUTF8(dst, value.AsString())
		if padded {
			text = text[:len(dst)+len(bytes.TrimRight(text[len(dst):], " "))]
		}
		if r.source.AcceptUnmapped {
			return text, nil
		}
		return text, err
	}, err
}

// missedEscapes is where MySQL 5.7 prints invalid JSON: U+001F, and the line breaks in base64.
var missedEscapes = strings.NewReplacer("\x1f", `\u001f`, "\n", `\n`)

func mendingEscapes(format formatter) formatter {
	return func(dst []byte, value *mysql.FieldValue) ([]byte, error) {
		text, err := format(dst, value)
		if document := text[len(dst):]; bytes.ContainsAny(document, "\x1f\n") {
			text = append(text[:len(dst)], missedEscapes.Replace(string(document))...)
		}
		return text, err
	}
}
