package catalog

import (
	"time"

	"binrelay/shared/change"
)

// Breaks is the section that records where changes were skipped or repeated. An entry's name
// has no table, and in place of the database an id.
const Breaks Section[Break] = "break"

// Break is a place where the messages do not go on from where they were in the
// binlog, so that changes come twice or never. Its JSON form is stored.
type Break struct {
	// Seq is the last sequence number before the break.
	Seq uint64 `json:"seq"`
	// Void counts the numbers after Seq that are never committed. Without transactions, a batch
	// that was cut short may have left messages under them, which are no part of the history.
	Void uint64 `json:"void,omitempty"`
	// Skipped are the tables that have changes without a message.
	Skipped []change.TableName `json:"skipped,omitempty"`
	// Repeated are the tables that get earlier changes again. Reshaped are those
	// of them that an ALTER, RENAME or DROP among these changes names.
	Repeated []change.TableName `json:"repeated,omitempty"`
	Reshaped []change.TableName `json:"reshaped,omitempty"`
	// Until is when the last of the repeated changes was logged.
	Until time.Time `json:"until,omitzero"`
	// SkipsAny and RepeatsAny say that the lists may lack any table.
	SkipsAny   bool `json:"skips_any,omitempty"`
	RepeatsAny bool `json:"repeats_any,omitempty"`
	// Included says that the filter had left out the skipped tables until here. Otherwise the checkpoint was moved.
	Included bool `json:"included,omitempty"`
	// Lost says that a broker has lost messages after Seq, and that nothing was moved.
	Lost bool `json:"lost,omitempty"`
	// Transformed says that the transforms of the skipped tables changed here, so that other rows or keys are sent.
	Transformed bool `json:"transformed,omitempty"`
}

// Voids reports whether the sequence number is one of those that are never committed.
func (b Break) Voids(seq uint64) bool { return b.Seq < seq && seq <= b.Seq+b.Void }

// Harmless reports whether no table is affected.
func (b Break) Harmless() bool {
	return len(b.Skipped)+len(b.Repeated) == 0 && b.Void == 0 && !b.SkipsAny && !b.RepeatsAny
}
