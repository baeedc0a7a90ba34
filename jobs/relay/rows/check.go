package rows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"binrelay/jobs/relay/rows/scalar"
	"binrelay/shared/change"
	"binrelay/shared/charset"
)

// check holds a definition against all that the table map says of types.
func (m *TableMap) check(def *change.Definition) error {
	if m.unreadable != nil {
		return fmt.Errorf("read table map: %w", m.unreadable)
	}
	if n := len(def.Columns); n > len(m.columns) || n < m.fewestVisible(def) {
		return fmt.Errorf("the binlog has %d columns, but the definition has %d", len(m.columns), n)
	}
	for i, column := range def.Columns {
		if err := m.checkColumn(&m.columns[i], column); err != nil {
			return fmt.Errorf("column %d (%s) is defined as %s, but %w", i+1, column.Name, cmp.Or(column.FullType, column.Type), err)
		}
	}
	return nil
}

// floatSize is that of one dimension of a VECTOR, which MariaDB logs as VARBINARY.
const floatSize = 4

// addressSizes has MariaDB's types that are logged as BINARY.
var addressSizes = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}

func (m *TableMap) checkColumn(c *column, def change.Column) error {
	if size, ok := addressSizes[def.Type]; ok && m.server.MariaDB {
		def.Type, def.Length = "binary", size
	}
	if def.Type == "vector" && m.server.MariaDB {
		def.Type, def.Length = "varbinary", floatSize*def.Length
	}
	if def.Type == "geometrycollection" {
		def.Type = "geomcollection"
	}
	// A collation that we do not know cannot contradict the definition.
	set, _ := c.charsetName()
	binary := set == binaryCharset || set == "" && def.Spelling() == change.Bytes
	anyShape := c.storage == geometry && c.shape == "" && slices.Contains(shapes, def.Type)
	switch {
	case c.typeName(binary) != def.Type && !anyShape:
		return fmt.Errorf("the binlog has %s", c.typeName(binary))
	case c.isNumber() && c.sign == signed && def.Unsigned:
		return errors.New("the binlog has it signed")
	case c.isNumber() && c.sign == unsigned && !def.Unsigned:
		return errors.New("the binlog has it unsigned")
	case set != "" && set != cmp.Or(def.Charset, binaryCharset):
		return fmt.Errorf("the binlog has character set %s, not %s", set, def.Charset)
	default:
		return m.checkSize(c, def)
	}
}

func (m *TableMap) checkSize(c *column, def change.Column) error {
	switch c.storage {
	case decimal:
		if c.length != def.Length || c.scale != def.Scale {
			return fmt.Errorf("the binlog has decimal(%d,%d)", c.length, c.scale)
		}
	case bit:
		if c.length != def.Length {
			return fmt.Errorf("the binlog has bit(%d)", c.length)
		}
	case timeSpan, dateTime, timestamp:
		if c.scale != def.Scale {
			return fmt.Errorf("the binlog has %d fraction digits", c.scale)
		}
	case oldTime, oldDateTime, oldTimestamp:
		if def.Scale != 0 && (!m.server.MariaDB || def.Scale < 0 || def.Scale > scalar.MaxScale) {
			return errors.New("the binlog has an old temporal format without such a fraction")
		}
	case char, varchar, compressedVarchar:
		if width, known := characterWidth(def); known && c.length != def.Length*width {
			return fmt.Errorf("the binlog has room for %d bytes, not %d", c.length, def.Length*width)
		}
	case enum, set:
		if c.size != labelsSize(c.storage, len(def.Labels)) {
			return fmt.Errorf("the binlog has values of %d bytes, which do not suit %d labels", c.size, len(def.Labels))
		}
	case vector:
		if c.dimensions != 0 && c.dimensions != def.Length {
			return fmt.Errorf("the binlog has %d dimensions", c.dimensions)
		}
	default:
	}
	return nil
}

func characterWidth(def change.Column) (maxBytes int, known bool) {
	if def.Spelling() == change.Bytes {
		return 1, true
	}
	encoding, err := charset.Lookup(def.Charset)
	if err != nil {
		return 0, false // refused later, unless a rule drops the column
	}
	return encoding.MaxBytes(), true
}

func labelsSize(s storage, labels int) int {
	switch {
	case s == enum && labels < 256:
		return 1
	case s == enum:
		return 2
	case labels > 32:
		return 8
	default:
		return (labels + 7) / 8
	}
}
