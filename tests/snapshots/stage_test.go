// Package snapshots_test takes snapshots with the binary, and holds what a consumer gets against MySQL.
package snapshots_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/snapshot"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format"
	"binrelay/shared/format/message"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

var gtidFlags = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}

// stage is a pipeline that captures one fresh database, as a user with only SELECT and the replication grants.
type stage struct {
	*rig.Pipeline
	*rig.Session

	t        *testing.T
	mysql    *rig.MySQL
	database string
	relay    *rig.Process
}

func newStage(t *testing.T, mysql *rig.MySQL) *stage {
	t.Helper()
	s := &stage{
		Pipeline: rig.NewPipeline(t, mysql, rig.SharedKafka(t), rig.SharedRedis(t)),
		Session:  mysql.Session(t), t: t, mysql: mysql, database: rig.Unique("db"),
	}
	s.Exec("CREATE DATABASE " + s.database)
	s.Exec("USE " + s.database)
	s.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, redis: {lease: 2s}, snapshot: {window: 1s}}`, s.database))
	return s
}

// onOneServer is for what does not depend on the kind of server.
func onOneServer(t *testing.T) *stage {
	t.Helper()
	t.Parallel()
	return newStage(t, rig.SharedMySQL(t, rig.Versions()[0], gtidFlags...))
}

// eachServer visits every kind of watermark: MySQL's, MariaDB's, and none.
func eachServer(t *testing.T, test func(*testing.T, *rig.MySQL)) {
	t.Helper()
	for i, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) { test(t, rig.SharedMySQL(t, version, gtidFlags...)) })
		if i == 0 && version != rig.MariaDB {
			t.Run("no GTIDs", func(t *testing.T) { test(t, rig.SharedMySQL(t, version)) })
		}
	}
}

// numbers is a table with the one column n, from 0 to below count.
func numbers(count int) string {
	const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	var terms, tables []string
	for unit := 1; unit < count; unit *= 10 {
		terms, tables = append(terms, fmt.Sprintf("%d * t%[1]d.d", unit)), append(tables, fmt.Sprintf("%s t%d", digits, unit))
	}
	return fmt.Sprintf("(SELECT %s n FROM %s HAVING n < %d) numbers", strings.Join(terms, " + "), strings.Join(tables, ", "), count)
}

// fill makes a table whose rows count their changes in v.
func (s *stage) fill(table string, rows int) {
	s.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY, v int, note varchar(40))")
	s.Exec("INSERT INTO " + table + " SELECT n, 0, CONCAT('row ', n) FROM " + numbers(rows) + " ORDER BY n")
}

func (s *stage) name(table string) string { return s.database + "." + table }

// snapshot calls the command, which must exit with the code.
func (s *stage) snapshot(code int, args ...string) rig.Result {
	s.t.Helper()
	result := s.Call(append([]string{"snapshot"}, args...)...)
	if result.Code != code {
		s.t.Fatalf("snapshot %v gave %+v, want exit status %d", args, result, code)
	}
	return result
}

func (s *stage) status(table string) snapshot.Status {
	s.t.Helper()
	var printed struct{ Snapshots []snapshot.Status }
	assert.NoError(s.t, json.Unmarshal([]byte(s.snapshot(0, "--list", "--json").Stdout), &printed))
	for _, status := range printed.Snapshots {
		if status.Database == s.database && status.Table == table {
			return status
		}
	}
	return snapshot.Status{}
}

func (s *stage) awaitRows(table string, rows int64) {
	s.t.Helper()
	rig.WaitFor(s.t, "the snapshot's first rows", func() bool { return s.status(table).Rows >= rows })
}

func (s *stage) awaitEnd(table string, want catalog.SnapshotState) snapshot.Status {
	s.t.Helper()
	var status snapshot.Status
	rig.WaitFor(s.t, "the snapshot's end", func() bool { status = s.status(table); return status.State != "" && status.State.Ended() })
	if status.State != want {
		s.t.Fatalf("%s, want %s", status, want)
	}
	return status
}

func (s *stage) read(record rig.Record) *message.Message {
	seq := kgo.RecordHeader{Key: "binrelay.seq", Value: []byte(record.Headers["binrelay.seq"])}
	m, err := format.NewReader(config.Messages{}).Read(&kgo.Record{Key: record.Key, Value: record.Value, Headers: []kgo.RecordHeader{seq}})
	assert.NoError(s.t, err)
	return m
}

// messages returns a table's, in the order of their numbers.
func (s *stage) messages(table string) (messages []*message.Message) {
	s.t.Helper()
	s.CatchUp(s.relay)
	for _, record := range rig.SharedKafka(s.t).Read(s.t, s.Prefix+s.name(table)) {
		if m := s.read(record); m.Table.Table == table {
			messages = append(messages, m)
		}
	}
	slices.SortStableFunc(messages, func(a, b *message.Message) int { return cmp.Compare(a.Seq, b.Seq) })
	return messages
}

type row map[string]string

func (r row) with(fields []message.Field) row {
	merged := row{}
	maps.Copy(merged, r)
	for _, field := range fields {
		merged[field.Name] = field.Value.String()
	}
	return merged
}

// replay applies a table's messages by the column id, as a consumer would, and holds the
// result against the columns in MySQL. It returns how often each row came in a snapshot.
func (s *stage) replay(table string, columns ...string) map[string]int {
	s.t.Helper()
	copied, counts, deleted := map[string]row{}, map[string]int{}, map[string]bool{}
	for _, m := range s.messages(table) {
		for _, r := range m.Rows {
			after := row{}.with(r.Data)
			id, oldID := after["id"], after.with(r.Old)["id"]
			known := copied[oldID]
			if m.Snapshot {
				if counts[id]++; deleted[id] || known["v"] != "" && known["v"] != after["v"] {
					s.t.Fatalf("snapshot row %v follows a newer change, to %v", after, known)
				}
			}
			delete(copied, oldID)
			if deleted[oldID], deleted[id] = true, m.Kind == change.Delete; !deleted[id] {
				copied[id] = known.with(r.Data)
			}
		}
	}
	columns = append([]string{"id"}, columns...)
	stored := s.Query("SELECT " + strings.Join(columns, ", ") + " FROM " + table)
	for _, values := range stored {
		for i, column := range columns {
			if got := copied[values[0].String]; got[column] != values[i].String {
				s.t.Fatalf("a consumer of %s has %v, but MySQL has %v", table, got, values)
			}
		}
	}
	if len(copied) != len(stored) {
		s.t.Fatalf("a consumer of %s has %d rows, but MySQL has %d", table, len(copied), len(stored))
	}
	return counts
}

func (s *stage) wantEachOnce(counts map[string]int, least int) {
	s.t.Helper()
	for id, count := range counts {
		if count > 1 {
			s.t.Fatalf("row %s came in the snapshot %d times", id, count)
		}
	}
	if len(counts) < least {
		s.t.Fatalf("the snapshot sent %d rows, want at least %d", len(counts), least)
	}
}

func (s *stage) wantIn(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q lacks %q", text, part)
		}
	}
}
