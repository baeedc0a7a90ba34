package encode

import (
	"bytes"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// header is one that a message has beside those of every message, unless it is zero.
type header struct {
	key   string
	value []byte
}

// encodeUpdate writes the row in hand. If its key changed it may become a
// delete and an insert, so that a consumer of one partition sees each key's whole life.
func (e *Encoder) encodeUpdate(to *destination) error {
	update, commit := e.row[0], e.stamp.Commit
	moves, newKey, oldKey := e.movesKey(to)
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

// movesKey reports whether the update in hand becomes a delete and an insert, and returns their headers.
func (e *Encoder) movesKey(to *destination) (moves bool, newKey, oldKey header) {
	update := e.row[0]
	moves = to.placer.MovesKey(&e.row[0]) || e.changesMessageKey(to)
	if e.format.NewKeyHeader == "" || len(to.primary) > 0 && !slices.ContainsFunc(to.primary, e.row[0].Changed) {
		return moves, header{}, header{}
	}
	e.keys[0] = to.appendPlainKey(e.keys[0][:0], &e.row[0])
	e.row[0] = change.RowChange{Row: update.Before}
	e.keys[1] = to.appendPlainKey(e.keys[1][:0], &e.row[0])
	e.row[0] = update
	if bytes.Equal(e.keys[0], e.keys[1]) {
		return moves, header{}, header{}
	}
	return true, header{e.format.NewKeyHeader, e.keys[0]}, header{e.format.OldKeyHeader, e.keys[1]}
}

// countNumbers returns how many sequence numbers a row's change will take.
func (e *Encoder) countNumbers(to *destination, c change.Change) (count uint64) {
	if c.Kind == change.Insert {
		return 1
	}
	e.row[0].Row, e.row[0].Before = e.batch.Images(c)
	if c.Kind == change.Update {
		if moves, _, _ := e.movesKey(to); !moves {
			return 1
		}
		e.row[0], count = change.RowChange{Row: e.row[0].Before}, 1
	}
	if e.erases(to) {
		if e.keys[0] = to.format.AppendKey(e.keys[0][:0], &e.row[0]); len(e.keys[0]) > 0 {
			count++
		}
	}
	return count + 1
}

// encodeRow writes the row in hand as a change of the kind.
func (e *Encoder) encodeRow(to *destination, kind change.Kind, extra header) error {
	e.seq++
	e.countRow(to)
	row := &e.row[0]
	e.stamp.Kind, e.stamp.Seq = kind, e.seq
	partition := to.placer.Partition(&e.stamp, row)
	var err error
	switch {
	case e.omitted > 0:
		err = e.refuse(to, e.out.begin(to.Placement.Topic, partition, e.seq), keyOf(to, row), e.omitted, "functions.max_body")
	case e.settings.Pack:
		err = e.pack(to, partition, kind, *row)
	default:
		err = e.encodeAlone(to, partition, extra)
	}
	if err == nil && kind == change.Delete && e.erases(to) {
		return e.encodeTombstone(to, partition, extra)
	}
	return err
}

// encodeAlone writes the row in hand as a message of its own.
func (e *Encoder) encodeAlone(to *destination, partition int32, extra header) error {
	if size := e.measure(to, e.row[:]); !e.fits(to, size) {
		key := keyOf(to, &e.row[0])
		if key != nil {
			size += len(to.format.AppendKey(nil, &e.row[0])) // which may have a schema, unlike the notice's key
		}
		return e.oversized(to, e.out.begin(to.Placement.Topic, partition, e.seq), key, size)
	}
	m := e.beginKeyed(to, partition)
	e.out.text = to.format.AppendRows(e.out.text, &e.stamp, e.row[:])
	e.dates = e.dates[:0]
	if to.described != nil {
		e.dates = to.described.AppendDates(e.dates, e.stamp.Kind, &e.row[0])
	}
	if size := e.out.size(m) + len(extra.value) + len(e.dates); !e.fits(to, size) {
		return e.oversized(to, m, e.plainKey(to, m), size)
	}
	e.out.add(m)
	e.out.addHeader(extra)
	if len(e.dates) > 0 {
		e.out.addHeader(header{message.DatesHeader, e.dates})
	}
	return nil
}

func (e *Encoder) encodeTombstone(to *destination, partition int32, extra header) error {
	e.seq++
	m := e.beginKeyed(to, partition)
	if e.out.key(m) == nil { // it would erase nothing
		e.out.discard(m)
		e.seq--
		return nil
	}
	if size := e.out.size(m) + len(extra.value); !e.fits(to, size) {
		return e.oversized(to, m, e.plainKey(to, m), size)
	}
	e.out.addTombstone(m)
	e.out.addHeader(extra)
	return nil
}

// plainKey returns the key of the row in hand, whose message is m, without a schema.
func (e *Encoder) plainKey(to *destination, m draft) []byte {
	if to.described == nil {
		return e.out.key(m)
	}
	return to.described.AppendPlainKey(nil, &e.row[0])
}

func (e *Encoder) beginKeyed(to *destination, partition int32) draft {
	m := e.out.begin(to.Placement.Topic, partition, e.seq)
	e.out.text = to.format.AppendKey(e.out.text, &e.row[0])
	m.valueStart = len(e.out.text)
	return m
}
