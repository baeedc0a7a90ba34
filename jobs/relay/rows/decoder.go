package rows

import (
	"fmt"
	"time"

	"binrelay/jobs/relay/rows/binjson"
	"binrelay/jobs/relay/rows/scalar"
	"binrelay/shared/change"
)

// Decoder reads the rows events that follow one table map. Neither it nor
// its events are safe for concurrent use.
type Decoder struct {
	// OnUnmapped, if set, accepts text that Unicode cannot express. It is told
	// the column, and the cell has a '?' for each such code, as SELECT shows.
	// Otherwise Next fails with an error that wraps charset.ErrUnmapped.
	OnUnmapped func(column string)

	fields    []field
	jsonStyle binjson.Style
	documents int // counts the JSON columns
}

// field says how to step over a column's value, and how to write it.
type field struct {
	size     int       // of a value, if that is fixed
	prefix   int       // otherwise, the size of the length before it
	format   formatter // nil if the column gets no cell
	document int       // its number among the JSON columns, or notJSON
	name     string
	last     written // only while an update is read
}

// written is a value, and where its text lies among the cells.
type written struct {
	raw        []byte
	start, end int
}

const notJSON = -1

// NewDecoder prepares to decode rows by def, as given by m.Resolve. keep says
// for each of def's columns whether it gets a cell; the others are stepped
// over, so their character sets need not be supported. TIMESTAMP is written in zone.
func NewDecoder(m *TableMap, def *change.Definition, keep []bool, zone *time.Location) (*Decoder, error) {
	if err := m.check(def); err != nil {
		return nil, err
	}
	if len(keep) != len(def.Columns) {
		return nil, fmt.Errorf("%d columns are to be kept or dropped, but the definition has %d", len(keep), len(def.Columns))
	}
	d := &Decoder{fields: make([]field, len(m.columns)), jsonStyle: binjson.MySQL8}
	if m.server.Version < 8_00_00 {
		d.jsonStyle = binjson.MySQL57
	}
	for i := range m.columns {
		c, f := &m.columns[i], &d.fields[i]
		column := change.Column{Name: "(hidden)"}
		if i < len(def.Columns) {
			column = def.Columns[i]
		}
		*f = field{size: valueSize(c, column.Scale), prefix: c.prefix, document: notJSON, name: column.Name}
		if c.storage == jsonDocument {
			f.document = d.documents
			d.documents++
		}
		if i < len(keep) && keep[i] {
			var err error
			if f.format, err = newFormatter(c, column, scalar.NewZone(zone), d.jsonStyle); err != nil {
				return nil, f.blame(err)
			}
		}
	}
	return d, nil
}

func valueSize(c *column, declaredScale int) int {
	switch c.storage {
	case oldTime:
		return scalar.OldTimeSize(declaredScale)
	case oldDateTime:
		return scalar.OldDateTimeSize(declaredScale)
	case oldTimestamp:
		return 4 + scalar.FractionSize(declaredScale)
	default:
		return c.size
	}
}

func (f *field) blame(err error) error { return fmt.Errorf("column %s: %w", f.name, err) }
