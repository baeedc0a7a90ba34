package partition

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
)

// Of places the row that has these values, one for each of the pin's key
// columns, as a person types them. Without a definition they count as written.
func Of(name change.TableName, pin change.Pin, definition *change.Definition, typed []string) (int32, error) {
	if !UsesKey(pin.Hash, pin.KeyFrom) {
		pin.Key, typed = nil, nil
	}
	switch {
	case pin.Partitions < 1:
		return 0, fmt.Errorf("table %q has no partitions yet", name)
	case len(typed) != len(pin.Key):
		return 0, fmt.Errorf("table %q is partitioned by (%s); give a value for each of these columns, not %d", name, strings.Join(pin.Key, ", "), len(typed))
	}
	if inner, wraps := unwrapped(pin); wraps {
		partition, err := Of(name, inner, definition, typed)
		return partition % pin.Partitions, err
	}
	if definition == nil {
		if seed, is := canalSeed(name, pin.Hash); is {
			return canal.PartitionOf(seed, typed, pin.Partitions), nil
		}
		definition = guess(pin.Key, typed)
	}
	if strings.Join(typed, "") == "" && !ByRow(pin.Hash) {
		return 0, fmt.Errorf("the hash %s places a change by something other than its row", pin.Hash)
	}
	placer, err := New(name, pin, definition)
	if err != nil {
		return 0, fmt.Errorf("table %q does not fit its pin: %w", name, err)
	}
	row, err := rowOf(definition, pin.Key, typed)
	if err != nil {
		return 0, err
	}
	return placer.Partition(&message.Stamp{}, &change.RowChange{Row: row}), nil
}

// guess takes what is written as an integer for one, and the rest for text.
func guess(key, values []string) *change.Definition {
	definition := &change.Definition{}
	for i, name := range key {
		c := change.Column{Name: name, Type: "varchar"}
		if n, err := strconv.ParseInt(values[i], 10, 64); err == nil && strconv.FormatInt(n, 10) == values[i] {
			c.Type = "bigint"
		}
		definition.Columns = append(definition.Columns, c)
	}
	return definition
}

func rowOf(definition *change.Definition, key, typed []string) (change.Row, error) {
	values := map[int]string{}
	for i, name := range key {
		values[definition.Index(name)] = typed[i]
	}
	cells := &change.Cells{}
	for i, c := range definition.Columns {
		value, given := values[i]
		if !given {
			cells.Close(change.Absent)
			continue
		}
		var err error
		if cells.Text, err = appendTyped(cells.Text, &c, value); err != nil {
			return change.Row{}, fmt.Errorf("%q is no value for the column %q, which is %s", value, c.Name, c.FullType)
		}
		cells.Close(change.Present)
	}
	return cells.Row(0), nil
}

func appendTyped(dst []byte, c *change.Column, text string) ([]byte, error) {
	switch c.Spelling() {
	case change.Text:
		return append(dst, asStored(c, text)...), nil
	case change.Bytes:
		raw := []byte(text)
		if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
			var err error
			if raw, err = hex.DecodeString(digits); err != nil {
				return dst, err
			}
		}
		dst = append(dst, raw...)
		if c.Type == "binary" {
			dst = append(dst, make([]byte, max(0, c.Length-len(raw)))...)
		}
		return dst, nil
	case change.Enum, change.Set:
		if cell, err := column.FromLabels(dst, c, text); err == nil {
			return cell, nil
		}
	default:
	}
	return column.FromNumber(dst, c, text)
}

// asStored completes a time, and trims a CHAR, as the server does.
func asStored(c *change.Column, text string) string {
	switch c.Type {
	case "char":
		return strings.TrimRight(text, " ")
	case "datetime", "timestamp":
		if text = strings.Replace(text, "T", " ", 1); len(text) == len(time.DateOnly) {
			text += " 00:00:00"
		}
	case "time":
	default:
		return text
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if c.Scale == 0 {
		return whole
	}
	return whole + "." + (fraction + strings.Repeat("0", c.Scale))[:c.Scale]
}
