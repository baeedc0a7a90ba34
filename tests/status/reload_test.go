package status_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"binrelay/infra/status"
	"binrelay/jobs/snapshot"
	"binrelay/shared/catalog"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

const (
	reloaded = "msg=reloaded"
	refused  = "the reload is refused"
)

// sentTo returns the rows in a topic of the pipeline, by id.
func sentTo(f *fixture.Pipeline, topic string) (ids []int, text string) {
	f.T.Helper()
	for _, record := range rig.SharedKafka(f.T).Read(f.T, f.Prefix+f.Expand(topic)) {
		var message struct{ Data []struct{ ID string } }
		assert.NoError(f.T, json.Unmarshal(record.Value, &message))
		for _, row := range message.Data {
			id, err := strconv.Atoi(row.ID)
			assert.NoError(f.T, err)
			ids, text = append(ids, id), text+string(record.Value)
		}
	}
	slices.Sort(ids)
	return ids, text
}

func wantSent(f *fixture.Pipeline, topic string, want ...int) {
	f.T.Helper()
	if got, _ := sentTo(f, topic); !slices.Equal(got, want) {
		f.T.Errorf("%s has the rows %v, want %v", topic, got, want)
	}
}

func upTo(last int) (ids []int) {
	for id := range last {
		ids = append(ids, id+1)
	}
	return ids
}

func TestReloadsLoseAndRepeatNothing(t *testing.T) {
	f := newFixture(t)
	relay, standby := f.StartReloadable("run"), f.StartReloadable("run")
	stop := keepWriting(t, rig.SharedMySQL(t, rig.MySQL84).Session(t), f.Expand("INSERT INTO DB.a (id) VALUES (%d)"))
	f.Exec("INSERT INTO b (id) VALUES (1)", "ALTER TABLE b ADD extra int")
	f.CatchUp(relay.Process)
	const rounds = 5
	for round := 1; round < rounds; round++ {
		f.Configure(fmt.Sprintf("topics: {max: %d}", 100+round))
		relay.Reload()
		relay.AwaitLog("msg=leading", round+1)
	}
	f.Configure(`{tables: {include: ['DB\.[ab]']}, topics: {rules: [{tables: 'DB\.b', topic: bees, partitions: 2, drop_columns: [note]}]}, kafka: {compression: zstd}}`)
	relay.Reload()
	relay.AwaitLog(reloaded, rounds)
	f.Exec("INSERT INTO b VALUES (2, 'dropped', 7)")
	rows := stop()
	f.CatchUp(relay.Process)
	wantSent(f, "DB.a", upTo(rows)...)
	wantSent(f, "bees", 2)
	if _, text := sentTo(f, "bees"); strings.Contains(text, "dropped") || !strings.Contains(text, `"extra":"7"`) || f.Topics()[f.Prefix+"bees"] != 2 {
		t.Errorf("got %s in %v, want extra without note, in 2 partitions", text, f.Topics())
	}
	f.WantText(relay.Log(), `need a restart, and are not in force" pipeline=`+f.Name+" settings=[kafka.compression]")
	if strings.Contains(standby.Log(), "msg=leading") || relay.Metric("binrelay_faults_total") > 0 || relay.Metric("binrelay_changes_total") < float64(rows) {
		t.Errorf("want the leader to keep its lease and its counters:\n%s", relay.Log())
	}

	awaitStatusText(f, "its tables or topics differ from the leader's")
	standby.Reload()
	awaitStatus(t, f.Pipeline, "the standby's reload", func(r status.Report) bool {
		return r.Leader != nil && len(r.Standbys) == 1 && r.Standbys[0].Rules == r.Leader.Rules
	})
	relay.Stop()
	f.Exec("INSERT INTO b (id) VALUES (3)")
	f.CatchUp(standby.Process)
	wantSent(f, "bees", 2, 3)
}

