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
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// fixtureOn has a short lease and a short window.
func fixtureOn(t *testing.T, mysql *rig.MySQL) *fixture.Pipeline {
	t.Helper()
	s := fixture.On(t, mysql)
	s.Configure(`{redis: {lease: 2s}, snapshot: {window: 1s}}`)
	return s
}

// onOneServer is for what does not depend on the kind of server.
func onOneServer(t *testing.T) *fixture.Pipeline {
	t.Helper()
	t.Parallel()
	return fixtureOn(t, rig.SharedMySQL(t, rig.Versions()[0], fixture.GTIDFlags...))
}

// eachServer visits every kind of watermark: MySQL's, MariaDB's, and none.
func eachServer(t *testing.T, test func(*testing.T, *rig.MySQL)) {
	t.Helper()
	for i, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) { test(t, rig.SharedMySQL(t, version, fixture.GTIDFlags...)) })
		if i == 0 && !version.IsMariaDB() {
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
func fill(s *fixture.Pipeline, table string, rows int) {
	s.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY, v int, note varchar(40))")
	s.Exec("INSERT INTO " + table + " SELECT n, 0, CONCAT('row ', n) FROM " + numbers(rows) + " ORDER BY n")
}

func qualified(s *fixture.Pipeline, table string) string { return s.DB + "." + table }

// callSnapshot calls the command, which must exit with the code.
func callSnapshot(s *fixture.Pipeline, code int, args ...string) rig.Result {
	s.T.Helper()
	return s.WantExit(code, append([]string{"snapshot"}, args...)...)
}

func statusOf(s *fixture.Pipeline, table string) snapshot.Status {
	s.T.Helper()
	var printed struct{ Snapshots []snapshot.Status }
	assert.NoError(s.T, json.Unmarshal([]byte(callSnapshot(s, 0, "--list", "--json").Stdout), &printed))
	for _, status := range printed.Snapshots {
		if status.Database == s.DB && status.Table == table {
			return status
		}
	}
	return snapshot.Status{}
}

func awaitRows(s *fixture.Pipeline, table string, rows int64) {
	s.T.Helper()
	rig.WaitFor(s.T, "the snapshot's first rows", func() bool { return statusOf(s, table).Rows >= rows })
}

func awaitEnd(s *fixture.Pipeline, table string, want catalog.SnapshotState) snapshot.Status {
	s.T.Helper()
	var status snapshot.Status
	rig.WaitFor(s.T, "the snapshot's end", func() bool { status = statusOf(s, table); return status.State != "" && status.State.Ended() })
	if status.State != want {
		s.T.Fatalf("%s, want %s", status, want)
	}
	return status
}

func decode(s *fixture.Pipeline, record rig.Record) *message.Message {
	seq := kgo.RecordHeader{Key: "binrelay.seq", Value: []byte(record.Headers["binrelay.seq"])}
	m, err := format.NewReader(config.Messages{}).Read(&kgo.Record{Key: record.Key, Value: record.Value, Headers: []kgo.RecordHeader{seq}})
	assert.NoError(s.T, err)
	return m
}

// messagesOf returns a table's, in the order of their numbers.
func messagesOf(s *fixture.Pipeline, table string) (messages []*message.Message) {
	s.T.Helper()
	s.CatchUp(s.Relay)
	for _, record := range rig.SharedKafka(s.T).Read(s.T, s.Prefix+qualified(s, table)) {
		if m := decode(s, record); m.Table.Table == table {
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
func replay(s *fixture.Pipeline, table string, columns ...string) map[string]int {
	s.T.Helper()
	copied, counts, deleted := map[string]row{}, map[string]int{}, map[string]bool{}
	for _, m := range messagesOf(s, table) {
		for _, r := range m.Rows {
			after := row{}.with(r.Data)
			id, oldID := after["id"], after.with(r.Old)["id"]
			known := copied[oldID]
			if m.Snapshot {
				if counts[id]++; deleted[id] || known["v"] != "" && known["v"] != after["v"] {
					s.T.Fatalf("snapshot row %v follows a newer change, to %v", after, known)
				}
			}
			delete(copied, oldID)
			if deleted[oldID], deleted[id] = true, m.Kind == change.Delete; !deleted[id] {
				copied[id] = known.with(r.Data)
			}
		}
	}
	columns = append([]string{"id"}, columns...)
	stored := s.SQL.Query("SELECT " + strings.Join(columns, ", ") + " FROM " + table)
	for _, values := range stored {
		for i, column := range columns {
			if got := copied[values[0].String]; got[column] != values[i].String {
				s.T.Fatalf("a consumer of %s has %v, but MySQL has %v", table, got, values)
			}
		}
	}
	if len(copied) != len(stored) {
		s.T.Fatalf("a consumer of %s has %d rows, but MySQL has %d", table, len(copied), len(stored))
	}
	return counts
}

func wantEachOnce(s *fixture.Pipeline, counts map[string]int, least int) {
	s.T.Helper()
	for id, count := range counts {
		if count > 1 {
			s.T.Fatalf("row %s came in the snapshot %d times", id, count)
		}
	}
	if len(counts) < least {
		s.T.Fatalf("the snapshot sent %d rows, want at least %d", len(counts), least)
	}
}
