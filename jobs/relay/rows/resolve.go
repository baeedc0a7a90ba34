package rows

import (
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/change"
)

// Resolve gives the definition by which the table's rows are decoded, or an
// error that says what differs or is missing. tracked may be nil.
//
// Without full metadata it only checks tracked. With it the table map wins,
// and tracked adds what a map cannot say about the columns on which both
// agree. If they agree on everything, the result is tracked itself.
func (m *TableMap) Resolve(tracked *change.Definition) (*change.Definition, error) {
	switch {
	case m.unreadable != nil:
		return nil, fmt.Errorf("read table map: %w", m.unreadable)
	case m.named:
		return m.merge(tracked)
	case tracked == nil:
		return nil, errors.New("no definition is known, and the binlog names columns only with binlog_row_metadata=FULL")
	}
	if err := m.check(tracked); err != nil {
		return nil, err
	}
	return tracked, nil
}

func (m *TableMap) merge(tracked *change.Definition) (*change.Definition, error) {
	if tracked == nil {
		tracked = &change.Definition{}
	}
	visible := m.fewestVisible(tracked)
	for visible < len(m.columns) && tracked.Index(m.columns[visible].name) >= 0 {
		visible++ // a user's column, whatever its name suggests
	}
	def := &change.Definition{Columns: make([]change.Column, visible)}
	allAgree := true
	for i := range def.Columns {
		c := &m.columns[i]
		if j := trackedIndex(tracked, i, c.name); j >= 0 && m.agrees(c, tracked.Columns[j]) {
			def.Columns[i] = tracked.Columns[j]
			def.Columns[i].Name = c.name
			continue
		}
		var err error
		if def.Columns[i], err = m.describe(c); err != nil {
			return nil, fmt.Errorf("column %s matches no known definition, and %w", c.name, err)
		}
		allAgree = false
	}
	sameNames := slices.EqualFunc(def.Columns, tracked.Columns, func(a, b change.Column) bool { return a.Name == b.Name })
	// For want of a primary key the server logs a unique one in its place, so
	// a logged key does not contradict a definition that has none.
	if !sameNames || len(tracked.PrimaryKey) > 0 {
		def.PrimaryKey = m.keyNames(visible)
	}
	if allAgree && sameNames && slices.Equal(def.PrimaryKey, tracked.PrimaryKey) {
		return tracked, nil
	}
	return def, nil
}

func (m *TableMap) keyNames(visible int) []string {
	var names []string
	for _, i := range m.key {
		if i < visible {
			names = append(names, m.columns[i].name)
		}
	}
	return names
}

// trackedIndex spares a search when a column is where it is expected.
func trackedIndex(tracked *change.Definition, expected int, name string) int {
	if expected < len(tracked.Columns) && tracked.Columns[expected].Name == name {
		return expected
	}
	return tracked.Index(name)
}

func (m *TableMap) agrees(c *column, tracked change.Column) bool {
	if m.checkColumn(c, tracked) != nil {
		return false
	}
	if c.labels == nil {
		return true
	}
	labels, err := c.labelsInUTF8(tracked.Charset)
	if err != nil {
		return len(c.labels) == len(tracked.Labels)
	}
	return slices.Equal(labels, tracked.Labels)
}
