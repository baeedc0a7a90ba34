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
	"sync"
	"testing"

	"binrelay/tests/oracle"
	"binrelay/tests/rig"
	"binrelay/tests/rig/process"
)

func TestMain(m *testing.M) { rig.Main(m) }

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
					runOnOneServer(t, version, strings.Fields(flags), groups[flags])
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

// runOnOneServer runs scripts in turn, since each captures the whole server. The
// server starts only if -run selects one of them.
func runOnOneServer(group *testing.T, version rig.Version, flags []string, scripts []script) {
	launch := sync.OnceValues(func() (*rig.MySQL, error) {
		server, err := rig.LaunchMySQL(group.Context(), version, flags...)
		if err == nil {
			group.Cleanup(server.Close)
		}
		return server, err
	})
	for _, s := range scripts {
		run := func(t *testing.T, early int, format format) {
			server, err := launch()
			must(t, err)
			runScript(t, server, s, early, format)
		}
		group.Run(s.name, func(t *testing.T) {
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
		must(t, ledger.CheckNothingInvented(pipeline.Records()))
		return
	}
	must(t, ledger.Check(pipeline.Records()))
}

func runObserved(t *testing.T, writer *client, reader *rig.Session, statements []statement, format oracle.Format) *oracle.Ledger {
	t.Helper()
	ledger, err := oracle.NewLedgerFor(reader, format)
	must(t, err)
	for _, st := range statements {
		writer.run(st)
		if st.isDDL() {
			must(t, ledger.ObserveDDL())
		} else {
			must(t, ledger.ObserveWrite())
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
	must(t, outcome)
	return false
}

func dropDatabases(t *testing.T, session *rig.Session) {
	databases, err := oracle.Databases(session)
	must(t, err)
	session.Exec("SET foreign_key_checks = 0, lock_wait_timeout = 10, innodb_lock_wait_timeout = 10")
	for _, database := range databases {
		session.Exec("DROP DATABASE " + database)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
