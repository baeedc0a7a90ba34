package status_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"binrelay/infra/status"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func awaitState(t *testing.T, p *rig.Process, state string) {
	t.Helper()
	await(t, p, "the state "+state, func() bool {
		_, page := p.Get("/metrics")
		return strings.Contains(page, `state="`+state+`"} 1`)
	})
}

func TestAPauseOutlastsItsLeaderRedisAndTheSource(t *testing.T) {
	t.Parallel()
	for _, delivery := range []string{"exactly-once", "at-least-once"} {
		t.Run(delivery, func(t *testing.T) {
			if delivery == "exactly-once" {
				rig.Thorough(t) // the test of a pipeline's whole life pauses one too
			}
			f := newFixture(t)
			f.Configure(`kafka: {delivery: ` + delivery + `}`)
			f.Run("pause", 1, "never run")
			assert.Equal(t, len(f.Kafka.Topics(t, "_binrelay."+f.Name+".")), 0)

			first := f.Start()
			f.Exec("INSERT INTO a VALUES (1, '')")
			f.CatchUp(first)
			f.Run("resume", 0, "is not paused")
			f.Run("pause --json", 0, `"paused":true,"changed":true`)
			f.Exec("INSERT INTO a VALUES (2, '')")
			skipTo := f.BinlogEnd()
			f.Exec("INSERT INTO a VALUES (3, '')")
			awaitState(t, first, "paused")
			awaitStatusText(f, f.Name+": paused", "binrelay resume goes on", "left of 30 d 0 h")
			first.Kill()

			client := redis.NewClient(&redis.Options{Addr: f.Redis.Addr})
			defer client.Close()
			assert.NoError(t, client.Del(t.Context(), lease.Key(f.Name, "checkpoint"), lease.Key(f.Name, "lease")).Err())
			f.Env = []string{"BINRELAY_MYSQL_ADDRESS=" + rig.FreeAddr(t)}
			withoutSource := f.Start()
			f.Run("pause", 0, "has been paused since")
			withoutSource.Stop()
			f.Env = nil

			last := f.Start()
			awaitState(t, last, "paused")
			f.Run("checkpoint set "+skipTo+" --yes", 0, "DB.a: 1 transaction", "after `binrelay resume`")
			f.Run("checkpoint", 0, "Paused")
			f.WantMessages("INSERT a id=1 note=")
			f.Run("resume", 0)
			f.CatchUp(last)
			f.WantMessages("INSERT a id=1 note=", "INSERT a id=3 note=")
			history := f.Run("audit --history", 0, "tables: DB.a").Stdout
			var actions []string
			for _, line := range strings.Split(strings.TrimSpace(history), "\n")[1:] {
				actions = append(actions, strings.Fields(line)[3])
			}
			assert.Lines(t, actions, "pause", "skip", "resume")
		})
	}
}

func TestAPausedPipelineWarnsBeforeTheBinlogIsPurged(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, "--binlog-expire-logs-seconds=20"))
	f.Configure(`messages: {heartbeat: 100ms}`)
	relay := f.Start()
	f.AwaitHeartbeat()
	f.Run("pause", 0)
	heartbeats := len(f.Heartbeats())
	f.Exec("INSERT INTO a VALUES (1, '')")
	relay.AwaitLog("retention is running out", 1)
	if used := relay.Metric("binrelay_retention_used_ratio"); used < 0.5 {
		t.Errorf("%v of the retention is used, want at least half", used)
	}
	_, page := relay.Get("/")
	assert.Contains(t, page, `<section class="bad">`, `<span class="state">paused</span>`, "raise the retention")
	assert.Equal(t, len(f.Heartbeats()), heartbeats)

	f.Exec("FLUSH BINARY LOGS")
	file, _, _ := strings.Cut(f.BinlogEnd(), ":")
	f.Exec("PURGE BINARY LOGS TO '" + file + "'")
	r := awaitStatus(t, f.Pipeline, "the purge to show", func(r status.Report) bool { return r.Lag == nil })
	assert.Equal(t, r.Retention, &status.Retention{Used: 1})
}

func TestAProcessThatStaysUpGoesOnAfterASkipOrAReload(t *testing.T) {
	rig.Thorough(t) // the test of a pipeline's whole life has one process stay up
	f := newFixture(t)
	f.Configure(`http: {stay_up: true}`)
	relays := []*rig.Process{f.Start(), f.Start()}
	f.Exec("INSERT INTO a VALUES (1, '')")
	f.Exec("SET binlog_format = STATEMENT", "INSERT INTO a VALUES (2, '')", "SET binlog_format = ROW")
	for _, relay := range relays {
		await(t, relay, "the stop and its cause", func() bool {
			code, _ := relay.Get("/readyz")
			_, page := relay.Get("/")
			return code == http.StatusServiceUnavailable && strings.Contains(page, ": stopped; ") && strings.Contains(page, "binlog_format")
		})
	}
	awaitStatusText(f, f.Name+": failed")
	f.Run("destroy --yes", 1, "stop every process")

	stops := strings.Count(relays[0].Log(), "starts again after")
	relays[0].Signal(syscall.SIGHUP)
	relays[0].AwaitLog("starts again after", stops+1)

	f.Run("checkpoint skip --yes", 0)
	f.Exec("INSERT INTO a VALUES (3, '')")
	for _, relay := range relays {
		assert.NoError(t, relay.AwaitReady())
	}
	f.CatchUp(relays[0])
	f.WantMessages("INSERT a id=1 note=", "INSERT a id=3 note=")
	f.Run("audit --history", 0, "skip", "had stopped because", "binlog_format")
}
