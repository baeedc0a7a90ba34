package maxwellfilter

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"binrelay/shared/rules"
)

// patternOf joins Maxwell's two patterns into one for the whole of database.table.
func patternOf(database, table string) (pattern rules.Pattern, err error) {
	parts := []string{database, table}
	for i, part := range parts {
		switch part[0] {
		case '*':
			parts[i] = ".*"
		case '/':
			if parts[i], err = wholeName(part[1 : len(part)-1]); err != nil {
				return pattern, fmt.Errorf("%s: %w; rewrite it, or list the tables", part, err)
			}
		case '"', '\'', '`':
			parts[i] = regexp.QuoteMeta(part[1 : len(part)-1])
		default:
			parts[i] = regexp.QuoteMeta(part)
		}
	}
	err = pattern.UnmarshalText([]byte(strings.Join(parts, `\.`)))
	return pattern, err
}

// wholeName takes an expression that Maxwell searches for in a name, and returns one that must match all of the name.
func wholeName(expression string) (string, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return "", err
	}
	parsed = extend(extend(parsed, syntax.OpBeginText), syntax.OpEndText)
	if hasAnchor(parsed) {
		return "", errors.New("it has a ^ or $ that is at neither end")
	}
	return "(?:" + parsed.String() + ")", nil
}

// extend makes the expression reach one end of the name: it drops the anchor of that end, or adds .* where there is none.
func extend(e *syntax.Regexp, anchor syntax.Op) *syntax.Regexp {
	switch e.Op {
	case anchor:
		return &syntax.Regexp{Op: syntax.OpEmptyMatch}
	case syntax.OpAlternate, syntax.OpCapture:
		for i := range e.Sub {
			e.Sub[i] = extend(e.Sub[i], anchor)
		}
		return e
	case syntax.OpConcat:
		end := 0
		if anchor == syntax.OpEndText {
			end = len(e.Sub) - 1
		}
		e.Sub[end] = extend(e.Sub[end], anchor)
		return e
	default:
		parts := []*syntax.Regexp{{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}, e}
		if anchor == syntax.OpEndText {
			slices.Reverse(parts)
		}
		return &syntax.Regexp{Op: syntax.OpConcat, Sub: parts}
	}
}

func hasAnchor(e *syntax.Regexp) bool {
	anchors := []syntax.Op{syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine}
	return slices.Contains(anchors, e.Op) || slices.ContainsFunc(e.Sub, hasAnchor)
}
