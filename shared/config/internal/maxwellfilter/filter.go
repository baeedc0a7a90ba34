// Package maxwellfilter turns Maxwell's filter into the tables to capture.
package maxwellfilter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"binrelay/shared/rules"
)

const (
	// name is a regular expression in slashes, a name in quotes, a star or a bare name.
	name       = `(/(?:\\.|[^/\\])*/|"[^"]*"|'[^']*'|` + "`[^`]*`" + `|\*|[\w\x{a0}-\x{10ffff}-]+)`
	everything = `.*\..*`
)

var ruleForm = regexp.MustCompile(`^(?i:(include|exclude|blacklist))\s*:\s*` + name + `\s*\.\s*` + name + `\s*(\.?),?\s*`)

// Read takes a list such as "exclude: *.*, include: shop./^order/", in which the last rule that matches decides.
func Read(filter string) (rules.Tables, error) {
	var tables rules.Tables
	var blacklist rules.Patterns
	for rest := strings.TrimSpace(filter); rest != ""; {
		parts := ruleForm.FindStringSubmatch(rest)
		if parts == nil {
			return tables, fmt.Errorf("cannot read it from %.40q on; write rules such as exclude: *.*, include: shop.orders, without quotes around the list", rest)
		}
		if parts[4] != "" {
			return tables, errors.New("a rule on a column's value has no exact counterpart; take it out, and filter the rows with where under transforms")
		}
		pattern, err := patternOf(parts[2], parts[3])
		if err != nil {
			return tables, err
		}
		switch strings.ToLower(parts[1]) {
		case "include":
			tables = include(tables, pattern)
		case "exclude":
			tables = exclude(tables, pattern)
		default:
			blacklist = append(blacklist, pattern)
		}
		rest = rest[len(parts[0]):]
	}
	for _, pattern := range blacklist { // no later rule includes such a table again
		tables = exclude(tables, pattern)
	}
	if tables.Include != nil && len(tables.Include) == 0 {
		return tables, errors.New("it excludes every table; add a rule such as include: shop.*")
	}
	return tables, nil
}

// include uses an override only where the plain lists cannot say the same.
func include(t rules.Tables, pattern rules.Pattern) rules.Tables {
	switch {
	case pattern.String() == everything:
		return rules.Tables{}
	case len(t.Exclude)+len(t.Overrides) > 0:
		t.Overrides = append(t.Overrides, rules.Override{Include: rules.Patterns{pattern}})
	case t.Include != nil:
		t.Include = append(t.Include, pattern)
	}
	return t
}

func exclude(t rules.Tables, pattern rules.Pattern) rules.Tables {
	switch {
	case pattern.String() == everything:
		return rules.Tables{Include: rules.Patterns{}}
	case len(t.Overrides) > 0:
		t.Overrides = append(t.Overrides, rules.Override{Exclude: rules.Patterns{pattern}})
	case t.Include == nil || len(t.Include) > 0:
		t.Exclude = append(t.Exclude, pattern)
	}
	return t
}

// WithoutDatabase leaves out a database, whatever the filter says of it.
func WithoutDatabase(t rules.Tables, database string) rules.Tables {
	var pattern rules.Pattern
	_ = pattern.UnmarshalText([]byte(regexp.QuoteMeta(strings.ToValidUTF8(database, "")) + `\..*`)) // quoted text always compiles
	return exclude(t, pattern)
}
