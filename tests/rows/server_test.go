// Package rows_test writes values to real servers, decodes them from the
// binlog and compares them with what SELECT prints.
package rows_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/schema"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// server is a session in a fresh database, with a binlog file of its own.
type server struct {
	*rig.Session

	t            *testing.T
	version      rig.Version
	dialect      schema.Dialect
	fullMetadata bool
	random       *rand.Rand
	binlog       string
	offset       int
}

// onEachServer runs a test on each server that it applies to, with the default
// row metadata and with all of it. BINRELAY_TEST_SEED varies the random values.
func onEachServer(t *testing.T, applies func(rig.Version) bool, test func(*server)) {
	t.Helper()
	for _, version := range rig.Versions() {
		if !applies(version) {
			continue
		}
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			t.Run("default", func(t *testing.T) { test(connect(t, version, false)) })
			if version != rig.MySQL57 {
				t.Run("full", func(t *testing.T) { test(connect(t, version, true)) })
			}
		})
	}
}

func anyVersion(rig.Version) bool  { return true }
func isMariaDB(v rig.Version) bool { return v.IsMariaDB() }
func isMySQL(v rig.Version) bool   { return !v.IsMariaDB() }
func isMySQL8(v rig.Version) bool  { return isMySQL(v) && v != rig.MySQL57 }

func connect(t *testing.T, version rig.Version, fullMetadata bool) *server {
	t.Helper()
	mysql := rig.SharedMySQL(t, version)
	seed, _ := strconv.ParseUint(os.Getenv("BINRELAY_TEST_SEED"), 10, 64)
	if fullMetadata {
		seed = ^seed
	}
	s := &server{
		Session: mysql.Session(t), t: t, version: version, fullMetadata: fullMetadata,
		random: rand.New(rand.NewPCG(seed, 1)), offset: len(replication.BinLogFileHeader),
	}
	var major, minor, patch int
	_, err := fmt.Sscanf(s.Query("SELECT VERSION()")[0][0].String, "%d.%d.%d", &major, &minor, &patch)
	assert.NoError(s.t, err)
	s.dialect = schema.Dialect{MariaDB: isMariaDB(version), Version: major*10000 + minor*100 + patch}
	if fullMetadata {
		s.setGlobal("binlog_row_metadata", "FULL")
	}
	database := rig.Unique("rows")
	s.Exec("CREATE DATABASE " + database)
	s.Exec("USE " + database)
	s.Exec("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '" + sessionZone + "'")
	s.Exec("FLUSH BINARY LOGS")
	files := s.Query("SHOW BINARY LOGS")
	s.binlog = filepath.Join(mysql.BinlogDir(), files[len(files)-1][0].String)
	return s
}

// setGlobal changes a setting until the test ends.
func (s *server) setGlobal(name, value string) {
	s.Exec("SET GLOBAL " + name + " = " + value)
	s.t.Cleanup(func() { s.Exec("SET GLOBAL " + name + " = DEFAULT") })
}

type event struct {
	kind replication.EventType
	body []byte
}

// newEvents returns what the server has logged since the last call.
func (s *server) newEvents() []event {
	data, err := os.ReadFile(s.binlog)
	assert.NoError(s.t, err)
	var events []event
	for s.offset < len(data) {
		raw := data[s.offset:]
		size := int(binary.LittleEndian.Uint32(raw[9:]))
		body := raw[replication.EventHeaderSize : size-replication.BinlogChecksumLength]
		events = append(events, event{replication.EventType(raw[4]), body})
		s.offset += size
	}
	return events
}
