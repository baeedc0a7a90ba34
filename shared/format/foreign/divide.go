package foreign

import (
	"fmt"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/partition"
)

// Part is what a partition gets of a message.
type Part struct {
	Partition int32

	of   *Message
	rows []row
	// becomes is Delete or Insert for the halves of updates that moved their rows, and otherwise zero.
	becomes change.Kind
}

// Divide places the message's rows by the pin, and keeps their order in each
// partition. An update that moves a row to another partition becomes a delete
// in the old one and an insert in the new, so that a consumer of one
// partition sees each key's insert before its updates and its delete.
func (m *Message) Divide(pin change.Pin) ([]Part, error) {
	var parts []Part
	last := map[int32]int{}
	add := func(partition int32, becomes change.Kind, r row) {
		i, begun := last[partition]
		if !begun || parts[i].becomes != becomes {
			i, last[partition] = len(parts), len(parts)
			parts = append(parts, Part{Partition: partition, of: m, becomes: becomes})
		}
		parts[i].rows = append(parts[i].rows, r)
	}
	for _, r := range m.rows {
		// A column that a partial image leaves out did not change.
		now, err := m.partition(pin, r.data, r.old, m.keyed)
		if err != nil {
			return nil, err
		}
		if before, _ := m.partition(pin, r.old, r.data, m.keyed); before != now {
			add(before, change.Delete, row{data: r.data.with(r.old.members...)})
			add(now, change.Insert, row{data: r.data})
		} else {
			add(now, 0, r)
		}
	}
	return parts, nil
}

// KeyPartition places a tombstone, if its Kafka key holds the pin's key.
func (m *Message) KeyPartition(pin change.Pin) (int32, bool) {
	place, err := m.partition(pin, m.keyed)
	return place, err == nil
}

// partition takes each key column from the first source that has it.
func (m *Message) partition(pin change.Pin, sources ...object) (int32, error) {
	if !partition.UsesKey(pin.Hash, pin.KeyFrom) {
		pin.Key = nil
	}
	values := make([]string, 0, len(pin.Key))
	for _, column := range pin.Key {
		var value gjson.Result
		for i := 0; i < len(sources) && !value.Exists(); i++ {
			value = sources[i].get(column)
		}
		switch {
		case !value.Exists():
			return 0, fmt.Errorf("a row lacks the column %q, which chooses its partition", column)
		case value.Type == gjson.String, value.Type == gjson.Null: // NULL hashes as the empty string
			values = append(values, value.Str)
		default:
			values = append(values, value.Raw)
		}
	}
	return partition.Of(m.Table, pin, nil, values)
}

// Encode returns the part's Kafka key and value: the message's own bytes, if the part is all of it.
func (p Part) Encode() (key, value []byte) {
	switch {
	case p.becomes == 0 && len(p.rows) == len(p.of.rows):
		return p.of.key, p.of.value
	case p.of.maxwell:
		return p.maxwellMessage()
	}
	return p.of.key, p.canalValue()
}

// Halve divides the part's rows in two, or returns nothing if it has only one.
func (p Part) Halve() []Part {
	half := len(p.rows) / 2
	if half == 0 {
		return nil
	}
	first, second := p, p
	first.rows, second.rows = p.rows[:half], p.rows[half:]
	return []Part{first, second}
}
