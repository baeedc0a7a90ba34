// Package rules decides which tables are captured, and with which topic, key
// and columns.
package rules

import (
	"fmt"
	"regexp"
	"slices"

	"binrelay/shared/change"
)

// Pattern is a regular expression that must match the whole of "database.table".
type Pattern struct {
	text  string
	whole *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) error {
	// Compiled alone first, so that "a)|(b" cannot slip out of the anchors.
	_, err := regexp.Compile(string(text))
	if err == nil {
		p.whole, err = regexp.Compile(`(?s)^(?:` + string(text) + `)$`)
	}
	if err != nil {
		return fmt.Errorf(`%w; write a regular expression for the whole name, such as 'shop\..*'`, err)
	}
	p.text = string(text)
	return nil
}

// MarshalText returns the pattern as it was written.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

func (p Pattern) String() string { return p.text }

// Patterns matches a table if any of its members does.
type Patterns []Pattern

func (ps Patterns) match(name change.TableName) bool { return ps.Match(name.String()) }

// Match reports whether any pattern matches the whole of a table's or a topic's name.
func (ps Patterns) Match(text string) bool { return ps.Index(text) >= 0 }

// Index returns the first pattern that matches, or -1.
func (ps Patterns) Index(text string) int {
	return slices.IndexFunc(ps, func(p Pattern) bool { return p.whole.MatchString(text) })
}
