package route

import (
	"bytes"

	"binrelay/shared/change"
)

// header is one that a message has beside those of every message, unless it is zero.
type header struct {
	key   string
	value []byte
}

// encodeUpdate writes the row in hand. If its key changed it may become a
// delete and an insert, since each partition must tell a true story by itself.
func (e *Encoder) encodeUpdate(to *destination) error {
	update, commit := e.row[0], e.stamp.Commit
	moves := to.placer.MovesKey(&e.row[0])
	var newKey, oldKey header
	if e.format.NewKeyHeader != "" {
		e.keys[0] = to.format.AppendKey(e.keys[0][:0], &e.row[0])
		e.row[0] = change.RowChange{Row: update.Before}
		e.keys[1] = to.format.AppendKey(e.keys[1][:0], &e.row[0])
		if e.row[0] = update; !bytes.Equal(e.keys[0], e.keys[1]) {
			moves, newKey, oldKey = true, header{e.format.NewKeyHeader, e.keys[0]}, header{e.format.OldKeyHeader, e.keys[1]}
		}
	}
	if !moves {
		return e.encodeRow(to, change.Update, header{})
	}
	e.row[0], e.stamp.Commit = change.RowChange{Row: update.Before}, false
	if err := e.encodeRow(to, change.Delete, newKey); err != nil {
		return err
	}
	e.row[0], e.stamp.Commit = update, commit
	return e.encodeRow(to, change.Insert, oldKey)
}

// encodeRow writes the row in hand as a change of the kind.
func (e *Encoder) encodeRow(to *destination, kind change.Kind, extra header) error {
	e.seq++
	row := &e.row[0]
	e.stamp.Kind, e.stamp.Seq = kind, e.seq
	partition := to.placer.Partition(&e.stamp, row)
	var err error
	switch {
	case e.omitted > 0:
		err = e.omittedRow(to, partition, to.format.AppendKey(nil, row))
	case e.settings.Pack:
		err = e.pack(to, partition, kind, *row)
	default:
		m := e.beginKeyed(to, partition)
		if e.out.text = to.format.AppendRows(e.out.text, &e.stamp, e.row[:]); e.fits(to, m) {
			e.out.add(m)
			e.out.addHeader(extra)
		} else {
			err = e.oversized(to, m, e.out.key(m))
		}
	}
	if err == nil && kind == change.Delete && e.format.Tombstones {
		e.encodeTombstone(to, partition, extra)
	}
	return err
}

func (e *Encoder) encodeTombstone(to *destination, partition int32, extra header) {
	e.seq++
	m := e.beginKeyed(to, partition)
	if e.out.key(m) == nil { // it would erase nothing
		e.out.discard(m)
		e.seq--
		return
	}
	e.out.addTombstone(m)
	e.out.addHeader(extra)
}

func (e *Encoder) beginKeyed(to *destination, partition int32) message {
	m := e.out.begin(to.Placement.Topic, partition, e.seq)
	e.out.text = to.format.AppendKey(e.out.text, &e.row[0])
	m.valueStart = len(e.out.text)
	return m
}
