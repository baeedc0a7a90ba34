package doctor

import (
	"regexp"
	"strings"
)

// generatedColumn is one that the server computes. reads names the columns in its expression.
type generatedColumn struct {
	name  string
	reads []string
}

var (
	quotedName = regexp.MustCompile("`(?:[^`]|``)+`")
	// The period of a system-versioned table is spelled alike, but has no expression in brackets.
	generatedLine = regexp.MustCompile(`(?m)^  (` + quotedName.String() + `) .*? GENERATED ALWAYS AS (\(.*)$`)
)

// generatedIn reads the answer to SHOW CREATE TABLE.
func generatedIn(create string) (columns []generatedColumn) {
	unquote := func(quoted string) string { return strings.ReplaceAll(quoted[1:len(quoted)-1], "``", "`") }
	for _, match := range generatedLine.FindAllStringSubmatch(create, -1) {
		column := generatedColumn{name: unquote(match[1])}
		for _, quoted := range quotedName.FindAllString(match[2], -1) {
			column.reads = append(column.reads, unquote(quoted))
		}
		columns = append(columns, column)
	}
	return columns
}
