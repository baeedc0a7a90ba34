package snapshot

import (
	"hash/maphash"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format"
	"binrelay/shared/transform"
	"binrelay/shared/transform/transforms"
)

// fingerprint stands for all the values of a row, as they are read back from a message. It is never stored.
type fingerprint [2]uint64

var seeds = [len(fingerprint{})]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// printer makes the fingerprints of one table's rows. It is not safe for concurrent use.
type printer struct {
	table      change.Table
	transforms transform.Chain
	// lossy has, for each sent column whose values the format alters, a function that alters them likewise.
	lossy []func([]byte) ([]byte, change.State)
	// one is the batch in which a row goes through the transforms.
	one change.Batch
}

func newPrinter(pipeline config.Pipeline, table change.Table) (p *printer, err error) {
	p = &printer{table: table, one: change.Batch{Catalog: change.Entries{}}}
	messages := format.NewReader(pipeline.Messages)
	for _, column := range table.Definition.Sent().Columns {
		p.lossy = append(p.lossy, messages.Lossy(column))
	}
	if table.Definition.Treatment != nil {
		p.transforms, err = transforms.Open(pipeline, nil)
	}
	return p, err
}

// reads reports whether rows of the definition have the printer's columns.
func (p *printer) reads(definition *change.Definition) bool {
	return slices.EqualFunc(definition.Columns, p.table.Definition.Columns, func(a, b change.Column) bool { return a.Type == b.Type })
}

// ofRow takes a row as MySQL has it. It fails if the row lacks a column.
func (p *printer) ofRow(row change.Row) (fingerprint, bool) {
	if len(p.transforms) == 0 {
		return p.sum(row, true)
	}
	p.one.Cells.Truncate(0)
	p.one.Cells.AppendCells(row, 0, len(p.table.Definition.Columns))
	p.one.Tables, p.one.Changes = append(p.one.Tables[:0], p.table), append(p.one.Changes[:0], change.Change{Kind: change.Insert})
	sent, err := p.transforms.Apply(&p.one)
	if err != nil { // the leader meets the same error, and reports it
		return fingerprint{}, false
	}
	row, _ = sent.Images(sent.Changes[0])
	return p.sum(row, true)
}

// ofMessage takes a row that was read from the topic. It fails if the row lacks a column.
func (p *printer) ofMessage(row change.Row) (fingerprint, bool) { return p.sum(row, false) }

func (p *printer) sum(row change.Row, alters bool) (f fingerprint, whole bool) {
	for column, alter := range p.lossy {
		text, state := row.At(column)
		if alters && alter != nil && state == change.Present {
			text, state = alter(text)
		}
		if state == change.Absent {
			return f, false
		}
		for i, seed := range seeds {
			f[i] = maphash.Comparable(seed, [3]uint64{f[i], maphash.Bytes(seed, text), uint64(state)})
		}
	}
	return f, true
}
