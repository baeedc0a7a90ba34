package doctor

import (
	"regexp"
	"slices"
)

const checkCascades = "tables.cascades"

var (
	// quoted matches a name or a string, either of which may hold any words.
	quoted = regexp.MustCompile("`[^`]*`" + `|'(?:[^'\\]|\\.)*'`)
	// cascade finds what a foreign key does to its table's rows. A column's ON UPDATE names a function.
	cascade = regexp.MustCompile(`ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL|SET DEFAULT)`)
)

// cascadesIn lists the different actions of all foreign keys in SHOW CREATE TABLE.
// MariaDB hides those in information_schema from a user who may only SELECT.
func cascadesIn(showCreateTable string) []string {
	actions := cascade.FindAllString(quoted.ReplaceAllString(showCreateTable, "?"), -1)
	slices.Sort(actions)
	return slices.Compact(actions)
}
