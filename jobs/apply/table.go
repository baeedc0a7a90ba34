package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// table joins a source table's messages, as long as they have the same columns and types, to a table of the target.
type table struct {
	*layout
	source change.TableName
	// fields and types are those of the messages. Not every format tells the types.
	fields []string
	types  string
	// definition has the source's name and the target's type for each of the columns in sent.
	definition change.Definition
	sent       []*column
	// written, key and matched index sent. matched are the columns that find a row to delete.
	written, key, matched []int
	// doubted indexes the columns of sent that are not known to have the source's type.
	doubted []int
	// byUnique says that key is a unique key, which stands in for a primary key that neither table has.
	byUnique bool
	// mayCollide says that two of the source's rows may have one key in the target.
	mayCollide bool

	// insert fails if a row has the same key and other values. count counts the rows that have given values.
	upsert, insert, replace, remove, count *template
	// compared says which of a write's arguments count takes.
	compared []int

	// checked is when its triggers were last listed. readsBack says that the account may not see them, so written rows are read back.
	checked   time.Time
	readsBack bool
}

// tableFor describes the target afresh whenever a message looks unlike the one before.
func (s *session) tableFor(ctx context.Context, m *message.Message) (*table, error) {
	sameName := func(name string, field message.Field) bool { return name == field.Name }
	if t := s.tables[cacheKey(m)]; t != nil && t.types == m.Types.Raw && slices.EqualFunc(t.fields, m.Rows[0].Data, sameName) {
		return t, nil
	}
	target, _ := s.targetOf(m.Table)
	if err := s.checkTarget(m.Table, target); err != nil {
		return nil, err
	}
	described, err := s.describe(target)
	if err != nil {
		return nil, err
	}
	t := &table{layout: described, source: m.Table, fields: m.Columns(), types: m.Types.Raw}
	if problem := s.join(t, m); problem != "" {
		return nil, fault.Permanentf("table %q cannot be written to %q at binrelay.seq %d: %s", m.Table, target, m.Seq, problem)
	}
	if slices.ContainsFunc(t.sent, func(c *column) bool { return c.Type == "timestamp" }) {
		if err := s.learnZone(ctx); err != nil {
			return nil, err
		}
	}
	s.addSource(m.Table)
	t.mayCollide = len(t.key) > 0 && (s.isMerged(m.Table) || slices.ContainsFunc(m.PrimaryKey, func(name string) bool {
		return !slices.Contains(t.key, t.definition.Index(name))
	}))
	t.prepare()
	s.tables[cacheKey(m)] = t
	return t, s.warnOfCascades(t.name)
}

// join returns what stands in the way, with the remedy, or "".
func (s *session) join(t *table, m *message.Message) string {
	if t.layout == nil {
		return "the target has no such table, or apply.user may not see it; create it as the source has it, for instance from mysqldump --no-data --skip-triggers"
	}
	if !hasName([]string{"InnoDB", "RocksDB"}, t.engine) {
		return "it is a view or its engine has no transactions, so a crash would repeat rows; use an InnoDB table"
	}
	mapping, _ := s.mappingOf(m.Table)
	types := message.Fields(m.Types)
	for i, name := range t.fields {
		if hasName(mapping.DropColumns, name) {
			continue
		}
		c := t.column(renamed(mapping, name))
		if c == nil {
			return fmt.Sprintf("it has no column %q; add it, or name it under rename_columns or drop_columns in apply.tables", renamed(mapping, name))
		}
		sourceType := message.Find(types, name, i).Str
		if problem := s.checkColumn(t, c, sourceType); problem != "" {
			return fmt.Sprintf("column %q %s", c.Name, problem)
		}
		read := c.Column
		read.Name = name
		if !c.generated {
			t.written = append(t.written, len(t.sent))
		}
		if !c.generated && !c.hasType(sourceType) && !s.settings.AcceptLossyColumns {
			t.doubted = append(t.doubted, len(t.sent))
		}
		t.definition.Columns, t.sent = append(t.definition.Columns, read), append(t.sent, c)
	}
	t.chooseKey(m)
	switch {
	case len(t.written) == 0:
		return "no column is left to write; correct drop_columns in apply.tables"
	case len(t.key) == 0 && len(m.PrimaryKey) > 0:
		return "it has no primary key made of the source's columns, so rows would be doubled; give it the source's"
	}
	return ""
}

// chooseKey takes the target's primary key if the messages have its columns, or else a unique key that could be one.
func (t *table) chooseKey(m *message.Message) {
	sentOf := func(names []string) (key []int) {
		for _, name := range names {
			key = append(key, slices.Index(t.sent, t.column(name)))
		}
		if slices.Contains(key, -1) {
			return nil
		}
		return key
	}
	t.key = sentOf(t.primary)
	for _, candidate := range t.candidates {
		if t.key == nil && len(m.PrimaryKey) == 0 {
			t.key = sentOf(candidate)
			t.byUnique = t.key != nil
		}
	}
}

// displayWidth differs between servers, and changes no value.
var displayWidth = regexp.MustCompile(`(int|year)\(\d+\)`)

func (c *column) hasType(fullType string) bool {
	return displayWidth.ReplaceAllString(fullType, "$1") == displayWidth.ReplaceAllString(c.FullType, "$1")
}

// checkColumn compares a column with the source's type, which is "" if the message does not tell.
func (s *session) checkColumn(t *table, c *column, sourceType string) (problem string) {
	labels := labelsOf(sourceType)
	switch {
	case s.messages.Lossy(c.Column) != nil && !s.settings.AcceptLossyColumns:
		return "can hold values that these messages cannot carry; use messages.format canal with values: strings, or set apply.accept_lossy_columns: true"
	case sourceType == "" || c.hasType(sourceType):
	case s.pipeline.Messages.Values != config.TypedValues && labels != nil &&
		(!strings.HasPrefix(sourceType, c.Type+"(") || !slices.Equal(labels, c.Labels[:min(len(labels), len(c.Labels))])):
		return "does not begin with the source's labels, whose numbers the messages carry; give it the source's type"
	default:
		s.log.Warn("a column's type is not the source's, so the target converts its values",
			"table", t.name.String(), "column", c.Name, "source", sourceType, "target", c.FullType)
	}
	return ""
}

func (s *session) warnOfCascades(name change.TableName) error {
	rules, err := s.conn.query("SELECT constraint_name FROM information_schema.referential_constraints WHERE constraint_schema = ? AND table_name = ? "+
		"AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL'))", name.Database, name.Table)
	for _, rule := range rules {
		s.log.Warn("what a foreign key's cascade does at the source has no messages, and does not reach the target", "table", name.String(), "constraint", rule[0])
	}
	return err
}
