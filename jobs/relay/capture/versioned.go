package capture

import (
	"slices"
	"strings"
	"time"

	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/transform/treat"
)

// MariaDB logs a system-versioned table's history among its rows, and a DELETE
// as the update that ends a row's period. Consumers get the table as SELECT
// shows it: the current rows, without the columns that the server added.

// project is subject.Project for the table as SELECT shows it.
func project(subject treat.Subject, whole *change.Definition, versioning *schema.Versioning) (read *change.Definition, keep []bool, err error) {
	if versioning == nil {
		return subject.Project(whole)
	}
	shown := &change.Definition{
		Columns:    whole.Columns,
		PrimaryKey: slices.DeleteFunc(slices.Clone(whole.PrimaryKey), func(name string) bool { return strings.EqualFold(name, versioning.RowEnd) }),
	}
	if end := whole.Index(versioning.RowEnd); versioning.Implicit && end > 0 {
		shown.Columns = whole.Columns[:end-1]
	}
	read, keep, err = subject.Project(shown)
	return read, append(keep, make([]bool, len(whole.Columns)-len(keep))...), err
}

// periodEnds decodes nothing but the end of each row's period.
type periodEnds struct {
	decoder *rows.Decoder
	event   rows.Event
	cells   change.Cells
}

// newPeriodEnds returns nil for a table whose binlog has no history.
func newPeriodEnds(tableMap *rows.TableMap, whole *change.Definition, versioning *schema.Versioning) (*periodEnds, error) {
	if versioning == nil {
		return nil, nil
	}
	end := whole.Index(versioning.RowEnd)
	if end < 0 || whole.Columns[end].Type != "timestamp" {
		return nil, nil // versioned by transaction ids, which InnoDB does below the binlog
	}
	keep := make([]bool, len(whole.Columns))
	keep[end] = true
	decoder, err := rows.NewDecoder(tableMap, whole, keep, time.UTC)
	return &periodEnds{decoder: decoder}, err
}

func (p *periodEnds) open(e entry) (err error) {
	p.event, err = p.decoder.Open(e.eventType, e.body)
	return err
}

// next returns what the event's next row does to the current rows, or 0 if it touches only history.
func (p *periodEnds) next() (change.Kind, error) {
	p.cells.Truncate(0)
	if err := p.event.Next(&p.cells); err != nil {
		return 0, err
	}
	switch kind := p.event.Kind(); {
	case !p.isCurrent(0):
		return 0, nil
	case kind == change.Update && !p.isCurrent(1):
		return change.Delete, nil
	default:
		return kind, nil
	}
}

// isCurrent reports whether the period ends at the greatest TIMESTAMP, which MariaDB 11.5 raised.
func (p *periodEnds) isCurrent(image int) bool {
	end, state := p.cells.At(image)
	return state != change.Present || string(end) == "2038-01-19 03:14:07.999999" || string(end) == "2106-02-07 06:28:15.999999"
}
