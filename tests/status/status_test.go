package status_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"binrelay/infra/status"
	"binrelay/jobs/audit"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func is(process *rig.Process, listed *status.Process) bool {
	return listed != nil && listed.Listen == process.Addr && strings.HasSuffix(listed.Name, fmt.Sprint("/", process.PID()))
}

func TestStatusFollowsTheLeader(t *testing.T) {
	f := newFixture(t)
	f.Configure("redis: {lease: 3s}")
	first, second := f.Start(), f.Start()
	stop := keepWriting(t, rig.SharedMySQL(t, rig.MySQL84).Session(t), f.Expand("INSERT INTO DB.a (id) VALUES (%d)"))
	awaitStatus(t, f.Pipeline, "a leader at work, and its standby", func(r status.Report) bool {
		return level(r) && is(first, r.Leader) && *r.Rate > 0 && len(r.Standbys) == 1 && is(second, &r.Standbys[0])
	})
	rows := uint64(stop())
	first.Kill()
	awaitStatus(t, f.Pipeline, "the takeover", func(r status.Report) bool {
		return level(r) && is(second, r.Leader) && len(r.Standbys) == 0 && r.Position.Seq >= rows
	})
	result := f.WantExit(0, "status", "--max-lag", "1m")
	f.WantText(result.Stdout, f.Name+": running", second.Addr, "changes/s", "mysql-bin.")
}

func TestLastErrorOutlivesTheProcess(t *testing.T) {
	f := newFixture(t)
	f.Configure(`topics: {rules: [{tables: 'DB\.a', key: [absent]}]}`)
	f.WantExit(1, "run")
	awaitStatusText(f, f.Name+": failed", `has no column "absent"`, "; permanent")

	f.Configure("topics: {rules: []}")
	relay := f.Start()
	awaitStatus(t, f.Pipeline, "the error to be overcome", func(r status.Report) bool { return r.LastError.Overcome })
	relay.Stop()
	awaitStatusText(f, f.Name+": stopped", "since overcome")
}

func TestStatusListsRepairsAndFindings(t *testing.T) {
	f := newFixture(t)
	f.Configure(`{tables: {include: ['DB\..*']}, audit: {idle_after: 1ms, protect: ['.*markers']}}`)
	f.Start().Stop()
	f.Exec("DROP TABLE b")
	relay := f.Start()
	f.CatchUp(relay)
	grown, err := rig.SharedKafka(t).Admin(t).UpdatePartitions(t.Context(), 5, f.Prefix+f.Expand("DB.a"))
	assert.NoError(t, err)
	assert.NoError(t, grown.Error())
	dropped := f.Prefix + f.Expand("DB.b")
	r := awaitStatus(t, f.Pipeline, "the flag", func(r status.Report) bool {
		f.Call("audit", "--apply=idle")
		return slices.ContainsFunc(r.Repairs, func(p audit.Pending) bool { return p.Topic == dropped && p.Action == audit.Delete })
	})
	if !slices.ContainsFunc(r.Audit.Findings, func(found audit.Finding) bool { return found.Topic == dropped && found.Kind == "idle" }) {
		t.Errorf("got the findings %+v, want %s to be idle", r.Audit, dropped)
	}
	awaitStatusText(f, "DB.a has 5 partitions, of which 3 are in use", "DB.b was flagged at")
	await(t, relay, "the finding on the page", func() bool {
		_, page := relay.Get("/")
		return strings.Contains(page, dropped+"</td><td>idle</td>")
	})
}

func TestLogIsJSONWithoutRowsOrSecrets(t *testing.T) {
	f := newFixture(t)
	const cell, redisPassword, token = "private-cell", "redis-hunter2", "token-hunter2"
	redis := rig.StartRedis(t, "--requirepass", redisPassword)
	f.Configure(fmt.Sprintf(`{log: {format: json, level: debug}, redis: {url: 'redis://:%s@%s'}, functions: {token: %s}}`, redisPassword, redis.Addr, token))
	relay := f.StartReloadable("run")
	f.Exec("INSERT INTO a VALUES (1, '"+cell+"')", "UPDATE a SET note = CONCAT(note, 2)")
	f.Configure("functions: {token: other-" + token + "}")
	relay.Reload()
	relay.AwaitLog("functions.token", 1)
	relay.AwaitLog(`"level":"DEBUG"`, 1)
	_, page := relay.Get("/")
	_, exported := relay.Get("/metrics")
	// A write that is logged as a statement stops the relay, and has its values in its text.
	f.Exec("SET binlog_format = STATEMENT", "INSERT INTO a VALUES (2, '"+cell+"')")
	if code := relay.Wait(); code != 1 {
		t.Fatalf("exit status %d, want 1", code)
	}
	var last struct{ Level, Msg, Error string }
	for line := range strings.Lines(relay.Log()) {
		if err := json.Unmarshal([]byte(line), &last); err != nil {
			t.Errorf("%v in the line %q", err, line)
		}
	}
	if last.Level != "ERROR" || !strings.Contains(last.Error, "statement") {
		t.Errorf("the last line is %+v, want the fault", last)
	}
	shown := relay.Log() + page + exported + f.Call("status", "--json").Stdout
	for _, secret := range []string{cell, rig.Password, redisPassword, token} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q shows in:\n%s", secret, shown)
		}
	}
}
