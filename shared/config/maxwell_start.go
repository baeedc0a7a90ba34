package config

import (
	"fmt"
	"regexp"
	"strings"
)

// maxwellForm begins a mysql.start that names where Maxwell has stored its position.
const maxwellForm = "maxwell:"

// MaxwellStore names the row of Maxwell's table positions that has its position.
type MaxwellStore struct {
	// Database is Maxwell's schema_database, and Client its client_id.
	Database, Client string
	// Server is set if the table is not on the server whose binlog is read.
	Server Address
}

var maxwellStoreForm = regexp.MustCompile(`^([^/]+)/(.+?)(?:@([^@\s]+:\d+))?$`)

func (m MaxwellStore) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s%s/%s@%s", maxwellForm, m.Database, m.Client, m.Server), "@")
}

func (s *Start) setMaxwell(text string) error {
	parts := maxwellStoreForm.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf("%q is not of the form maxwell:SCHEMA_DATABASE/CLIENT_ID, which by Maxwell's defaults is maxwell:maxwell/maxwell", maxwellForm+text)
	}
	*s = Start{Maxwell: MaxwellStore{parts[1], parts[2], Address(parts[3])}}
	return nil
}
