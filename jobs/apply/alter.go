package apply

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/alteration"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/format/message"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

var columnActions = []alteration.Action{alteration.AddColumn, alteration.ChangeColumn, alteration.DropColumn, alteration.SetDefault}

// clausesFor leaves out the clauses on columns that do not reach the target.
func (s *session) clausesFor(source change.TableName, clauses []alteration.Clause) (kept []alteration.Clause, err error) {
	mapping, _ := s.mappingOf(source)
	isSent := func(name string) bool {
		sent, _ := s.pipeline.Topics.For(source).Project(&change.Definition{Columns: []change.Column{{Name: name}}})
		transformed := treat.Subject{Entries: s.pipeline.Transforms.For(source)}
		return len(sent.Columns) > 0 && transformed.HidingOf(name).Action != rules.Drop
	}
	arrives := func(name string) bool { return isSent(name) && !hasName(mapping.DropColumns, name) }
	for _, c := range clauses {
		switch {
		case !slices.Contains(columnActions, c.Action):
		case !isSent(c.Name), !arrives(c.Name) && !arrives(c.NewName): // a withheld column stays so under a new name
			continue
		case arrives(c.Name) != arrives(c.NewName), renamed(mapping, c.Name) != c.Name, renamed(mapping, c.NewName) != c.NewName:
			return nil, obstacle(fmt.Sprintf("the settings rename or drop column %q", c.Name))
		case c.SQL == "":
			return nil, obstacle(fmt.Sprintf("column %q is generated, or has a type or an attribute that is not known", c.Name))
		}
		kept = append(kept, c)
	}
	return kept, nil
}

func (s *session) alter(m *message.Message, table *layout, clauses []alteration.Clause) error {
	// The note has a digest of the table before the ALTER. If the table differs from that after a crash, the ALTER was done.
	begun := fmt.Sprintf("%d ", m.Seq)
	note := fmt.Sprintf("%s%.16x", begun, sha256.Sum256(fmt.Append(nil, table.columns, table.indexes, table.primary)))
	if earlier := s.stored.altering[m.Table]; strings.HasPrefix(earlier, begun) && earlier != note {
		return nil
	}
	clauses, err := s.clausesFor(m.Table, clauses)
	if err != nil {
		return err
	}
	var parts []string
	for _, c := range clauses {
		due, err := s.isDue(table, c, clauses)
		if err == nil && due {
			err = s.checkClause(m.Table, table, c)
			parts = append(parts, clauseSQL(c))
		}
		if err != nil {
			return err
		}
	}
	if len(parts) == 0 {
		return nil
	}
	if err := s.checkNotOutdated(m, table.name); err != nil {
		return err
	}
	if err := s.storeTable(m.Table, s.applied(m.Table), note); err != nil {
		return err
	}
	err = s.conn.run("ALTER TABLE " + database.QuoteTable(table.name) + " " + strings.Join(parts, ", "))
	if refusedWith(err) != 0 {
		// Otherwise any repair of the table would pass for this ALTER.
		if err := s.storeTable(m.Table, s.applied(m.Table), ""); err != nil {
			return err
		}
	}
	return err
}

func clauseSQL(c alteration.Clause) string {
	if c.Action == alteration.AddColumn || c.Action == alteration.AddIndex {
		return "ADD " + c.SQL
	}
	return c.SQL
}

// isDue is false for a clause whose effect the table has already, as when it was made from a later definition.
func (s *session) isDue(table *layout, c alteration.Clause, all []alteration.Clause) (bool, error) {
	freedBy := func(actions ...alteration.Action) bool {
		return slices.ContainsFunc(all, func(other alteration.Clause) bool {
			return slices.Contains(actions, other.Action) && strings.EqualFold(other.Name, c.Name)
		})
	}
	switch c.Action {
	case alteration.AddColumn:
		return table.column(c.Name) == nil || freedBy(alteration.DropColumn, alteration.ChangeColumn), nil
	case alteration.ChangeColumn, alteration.SetDefault:
		// A column that the table lacks may be withheld. If it is not, the next row stops the applier.
		return table.column(c.Name) != nil || slices.ContainsFunc(all, func(other alteration.Clause) bool {
			return other.Action != c.Action && other.Action != alteration.DropColumn && strings.EqualFold(other.NewName, c.Name)
		}), nil
	case alteration.DropColumn:
		return table.column(c.Name) != nil, nil
	case alteration.AddIndex:
		return !hasName(table.indexes, c.Name) || freedBy(alteration.DropIndex, alteration.RenameIndex, alteration.DropConstraint), nil
	case alteration.DropIndex, alteration.RenameIndex:
		return hasName(table.indexes, c.Name), nil
	case alteration.DropConstraint:
		found, err := s.rowsOn(table.name, "constraint_name FROM information_schema.table_constraints"+whereTable)
		return slices.ContainsFunc(found, func(row []string) bool { return strings.EqualFold(row[2], c.Name) }), err
	default:
		return true, nil
	}
}

// checkClause refuses a clause that would give the target's rows other values than the source's got.
func (s *session) checkClause(source change.TableName, table *layout, c alteration.Clause) error {
	takesAway := c.Action == alteration.DropColumn || c.Action == alteration.DropIndex || c.Name != c.NewName
	if takesAway && s.isMerged(source) {
		return errMerged
	}
	old := table.column(c.Name)
	shifts := c.Action == alteration.ChangeColumn && c.Type != "" && old != nil && (c.Type == "timestamp") != (old.Type == "timestamp")
	if !shifts && (c.Action != alteration.AddColumn || !c.Unrepeatable) {
		return nil
	}
	rows, err := s.conn.query("SELECT 1 FROM " + database.QuoteTable(table.name) + " LIMIT 1")
	if err == nil && len(rows) > 0 {
		return obstacle(fmt.Sprintf("the values that existing rows got in column %q depend on the source's session or clock, "+
			"and `binrelay snapshot` must send them", c.Name))
	}
	return err
}
