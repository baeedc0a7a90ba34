package schema

import (
	"cmp"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/jobs/relay/schema/scan"
)

// tableOptions are those that bear on a definition.
type tableOptions struct {
	// charset is empty if none is named, and may be coltype.DefaultCharset.
	charset string
	// bareCollation says that a collation names no character set, as MariaDB allows.
	bareCollation bool
	versioned     bool
	// sequence is nil if the option is not given.
	sequence *bool
}

// tableOption consumes one option, and fails at anything else.
func (r *reader) tableOption(o *tableOptions) {
	r.Accept("DEFAULT")
	if name, ok := r.defaultCharset(); ok {
		o.charset, o.bareCollation = cmp.Or(name, o.charset), o.bareCollation || name == ""
		return
	}
	switch {
	case r.Accept("WITH", "SYSTEM", "VERSIONING"):
		o.versioned = true
	case r.Accept("SEQUENCE"):
		r.Accept("=")
		o.sequence = new(!r.Accept("DEFAULT") && r.Int() != 0)
	case r.Accept("START", "TRANSACTION"):
	case r.Accept("DATA", "DIRECTORY"), r.Accept("INDEX", "DIRECTORY"), r.AcceptAny(inertOptions...):
		r.Accept("=")
		if !r.SkipNumber() {
			r.Skip()
		}
	default:
		r.skipEngineOption()
	}
}

// inertOptions take one value, with or without an equals sign.
var inertOptions = []string{
	"AUTO_INCREMENT", "AUTOEXTEND_SIZE", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT", "COMPRESSION", "CONNECTION",
	"DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE", "ENGINE_ATTRIBUTE", "INSERT_METHOD", "KEY_BLOCK_SIZE", "MAX_ROWS",
	"MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM", "PASSWORD", "ROW_FORMAT", "SECONDARY_ENGINE",
	"SECONDARY_ENGINE_ATTRIBUTE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE",
	"TABLE_CHECKSUM", "TABLESPACE", "TRANSACTIONAL", "UNION",
}

// defaultCharset reads the CHARACTER SET or COLLATE option of a table or a database.
func (r *reader) defaultCharset() (name string, ok bool) {
	resets := !settlesDefaultsLate(r.Syntax()) && (r.At("COLLATE", "DEFAULT") || r.At("COLLATE", "=", "DEFAULT"))
	name, ok = coltype.ReadCharset(&r.Scanner)
	if resets {
		name = coltype.DefaultCharset
	}
	return name, ok
}

// settlesDefaultsLate tells the servers on which COLLATE DEFAULT keeps the character
// set, and CONVERT TO CHARACTER SET DEFAULT asks the table's database, not the session.
func settlesDefaultsLate(syntax scan.Syntax) bool { return syntax.MariaDB && syntax.Version >= 100900 }

// mapsShowCharsets tells the servers whose table maps expose a character set that was presumed wrongly.
func mapsShowCharsets(syntax scan.Syntax) bool { return !syntax.MariaDB && syntax.Version >= 80000 }
