// Package cases runs the SQL scripts of testdata through binrelay, and compares
// its messages with what the server holds.
package cases

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/oracle"
	"binrelay/tests/rig"
	"binrelay/tests/rig/process"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// format is a layout of messages, and the settings that choose it.
type format struct {
	name, settings string
	oracle         oracle.Format
}

var (
	canal        = format{oracle: oracle.Canal}
	otherFormats = []format{
		{"maxwell", "messages: {format: maxwell, maxwell: {partition_by: primary_key, ddl: true}}", oracle.Maxwell},
		{"debezium", "messages: {format: debezium}", oracle.Debezium},
	}
	// formatCases run in the other formats even without BINRELAY_TEST_ALL.
	formatCases = []string{"every-column-type", "composite-and-missing-keys", "decimal-digit-groups", "enum-set-labels"}
)

func TestCases(t *testing.T) {
	scripts := readScripts(t)
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			groups := groupByFlags(t, version, scripts)
			for _, flags := range slices.Sorted(maps.Keys(groups)) {
				t.Run(cmp.Or(flags, "default"), func(t *testing.T) {
					t.Parallel()
					runGroup(t, version, strings.Fields(flags), groups[flags])
				})
			}
		})
	}
}

// groupByFlags lists each script that runs on the version under its server flags,
// once for each row metadata mode that BINRELAY_TEST_ROW_METADATA asks for.
func groupByFlags(t *testing.T, version rig.Version, scripts []script) map[string][]script {
	t.Helper()
	groups := map[string][]script{}
	for mode := range strings.SplitSeq(cmp.Or(os.Getenv("BINRELAY_TEST_ROW_METADATA"), "minimal"), ",") {
		var modeFlags []string
		switch {
		case mode == "minimal":
		case mode != "full":
			t.Fatalf("BINRELAY_TEST_ROW_METADATA has %q, which is neither minimal nor full", mode)
		case version == rig.MySQL57:
			continue // it has no such setting
		default:
			modeFlags = []string{"--binlog-row-metadata=FULL"}
		}
		for _, s := range scripts {
			if s.runsOn(version) {
				flags := strings.Join(slices.Concat(s.flags, modeFlags), " ")
				groups[flags] = append(groups[flags], s)
			}
		}
	}
	return groups
}

// servers lends out servers of one kind. A script needs one to itself, since it captures the whole server.
type servers struct {
	group   *testing.T
	version rig.Version
	flags   []string
	idle    chan *rig.MySQL
}

// lend starts a server only if none is idle, and takes it back when the test ends.
func (s servers) lend(t *testing.T) (server *rig.MySQL) {
	select {
	case server = <-s.idle:
	default:
		var err error
		server, err = rig.LaunchMySQL(t.Context(), s.version, s.flags...)
		assert.NoError(t, err)
		s.group.Cleanup(server.Close)
	}
	t.Cleanup(func() { s.idle <- server })
	return server
}

// runGroup runs the scripts side by side if they are enough to pay for more servers.
func runGroup(group *testing.T, version rig.Version, flags []string, scripts []script) {
	const many = 20
	pool := servers{group, version, flags, make(chan *rig.MySQL, len(scripts))}
	for _, s := range scripts {
		run := func(t *testing.T, early int, format format) { runScript(t, pool.lend(t), s, early, format) }
		group.Run(s.name, func(t *testing.T) {
			if len(scripts) >= many {
				t.Parallel()
			}
			t.Run("tables-from-the-binlog", func(t *testing.T) { run(t, 0, canal) })
			t.Run("tables-before-the-first-start", func(t *testing.T) { run(t, s.firstWrite(), canal) })
			for _, format := range otherFormats {
				t.Run(format.name, func(t *testing.T) {
					if !slices.Contains(formatCases, s.name) {
						rig.Thorough(t)
					}
					run(t, 0, format)
				})
			}
		})
	}
}

// runScript runs the early statements before the relay's first start, and the rest
// while it is down, so that it must read old rows under the definitions they had.
func runScript(t *testing.T, server *rig.MySQL, s script, early int, format format) {
	reader := server.Session(t)
	t.Cleanup(func() { dropDatabases(t, reader) })
	pipeline := rig.NewPipeline(t, server, rig.SharedKafka(t), rig.SharedRedis(t))
	// The cases start the relay hundreds of times, and judge values. Other packages look for races.
	pipeline.Binary = rig.ReleaseBinary(t)
	if format.settings != "" {
		pipeline.Configure(format.settings)
		reader.Exec("SET time_zone = '+00:00'")
	}
	writer := newClient(t, server)
	for _, st := range s.statements[:early] {
		writer.run(st)
	}

	relay := pipeline.Launch()
	if stoppedAsAllowed(t, s, relay, relay.AwaitReady()) {
		return
	}
	relay.Stop()
	ledger := runObserved(t, writer, reader, s.statements[early:], format.oracle)

	relay = pipeline.Launch()
	if stoppedAsAllowed(t, s, relay, pipeline.TryCatchUp(relay)) {
		assert.NoError(t, ledger.CheckNothingInvented(pipeline.Records()))
		return
	}
	assert.NoError(t, ledger.Check(pipeline.Records()))
}

func runObserved(t *testing.T, writer *client, reader *rig.Session, statements []statement, format oracle.Format) *oracle.Ledger {
	t.Helper()
	ledger, err := oracle.NewLedgerFor(reader, format)
	assert.NoError(t, err)
	for _, st := range statements {
		writer.run(st)
		if st.isDDL() {
			assert.NoError(t, ledger.ObserveDDL())
		} else {
			assert.NoError(t, ledger.ObserveWrite())
		}
	}
	if ledger.Empty() {
		t.Fatal("the case adds no row")
	}
	return ledger
}

// stoppedAsAllowed takes the outcome of waiting for the relay. Any error but a
// stop that the script allows fails the test.
func stoppedAsAllowed(t *testing.T, s script, relay *rig.Process, outcome error) bool {
	t.Helper()
	if s.mayStop != "" && errors.Is(outcome, process.ErrEnded) && relay.Wait() == 1 && strings.Contains(relay.Log(), s.mayStop) {
		return true
	}
	assert.NoError(t, outcome)
	return false
}

func dropDatabases(t *testing.T, session *rig.Session) {
	databases, err := oracle.Databases(session)
	assert.NoError(t, err)
	session.Exec("SET foreign_key_checks = 0, lock_wait_timeout = 10, innodb_lock_wait_timeout = 10")
	for _, database := range databases {
		session.Exec("DROP DATABASE " + database)
	}
}
