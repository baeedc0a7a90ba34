// Package format gives the message format that a pipeline's settings name, and reads
// messages back. Its subpackages are the formats, and package formats lists them.
package format

import (
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/message"
)

type (
	// Format is one layout of messages, with its options applied.
	Format = message.Format
	// Table writes the rows of one table under one definition.
	Table = message.Table
	// Stamp is what a message says of its change besides the data.
	Stamp = message.Stamp
)

// New gives the format that the settings name. It tells of no DDL under messages.ddl: none.
func New(settings config.Messages) Format {
	f := settings.Traits()
	if !settings.SendsDDL() {
		f.Tells = func(change.Kind) bool { return false }
	}
	return f
}
