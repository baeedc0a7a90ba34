// Package canallist turns Canal's lists of patterns into rules.
package canallist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"binrelay/shared/rules"
)

// Reading is a way to understand a list.
type Reading bool

const (
	// Meant forgives spaces around items, and keeps a separator that stands in brackets.
	Meant Reading = false
	// Literal is Canal's own. It passes over an item that makes no sense, which matched nothing there.
	Literal Reading = true
)

// Slips names what makes the two readings of a list differ.
func Slips(list string) []string {
	var slips []string
	items := Meant.split(list, separators)
	if slices.ContainsFunc(items, func(item string) bool { return item != strings.TrimSpace(item) && strings.TrimSpace(item) != "" }) {
		slips = append(slips, "spaces around an item")
	}
	if slices.ContainsFunc(items, func(item string) bool { return strings.ContainsAny(item, ",;") }) {
		slips = append(slips, "a comma inside brackets")
	}
	return slips
}

const separators = ",;，；"

// split cuts at each of the characters, and keeps spaces and empty parts.
func (r Reading) split(text, at string) []string {
	var parts []string
	depth, start, escaped, inClass := 0, 0, false, false
	for i, c := range text {
		switch {
		case r == Literal:
		case escaped, c == '\\':
			escaped = !escaped
			continue
		case inClass || c == '[':
			inClass = c != ']'
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		}
		if depth <= 0 && !inClass && strings.ContainsRune(at, c) {
			parts, start = append(parts, text[start:i]), i+len(string(c))
		}
	}
	return append(parts, text[start:])
}

func (r Reading) trim(text string) string {
	if r == Literal {
		return text
	}
	return strings.TrimSpace(text)
}

// each reads the items of a list.
func each[T any](r Reading, list string, read func(item string) (T, error)) ([]T, error) {
	var values []T
	for _, item := range r.split(list, separators) {
		if item = r.trim(item); item == "" {
			continue
		}
		if value, err := read(item); err == nil {
			values = append(values, value)
		} else if r == Meant {
			return nil, fmt.Errorf("item %#q: %w", item, err)
		}
	}
	return values, nil
}

// cutLast divides an item at its last colon.
func (r Reading) cutLast(item string) (before, after string, found bool) {
	parts := r.split(item, ":")
	if len(parts) == 1 {
		return item, "", false
	}
	return r.trim(strings.Join(parts[:len(parts)-1], ":")), r.trim(parts[len(parts)-1]), true
}

// isRegexp is the test by which Canal tells a pattern from a name, in the lists of canal.mq.
func isRegexp(text string) bool { return strings.ContainsAny(text, `*?+|(){}[]\$^`) }

func nameOrRegexp(text string) (rules.Patterns, error) {
	if !isRegexp(text) {
		text = regexp.QuoteMeta(text)
	}
	pattern, err := compile(text)
	return rules.Patterns{pattern}, err
}

var lookaround = regexp.MustCompile(`\(\?<?[=!]`)

func compile(text string) (pattern rules.Pattern, err error) {
	if err = pattern.UnmarshalText([]byte("(?i)" + text)); err != nil && lookaround.MatchString(text) {
		err = fmt.Errorf("%s is not supported; exclude tables in canal.instance.filter.black.regex, or put an item for them first", lookaround.FindString(text))
	}
	return pattern, err
}
