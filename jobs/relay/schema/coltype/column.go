package coltype

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
	"binrelay/shared/charset"
)

// Setting is what a column takes from its surroundings.
type Setting struct {
	Syntax scan.Syntax
	// Charset is the table's; empty if it is not known.
	Charset string
	// Converting is set by CONVERT TO, whose Charset overrules a column's own.
	Converting bool
}

const compressedMark = " /*M!100301 COMPRESSED*/"

var errNoCharset = errors.New("a text column inherits a character set that is not known")

// Column writes the type as the server's information_schema does.
func (t Type) Column(name string, in Setting) (change.Column, error) {
	c := change.Column{Name: name, Type: t.name, FullType: t.name}
	switch t.name {
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		return t.textColumn(name, in)
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		t.formatNumber(&c, t.displayWidth(in.Syntax)...)
	case "decimal":
		c.Length, c.Scale = cmp.Or(t.size(0), 10), t.size(1)
		t.formatNumber(&c, c.Length, c.Scale)
	case "float", "double":
		if len(t.sizes) == 2 && t.sizes[0] > 0 {
			t.formatNumber(&c, t.sizes...)
		} else {
			t.formatNumber(&c)
		}
	case "bit":
		c.Length = cmp.Or(t.size(0), 1)
		c.FullType += parenthesised(c.Length)
	case "vector":
		c.Length = cmp.Or(t.size(0), 2048)
		c.FullType += parenthesised(c.Length)
	case "time", "datetime", "timestamp":
		if c.Scale = t.size(0); c.Scale > 0 {
			c.FullType += parenthesised(c.Scale)
		}
	case "year":
		if t.size(0) == 2 && in.Syntax.MariaDB {
			c.FullType += "(2)"
		} else if showsWidths(in.Syntax) {
			c.FullType += "(4)"
		}
	}
	return c, nil
}

// size returns the i-th number in parentheses, or 0.
func (t Type) size(i int) int {
	if i >= len(t.sizes) {
		return 0
	}
	return t.sizes[i]
}

// isMySQL8 includes later versions.
func isMySQL8(syntax scan.Syntax) bool { return !syntax.MariaDB && syntax.Version >= 80000 }

func showsWidths(syntax scan.Syntax) bool { return syntax.MariaDB || syntax.Version < 80019 }

var unsignedWidths = map[string]int{"tinyint": 3, "smallint": 5, "mediumint": 8, "int": 10, "bigint": 20}

// displayWidth returns an integer's width, or nothing if the server hides it.
func (t Type) displayWidth(syntax scan.Syntax) []int {
	usual := unsignedWidths[t.name]
	if !t.unsigned && t.name != "bigint" {
		usual++
	}
	isBoolean := t.name == "tinyint" && t.size(0) == 1 && !t.unsigned
	if showsWidths(syntax) || t.zerofill || isBoolean {
		return []int{cmp.Or(t.size(0), usual)}
	}
	return nil
}

func (t Type) formatNumber(c *change.Column, sizes ...int) {
	c.FullType += parenthesised(sizes...)
	c.Unsigned = t.unsigned
	if t.unsigned {
		c.FullType += " unsigned"
	}
	if t.zerofill {
		c.FullType += " zerofill"
	}
}

func parenthesised(sizes ...int) string {
	switch len(sizes) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("(%d)", sizes[0])
	default:
		return fmt.Sprintf("(%d,%d)", sizes[0], sizes[1])
	}
}

func (t Type) textColumn(name string, in Setting) (change.Column, error) {
	if t.charset == "" || in.Converting && t.charset != binary {
		t.charset = in.Charset
	}
	if t.charset == "" {
		return change.Column{}, errNoCharset
	}
	if t.name == "enum" || t.name == "set" {
		return t.labelledColumn(name, in.Syntax)
	}
	width, err := maxBytes(t.charset)
	if err != nil {
		return change.Column{}, err
	}
	c := change.Column{Name: name, Type: t.storedAs(width, in.Syntax), Charset: t.charset}
	size := ""
	if c.Type == "char" || c.Type == "varchar" {
		c.Length = t.size(0)
		if t.sizes == nil {
			c.Length = 1
		}
		size = parenthesised(c.Length)
	}
	if c.Charset == binary {
		c.Type, c.Charset = binaryTwin.Replace(c.Type), ""
	}
	c.FullType = c.Type + size
	if t.compressed {
		c.FullType += compressedMark
	}
	return c, nil
}

var binaryTwin = strings.NewReplacer("char", "binary", "text", "blob")

// storedAs picks the type that holds the declared length: for TEXT(n), and for
// a VARCHAR that is too long, which the server takes outside strict mode.
func (t Type) storedAs(width int, syntax scan.Syntax) string {
	bytes, longestVarchar := t.size(0)*width, 65535
	if syntax.MariaDB {
		longestVarchar = 65532
	}
	sized := bytes > 0 || t.sizes != nil && isMySQL8(syntax)
	if t.name == "text" && sized || t.name == "varchar" && bytes > longestVarchar {
		for _, name := range []string{"tinytext", "text", "mediumtext"} {
			if bytes <= capacities[name] {
				return name
			}
		}
		return "longtext"
	}
	return t.name
}

var capacities = map[string]int{"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1}

func maxBytes(name string) (int, error) {
	if name == binary {
		return 1, nil
	}
	cs, err := charset.Lookup(name)
	if err != nil {
		return 0, err
	}
	return cs.MaxBytes(), nil
}