func TestBadReloadsLeaveTheOldRules(t *testing.T) {
	f := newFixture(t)
	relay, standby := f.StartReloadable("run"), f.StartReloadable("run")
	refusals := 0
	wantRefusal := func(cause string) {
		t.Helper()
		refusals++
		relay.AwaitLog(refused, refusals)
		f.WantText(relay.Log(), cause)
		f.Exec(fmt.Sprintf("INSERT INTO a (id) VALUES (%d)", refusals), fmt.Sprintf("INSERT INTO b (id) VALUES (%d)", refusals))
		f.CatchUp(relay.Process)
		if relay.Metric("binrelay_reload_failed") != 1 {
			t.Errorf("the metric hides the refusal of %q", cause)
		}
	}
	for text, cause := range map[string]string{"tables: {inclde: []}": "inclde", "": "no longer has a pipeline of this name"} {
		assert.NoError(t, os.WriteFile(relay.File, []byte(text), 0o600))
		relay.Signal(syscall.SIGHUP)
		wantRefusal(cause)
	}
	for _, bad := range []struct{ settings, cause string }{
		{`{tables: {include: ['DB\..*']}, topics: {rules: [{tables: 'DB\.b', key: [absent]}]}}`, "which its rule names as a key"},
		{`topics: {rules: [{tables: 'DB\.b', columns: [absent]}]}`, "leaves no column"},
		// Only the new term finds this one.
		{`topics: {rules: [], max: 2}`, "more than topics.max"},
	} {
		f.Configure(bad.settings)
		relay.Reload()
		wantRefusal(bad.cause)
	}
	if strings.Contains(standby.Log(), "msg=leading") {
		t.Error("the leader gave up its lease")
	}
	awaitStatusText(f, "it refused its last reload: the rules ask for 3 topics")

	// A standby finds it when it takes over.
	standby.Reload()
	standby.AwaitLog(reloaded, 1)
	relay.Stop()
	standby.AwaitLog(refused, 1)
	f.CatchUp(standby.Process)
	wantSent(f, "DB.a", upTo(refusals)...)
	wantSent(f, "DB.b")

	f.Configure("topics: {max: 3}")
	standby.Reload()
	standby.AwaitLog(reloaded, 2)
	f.Exec("INSERT INTO b (id) VALUES (100)")
	f.CatchUp(standby.Process)
	wantSent(f, "DB.b", 100)
	if standby.Metric("binrelay_reload_failed") != 0 {
		t.Error("the metric still shows a refusal")
	}
}

func TestReloadGivesANewTableItsInitialSnapshot(t *testing.T) {
	f := newFixture(t)
	f.Configure("snapshot: {initial: true}")
	f.Exec("INSERT INTO a (id) VALUES (1)", "INSERT INTO b (id) VALUES (1), (2)")
	relay := f.StartReloadable("run")
	done := func(count int) func(status.Report) bool {
		return func(r status.Report) bool {
			return len(r.Snapshots) == count && !slices.ContainsFunc(r.Snapshots, func(s snapshot.Status) bool { return s.State != catalog.SnapshotDone })
		}
	}
	awaitStatus(t, f.Pipeline, "the snapshots of a and the markers", done(2))
	f.Configure(`tables: {include: ['DB\..*']}`)
	relay.Reload()
	awaitStatus(t, f.Pipeline, "that of b", done(3))
	f.CatchUp(relay.Process)
	wantSent(f, "DB.a", 1)
	wantSent(f, "DB.b", 1, 2)
	awaitStatusText(f, "3 done")
}

func TestReloadWithRemoteFunctions(t *testing.T) {
	f := newFixture(t)
	functions := f.Start("serve")
	f.Configure(fmt.Sprintf("functions: {route_url: 'http://%[1]s/route', ddl_url: 'http://%[1]s/ddl'}", functions.Addr))
	relay := f.StartReloadable("run")
	functions.Signal(syscall.SIGHUP)
	functions.AwaitLog("serve does not reload", 1)

	f.Configure(`{tables: {include: ['DB\..*']}, topics: {partitions: 4}}`)
	relay.Reload()
	relay.AwaitLog(refused, 1)
	f.Configure("topics: {partitions: 3}")
	relay.Reload()
	relay.AwaitLog(reloaded, 1)
	f.Exec("INSERT INTO b (id) VALUES (1)")
	f.CatchUp(relay.Process)
	wantSent(f, "DB.b", 1)
}

func TestDevReloadsAndHasAPage(t *testing.T) {
	f := newFixture(t)
	dev := f.StartReloadable("dev")
	f.Configure(`{tables: {include: ['DB\..*']}, log: {level: warn}}`)
	dev.Reload()
	dev.AwaitLog(f.Expand("topic "+f.Prefix+"DB.b: 3 partitions"), 1)
	await(t, dev.Process, "the new table on the page", func() bool {
		_, page := dev.Get("/")
		return strings.Contains(page, f.Expand("<div>DB.b</div>")) && strings.Contains(page, "running")
	})
	if log := dev.Log(); strings.Contains(log, reloaded) || strings.Contains(log, "need a restart") {
		t.Errorf("want no notes at the level warn, and no complaint about the embedded servers:\n%s", log)
	}
}
