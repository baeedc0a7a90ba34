package database

import (
	"errors"
	"strconv"
	"strings"

	"binrelay/shared/change"
)

// query is what follows a SELECT's table. Values go into it only as arguments.
type query struct {
	text      strings.Builder
	arguments []any
}

var errKeyLength = errors.New("a key does not have the columns of the table's key")

func (q *query) write(text string) { q.text.WriteString(text) }

// separate writes what goes before item i of a list.
func (q *query) separate(i int, first, other string) {
	if i == 0 {
		q.write(first)
	} else {
		q.write(other)
	}
}

func (q *query) compare(part keyPart, operator string, value []byte, set string) error {
	sql, argument, err := part.bind(value, set)
	q.write(part.operand() + operator + sql)
	q.arguments = append(q.arguments, argument)
	return err
}

// after writes out a > x OR a = x AND b > y. For (a, b) > (x, y) the servers would not use the index.
func (q *query) after(key []keyPart, cursor Cursor) (err error) {
	if cursor != nil && len(cursor) != len(key) {
		return errKeyLength
	}
	for last := range cursor {
		q.separate(last, " WHERE ", " OR ")
		for i, part := range key[:last] {
			err = errors.Join(err, q.compare(part, " = ", cursor[i], part.Charset))
			q.write(" AND ")
		}
		err = errors.Join(err, q.beyond(key[last], cursor[last]))
	}
	return err
}

func (q *query) beyond(part keyPart, value []byte) error {
	switch {
	case part.Spelling() == change.Enum:
		return q.laterLabels(part, value)
	case part.descending:
		return q.compare(part, " < ", value, part.Charset)
	default:
		return q.compare(part, " > ", value, part.Charset)
	}
}

// laterLabels lists them, since an index on an ENUM serves only equality.
func (q *query) laterLabels(part keyPart, value []byte) error {
	current, err := strconv.Atoi(string(value))
	if err != nil {
		return &ValueError{part.Name, errBadKey}
	}
	var later []string
	for number := range len(part.Labels) + 1 {
		if number != current && number < current == part.descending {
			later = append(later, strconv.Itoa(number))
		}
	}
	if len(later) == 0 {
		q.write("FALSE")
	} else {
		q.write(part.operand() + " IN (" + strings.Join(later, ", ") + ")")
	}
	return nil
}

func (q *query) orderBy(key []keyPart) {
	for i, part := range key {
		q.separate(i, " ORDER BY ", ", ")
		q.write(part.sortedBy())
		if part.descending {
			q.write(" DESC")
		}
	}
}

func (q *query) among(parts []keyPart, keys [][][]byte) error {
	for k, key := range keys {
		if len(key) != len(parts) {
			return errKeyLength
		}
		q.separate(k, " WHERE ", " OR ")
		for i, part := range parts {
			q.separate(i, "", " AND ")
			if err := q.equalsCell(part, key[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *query) equalsCell(part keyPart, cell []byte) error {
	readings, err := part.readings(cell)
	q.write("(FALSE")
	for _, reading := range readings {
		q.write(" OR ")
		err = errors.Join(err, q.compare(part, " = ", reading, "utf8mb4"))
	}
	q.write(")")
	return err
}
