// Package oracle holds what MySQL says changed against what messages
// say changed. MySQL's side comes from reading every table after every
// statement, so it owes nothing to any binlog decoder.
//
// A row that came and went between two readings is unknown to it. Messages about
// such a row pass if they cancel out.
package oracle

import (
	"errors"
	"fmt"
	"maps"
	"strconv"

	"binrelay/tests/rig"
)

// What a check can find. A garbled value shows as the loss of the true one.
var (
	ErrLost      = errors.New("lost or garbled")
	ErrSurplus   = errors.New("repeated or never committed")
	ErrReordered = errors.New("out of order")
	ErrMalformed = errors.New("malformed")
)

// Ledger is the committed changes of a run of statements.
type Ledger struct {
	source   Source
	format   Format
	rows     bag // at the last reading
	added    bag
	removed  bag
	unlogged bag // rows that no row event added: there at the start, or made by DDL
}

// NewLedger starts from the rows that the server holds now. The source must be a
// connection that writes nothing, so that it sees only what is committed.
func NewLedger(source Source) (*Ledger, error) { return NewLedgerFor(source, Canal) }

// NewLedgerFor is NewLedger for any format. For Maxwell and Debezium the connection's zone must be UTC.
func NewLedgerFor(source Source, format Format) (*Ledger, error) {
	rows, err := snapshot(source, format)
	if err != nil {
		return nil, err
	}
	return &Ledger{source: source, format: format, rows: rows, added: bag{}, removed: bag{}, unlogged: maps.Clone(rows)}, nil
}

// ObserveWrite reads the tables again. Messages must tell of every difference.
func (l *Ledger) ObserveWrite() error {
	rows, err := snapshot(l.source, l.format)
	if err != nil {
		return err
	}
	l.added.addSurplus(rows, l.rows)
	l.removed.addSurplus(l.rows, rows)
	l.rows = rows
	return nil
}

// ObserveDDL reads the tables again after a statement that changes rows without
// logging them, such as ALTER or TRUNCATE.
func (l *Ledger) ObserveDDL() error {
	rows, err := snapshot(l.source, l.format)
	if err != nil {
		return err
	}
	l.unlogged.addSurplus(rows, l.rows)
	l.rows = rows
	return nil
}

// Empty reports whether no write has added a row, so that a check would prove little.
func (l *Ledger) Empty() bool { return len(l.added) == 0 }

// Check returns nil if the records tell of every change once and in order. The
// records of a partition must be in offset order. DDL messages are not judged.
func (l *Ledger) Check(records []rig.Record) error {
	sent, err := l.replay(records)
	if err != nil {
		return err
	}
	if err := missing("added", l.added, sent.added); err != nil {
		return err
	}
	if err := missing("removed", l.removed, sent.removed); err != nil {
		return err
	}
	for _, row := range append(sent.added.sorted(), sent.removed.sorted()...) {
		if sent.added[row]-sent.removed[row] != l.added[row]-l.removed[row] {
			return fmt.Errorf("%w: %s", ErrSurplus, row)
		}
	}
	return sent.disorder
}

// CheckNothingInvented is the check for a relay that stopped early: changes may be
// missing, but each row that was sent must be one that MySQL added or removed.
func (l *Ledger) CheckNothingInvented(records []rig.Record) error {
	sent, err := l.replay(records)
	if err != nil {
		return err
	}
	for _, row := range append(sent.added.sorted(), sent.removed.sorted()...) {
		if l.added[row] == 0 && l.removed[row] == 0 {
			return fmt.Errorf("%w: %s", ErrSurplus, row)
		}
	}
	return nil
}

func missing(verb string, committed, sent bag) error {
	for _, row := range committed.sorted() {
		if sent[row] < committed[row] {
			return fmt.Errorf("%w: no message says that this row was %s: %s", ErrLost, verb, sent.contrast(row))
		}
	}
	return nil
}

// account is what a run of records says.
type account struct {
	added    bag
	removed  bag
	disorder error // the first sign of a wrong order
}

// partition is what a consumer of one partition has seen.
type partition struct {
	held bag
	seq  uint64
}

func (l *Ledger) replay(records []rig.Record) (account, error) {
	sent := account{added: bag{}, removed: bag{}}
	partitions := map[string]*partition{}
	for _, record := range records {
		name := fmt.Sprintf("%s[%d]", record.Topic, record.Partition)
		changes, err := l.format.changes(record.Value)
		seq, seqErr := strconv.ParseUint(record.Headers["binrelay.seq"], 10, 64)
		if err := errors.Join(err, seqErr); err != nil {
			return account{}, fmt.Errorf("%w: %s at offset %d: %w", ErrMalformed, name, record.Offset, err)
		}
		if partitions[name] == nil {
			partitions[name] = &partition{held: bag{}}
		}
		if err := partitions[name].consume(seq, changes, l.unlogged); err != nil && sent.disorder == nil {
			sent.disorder = fmt.Errorf("%w: %s at offset %d: %w", ErrReordered, name, record.Offset, err)
		}
		for _, c := range changes {
			if c.added {
				sent.added[c.row]++
			} else {
				sent.removed[c.row]++
			}
		}
	}
	return sent, nil
}

func (p *partition) consume(seq uint64, changes []change, unlogged bag) error {
	for _, c := range changes {
		if c.added {
			p.held[c.row]++
			continue
		}
		p.held[c.row]--
		if p.held[c.row]+unlogged[c.row] < 0 {
			return fmt.Errorf("removes a row that this partition has not added: %s", c.row)
		}
	}
	if seq < p.seq {
		return fmt.Errorf("binrelay.seq falls from %d to %d", p.seq, seq)
	}
	p.seq = seq
	return nil
}
