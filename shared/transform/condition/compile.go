package condition

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/change"
)

// truth is SQL's three-valued logic.
type truth int8

const (
	no      truth = -1
	unknown truth = 0
	yes     truth = 1
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// test judges a row. It keeps no state, so any goroutine may call it.
type test func(change.RowChange) truth

// scope finds a column of the table, and its index in the rows.
type scope func(name string) (change.Column, int)

// Compile ties the condition to a table. index gives the place in the definition of each of Columns.
// The result reports whether a row meets the condition, and needs each of those cells to be present or NULL.
func (c Condition) Compile(table *change.Definition, index func(column string) int) (func(change.RowChange) bool, error) {
	judge, err := c.root.compile(func(name string) (change.Column, int) {
		i := index(name)
		return table.Columns[i], i
	})
	if err != nil {
		return nil, err
	}
	return func(row change.RowChange) bool { return judge(row) == yes }, nil
}

func (j junction) compile(s scope) (_ test, err error) {
	parts := make([]test, len(j.parts))
	for i, part := range j.parts {
		if parts[i], err = part.compile(s); err != nil {
			return nil, err
		}
	}
	return func(row change.RowChange) truth {
		result := -j.decisive
		for _, part := range parts {
			switch part(row) {
			case j.decisive:
				return j.decisive
			case unknown:
				result = unknown
			default:
			}
		}
		return result
	}, nil
}

func (n negation) compile(s scope) (test, error) {
	inner, err := n.of.compile(s)
	return func(row change.RowChange) truth { return -inner(row) }, err
}

var errNoColumn = errors.New("it compares a value with a value; put a column's name in backticks or in no quotes")

func (n nullTest) compile(s scope) (test, error) {
	if n.subject.kind != identifier {
		return nil, errNoColumn
	}
	_, index := s(n.subject.text)
	return func(row change.RowChange) truth {
		_, state := row.At(index)
		return truthOf(state == change.Null)
	}, nil
}

// outcomes says of each operator whether it holds for less, equal and greater.
var outcomes = map[string][3]truth{
	"=": {no, yes, no}, "<=>": {no, yes, no}, "<>": {yes, no, yes}, "!=": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no}, ">": {no, no, yes}, ">=": {no, yes, yes},
}

func (c comparison) compile(s scope) (test, error) {
	order, err := s.familyOf(c.left, c.right)
	if err != nil {
		return nil, err
	}
	left, err := s.reader(c.left, c.right)
	if err != nil {
		return nil, err
	}
	right, err := s.reader(c.right, c.left)
	outcome, nullSafe := outcomes[c.operator], c.operator == "<=>"
	return func(row change.RowChange) truth {
		a, hasA := left(row)
		b, hasB := right(row)
		switch {
		case hasA && hasB:
			return outcome[1+order.compare(a, b)]
		case nullSafe:
			return truthOf(hasA == hasB)
		default:
			return unknown
		}
	}, err
}

// familyOf returns how two operands are compared. reader checks that a literal suits it.
func (s scope) familyOf(a, b operand) (*family, error) {
	switch {
	case a.kind == numberLiteral && b.kind == numberLiteral:
		return exactNumbers, nil
	case a.kind != identifier && b.kind != identifier:
		return nil, errNoColumn
	case a.kind != identifier:
		a, b = b, a
	}
	column, _ := s(a.text)
	own, err := familyOf(column)
	if err != nil || b.kind != identifier {
		return own, err
	}
	other, _ := s(b.text)
	if theirs, _ := familyOf(other); theirs != own {
		return nil, fmt.Errorf("it compares column %q (%s) with %q (%s), for which MySQL would convert one; compare columns of like types",
			column.Name, column.Type, other.Name, other.Type)
	}
	return own, nil
}

// reader gives an operand's value in a row, and false for NULL.
type reader func(change.RowChange) ([]byte, bool)

// reader prepares an operand that is compared with another.
func (s scope) reader(o, other operand) (_ reader, err error) {
	if o.kind == identifier {
		return columnReader(s(o.text)), nil
	}
	value := []byte(o.text)
	if other.kind == identifier {
		column, _ := s(other.text)
		value, err = literalFor(column, o)
	}
	return func(change.RowChange) ([]byte, bool) { return value, o.kind != nullLiteral }, err
}

func columnReader(column change.Column, index int) reader {
	convert := converterOf(column)
	return func(row change.RowChange) ([]byte, bool) {
		cell, state := row.At(index)
		if state == change.Present && convert != nil {
			cell = convert(cell)
		}
		return cell, state == change.Present
	}
}

func (m membership) compile(s scope) (test, error) {
	if m.subject.kind != identifier {
		return nil, errNoColumn
	}
	column, index := s(m.subject.text)
	order, err := familyOf(column)
	if err := cmp.Or(err, checkList(column, m.list)); err != nil {
		return nil, err
	}
	var values [][]byte
	otherwise := no
	for _, member := range m.list {
		switch value, err := literalFor(column, member); {
		case err != nil:
			return nil, err
		case member.kind == nullLiteral:
			otherwise = unknown
		default:
			values = append(values, value)
		}
	}
	slices.SortFunc(values, order.compare)
	read := columnReader(column, index)
	return func(row change.RowChange) truth {
		value, has := read(row)
		if !has {
			return unknown
		}
		if _, found := slices.BinarySearchFunc(values, value, order.compare); found {
			return yes
		}
		return otherwise
	}, nil
}

func (l likeness) compile(s scope) (test, error) {
	if l.subject.kind != identifier {
		return nil, errNoColumn
	}
	column, index := s(l.subject.text)
	order, _ := familyOf(column)
	if order != texts && order != byteStrings {
		return nil, fmt.Errorf("LIKE takes text or bytes, and column %q is %s", column.Name, column.Type)
	}
	pattern, err := compileLike(l.pattern, l.escape, order == byteStrings)
	read := columnReader(column, index)
	return func(row change.RowChange) truth {
		value, has := read(row)
		if !has {
			return unknown
		}
		return truthOf(pattern.matches(value))
	}, err
}
