package snapshots_test

import (
	"bytes"
	"fmt"
	"testing"

	"binrelay/shared/catalog"
)

func TestInitialSnapshots(t *testing.T) {
	s := onOneServer(t)
	s.fill("plain", 100)
	s.fill("later", 10)
	s.fill("_moved_new", 10)
	s.Exec("CREATE TABLE composite (id int, a varchar(8), b varbinary(8), secret int, PRIMARY KEY (a, b))")
	s.Exec("INSERT INTO composite SELECT n, ELT(1 + n % 4, 'a', 'A', 'é''', 'Z'), UNHEX(HEX(n * 3)), 1 FROM " + numbers(100))
	s.Exec("CREATE TABLE keyless (id int)")
	s.Configure(fmt.Sprintf(`{snapshot: {initial: true, chunk_rows: 7}, tables: {exclude: ['.*\.later']},
topics: {rules: [{tables: '%s\.composite', drop_columns: [secret]}]}}`, s.database))
	s.relay = s.Start()
	s.Exec("RENAME TABLE _moved_new TO moved")
	s.fill("created", 10)
	s.awaitEnd("moved", catalog.SnapshotDone)
	s.wantIn(s.awaitEnd("keyless", catalog.SnapshotFailed).Reason, "no primary key")
	s.relay.Stop()

	s.Configure("tables: {exclude: []}")
	s.relay = s.Start()
	s.awaitEnd("later", catalog.SnapshotDone)
	s.wantEachOnce(s.replay("plain", "note"), 100)
	s.wantEachOnce(s.replay("composite", "a"), 100)
	s.wantEachOnce(s.replay("moved", "note"), 10)
	s.wantEachOnce(s.replay("later", "note"), 10)
	if counts := s.replay("created", "note"); len(counts) > 0 {
		t.Error("a table whose rows are all in the binlog got a snapshot")
	}
	for _, record := range s.Records() {
		if bytes.Contains(record.Value, []byte("secret")) {
			t.Fatalf("a dropped column was sent: %s", record.Value)
		}
	}
}

func TestThrottleAndCancel(t *testing.T) {
	s := onOneServer(t)
	s.fill("t", 2000)
	s.fill("u", 10)
	s.Configure("snapshot: {rate: 20}")
	s.relay = s.Start()
	watching := s.Launch("snapshot", s.name("t"))
	s.awaitRows("t", 20)
	if status := s.status("t"); status.Limit != 20 || status.Speed < 1 || status.Speed > 20 || status.SecondsLeft < 1 {
		t.Errorf("the progress is %+v", status)
	}
	s.wantIn(s.snapshot(0, s.name("u"), "--detach").Stdout, "queued")
	s.wantIn(s.snapshot(0, "--cancel", s.name("t")).Stdout, "cancelled")
	sent := s.status("t").Rows
	if code := watching.Wait(); code != 1 {
		t.Errorf("the command that watched exits with %d", code)
	}
	s.awaitEnd("u", catalog.SnapshotDone)
	if got := len(s.messages("t")); int64(got) != sent || got == 2000 {
		t.Errorf("%d rows were sent, and %d when it was cancelled", got, sent)
	}
	s.wantIn(s.snapshot(2, "--cancel", s.name("t")).Stderr, "unfinished")
	s.wantIn(s.snapshot(0, s.name("t"), "--rate", "0", "--json").Stdout, `"state":"done"`, `"rows":2000`)
}

func TestRefusals(t *testing.T) {
	s := onOneServer(t)
	s.fill("t", 10)
	s.Exec("CREATE TABLE keyless (id int)")
	s.Exec("CREATE TABLE unmapped (id int PRIMARY KEY, body varchar(4) CHARSET cp1250)")
	s.Exec("INSERT INTO unmapped VALUES (1, x'81')")
	s.Exec("CREATE TABLE large (id int PRIMARY KEY, body text)")
	s.Exec("INSERT INTO large VALUES (1, REPEAT('x', 5000))")
	s.Configure("messages: {max_bytes: 4KiB}")
	s.wantIn(s.snapshot(1, s.name("t")).Stderr, "no relay runs")
	s.wantIn(s.snapshot(2, s.name("absent")).Stderr, s.name("absent"), "captured table")
	s.wantIn(s.snapshot(2).Stderr, "--all")
	s.relay = s.Start()
	s.wantIn(s.snapshot(1, "--all").Stdout, s.name("keyless")+": failed: it has no primary key",
		s.name("t")+": done, 10 rows", s.name("unmapped")+": failed: column body", "mysql.accept_unmapped_text",
		s.name("large")+": failed: a row has 5001 bytes")
	s.CatchUp(s.relay)

	s.Configure("{kafka: {delivery: at-least-once}, snapshot: {initial: true}}")
	s.wantIn(s.snapshot(2, s.name("t")).Stderr, "exactly-once")
	if result := s.Call("run"); result.Code != 2 {
		t.Errorf("snapshot.initial without exactly-once gave %+v", result)
	}
}

func TestLargeRowsThroughASmallFunction(t *testing.T) {
	s := onOneServer(t)
	s.fill("t", 300)
	s.Exec("ALTER TABLE t ADD body mediumtext")
	s.Exec("UPDATE t SET body = REPEAT('x', 30000) WHERE id > 250")
	s.Configure("functions: {max_body: 64KiB}")
	host := s.Start("serve")
	s.Configure(fmt.Sprintf("functions: {route_url: 'http://%s/route'}", host.Addr))
	s.relay = s.Start()
	s.snapshot(0, s.name("t"))
	s.wantEachOnce(s.replay("t", "body"), 300)
}

func TestEveryFormatMarksTheRows(t *testing.T) {
	for _, name := range []string{"maxwell", "debezium", "canal-protobuf"} {
		t.Run(name, func(t *testing.T) {
			s := onOneServer(t)
			s.fill("t", 10)
			s.Configure("{snapshot: {initial: true}, messages: {format: " + name + "}}")
			s.relay = s.Start()
			s.awaitEnd("t", catalog.SnapshotDone)
			marked := 0
			for _, record := range s.Records() {
				if record.Topic == s.Prefix+s.name("t") && s.read(record).Snapshot {
					marked++
				}
			}
			if marked != 10 {
				t.Errorf("%d of 10 rows are marked", marked)
			}
		})
	}
}
