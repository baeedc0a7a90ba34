package load

import (
	"database/sql"
	"strconv"
)

// Kind is what a change does, in the words of Canal's messages.
type Kind string

// The kinds of change to a row.
const (
	Insert Kind = "INSERT"
	Update Kind = "UPDATE"
	Delete Kind = "DELETE"
)

// Key names a row.
type Key struct {
	Table string
	ID    int64
}

// Row is what a key holds.
type Row struct{ Stamp, Amount int64 }

// Change is one committed change. No two are equal.
type Change struct {
	Kind Kind
	Key
	Row
}

// Unlogged is the writer of the changes that bypass the binlog.
const Unlogged = -1

// Entry is a line of the journal.
type Entry struct {
	Change
	// N rises along the changes of one key, and along those of one writer.
	N, Writer int64
}

// Truth is what MySQL holds.
type Truth struct {
	Journal []Entry // in the order of N
	Rows    map[Key]Row
	// Revisions counts each table's ALTERs.
	Revisions map[string]int64
}

// Truth reads the primary. Call it after [Workload.Stop].
func (w *Workload) Truth() (truth Truth) {
	w.tb.Helper()
	w.insist("a reading of all tables", func(s *session) (err error) {
		truth, err = s.readTruth()
		return err
	})
	return truth
}

// Latest returns the N of the table's last committed change.
func (w *Workload) Latest(table string) (n int64) {
	w.tb.Helper()
	w.insist("a reading of the journal", func(s *session) error {
		return s.each("SELECT n FROM "+journal+" WHERE tbl = '"+table+"' ORDER BY n DESC LIMIT 1", func(row cells) { n = row.number(0) })
	})
	return n
}

func (s *session) readTruth() (truth Truth, err error) {
	if truth.Revisions, err = s.revisions(); err != nil {
		return truth, err
	}
	truth.Rows = map[Key]Row{}
	for table := range truth.Revisions {
		if err := s.each("SELECT id, stamp, amount FROM "+Database+"."+table, func(row cells) {
			truth.Rows[Key{table, row.number(0)}] = Row{row.number(1), row.number(2)}
		}); err != nil {
			return truth, err
		}
	}
	err = s.each("SELECT kind, tbl, id, stamp, amount, n, writer FROM "+journal+" ORDER BY n", func(row cells) {
		change := Change{Kind(row[0].String), Key{row[1].String, row.number(2)}, Row{row.number(3), row.number(4)}}
		truth.Journal = append(truth.Journal, Entry{change, row.number(5), row.number(6)})
	})
	return truth, err
}

type cells []sql.NullString

func (c cells) number(i int) int64 {
	number, _ := strconv.ParseInt(c[i].String, 10, 64) // the columns are all bigint
	return number
}

func (s *session) each(query string, visit func(cells)) error {
	rows, err := s.conn.Run(query)
	for _, row := range rows {
		visit(row)
	}
	return err
}
