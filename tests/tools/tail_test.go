package tools_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

var tailLine = regexp.MustCompile(`(?m)^\d{4}-\S+Z  partition \d+ offset \d+  (.*)$`)

func wantChanges(t *testing.T, output string, want ...string) {
	t.Helper()
	var got []string
	for _, line := range tailLine.FindAllStringSubmatch(output, -1) {
		got = append(got, line[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTailPrintsOneTableOfASharedTopicInEveryFormat(t *testing.T) {
	t.Parallel()
	for _, messages := range []string{"format: canal", "format: canal, pack: true", "format: canal-protobuf", "format: maxwell", "format: debezium"} {
		t.Run(messages, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t)
			f.Configure(`{messages: {` + messages + `}, topics: {rules: [{tables: 'DB\..*', topic: all}]}}`)
			f.Exec("CREATE TABLE t (id int PRIMARY KEY, s text)", "CREATE TABLE other (id int PRIMARY KEY)")
			relay := f.Start()
			f.Exec("INSERT INTO t VALUES (1, 'old')")
			f.CatchUp(relay)
			following := f.Launch("tail", f.Expand("DB.t"), "--count=3")
			rig.WaitFor(t, "tail to begin", func() bool { return strings.Contains(following.Log(), "topic "+f.Prefix+"all") })
			f.Exec("INSERT INTO other VALUES (9)", "INSERT INTO t VALUES (2, 'a\x1b[2J\\n\u009b\u202eé')")
			// One Kafka transaction shows in its partitions at different moments.
			rig.WaitFor(t, "the first line", func() bool { return tailLine.MatchString(following.Log()) })
			f.Exec("UPDATE t SET s = NULL WHERE id = 1", "DELETE FROM t WHERE id = 1")
			want := []string{"INSERT  id=1  s=old", `INSERT  id=2  s="a\x1b[2J\n\u009b\u202eé"`, "UPDATE  id=1  s=old -> NULL", "DELETE  id=1  s=NULL"}
			if status := following.Wait(); status != 0 {
				t.Errorf("exit status %d", status)
			}
			wantChanges(t, following.Log(), want[1:]...)
			f.CatchUp(relay)
			wantChanges(t, f.Run("tail DB.t --since earliest --follow=false", 0).Stdout, want...)
			wantChanges(t, f.Run("tail DB.t --last 2 --follow=false", 0).Stdout, want[2:]...)
		})
	}
}

func TestTailGivesPlacesAndSuggestsNames(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Run("tail DB.orders", 2, "binrelay run")
	f.Exec("CREATE TABLE orders (id int PRIMARY KEY)")
	relay := f.Start()
	f.Exec("INSERT INTO orders VALUES (1), (2), (3), (4), (5)")
	f.CatchUp(relay)
	f.Run("tail DB.ordres", 2, `did you mean "DB.orders"?`)
	f.Run("tail orders", 2, `did you mean "DB.orders"?`)
	f.Run("tail DB.orders --since soon", 2, "--since")
	lines := slices.Collect(strings.Lines(f.Run("tail DB.orders --since 1h --count 5 --json", 0).Stdout))
	for i, line := range lines {
		c := decode[struct {
			Partition int32
			Offset    int64
			Data      struct{ ID string }
		}](t, line)
		if c.Data.ID != fmt.Sprint(i+1) || !slices.ContainsFunc(f.Records(), func(r rig.Record) bool {
			return r.Partition == c.Partition && r.Offset == c.Offset && strings.Contains(string(r.Value), `[{"id":"`+c.Data.ID)
		}) {
			t.Errorf("line %d is not that row's place: %s", i, line)
		}
	}
	if len(lines) != 5 {
		t.Errorf("%d lines, want 5", len(lines))
	}

	since := nextSecond(t)
	assert.NoError(t, f.Kafka.Client(t).ProduceSync(t.Context(), &kgo.Record{Topic: f.Prefix + f.Expand("DB.orders"), Value: []byte("{oops")}).FirstErr())
	f.Exec("ALTER TABLE orders\nADD v int")
	f.CatchUp(relay)
	f.Run("tail DB.orders --follow=false --since "+since, 0, "UNREADABLE  it is not JSON", `DDL     "ALTER TABLE orders\nADD v int"`)
	wantChanges(t, f.Run("tail DB.orders --follow=false --since 2999-01-01T00:00:00Z", 0).Stdout)
	if groups, err := f.Kafka.Admin(t).ListGroups(t.Context()); err != nil || len(groups) > 0 {
		t.Errorf("the groups are %v (%v)", groups, err)
	}
}
