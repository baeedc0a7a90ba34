// Package audit_test drives the auditor through the binary, on real servers.
package audit_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/audit"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// stage is a pipeline without a prefix, on a database of its own that has the table orders.
type stage struct {
	*rig.Pipeline
	t      testing.TB
	kafka  *rig.Kafka
	client *kgo.Client
	admin  *kadm.Client
	redis  *redis.Client
	sql    *rig.Session
	// orders names the table, and its topic.
	orders string
	// written counts the rows that write has changed.
	written int
}

func newStage(t testing.TB) *stage { return newStageOn(t, rig.SharedMySQL(t, rig.MySQL84)) }

func newStageOn(t testing.TB, mysql *rig.MySQL) *stage {
	rig.RequireApacheKafka(t)
	s := &stage{t: t, kafka: rig.SharedKafka(t), sql: mysql.Session(t)}
	s.Pipeline = rig.NewPipeline(t, mysql, s.kafka, rig.SharedRedis(t))
	s.client, s.admin, s.orders = s.kafka.Client(t), s.kafka.Admin(t), s.Name+".orders"
	s.redis = redis.NewClient(&redis.Options{Addr: rig.SharedRedis(t).Addr})
	t.Cleanup(func() {
		s.redis.Close()
		s.kafka.DeleteTopics(t, s.canal())
	})
	s.sql.Exec("CREATE DATABASE " + s.Name)
	s.createTable("orders")
	s.Configure(fmt.Sprintf(`
tables: {include: ['%s\..*'], exclude: ['rig\..*']}
topics: {prefix: "", partitions: 2}
redis: {lease: 15s}
audit: {schedule: "off", settle: 1s}`, s.Name))
	return s
}

// canal is the prefix that tests give the pipeline later.
func (s *stage) canal() string { return "canal" + s.Name + "." }

func (s *stage) createTable(name string) string {
	s.sql.Exec(fmt.Sprintf("CREATE TABLE %s.%s (id int PRIMARY KEY, tenant int, n int)", s.Name, name))
	return s.Name + "." + name
}

const keys = 16

// write changes each of the table's rows once. A row's n counts its changes.
func (s *stage) write() {
	s.sql.Exec(s.writeStatement())
	s.written += keys
}

func (s *stage) writeStatement() string {
	rows := make([]string, keys)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d, 7, 1)", id)
	}
	return "INSERT INTO " + s.orders + " VALUES " + strings.Join(rows, ",") + " ON DUPLICATE KEY UPDATE n = n + 1"
}

// send writes, and waits until the topic has the last of it.
func (s *stage) send(topic string) {
	s.t.Helper()
	s.write()
	s.await(topic)
}

func (s *stage) await(topic string) {
	s.t.Helper()
	rig.WaitFor(s.t, "the last changes in "+topic, func() bool {
		last := slices.DeleteFunc(s.kafka.Read(s.t, topic), func(r rig.Record) bool { return rowOf(r.Value).N != s.written/keys })
		return len(last) >= keys
	})
}

type row struct {
	ID int `json:"id,string"`
	N  int `json:"n,string"`
}

// rowOf is zero for a message without a row.
func rowOf(value []byte) row {
	var message struct{ Data []row }
	if json.Unmarshal(value, &message) != nil || len(message.Data) == 0 {
		return row{}
	}
	return message.Data[0]
}

// wantInOrder checks that the rows are every change from the given one on, once, and in order for each key.
func (s *stage) wantInOrder(rows []row, from int) {
	s.t.Helper()
	seen := map[int]int{}
	for _, r := range rows {
		if want := from + seen[r.ID]; r.N != want {
			s.t.Fatalf("row %d has change %d where %d is due", r.ID, r.N, want)
		}
		seen[r.ID]++
	}
	assert.Equal(s.t, len(rows), s.written-(from-1)*keys)
}

func rowsOf(records []rig.Record) (rows []row) {
	for _, record := range records {
		rows = append(rows, rowOf(record.Value))
	}
	return rows
}

