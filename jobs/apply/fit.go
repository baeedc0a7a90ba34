package apply

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// keeps finds the values that even a strict server rounds, trims or pads without an error.
// It takes a value both as the message has it and as a cell, which may be rounded already.
func (c *column) keeps(value gjson.Result, cell []byte) bool {
	switch c.Type {
	case "decimal":
		return hasAtMostPlaces(textOf(value), c.Scale)
	case "float":
		return fitsFloat(textOf(value))
	case "date":
		_, clock, _ := bytes.Cut(cell, []byte(" "))
		return len(bytes.Trim(clock, "0:.")) == 0
	case "time":
		return !bytes.Contains(cell, []byte(" ")) && hasAtMostPlaces(string(cell), c.Scale)
	case "datetime", "timestamp":
		return hasAtMostPlaces(string(cell), c.Scale)
	case "char":
		return !bytes.HasSuffix(cell, []byte(" "))
	case "varchar":
		return !bytes.HasSuffix(cell, []byte(" ")) || utf8.RuneCount(cell) <= c.Length
	case "binary":
		return len(cell) >= c.Length
	default:
		return true
	}
}

func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// hasAtMostPlaces does not count the zeros at the end.
func hasAtMostPlaces(text string, places int) bool {
	if strings.ContainsAny(text, "eE") {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(f, 'f', -1, 64)
		}
	}
	_, fraction, _ := strings.Cut(text, ".")
	return len(strings.TrimRight(fraction, "0")) <= places
}

// fitsFloat reports whether the nearest FLOAT has all of the number's digits.
func fitsFloat(text string) bool {
	exact, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return true // binding it fails
	}
	shortest, _, _ := strings.Cut(strconv.FormatFloat(exact, 'e', -1, 64), "e")
	_, fraction, _ := strings.Cut(shortest, ".")
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(exact)), 'e', len(fraction), 64), 64)
	return rounded == exact || strconv.FormatFloat(exact, 'e', -1, 32) == strconv.FormatFloat(exact, 'e', -1, 64)
}
