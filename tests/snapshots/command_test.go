package snapshots_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestInitialSnapshots(t *testing.T) {
	s := onOneServer(t)
	fill(s, "plain", 100)
	fill(s, "later", 10)
	fill(s, "_moved_new", 10)
	s.Exec("CREATE TABLE composite (id int, a varchar(8), b varbinary(8), secret int, PRIMARY KEY (a, b))")
	s.Exec("INSERT INTO composite SELECT n, ELT(1 + n % 4, 'a', 'A', 'é''', 'Z'), UNHEX(HEX(n * 3)), 1 FROM " + numbers(100))
	s.Exec("CREATE TABLE keyless (id int)")
	s.Exec("INSERT INTO keyless VALUES (1), (1)")
	s.Configure(fmt.Sprintf(`{snapshot: {initial: true, chunk_rows: 7}, tables: {exclude: ['.*\.later']},
topics: {rules: [{tables: '%s\.composite', drop_columns: [secret]}]}}`, s.DB))
	s.Relay = s.Start()
	s.Exec("RENAME TABLE _moved_new TO moved")
	fill(s, "created", 10)
	awaitEnd(s, "moved", catalog.SnapshotDone)
	s.WantText(awaitEnd(s, "keyless", catalog.SnapshotDone).String(), "2 rows, 2 sent")
	s.Relay.Stop()

	s.Configure("tables: {exclude: []}")
	s.Relay = s.Start()
	awaitEnd(s, "later", catalog.SnapshotDone)
	wantEachOnce(s, replay(s, "plain", "note"), 100)
	wantEachOnce(s, replay(s, "composite", "a"), 100)
	wantEachOnce(s, replay(s, "moved", "note"), 10)
	wantEachOnce(s, replay(s, "later", "note"), 10)
	if counts := replay(s, "created", "note"); len(counts) > 0 {
		t.Error("a table whose rows are all in the binlog got a snapshot")
	}
	for _, record := range s.Records() {
		if bytes.Contains(record.Value, []byte("secret")) {
			t.Fatalf("a dropped column was sent: %s", record.Value)
		}
	}
}

func TestARolledBackRedisDoesNotEndTheWatch(t *testing.T) {
	s := onOneServer(t)
	fill(s, "t", 100)
	s.Relay = s.Start()
	callSnapshot(s, 0, qualified(s, "t"))
	client, key := redis.NewClient(&redis.Options{Addr: rig.SharedRedis(t).Addr}), lease.Key(s.Name, "checkpoint")
	defer client.Close()
	withFirstDone, err := client.Dump(t.Context(), key).Result()
	assert.NoError(t, err)

	watching := s.Launch("snapshot", qualified(s, "t"), "--rate", "1")
	rig.WaitFor(t, "the command to show progress", func() bool { return watching.Log() != "" })
	s.Relay.Stop()
	assert.NoError(t, client.Do(t.Context(), "RESTORE", key, 0, withFirstDone, "REPLACE", "IDLETIME", 3600).Err())
	rig.WaitFor(t, "the command to read the old checkpoint", func() bool { return client.ObjectIdleTime(t.Context(), key).Val() < time.Hour/2 })
	s.Relay = s.Start()
	rig.WaitFor(t, "the checkpoint to be right again", func() bool { return !statusOf(s, "t").State.Ended() })
	callSnapshot(s, 0, "--cancel", qualified(s, "t"))
	assert.Equal(t, watching.Wait(), 1)
}

