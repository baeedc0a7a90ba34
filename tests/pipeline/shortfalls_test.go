package pipeline_test

import (
	"fmt"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestShortfallsStopTheRelayUnlessAccepted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shortfall, named string
		statements       []string
		sent             []string
	}{
		{"statements", "binlog_format", []string{"SET binlog_format = STATEMENT", "UPDATE t SET v = 2", "SET binlog_format = ROW"}, nil},
		{"partial_rows", "binlog_row_image", []string{"SET binlog_row_image = MINIMAL", "UPDATE t SET v = 2"}, []string{"UPDATE t id=1 v=2"}},
		{"unmapped_text", "cp1250", []string{"UPDATE t SET s = x'4181'"}, []string{"UPDATE t id=1 s=A? v=1"}},
	} {
		t.Run(c.shortfall, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Configure(`tables: {exclude: ['DB\.other']}`)
			f.Exec("CREATE TABLE t (id int PRIMARY KEY, v int, s varchar(9) CHARSET cp1250)", "CREATE TABLE other (id int)")
			f.Begin()
			f.Exec("SET binlog_format = STATEMENT", "INSERT INTO other SELECT id FROM t", "SET binlog_format = ROW", "INSERT INTO t VALUES (1, 1, 'a')")
			f.Exec(c.statements...)
			f.WantStop(c.named, `"DB.t"`, "mysql-bin.000001:", "mysql.accept_"+c.shortfall)
			f.WantMessages("INSERT t id=1 s=a v=1")

			f.Configure("mysql: {accept_" + c.shortfall + ": true}")
			relay := f.Start()
			f.CatchUp(relay)
			f.WantMessages(append([]string{"INSERT t id=1 s=a v=1"}, c.sent...)...)
			if n := relay.Metric(fmt.Sprintf(`binrelay_accepted_total{pipeline=%q,shortfall=%q}`, f.Name, c.shortfall)); n != 1 {
				t.Errorf("counted %v, want 1", n)
			}
		})
	}
}

func TestRowsUpToTheLimitPass(t *testing.T) {
	t.Parallel()
	const size = 16<<20 - 1000
	f := newFixture(t)
	f.Configure(`kafka: {compression: none}`)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, body longtext)")
	f.Begin()
	f.Exec(fmt.Sprintf("INSERT INTO t VALUES (1, REPEAT('x', %d))", size))
	f.RelayAll()
	if m := f.Messages(); len(m) != 1 || len(m[0].Data[0]["body"]) != size+len(`""`) {
		t.Errorf("got %v, want one row of %d bytes", m, size)
	}
}

func TestRecordBatchesFitSmallSegments(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`{kafka: {compression: none}, topics: {partitions: 1, settings: {segment.bytes: 1048576}}}`)
	f.Exec("CREATE TABLE t (body longtext)")
	f.Begin()
	f.Exec("INSERT INTO t SELECT REPEAT('x', 700000) UNION ALL SELECT REPEAT('y', 700000)")
	f.RelayAll()
	if sent := len(f.Messages()); sent != 2 {
		t.Errorf("%d rows, want 2", sent)
	}
}

func TestOversizedRowStopsOrBecomesANotice(t *testing.T) {
	t.Parallel()
	for limit, arrange := range map[string]func(*fixture.Pipeline){
		"messages.max_bytes (20000)": func(f *fixture.Pipeline) { f.Configure(`messages: {max_bytes: 20KB}`) },
		"max.message.bytes": func(f *fixture.Pipeline) {
			f.Kafka.CreateTopic(f.T, f.Topic("DB.t"), 1, map[string]*string{"max.message.bytes": new("20000")})
		},
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			arrange(f)
			f.Exec("CREATE TABLE t (id int PRIMARY KEY, body text)")
			f.Begin()
			f.Exec("INSERT INTO t VALUES (1, REPEAT('x', 15000)), (7, REPEAT('x', 30000)), (2, REPEAT('x', 15000))")
			f.WantStop(`"DB.t"`, `"key":{"id":"7"}`, "of 30", limit)
			f.WantMessages()

			letters := rig.Unique("letters")
			f.Configure("messages: {dead_letter_topic: " + letters + "}")
			f.WantText(f.RelayAll(), "too large")
			notices := f.Kafka.Read(t, letters)
			if sent := f.Messages(); len(sent) != 2 || len(notices) != 1 || notices[0].Headers["binrelay.seq"] != fmt.Sprint(sent[0].Seq+1) {
				t.Fatalf("sent %v and the notices %v", sent, notices)
			}
			f.WantText(string(notices[0].Value), `"table":"t"`, `"key":{"id":"7"}`, `"bytes":30`, limit)
		})
	}
}
