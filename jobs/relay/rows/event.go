package rows

import (
	"errors"
	"fmt"
	"math"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/shared/change"
)

// MariaDB defines these, though it writes only the first version.
const (
	compressedWriteV2 = replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1 + 1 + iota
	compressedUpdateV2
	compressedDeleteV2
)

// layout is what an event's type says about its body.
type layout struct {
	kind       change.Kind
	extraData  bool // follows the flags
	compressed bool
	jsonDiffs  bool // may stand for documents in the image after an update
}

var layouts = [256]layout{
	replication.WRITE_ROWS_EVENTv1:                      {kind: change.Insert},
	replication.UPDATE_ROWS_EVENTv1:                     {kind: change.Update},
	replication.DELETE_ROWS_EVENTv1:                     {kind: change.Delete},
	replication.WRITE_ROWS_EVENTv2:                      {kind: change.Insert, extraData: true},
	replication.UPDATE_ROWS_EVENTv2:                     {kind: change.Update, extraData: true},
	replication.DELETE_ROWS_EVENTv2:                     {kind: change.Delete, extraData: true},
	replication.PARTIAL_UPDATE_ROWS_EVENT:               {kind: change.Update, extraData: true, jsonDiffs: true},
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  {kind: change.Insert, compressed: true},
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: {kind: change.Update, compressed: true},
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {kind: change.Delete, compressed: true},
	compressedWriteV2:                                   {kind: change.Insert, extraData: true, compressed: true},
	compressedUpdateV2:                                  {kind: change.Update, extraData: true, compressed: true},
	compressedDeleteV2:                                  {kind: change.Delete, extraData: true, compressed: true},
}

// KindOf tells whether events of a type carry rows, and what happened to them.
func KindOf(eventType replication.EventType) (change.Kind, bool) {
	kind := layouts[eventType].kind
	return kind, kind != 0
}

// Event yields the rows of one rows event. It refers to the event's body.
type Event struct {
	decoder       *Decoder
	layout        layout
	first, second image // only an update has a second
	rows          []byte
}

// Open reads the head of a rows event of the decoder's table.
func (d *Decoder) Open(eventType replication.EventType, body []byte) (Event, error) {
	e := Event{decoder: d, layout: layouts[eventType]}
	if e.layout.kind == 0 {
		return Event{}, fmt.Errorf("events of type %d carry no rows", eventType)
	}
	c := cursor{rest: body}
	c.bytes(tableIDSize + flagsSize)
	if e.layout.extraData {
		c.bytes(c.fixed(2) - 2) // the length counts itself
	}
	if count := c.packed(); count != len(d.fields) && !c.failed {
		return Event{}, fmt.Errorf("the rows event has %d columns, but its table map has %d", count, len(d.fields))
	}
	e.first = d.readImageColumns(&c)
	if e.layout.kind == change.Update {
		e.second = d.readImageColumns(&c)
		e.first.paired, e.second.paired = true, true
	}
	if c.failed {
		return Event{}, fmt.Errorf("read rows event: %w", errShort)
	}
	e.rows = c.rest
	if e.layout.compressed {
		var err error
		if e.rows, err = appendInflated(nil, c.rest); err != nil {
			return Event{}, fmt.Errorf("read rows event: %w", err)
		}
	}
	return e, nil
}

// Kind is Insert, Update or Delete.
func (e *Event) Kind() change.Kind { return e.layout.kind }

// Partial reports that an image lacks a kept column, whose cells are then Absent.
func (e *Event) Partial() bool { return e.first.partial || e.second.partial }

// Missing names the kept columns that an image lacks.
func (e *Event) Missing() (columns []string) {
	for i, f := range e.decoder.fields {
		if f.format != nil && (!e.first.columns.has(i) || e.second.partial && !e.second.columns.has(i)) {
			columns = append(columns, f.name)
		}
	}
	return columns
}

// More reports whether a row is left.
func (e *Event) More() bool { return len(e.rows) > 0 }

// Next appends a row's cells: one image for an insert or a delete, and for an
// update the image before and then the image after. After an error, cells and
// the event are as they were.
func (e *Event) Next(cells *change.Cells) error {
	c, count := cursor{rest: e.rows}, cells.Len()
	err := e.readRow(&c, cells)
	if e.first.paired {
		e.decoder.forgetValues()
	}
	switch {
	case err != nil:
	case len(c.rest) == len(e.rows):
		err = errors.New("the rows event has rows but no columns")
	case uint64(len(cells.Text)) > math.MaxUint32:
		err = errors.New("the row's text passes 4 GiB")
	default:
		e.rows = c.rest
		return nil
	}
	cells.Truncate(count)
	return err
}

func (e *Event) readRow(c *cursor, cells *change.Cells) error {
	d := e.decoder
	if e.layout.jsonDiffs {
		return d.readPartialUpdate(c, &e.first, &e.second, cells)
	}
	if err := d.readImage(c, &e.first, cells, nil); err != nil || e.layout.kind != change.Update {
		return err
	}
	return d.readImage(c, &e.second, cells, nil)
}
