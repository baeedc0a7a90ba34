package condition

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/change"
)

// family is a group of types whose values can be compared with each other.
type family struct {
	// compare returns -1, 0 or 1.
	compare func(a, b []byte) int
	// accepts reports whether a literal is one of the family's values, which takes describes.
	accepts func(operand) bool
	takes   string
}

var (
	exactNumbers = &family{compareDecimals, isNumber, "a number without quotes"}
	floats       = &family{compareFloats, isNumber, "a number without quotes"}
	years        = &family{compareDecimals, isYear, "0 or a year from 1901 to 2155, without quotes"}
	texts        = &family{bytes.Compare, func(o operand) bool { return o.kind == textLiteral }, "text in quotes"}
	byteStrings  = &family{bytes.Compare, func(o operand) bool { return o.kind != numberLiteral }, "text in quotes, or bytes such as x'00ff'"}
	moments      = &family{compareMoments, isMoment, "a valid date such as '2025-01-31' or '2025-01-31 23:59:59.5'"}
	durations    = &family{compareDurations, isDuration, "a time such as '08:30:00', of at most 838 hours"}
)

func familyOf(column change.Column) (*family, error) {
	switch column.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "bit":
		return exactNumbers, nil
	case "year":
		return years, nil
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		return texts, nil
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return byteStrings, nil
	case "date", "datetime", "timestamp":
		return moments, nil
	case "time":
		return durations, nil
	case "float", "double":
		// MySQL rounds before it compares a FLOAT(M,D).
		if !strings.Contains(column.FullType, "(") {
			return floats, nil
		}
	}
	return nil, fmt.Errorf("column %q is %s, which can be tested only with IS NULL", column.Name, column.FullType)
}

// literalFor returns a literal's value, if it suits the column. The column must have a family.
func literalFor(column change.Column, literal operand) ([]byte, error) {
	order, _ := familyOf(column)
	// Beside a NULL, MySQL's IN and BETWEEN compare times as text.
	if literal.kind == nullLiteral && order != durations {
		return nil, nil
	}
	if !order.accepts(literal) {
		return nil, fmt.Errorf("column %q is %s, so compare it with %s", column.Name, column.Type, order.takes)
	}
	// MySQL rounds such a time to the column's precision, or does not, depending on the operator.
	if _, fraction, _ := strings.Cut(literal.text, "."); order == durations && len(strings.TrimRight(fraction, "0")) > column.Scale {
		return nil, fmt.Errorf("column %q has %d digits after the point, so compare it with a time that has no more", column.Name, column.Scale)
	}
	// MySQL's usual collations would find such a label, and the condition never would.
	nearly := func(label string) bool { return strings.EqualFold(label, strings.TrimRight(literal.text, " ")) }
	if i := slices.IndexFunc(column.Labels, nearly); i >= 0 && !slices.Contains(column.Labels, literal.text) {
		return nil, fmt.Errorf("case and spaces count, so write label %d of column %q exactly as the table has it", i+1, column.Name)
	}
	return []byte(literal.text), nil
}

// converterOf returns what turns a column's cells into values of its family, or nil if they are that already.
func converterOf(column change.Column) func(cell []byte) []byte {
	switch column.Type {
	case "enum", "set":
		return func(cell []byte) []byte { return column.AppendLabels(nil, cell) }
	case "float": // MySQL widens it, so the FLOAT 0.1 is more than the number 0.1
		return func(cell []byte) []byte {
			narrow, _ := strconv.ParseFloat(string(cell), 32) // the decoder wrote it
			return strconv.AppendFloat(nil, narrow, 'g', -1, 64)
		}
	default:
		return nil
	}
}

func isNumber(o operand) bool { return o.kind == numberLiteral }

// isYear refuses the numbers that MySQL may take for a year of two digits.
func isYear(o operand) bool {
	year, err := strconv.Atoi(o.text)
	return isNumber(o) && err == nil && (year == 0 || 1901 <= year && year <= 2155)
}

var (
	momentForm   = regexp.MustCompile(`^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?$`)
	durationForm = regexp.MustCompile(`^-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d{1,6})?$`)
)

func isMoment(o operand) bool {
	if o.kind != textLiteral || !momentForm.MatchString(o.text) {
		return false
	}
	moment, err := time.Parse(time.DateTime[:min(len(o.text), len(time.DateTime))], o.text)
	return err == nil && moment.Year() > 0
}

func isDuration(o operand) bool {
	const longest = 839*time.Hour - time.Second
	return o.kind == textLiteral && durationForm.MatchString(o.text) && durationOf([]byte(o.text)).Abs() <= longest
}

// compareDecimals goes by the digits, so it is exact at any size.
func compareDecimals(a, b []byte) int {
	signA, wholeA, fractionA := splitDecimal(a)
	signB, wholeB, fractionB := splitDecimal(b)
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	if len(wholeA) != len(wholeB) {
		return signA * cmp.Compare(len(wholeA), len(wholeB))
	}
	return signA * cmp.Or(bytes.Compare(wholeA, wholeB), bytes.Compare(fractionA, fractionB))
}

// splitDecimal leaves out the zeros that do not count. The sign of zero is 0.
func splitDecimal(number []byte) (sign int, whole, fraction []byte) {
	sign, whole = 1, number
	if len(whole) > 0 && whole[0] == '-' {
		sign, whole = -1, whole[1:]
	}
	if point := bytes.IndexByte(whole, '.'); point >= 0 {
		whole, fraction = whole[:point], bytes.TrimRight(whole[point+1:], "0")
	}
	whole = bytes.TrimLeft(whole, "0")
	if len(whole)+len(fraction) == 0 {
		sign = 0
	}
	return sign, whole, fraction
}

func compareFloats(a, b []byte) int {
	x, _ := strconv.ParseFloat(string(a), 64) // the lexer or the decoder has checked both
	y, _ := strconv.ParseFloat(string(b), 64)
	return cmp.Compare(x, y)
}

// compareMoments takes a missing time or fraction for zeros. Dates such as 2025-00-00 sort as in MySQL.
func compareMoments(a, b []byte) int {
	const zero = "0000-00-00 00:00:00.000000"
	x := [len(zero)]byte([]byte(zero))
	y := x
	copy(x[:], a)
	copy(y[:], b)
	return bytes.Compare(x[:], y[:])
}

func compareDurations(a, b []byte) int { return cmp.Compare(durationOf(a), durationOf(b)) }

// durationOf reads a TIME such as -838:59:58.5.
func durationOf(text []byte) time.Duration {
	withHours := strings.Replace(string(text), ":", "h", 1)
	duration, _ := time.ParseDuration(strings.Replace(withHours, ":", "m", 1) + "s") // the form is checked
	return duration
}
