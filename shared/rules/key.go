package rules

import (
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// MissingKey says what is done about a table that lacks a column of its rule's key. Unset, it is StopAtMissing.
type MissingKey string

// The values of missing_key.
const (
	StopAtMissing MissingKey = "stop"
	// SkipMissing goes by the other columns, which may be none.
	SkipMissing MissingKey = "skip"
	// PrimaryIfMissing goes by the primary key.
	PrimaryIfMissing MissingKey = "primary"
)

// Choices lists the values that a configuration may give.
func (MissingKey) Choices() []string {
	return []string{string(StopAtMissing), string(SkipMissing), string(PrimaryIfMissing)}
}

// WithKey returns the pin with a key that suits the table. A pinned key stays
// for as long as it keeps each row in one partition.
func (r Rule) WithKey(pin change.Pin, table change.Table) (change.Pin, error) {
	if table.Outbox != nil {
		pin.Key, pin.KeyFrom = []string{table.Outbox.Key}, change.RuleKey
		return pin, nil
	}
	if table.Fresh && pin.KeyFrom == change.PrimaryKey {
		pin.Key, pin.KeyFrom = nil, ""
	}
	if table.Definition == nil || keyHolds(pin, table) {
		return pin, nil
	}
	if i := slices.IndexFunc(pin.Key, func(column string) bool { return !r.Keeps(column) }); i >= 0 {
		return pin, fault.Permanentf("table %q is partitioned by the column %q, which its rule now drops, and that would move keys; "+
			"keep the column in topics.rules", table.Name, pin.Key[i])
	}
	lacks := func(column string) bool {
		i := table.Definition.Index(column)
		return i < 0 || r.exactCase && table.Definition.Columns[i].Name != column
	}
	switch absent := slices.IndexFunc(r.Key, lacks); {
	case len(r.Key) == 0, absent >= 0 && r.MissingKey == PrimaryIfMissing:
		pin.Key, pin.KeyFrom = table.Definition.PrimaryKey, change.PrimaryKey
	case absent < 0 || r.MissingKey == SkipMissing:
		pin.Key, pin.KeyFrom = slices.DeleteFunc(slices.Clone(r.Key), lacks), change.RuleKey
	default:
		return pin, fault.Permanentf("table %q has no column %q, which its rule names as a key; correct the key in topics.rules",
			table.Name, r.Key[absent])
	}
	return pin, nil
}

func keyHolds(pin change.Pin, table change.Table) bool {
	if pin.KeyFrom == "" || len(missing(table.Definition, pin.Key)) > 0 {
		return false
	}
	if pin.KeyFrom == change.RuleKey {
		return true
	}
	// Any part of the primary key still sends all of a row's changes to one place.
	primary := table.Definition.PrimaryKey
	outside := func(column string) bool { return !containsFold(primary, column) }
	return len(primary) == 0 || !slices.ContainsFunc(pin.Key, outside)
}
