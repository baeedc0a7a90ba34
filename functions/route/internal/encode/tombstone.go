package encode

import (
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/partition"
)

// WithCompaction tells the encoder which tables the rules give a compacted topic.
func (e *Encoder) WithCompaction(compacts func(change.TableName) bool) *Encoder {
	e.compacts = compacts
	return e
}

// checkErasable refuses a table whose deleted rows messages.tombstones could not erase.
func (e *Encoder) checkErasable(d *destination) error {
	switch {
	case !e.settings.Tombstones:
		return nil
	case len(d.Definition.PrimaryKey) == 0 && e.compacts != nil && e.compacts(d.Name):
		return fault.Permanentf("table %q has no primary key that is sent, so no tombstone can erase its rows from the compacted topic %s; "+
			"give the table a primary key, or give its rule in topics.rules and its topic cleanup.policy: delete", d.Name, d.Placement.Topic)
	case len(d.Definition.PrimaryKey) > 0 && !partition.ByRow(d.Placement.Hash):
		return fault.Permanentf("table %q is pinned to the hash %s, which spreads a row's messages over partitions, so no tombstone can erase them; "+
			"remove messages.tombstones until binrelay audit --apply=misrouted has switched it to another hash", d.Name, d.Placement.Hash)
	}
	return nil
}

// changesMessageKey reports whether the update in hand leaves a message key behind, which a tombstone must erase.
func (e *Encoder) changesMessageKey(to *destination) bool {
	return e.settings.Tombstones && slices.ContainsFunc(to.primary, e.row[0].Changed)
}

// erases reports whether a delete of one of the table's rows is followed by a tombstone.
func (e *Encoder) erases(to *destination) bool {
	// Maxwell's format gives a row without a primary key a message key that does not name it.
	return e.format.Tombstones || e.settings.Tombstones && len(to.primary) > 0
}
