// Package format gives the message format that a pipeline's settings name, and reads
// messages back. Its subpackages are the formats, and package formats lists them.
package format

import (
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/message"
)

// What a format provides, and what it is given.
type (
	Format = message.Format
	Table  = message.Table
	Stamp  = message.Stamp
)

// New gives the format that the settings name. It tells of no DDL under messages.ddl: none.
func New(settings config.Messages) Format {
	f := settings.Traits()
	if !settings.SendsDDL() {
		f.Tells = func(change.Kind) bool { return false }
	}
	return f
}
