package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// addRows adds all of a message's rows to the batch or the tangle, or none.
func (s *session) addRows(ctx context.Context, c *cursor, m *message.Message) error {
	if len(m.Rows) == 0 {
		return nil
	}
	if err := s.checkJournaled(m); err != nil {
		return err
	}
	t, err := s.tableFor(ctx, m)
	if err == nil {
		err = s.watchTriggers(t)
	}
	if err != nil {
		return err
	}
	if unique := s.view.Snapshots[m.Table].Unique; m.Snapshot && len(unique) > 0 && len(t.key) == 0 {
		return fault.Permanentf("the snapshot of table %q goes by its unique key (%s), which %q lacks, so rows would be doubled; give it the source's key",
			m.Table, strings.Join(unique, ", "), t.name)
	}
	tangled := s.tangle.isOpen() || len(m.Rows) > 1
	edits, err := s.editsOf(t, m, tangled)
	if err != nil {
		return fault.Permanentf("a row of table %q at binrelay.seq %d cannot be written to %q: %w", m.Table, m.Seq, t.name, err)
	}
	if s.applied(m.Table) == 0 {
		s.pending.reach(tableNote(begunNote, m.Table), 0)
	}
	if !tangled {
		s.pending.addEdits(t.name, edits)
		return nil
	}
	if !s.tangle.isOpen() {
		s.tangle = tangle{table: t, end: m.Seq, from: map[*cursor]int64{}}
	}
	for _, e := range edits {
		e.partition = c.Number
		s.tangle.edits = append(s.tangle.edits, e)
	}
	return nil
}

func (s *session) editsOf(t *table, m *message.Message, tangled bool) ([]edit, error) {
	rows, err := m.Images(&t.definition)
	if err != nil {
		return nil, fmt.Errorf("%w; give the column the source's type", err)
	}
	editOf := func(statement *template, row change.Row) edit {
		e, columns := edit{removes: statement == t.remove}, t.written
		if e.removes {
			columns = t.matched
		}
		var bindErr error
		e.write, bindErr = s.bindRow(t, columns, row)
		e.template, e.seq, err = statement, m.Seq, cmp.Or(err, bindErr)
		if e.removes {
			e.invalid = 0
		} else if t.readsBack {
			e.readBack = t
		}
		if tangled || t.readsBack {
			e.identity = t.identityOf(row)
		}
		return e
	}
	var edits []edit
	for i, row := range rows {
		if m.Kind == change.Delete {
			edits = append(edits, editOf(t.remove, row.Row))
			continue
		}
		put := editOf(s.putFor(t, m), row.Row)
		switch {
		case m.Kind != change.Update:
		case len(t.key) == 0 || slices.ContainsFunc(t.key, row.Changed):
			edits = append(edits, editOf(t.remove, row.Before))
		case tangled && t.hasUnique:
			put.vacate = editOf(t.remove, row.Row).write
		}
		edits, err = append(edits, put), cmp.Or(err, t.checkKept(m.Rows[i], row.Row))
	}
	return edits, err
}

// putFor chooses the statement that writes the message's rows.
func (s *session) putFor(t *table, m *message.Message) *template {
	switch {
	// After a loss, a snapshot's row may meet stale ones.
	case s.settings.Conflicts == config.ReplaceConflict, m.Snapshot && s.settings.AcceptLostMessages && (t.hasUnique || t.mayCollide):
		return t.replace
	// A repair's row may meet a stale one that has its unique value, and whose own repair follows.
	case t.hasUnique && !t.mayCollide && s.view.Repairs[m.Table].Covers(m.Seq):
		return t.replace
	case m.Kind == change.Insert && t.mayCollide:
		return t.insert
	// Only a snapshot that is read by a key repeats rows. Otherwise the target's key may not be unique in the source.
	case m.Kind == change.Insert && t.byUnique && (!m.Snapshot || s.view.Snapshots[m.Table].Keyless):
		return t.insert
	default:
		return t.upsert
	}
}

// checkKept refuses a row that the target would store with other values.
func (t *table) checkKept(formatted message.Row, row change.Row) error {
	for _, i := range t.doubted {
		c := t.sent[i]
		if cell, state := row.At(i); state == change.Present && !c.keeps(message.Find(formatted.Data, t.definition.Columns[i].Name, i), cell) {
			return fmt.Errorf("column %q (%s) would round, trim or pad a value; give it the source's type, or set apply.accept_lossy_columns: true", c.Name, c.FullType)
		}
	}
	return nil
}

func (s *session) bindRow(t *table, columns []int, row change.Row) (write, error) {
	const argumentOverhead = 16
	w := write{arguments: make([]any, len(columns))}
	for n, i := range columns {
		text, state := row.At(i)
		var err error
		switch w.bytes += argumentOverhead + len(text); state {
		case change.Present:
			w.arguments[n], err = s.bind(t.sent[i], text)
		case change.Absent:
			err = errors.New("is not in the message; the source must log whole rows")
		case change.Null:
		}
		if err != nil {
			return w, fmt.Errorf("column %q %w", t.sent[i].Name, err)
		}
		if t.sent[i].Type == "enum" && string(text) == "0" {
			w.invalid++
		}
	}
	return w, nil
}

var errNoNumber = errors.New("is given something that is not one of its numbers; give it the source's type")

// bind makes a cell a statement's argument, of a type that the target need not convert.
func (s *session) bind(c *column, text []byte) (argument any, err error) {
	switch spelling := c.Spelling(); {
	case c.Type == "timestamp":
		return inUTC(string(text), s.zone, s.settings.RepeatedHour)
	case spelling == change.Text:
		return text, nil
	case spelling == change.Bytes:
		return mysql.TypedBytes{Type: mysql.MYSQL_TYPE_LONG_BLOB, Bytes: text}, nil
	case spelling == change.Decimal:
		argument = mysql.TypedBytes{Type: mysql.MYSQL_TYPE_NEWDECIMAL, Bytes: text}
		_, err = strconv.ParseFloat(string(text), 64) // the server would take any text for 0
	case c.Type == "float":
		argument, err = strconv.ParseFloat(string(text), 32)
	case c.Type == "double":
		argument, err = strconv.ParseFloat(string(text), 64)
	default:
		if argument, err = strconv.ParseInt(string(text), 10, 64); err != nil {
			argument, err = strconv.ParseUint(string(text), 10, 64)
		}
	}
	if err != nil {
		return nil, errNoNumber
	}
	return argument, nil
}
