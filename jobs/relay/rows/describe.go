package rows

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/charset"
)

const binaryCharset = "binary"

// plainTypes has the storages that stand for a single type.
var plainTypes = map[storage]string{
	tinyInt: "tinyint", smallInt: "smallint", mediumInt: "mediumint", plainInt: "int", bigInt: "bigint",
	float: "float", double: "double", decimal: "decimal", bit: "bit", year: "year", date: "date",
	timeSpan: "time", dateTime: "datetime", timestamp: "timestamp",
	oldTime: "time", oldDateTime: "datetime", oldTimestamp: "timestamp",
	enum: "enum", set: "set", jsonDocument: "json", vector: "vector",
}

// typeName gives information_schema's DATA_TYPE, as far as a table map can tell it.
func (c *column) typeName(binary bool) string {
	choose := func(text, bytes string) string {
		if binary {
			return bytes
		}
		return text
	}
	switch c.storage {
	case char:
		return choose("char", "binary")
	case varchar, compressedVarchar:
		return choose("varchar", "varbinary")
	case blob, compressedBlob:
		return [...]string{1: "tiny", 2: "", 3: "medium", 4: "long"}[c.prefix] + choose("text", "blob")
	case geometry:
		return cmp.Or(c.shape, "geometry")
	default:
		return plainTypes[c.storage]
	}
}

// charsetName returns "" if the table map does not say.
func (c *column) charsetName() (string, error) {
	if c.collation == 0 || !c.isString() && !c.isLabelled() {
		return "", nil
	}
	if c.collation <= math.MaxUint16 {
		if name, ok := charset.OfCollation(uint16(c.collation)); ok {
			return name, nil
		}
	}
	return "", fmt.Errorf("collation %d is unknown", c.collation)
}

// describe makes a column's definition from full metadata alone.
func (m *TableMap) describe(c *column) (change.Column, error) {
	set, err := c.charsetName()
	if err != nil {
		return change.Column{}, err
	}
	if err := m.checkKnowable(c, set); err != nil {
		return change.Column{}, err
	}
	def := change.Column{Name: c.name, Type: c.typeName(set == binaryCharset), Length: c.length, Scale: c.scale}
	switch {
	case c.isNumber():
		def.Unsigned = c.sign == unsigned
	case c.storage == vector:
		def.Length = c.dimensions
	case c.isLabelled():
		def.Charset = set
		def.Labels, err = c.labelsInUTF8(set)
	case c.isString() && set != binaryCharset:
		def.Charset = set
		def.Length, err = characters(c.length, set)
	case m.server.MariaDB && def.Type == "geomcollection":
		def.Type = "geometrycollection"
	}
	def.FullType = m.fullType(c, def)
	return def, err
}

func (m *TableMap) checkKnowable(c *column, set string) error {
	switch {
	case c.isNumber() && c.sign == signUnknown:
		return errNotLogged("its signedness")
	case (c.isString() || c.isLabelled()) && set == "":
		return errNotLogged("its character set")
	case c.isLabelled() && c.labels == nil:
		return errNotLogged("its labels")
	case m.server.MariaDB && c.storage == char && set == binaryCharset && c.length == 16:
		return errNotLogged("whether it is BINARY(16), UUID or INET6")
	case m.server.MariaDB && c.storage == char && set == binaryCharset && c.length == 4:
		return errNotLogged("whether it is BINARY(4) or INET4")
	case m.server.MariaDB && m.server.Version >= 11_07_00 && c.storage == varchar && set == binaryCharset && c.length > 0 && c.length%floatSize == 0:
		return errNotLogged("whether it is VARBINARY or VECTOR")
	case m.server.MariaDB && c.isOldTemporal():
		return errNotLogged("the fraction digits of a column made with mysql56_temporal_format=OFF")
	default:
		return nil
	}
}

func errNotLogged(what string) error { return fmt.Errorf("the binlog does not say %s", what) }

func characters(maxBytes int, set string) (int, error) {
	if maxBytes == 0 {
		return 0, nil
	}
	encoding, err := charset.Lookup(set)
	if err != nil {
		return 0, err
	}
	return maxBytes / encoding.MaxBytes(), nil
}

func (c *column) labelsInUTF8(set string) ([]string, error) {
	if set == binaryCharset {
		set = "utf8mb4" // such labels are the bytes that the client sent
	}
	encoding, err := charset.Lookup(set)
	if err != nil {
		return nil, err
	}
	labels := make([]string, len(c.labels))
	for i, raw := range c.labels {
		text, err := encoding.AppendUTF8(nil, raw)
		if err != nil {
			return nil, fmt.Errorf("label %d: %w", i+1, err)
		}
		labels[i] = string(text)
	}
	return labels, nil
}

// defaultWidths are the display widths that MariaDB shows: signed, then unsigned.
var defaultWidths = map[storage][2]int{
	tinyInt: {4, 3}, smallInt: {6, 5}, mediumInt: {9, 8}, plainInt: {11, 10}, bigInt: {20, 20}, year: {4, 4},
}

var labelEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// fullType gives information_schema's COLUMN_TYPE. A declared display width,
// ZEROFILL and the digits of FLOAT(m,d) are not logged, so they are missing.
func (m *TableMap) fullType(c *column, def change.Column) string {
	text := def.Type
	widths, hasWidth := defaultWidths[c.storage]
	switch {
	case hasWidth && m.server.MariaDB && def.Unsigned:
		text += fmt.Sprintf("(%d)", widths[1])
	case hasWidth && m.server.MariaDB:
		text += fmt.Sprintf("(%d)", widths[0])
	case c.storage == decimal:
		text += fmt.Sprintf("(%d,%d)", def.Length, def.Scale)
	case def.Scale > 0:
		text += fmt.Sprintf("(%d)", def.Scale)
	case def.Length > 0 || c.storage == char || c.storage == varchar:
		text += fmt.Sprintf("(%d)", def.Length)
	case c.isLabelled():
		escaped := make([]string, len(def.Labels))
		for i, label := range def.Labels {
			escaped[i] = labelEscapes.Replace(label)
		}
		text += "('" + strings.Join(escaped, "','") + "')"
	}
	if def.Unsigned {
		text += " unsigned"
	}
	if c.isCompressed() {
		text += " /*M!100301 COMPRESSED*/"
	}
	return text
}
