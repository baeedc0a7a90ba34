// Package condition is the subset of SQL's WHERE that filters rows.
//
// It gives MySQL's answer, with text compared as by the collation utf8mb4_0900_bin. It refuses
// every comparison for which MySQL would first convert or round a value.
package condition

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits of a condition.
const (
	maxBytes = 16 << 10
	// maxDepth bounds the nesting of parentheses and NOT.
	maxDepth = 32
)

// Condition is a parsed condition that is not yet tied to a table. The zero value is none.
type Condition struct {
	text    string
	root    node
	columns []string
}

// UnmarshalText parses the condition. An error quotes no value, since that may be one to hide.
func (c *Condition) UnmarshalText(text []byte) error {
	switch {
	case len(text) > maxBytes:
		return fmt.Errorf("has %d bytes, and a condition may have %d; shorten it", len(text), maxBytes)
	case !utf8.Valid(text):
		return errNotUTF8
	}
	p := newParser(string(text))
	root := p.whole()
	if p.err != nil {
		return p.err
	}
	*c = Condition{string(text), root, p.columns}
	return nil
}

// MarshalText returns the condition as it was written.
func (c Condition) MarshalText() ([]byte, error) { return []byte(c.text), nil }

func (c Condition) String() string { return c.text }

// IsZero reports whether there is no condition.
func (c Condition) IsZero() bool { return c.root == nil }

// IsTrue reports whether the condition is the one word TRUE.
func (c Condition) IsTrue() bool { return strings.EqualFold(strings.TrimSpace(c.text), "TRUE") }

// Columns names each column that the condition reads, once. The caller must not change the list.
func (c Condition) Columns() []string { return c.columns }

// Canonical is the same for two conditions that differ only in spacing, in the case of
// keywords, or in how they name the same columns. name gives a column's one name.
func (c Condition) Canonical(name func(column string) string) string {
	var out strings.Builder
	for p := newParser(c.text); p.token.kind != end; p.advance() {
		t := p.token
		if t.kind == identifier {
			t.text = name(t.text)
		}
		fmt.Fprintf(&out, "%d%q", t.kind, t.text)
	}
	return out.String()
}

// node is a part of a condition: an interval, or one of the types below.
type node interface {
	compile(scope) (test, error)
}

type (
	// junction is AND, which one false part decides, or OR, which one true part decides.
	junction struct {
		decisive truth
		parts    []node
	}
	negation   struct{ of node }
	comparison struct {
		operator    string
		left, right operand
	}
	membership struct {
		subject operand
		list    []operand
	}
	nullTest struct{ subject operand }
	likeness struct {
		subject operand
		pattern string
		escape  rune
	}
)

// operand is a column, or a literal with its value.
type operand struct {
	kind tokenKind
	text string
}

func (p *parser) noteColumn(name string) {
	if !slices.ContainsFunc(p.columns, func(other string) bool { return strings.EqualFold(name, other) }) {
		p.columns = append(p.columns, name)
	}
}
