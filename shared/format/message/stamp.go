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
	// Meter, if set, says that the message is only measured.
	Meter *Meter
}

// Meter learns the size of a message without building it. A format writes only the
// head of each long value, and adds to Omitted what the rest would take.
type Meter struct{ Omitted int }

// HeadBytes is how much of a long value is written under a Meter.
const HeadBytes = 256

// Shorten returns the head of a value, and counts the rest by the format's own measure.
// The rest is a multiple of 3 bytes, so that base64 needs no padding for it.
func (m *Meter) Shorten(text []byte, size func([]byte) int) []byte {
	head := len(text) - max(0, len(text)-HeadBytes)/3*3
	m.Omitted += size(text[head:])
	return text[:head]
}
