package encode

import (
	"context"
	"fmt"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
	"binrelay/shared/format/partition"
)

// destination is a table of the batch. Its format and placer are unset until it has a row.
type destination struct {
	change.Table
	format format.Table
	placer partition.Placer
	// placers has one for each goroutine that has encoded a share with the table's rows.
	placers [mostShares]partition.Placer
	// described is the format again, if that has schemas.
	described message.Described
	// primary indexes the columns of the primary key.
	primary []int
	// overhead estimates what a row's message adds to its cells.
	overhead int
	// events takes the place of the format in a branch of an outbox.
	events *eventColumns
}

// appendPlainKey appends the key as headers, notices and errors have it.
func (d *destination) appendPlainKey(dst []byte, row *change.RowChange) []byte {
	if d.described != nil {
		return d.described.AppendPlainKey(dst, row)
	}
	return d.format.AppendKey(dst, row)
}

// mostKnown bounds the overhead of all known tables, of which each takes about ten times that in memory.
const mostKnown = 8 << 20

// knownTables keeps prepared tables for later batches.
type knownTables struct {
	byName   map[change.TableName]*destination
	overhead int
	// term is that of the last batch.
	term uint64
}

func (k *knownTables) forgetAll() {
	for name := range k.byName {
		k.forget(name)
	}
}

func (k *knownTables) add(d *destination) {
	k.forget(d.Name)
	if k.overhead > mostKnown {
		k.forgetAll()
	}
	k.byName[d.Name] = d
	k.overhead += d.overhead
}

// forget also unprepares the table, since the batch in hand may hold many more than are known.
func (k *knownTables) forget(name change.TableName) {
	if old := k.byName[name]; old != nil {
		k.overhead -= old.overhead
		old.format, old.described, old.placer, old.placers = nil, nil, partition.Placer{}, [mostShares]partition.Placer{}
		delete(k.byName, name)
	}
}

func (e *Encoder) prepareTables() error {
	// While the relay was stopped, someone may have deleted a subject whose schema this instance still knows.
	if e.format.Prepare != nil && e.known.term != e.batch.Mark.Term {
		e.known.forgetAll()
	}
	e.known.term = e.batch.Mark.Term
	clear(e.destinations)
	e.destinations = e.destinations[:0]
	for _, table := range e.batch.Tables {
		if hash := table.Placement.Hash; hash != "" && partition.Check(hash) != nil {
			return fault.Permanentf("table %q is pinned to the hash %q, which this release lacks; upgrade binrelay", table.Name, hash)
		}
		if table.Gone {
			e.known.forget(table.Name)
		}
		e.destinations = append(e.destinations, &destination{Table: table})
	}
	return nil
}

func placesAlike(a, b change.Pin) bool {
	return a.Topic == b.Topic && a.Hash == b.Hash && a.Partitions == b.Partitions && a.KeyFrom == b.KeyFrom && slices.Equal(a.Key, b.Key)
}

func (e *Encoder) prepare(ctx context.Context, d *destination) (err error) {
	if old := e.known.byName[d.Name]; old != nil && old.Definition.Equal(d.Definition) && placesAlike(old.Placement.Pin, d.Placement.Pin) {
		d.format, d.described, d.placer, d.primary, d.overhead = old.format, old.described, old.placer, old.primary, old.overhead
		d.placers = old.placers
		e.known.add(d)
		return nil
	}
	if err := e.checkErasable(d); err != nil {
		return err
	}
	d.overhead = d.Definition.Overhead()
	d.primary, _ = column.Indexes(d.Definition, d.Definition.PrimaryKey) // NewTable refuses a key that is not among the columns
	if d.placer, err = partition.New(d.Name, d.Placement.Pin, d.Definition); err == nil {
		d.format, err = e.format.NewTable(d.Table)
	}
	if err != nil {
		return fault.Permanentf("table %q does not fit its pin: %w", d.Name, err)
	}
	d.described, _ = d.format.(message.Described)
	if e.format.Prepare != nil {
		if err := e.format.Prepare(ctx, d.format); err != nil {
			return fmt.Errorf("prepare table %q: %w", d.Name, err)
		}
	}
	e.known.add(d)
	return nil
}

// copyFor returns a prepared table for one goroutine. The copy stays prepared if the table is forgotten.
func (e *Encoder) copyFor(ctx context.Context, lane int, d *destination) (_ *destination, err error) {
	if d.format == nil {
		if err := e.prepare(ctx, d); err != nil {
			return nil, err
		}
	}
	if d.placers[lane].Partition == nil {
		d.placers[lane], err = partition.New(d.Name, d.Placement.Pin, d.Definition)
	}
	own := *d
	own.placer = d.placers[lane]
	return &own, err
}
