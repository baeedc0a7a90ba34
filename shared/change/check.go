package change

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// MaxPartitions is the most partitions that a pin can have, and that the rules can ask for.
const MaxPartitions = 100_000

func (b *Batch) checkHead() error {
	if b.Mark.ID == "" || b.Mark.ID == b.Follows {
		return errors.New("the mark needs an id of its own")
	}
	for key, value := range b.Catalog {
		if key == "" || value != nil && !json.Valid(value) {
			return fmt.Errorf("catalog entry %q needs a key, and JSON or null as its value", key)
		}
	}
	return cmp.Or(b.checkTransactions(), checkTables(b.Tables))
}

func (o Order) check() error {
	for name, pin := range o.Pins {
		// A retired pin places nothing, and a retirement pin has no partitions. Nor has that of a routed table.
		if err := pin.check(); err != nil && !pin.Retired && pin.Routing == nil {
			return fmt.Errorf("table %q: %w", name, err)
		}
	}
	return checkTables(o.Tables)
}

func checkTables(tables []Table) error {
	for _, table := range tables {
		if err := table.check(); err != nil {
			return fmt.Errorf("table %q: %w", table.Name, err)
		}
	}
	return nil
}

func (t Table) check() error {
	negative := func(c Column) bool { return c.Length < 0 || c.Scale < 0 }
	switch {
	case t.Name.Database == "":
		return errors.New("its name has no database")
	case t.Definition != nil && slices.ContainsFunc(t.Definition.Columns, negative):
		return errors.New("a column has a negative length or scale")
	case t.Placement.Topic == "":
		return nil
	case t.Placement.TopicMaxBytes < 1:
		return errors.New("its placement has no topic_max_bytes")
	}
	return t.Placement.check()
}

func (p Pin) check() error {
	if p.Topic == "" || p.Partitions < 1 || p.Partitions > MaxPartitions {
		return fmt.Errorf("its pin needs a topic, and from 1 to %d partitions", MaxPartitions)
	}
	return nil
}
