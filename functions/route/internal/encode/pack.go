package encode

import "binrelay/shared/change"

// packs gathers the rows of one source event by partition.
type packs struct {
	to *destination
	// open indexes the partitions that may have rows waiting.
	open        []int32
	byPartition []pack
}

// pack is the rows for one message.
type pack struct {
	kind change.Kind
	rows []change.RowChange
	seqs []uint64
}

func (p *packs) reset() {
	for _, partition := range p.open {
		p.byPartition[partition].empty()
	}
	p.open = p.open[:0]
}

func (p *pack) empty() {
	clear(p.rows) // they point into the batch
	p.rows, p.seqs = p.rows[:0], p.seqs[:0]
}

func (e *Encoder) pack(to *destination, partition int32, kind change.Kind, row change.RowChange) error {
	e.packs.to = to
	for len(e.packs.byPartition) <= int(partition) {
		e.packs.byPartition = append(e.packs.byPartition, pack{})
	}
	p := &e.packs.byPartition[partition]
	switch {
	case len(p.rows) == 0:
		e.packs.open = append(e.packs.open, partition)
	case p.kind != kind: // an update that moved its key
		if err := e.encodePack(partition, *p); err != nil {
			return err
		}
		p.empty()
	}
	p.kind, p.rows, p.seqs = kind, append(p.rows, row), append(p.seqs, e.seq)
	return nil
}

func (e *Encoder) flushPacks() error {
	for _, partition := range e.packs.open {
		if err := e.encodePack(partition, e.packs.byPartition[partition]); err != nil {
			return err
		}
	}
	e.packs.reset()
	return nil
}

// mostPackOverhead keeps a great many rows with long names or labels from being built as one message.
const mostPackOverhead = 64 << 20

// encodePack writes one message under its first row's number, or several if one is too large.
func (e *Encoder) encodePack(partition int32, p pack) error {
	to := e.packs.to
	e.stamp.Kind = p.kind
	if len(p.rows) > 1 && len(p.rows)*to.overhead > mostPackOverhead {
		return e.encodeHalves(partition, p)
	}
	size := e.measure(to, p.rows)
	m := e.out.begin(to.Placement.Topic, partition, p.seqs[0])
	if e.fits(to, size) {
		e.out.text = to.format.AppendRows(e.out.text, &e.stamp, p.rows)
		size = e.out.size(m)
	}
	if e.fits(to, size) {
		e.out.add(m)
		return nil
	}
	if len(p.rows) == 1 {
		return e.oversized(to, m, keyOf(to, &p.rows[0]), size)
	}
	e.out.discard(m)
	return e.encodeHalves(partition, p)
}

func (e *Encoder) encodeHalves(partition int32, p pack) error {
	half := len(p.rows) / 2
	if err := e.encodePack(partition, pack{p.kind, p.rows[:half], p.seqs[:half]}); err != nil {
		return err
	}
	return e.encodePack(partition, pack{p.kind, p.rows[half:], p.seqs[half:]})
}