// audit runs once, and checks that the exit status fits the findings.
func (s *stage) audit(args ...string) []audit.Finding {
	s.t.Helper()
	result := s.Call(append([]string{"audit", "--json"}, args...)...)
	var findings []audit.Finding
	if err := json.Unmarshal([]byte(result.Stdout), &findings); err != nil {
		s.t.Fatalf("audit %v: %v: %+v", args, err, result)
	}
	want := 0
	if slices.ContainsFunc(findings, func(f audit.Finding) bool { return !f.Repaired }) {
		want = 3
	}
	if result.Code != want {
		s.t.Fatalf("audit %v exited with %d, not %d: %+v", args, result.Code, want, result)
	}
	return findings
}

// until audits until a finding is as described. It takes more than once when
// time has to pass, or while another test's group or catalog cannot be seen.
func (s *stage) until(kind config.FindingKind, topic string, is func(audit.Finding) bool, args ...string) (found audit.Finding) {
	s.t.Helper()
	rig.WaitFor(s.t, fmt.Sprintf("a finding of kind %s on %s", kind, topic), func() bool {
		findings := s.audit(args...)
		i := slices.IndexFunc(findings, func(f audit.Finding) bool { return f.Kind == kind && f.Topic == topic && is(f) })
		if i < 0 {
			s.t.Logf("not yet: %+v", findings)
			return false
		}
		found = findings[i]
		return true
	})
	return found
}

func repaired(f audit.Finding) bool { return f.Repaired }

func says(action audit.Action, text string) func(audit.Finding) bool {
	return func(f audit.Finding) bool {
		return !f.Repaired && f.Action == action && strings.Contains(f.Detail, text)
	}
}

// wantSettled checks that another run has nothing to do, and adds nothing to the history.
func (s *stage) wantSettled(args ...string) {
	s.t.Helper()
	before := len(s.history())
	for _, f := range s.audit(args...) {
		if len(f.Done) > 0 {
			s.t.Fatalf("a second run did more: %+v", f)
		}
	}
	assert.Equal(s.t, len(s.history()), before)
}

func (s *stage) entries() change.Entries {
	s.t.Helper()
	entries, err := catalog.NewStore(s.client, s.Name).Entries(s.t.Context(), catalog.Settled)
	assert.NoError(s.t, err)
	return entries
}

func (s *stage) history() map[change.TableName]audit.Event {
	s.t.Helper()
	events, err := catalog.Section[audit.Event]("history").All(s.entries())
	assert.NoError(s.t, err)
	return events
}

func (s *stage) pin() change.Pin {
	s.t.Helper()
	pins, err := catalog.Pins.All(s.entries())
	assert.NoError(s.t, err)
	return pins[change.TableName{Database: s.Name, Table: "orders"}]
}

// partitions is 0 for a topic that does not exist.
func (s *stage) partitions(topic string) int { return s.kafka.Topics(s.t, topic)[topic] }

func (s *stage) createTopic(name string, partitions int32) {
	s.t.Helper()
	_, err := kafka.Create(s.t.Context(), s.client, []kafka.Spec{{Name: name, Partitions: partitions}})
	assert.NoError(s.t, err)
	_, err = kafka.AwaitWritable(s.t.Context(), s.client, map[string]int32{name: partitions})
	assert.NoError(s.t, err)
}

func (s *stage) deleteTopic(name string) {
	s.t.Helper()
	topics, err := kafka.Describe(s.t.Context(), s.client, name)
	assert.NoError(s.t, err)
	assert.NoError(s.t, kafka.Delete(s.t.Context(), s.client, topics[name]))
}

func (s *stage) setting(topic, key string) string {
	s.t.Helper()
	settings, err := kafka.Settings(s.t.Context(), s.client, []string{topic}, key)
	assert.NoError(s.t, err)
	return settings[topic][key]
}

func (s *stage) set(topic, key, value string) {
	s.t.Helper()
	assert.NoError(s.t, kafka.Configure(s.t.Context(), s.client, map[string]map[string]string{topic: {key: value}})[topic])
	rig.WaitFor(s.t, "the setting", func() bool { return s.setting(topic, key) == value })
}

// produce writes as another producer would.
func (s *stage) produce(topic string) {
	s.t.Helper()
	assert.NoError(s.t, s.kafka.Client(s.t).ProduceSync(s.t.Context(), &kgo.Record{Topic: topic, Value: []byte("foreign")}).FirstErr())
}
