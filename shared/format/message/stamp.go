// Package message is what the formats have in common: what goes into a message
// beside its rows, and what comes out of one that is read.
package message

import "binrelay/shared/change"

// Stamp is what a message says of its change besides the data.
type Stamp struct {
	Kind change.Kind
	// Logged is the event's time in seconds, Built the message's in milliseconds.
	Logged, Built int64
	GTIDs         string
	Batch, Seq    uint64
	// Snapshot marks a row that was read from its table, and Commit the last message of a transaction.
	Snapshot, Commit bool
	// Event is zero where the source gave none. Row counts the rows before this one in it.
	Event change.Event
	Row   uint64
}
