package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
)

// Source is a pipeline's server, and how the pipeline writes what it reads there.
type Source struct {
	Server Server
	// Zone is the one in which TIMESTAMP is written.
	Zone *time.Location
	// AcceptUnmapped writes a '?' for a stored code that Unicode lacks. Otherwise that is an error.
	AcceptUnmapped bool
}

// Reader is a session that reads rows without locking them. Text reaches it in
// each column's own character set.
type Reader struct {
	*Conn
	source Source
}

// patience is the least that a query may stay silent. It may have to sort, or wait
// for DDL, behind a proxy that hides whether the server is at work.
const patience = 2 * time.Minute

// Open starts a session that lasts until it is closed or ctx ends.
func (s Source) Open(ctx context.Context) (*Reader, error) {
	s.Server.Timeout = max(s.Server.Timeout, patience)
	conn, err := s.Server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range []string{
		"SET character_set_results = NULL, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES'",
		"SET SESSION TRANSACTION READ ONLY",
	} {
		if _, err := conn.Execute(statement); err != nil {
			conn.Close()
			return nil, s.Server.Explain(err)
		}
	}
	return &Reader{conn, s}, nil
}

// Table reads one table by one definition. It does not notice DDL that leaves its queries valid.
type Table struct {
	conn    *Conn
	columns []column
	key     []keyPart
	// selection is a SELECT up to its WHERE.
	selection string
	// treatment is the definition's, and may be nil.
	treatment change.Treatment
}

// Table prepares to read the definition's columns, which may be fewer than the table has.
func (r *Reader) Table(name change.TableName, definition *change.Definition) (*Table, error) {
	t := &Table{conn: r.Conn, columns: make([]column, len(definition.Columns)), treatment: definition.Treatment}
	selectors := make([]string, len(t.columns))
	for i, def := range definition.Columns {
		var err error
		if t.columns[i], err = r.newColumn(def); err != nil {
			return nil, &ValueError{def.Name, err}
		}
		selectors[i] = selector(def)
	}
	t.selection = "SELECT " + strings.Join(selectors, ", ") + " FROM " + QuoteTable(name)
	var err error
	t.key, err = r.keyParts(name, definition)
	return t, err
}

// Limit bounds a chunk. Zero is no bound.
type Limit struct {
	Rows int
	// Bytes ends the chunk with the row that reaches it. The server still sends
	// all of Rows, so ask for fewer next time.
	Bytes int
}

// Chunk tells what a read has appended.
type Chunk struct {
	Rows int
	// Last is where the next chunk goes on.
	Last Cursor
	// Admitted is the cursor of the last row that the definition's Treatment admits, if it has one and there is such a row.
	Admitted Cursor
	// End says that the table has no further rows.
	End bool
}

// Chunk appends the rows that follow the cursor, in the order of the table's
// Key. A nil cursor stands before the first row.
func (t *Table) Chunk(after Cursor, limit Limit, cells *change.Cells) (Chunk, error) {
	if len(t.key) == 0 {
		return Chunk{}, ErrNoKey
	}
	var q query
	if err := q.after(t.key, after); err != nil {
		return Chunk{}, err
	}
	q.orderBy(t.key)
	chunk, start, cut := Chunk{Last: make(Cursor, len(t.key))}, len(cells.Text), false
	err := t.run(&q, limit.Rows, func(row []mysql.FieldValue) error {
		if cut = limit.Bytes > 0 && len(cells.Text)-start >= limit.Bytes; cut {
			return nil
		}
		chunk.Rows++
		for i, part := range t.key {
			chunk.Last[i] = appendExact(chunk.Last[i][:0], &row[part.index])
		}
		first := cells.Len()
		err := t.appendRow(cells, row)
		if err == nil && t.treatment != nil && t.treatment.Admits(cells.Row(first)) {
			chunk.Admitted = chunk.Last.copyTo(chunk.Admitted)
		}
		return err
	})
	if chunk.Rows == 0 {
		chunk.Last = after
	}
	chunk.End = !cut && (limit.Rows == 0 || chunk.Rows < limit.Rows)
	return chunk, err
}

// Each visits every row, in one pass and in no order. It needs no key. A row is valid during its visit.
func (t *Table) Each(visit func(change.Row) error) error {
	var cells change.Cells
	return t.run(&query{}, 0, func(row []mysql.FieldValue) error {
		cells.Truncate(0)
		if err := t.appendRow(&cells, row); err != nil {
			return err
		}
		return visit(cells.Row(0))
	})
}

// Find appends the rows that have the keys, in no order, and counts them. A
// key has a cell's text for each column of the table's Key. The server compares
// by collation, so a row's key may be written unlike the one that found it.
func (t *Table) Find(keys [][][]byte, cells *change.Cells) (rows int, err error) {
	const keysAtOnce = 200
	if len(t.key) == 0 {
		return 0, ErrNoKey
	}
	for ; len(keys) > 0 && err == nil; keys = keys[min(keysAtOnce, len(keys)):] {
		var q query
		if err = q.among(t.key, keys[:min(keysAtOnce, len(keys))]); err == nil {
			err = t.run(&q, 0, func(row []mysql.FieldValue) error { rows++; return t.appendRow(cells, row) })
		}
	}
	return rows, err
}

// run uses the binary protocol, which alone gives all the digits of a FLOAT.
// An error of visit ends the session, since the rest of the result is still on its way.
func (t *Table) run(q *query, rows int, visit func([]mysql.FieldValue) error) error {
	if rows == 0 {
		rows = math.MaxInt
	}
	statement, err := t.conn.Prepare(fmt.Sprintf("%s%s LIMIT %d", t.selection, q.text.String(), rows))
	if err != nil {
		return err
	}
	var stopped error
	err = statement.ExecuteSelectStreaming(new(mysql.Result), func(row []mysql.FieldValue) error {
		stopped = visit(row)
		return stopped
	}, nil, q.arguments...)
	if stopped != nil {
		t.conn.hangUp()
		return stopped
	}
	return cmp.Or(t.withoutValues(err), statement.Close())
}

var quotedValues = regexp.MustCompile(`(?s)'.*'`)

// withoutValues takes out what the server quotes, if the table has transforms: a key of the query may be hidden.
func (t *Table) withoutValues(err error) error {
	var refusal *mysql.MyError
	if t.treatment != nil && errors.As(err, &refusal) {
		refusal.Message = quotedValues.ReplaceAllString(refusal.Message, "'...'")
	}
	return err
}

func (t *Table) appendRow(cells *change.Cells, row []mysql.FieldValue) error {
	for i := range t.columns {
		if row[i].Type == mysql.FieldValueTypeNull {
			cells.Close(change.Null)
			continue
		}
		text, err := t.columns[i].format(cells.Text, &row[i])
		if err != nil {
			return &ValueError{t.columns[i].name, err}
		}
		cells.Text = text
		cells.Close(change.Present)
	}
	return nil
}
