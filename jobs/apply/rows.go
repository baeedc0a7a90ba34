package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// queue adds all of a message's rows to the batch, or none.
func (s *session) queue(ctx context.Context, m *message.Message, value []byte) error {
	if len(m.Rows) == 0 {
		return nil
	}
	t, err := s.tableFor(ctx, m, value)
	if err != nil {
		return err
	}
	writes, err := s.writesOf(t, m)
	if err != nil {
		return fault.Permanentf("a row of table %q at binrelay.seq %d cannot be written to %q: %w", m.Table, m.Seq, t.name, err)
	}
	s.pending.add(t.name, writes)
	return nil
}

func (s *session) writesOf(t *table, m *message.Message) ([]write, error) {
	rows, err := m.Images(&t.definition)
	if err != nil {
		return nil, fmt.Errorf("%w; give the column the source's type", err)
	}
	// A snapshot's row may meet stale ones, and a packed row may overtake the one that frees its unique value.
	put := t.upsert
	if m.Snapshot && t.hasUnique || s.pipeline.Messages.Pack || s.settings.Conflicts == config.ReplaceConflict {
		put = t.replace
	}
	var writes []write
	add := func(statement *template, columns []int, row change.Row) {
		w, bindErr := s.bindRow(t, columns, row)
		if w.template, w.seq = statement, m.Seq; statement == t.remove {
			w.invalid = 0
		}
		if writes = append(writes, w); err == nil {
			err = bindErr
		}
	}
	for _, row := range rows {
		if m.Kind == change.Delete {
			add(t.remove, t.matched, row.Row)
			continue
		}
		if m.Kind == change.Update && (len(t.key) == 0 || slices.ContainsFunc(t.key, row.Changed)) {
			add(t.remove, t.matched, row.Before)
		}
		add(put, t.written, row.Row)
	}
	return writes, err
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
