package encode

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/partition"
)

// eventColumns indexes the columns of an outbox table that make an event's message.
type eventColumns struct {
	key, payload int
	// headers has the names in order, and headerColumns the column of each.
	headers       []string
	headerColumns []int
}

func (d *destination) prepareEvents() (err error) {
	index := func(name string) int {
		i := d.Definition.Index(name)
		if i < 0 {
			err = fault.Permanentf("outbox table %q has no column %q", d.Name, name)
		}
		return i
	}
	events := &eventColumns{key: index(d.Outbox.Key), payload: index(d.Outbox.Payload), headers: slices.Sorted(maps.Keys(d.Outbox.Headers))}
	for _, header := range events.headers {
		events.headerColumns = append(events.headerColumns, index(d.Outbox.Headers[header]))
	}
	placer, misfit := partition.New(d.Name, d.Placement.Pin, d.Definition)
	if misfit != nil {
		misfit = fault.Permanentf("table %q does not fit its pin: %w", d.Name, misfit)
	}
	d.events, d.placer = events, placer
	return cmp.Or(err, misfit)
}

// encodeEvent writes a row of an outbox table, whatever messages.format says.
func (e *Encoder) encodeEvent(to *destination, c change.Change) error {
	if to.events == nil {
		if err := to.prepareEvents(); err != nil {
			return err
		}
	}
	e.seq++
	e.countRow(to)
	row, _ := e.batch.Images(c)
	e.row[0] = change.RowChange{Row: row}
	number := to.placer.Partition(&e.stamp, &e.row[0])
	m := change.Message{Time: e.stamp.Built, Key: to.cell(row, to.events.key), Value: to.cell(row, to.events.payload), Headers: e.headers[:0]}
	if m.Value == nil && to.Placement.Queues != "" {
		m.Value = []byte{} // RocketMQ has no null, and its sink leaves a tombstone out
	}
	for i, column := range to.events.headerColumns {
		value := to.cell(row, column)
		// As Kafka Connect writes a binary header.
		if value != nil && to.Definition.Columns[column].Spelling() == change.Bytes {
			value = base64.StdEncoding.AppendEncode([]byte{}, value)
		}
		m.Headers = append(m.Headers, change.Header{Key: to.events.headers[i], Value: value})
	}
	e.headers = m.Headers
	defer clear(e.headers) // they point into the batch
	switch {
	case e.omitted > 0:
		return e.refuse(to, e.out.begin(to.Placement.Topic, number, e.seq), m.Key, e.omitted, "functions.max_body")
	case !e.fits(to, m.Size()):
		return e.oversized(to, e.out.begin(to.Placement.Topic, number, e.seq), m.Key, m.Size())
	}
	e.out.addCopy(&m, to.Placement.Topic, number, e.seq)
	e.out.list[len(e.out.list)-1].Table = &to.Name
	return nil
}

// cell returns a value as SELECT shows it, or nil for NULL.
func (d *destination) cell(row change.Row, index int) []byte {
	text, state := row.At(index)
	switch column := &d.Definition.Columns[index]; {
	case state != change.Present:
		return nil
	case len(column.Labels) > 0:
		return column.AppendLabels([]byte{}, text)
	case len(text) == 0:
		return []byte{}
	}
	return text
}