func TestThrottleAndCancel(t *testing.T) {
	s := onOneServer(t)
	fill(s, "t", 2000)
	fill(s, "u", 10)
	s.Configure("snapshot: {rate: 20}")
	s.Relay = s.Start()
	watching := s.Launch("snapshot", qualified(s, "t"))
	awaitRows(s, "t", 20)
	if status := statusOf(s, "t"); status.Limit != 20 || status.Speed < 1 || status.Speed > 20 || status.SecondsLeft < 1 {
		t.Errorf("the progress is %+v", status)
	}
	s.WantText(callSnapshot(s, 0, qualified(s, "u"), "--detach").Stdout, "queued")
	s.WantText(callSnapshot(s, 0, "--cancel", qualified(s, "t")).Stdout, "cancelled")
	sent := statusOf(s, "t").Rows
	if code := watching.Wait(); code != 1 {
		t.Errorf("the command that watched exits with %d", code)
	}
	awaitEnd(s, "u", catalog.SnapshotDone)
	if got := len(messagesOf(s, "t")); int64(got) != sent || got == 2000 {
		t.Errorf("%d rows were sent, and %d when it was cancelled", got, sent)
	}
	s.WantText(callSnapshot(s, 2, "--cancel", qualified(s, "t")).Stderr, "unfinished")
	s.WantText(callSnapshot(s, 0, qualified(s, "t"), "--rate", "0", "--json").Stdout, `"state":"done"`, `"rows":2000`)
}

func TestRefusals(t *testing.T) {
	s := onOneServer(t)
	fill(s, "t", 10)
	s.Exec("CREATE TABLE keyless (id int) ENGINE=MyISAM")
	s.Exec("CREATE TABLE unmapped (id int PRIMARY KEY, body varchar(4) CHARSET cp1250)")
	s.Exec("INSERT INTO unmapped VALUES (1, x'81')")
	s.Exec("CREATE TABLE large (id int PRIMARY KEY, body text)")
	s.Exec("INSERT INTO large VALUES (1, REPEAT('x', 5000))")
	s.Configure("messages: {max_bytes: 4KiB}")
	s.WantText(callSnapshot(s, 1, qualified(s, "t")).Stderr, "no relay runs")
	s.WantText(callSnapshot(s, 2, qualified(s, "absent")).Stderr, qualified(s, "absent"), "captured table")
	s.WantText(callSnapshot(s, 2).Stderr, "--all")
	s.Relay = s.Start()
	s.WantText(callSnapshot(s, 1, "--all").Stdout, qualified(s, "keyless")+": failed: it has no key, and its engine MyISAM",
		qualified(s, "t")+": done, 10 rows", qualified(s, "unmapped")+": failed: column body", "mysql.accept_unmapped_text",
		qualified(s, "large")+": failed: a row has 5001 bytes")
	s.CatchUp(s.Relay)

	s.Configure("{kafka: {delivery: at-least-once}, snapshot: {initial: true}}")
	s.WantText(callSnapshot(s, 2, qualified(s, "t")).Stderr, "exactly-once")
	s.WantExit(2, "run")
}

func TestLargeRowsThroughASmallFunction(t *testing.T) {
	s := onOneServer(t)
	fill(s, "t", 300)
	s.Exec("ALTER TABLE t ADD body mediumtext")
	s.Exec("UPDATE t SET body = REPEAT('x', 30000) WHERE id > 250")
	s.Configure("functions: {max_body: 64KiB}")
	host := s.Start("serve")
	s.Configure(fmt.Sprintf("functions: {route_url: 'http://%s/route'}", host.Addr))
	s.Relay = s.Start()
	callSnapshot(s, 0, qualified(s, "t"))
	wantEachOnce(s, replay(s, "t", "body"), 300)
}

func TestEveryFormatMarksTheRows(t *testing.T) {
	for _, name := range []string{"maxwell", "debezium", "canal-protobuf"} {
		t.Run(name, func(t *testing.T) {
			s := onOneServer(t)
			fill(s, "t", 10)
			s.Configure("{snapshot: {initial: true}, messages: {format: " + name + "}}")
			s.Relay = s.Start()
			awaitEnd(s, "t", catalog.SnapshotDone)
			marked := 0
			for _, record := range s.Records() {
				if record.Topic == s.Prefix+qualified(s, "t") && decode(s, record).Snapshot {
					marked++
				}
			}
			if marked != 10 {
				t.Errorf("%d of 10 rows are marked", marked)
			}
		})
	}
}
