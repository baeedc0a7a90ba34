package condition_test

import (
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/transform/condition"
	"binrelay/tests/assert"
)

// MySQL judges the answers in tests/transforms. These tests are of what is refused.

var table = &change.Definition{Columns: []change.Column{
	{Name: "n", Type: "int"}, {Name: "s", Type: "varchar"}, {Name: "y", Type: "year"}, {Name: "d", Type: "date"}, {Name: "t", Type: "time"},
	{Name: "e", Type: "enum", Labels: []string{"paid"}}, {Name: "j", Type: "json", FullType: "json"}, {Name: "f", Type: "float", FullType: "float(5,2)"},
}}

func compile(text string) (func(change.RowChange) bool, error) {
	var c condition.Condition
	if err := c.UnmarshalText([]byte(text)); err != nil {
		return nil, err
	}
	return c.Compile(table, func(name string) int { return max(0, table.Index(name)) })
}

func TestWhatMySQLWouldAnswerOtherwiseIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		"n = '1'":                 "a number without quotes",
		"n IN (1, 'secret')":      "a number without quotes",
		"s = 1":                   "text in quotes",
		"s":                       "text in quotes",
		"s = n":                   "compare columns of like types",
		"y = 25":                  "a year from 1901",
		"d = '2025-02-30'":        "a valid date",
		"d > 20250101":            "a valid date",
		"t < '900:00:00'":         "at most 838 hours",
		"t = '09:00:00.5'":        "0 digits after the point",
		"t IN ('09:00:00', NULL)": "a time such as",
		"e = 1":                   "text in quotes",
		"e = 'Paid'":              "exactly as the table has it",
		"j = 'secret'":            "only with IS NULL",
		"f > 1":                   "only with IS NULL",
		"n LIKE '1%'":             "LIKE takes text or bytes",
		`s LIKE 'secret\\'`:       "ends in its escape character",
		`"s" = 'secret'`:          "a value with a value",
		"n = 1e3":                 "at character 5: write a number",
		"n + 1 > 2":               "at character 3: expected AND, OR or the end",
		"n = 1 -- comment":        "at character 7",
		"n = 1 || n = 2":          `"|" is not allowed`,
		"n = 1; DROP TABLE t":     `";" is not allowed`,
		"LOWER(s) = 'secret'":     "functions are not allowed",
		"n IN (SELECT 1)":         "only values",
		"n IN ()":                 "expected a column or a value",
		"s = 'secret":             "the quote is not closed",
		"s = 'secret' 'adjacent'": "expected AND, OR or the end",
		"n IS TRUE":               "expected NULL",
		"(n = 1":                  "expected )",
	} {
		_, err := compile(text)
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
			continue
		}
		assert.Contains(t, err.Error(), words)
	}
}

func TestTheLimitOfDepthIsExact(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("(", depth) + "n" + strings.Repeat(")", depth) }
	_, err := compile(nested(32))
	assert.NoError(t, err)
	for _, depth := range []int{33, 8000} {
		_, err = compile(nested(depth))
		assert.Contains(t, err.Error(), "nested 32 deep")
	}
}

// A condition that compiles must agree with its negation on a row without NULL, unless it has a NULL of its own.
func FuzzCondition(f *testing.F) {
	for _, seed := range []string{"n BETWEEN -1 AND .5 OR NOT s LIKE '%a_' ESCAPE '!'", "d >= '2025-01-01' AND t <> '01:00:00'", "`e` IN ('paid', \"x\")"} {
		f.Add(seed)
	}
	cells := &change.Cells{}
	for _, text := range []string{"1", "abc", "2000", "2025-01-01", "01:00:00", "1", "{}", "1.0"} {
		cells.Text = append(cells.Text, text...)
		cells.Close(change.Present)
	}
	f.Fuzz(func(t *testing.T, text string) {
		meets, err := compile(text)
		fails, negatedErr := compile("NOT (" + text + ")")
		row := change.RowChange{Row: cells.Row(0)}
		if err == nil && negatedErr == nil && meets(row) == fails(row) && !strings.Contains(strings.ToUpper(text), "NULL") {
			t.Errorf("%q and its negation are both %t", text, meets(row))
		}
	})
}
