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
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// audited is a pipeline without a prefix, on a database of its own that has the table orders.
type audited struct {
	*fixture.Pipeline
	client *kgo.Client
	admin  *kadm.Client
	redis  *redis.Client
	// orders names the table, and its topic.
	orders string
	// written counts the rows that write has changed.
	written int
}

func newAudited(t testing.TB) *audited { return newAuditedOn(t, rig.SharedMySQL(t, rig.MySQL84)) }

func newAuditedOn(t testing.TB, mysql *rig.MySQL) *audited {
	rig.RequireApacheKafka(t)
	s := &audited{Pipeline: fixture.With(t, fixture.Options{MySQL: mysql, NamedAlike: true})}
	s.client, s.admin, s.orders = s.Kafka.Client(t), s.Kafka.Admin(t), s.Name+".orders"
	s.redis = redis.NewClient(&redis.Options{Addr: s.Redis.Addr})
	t.Cleanup(func() {
		s.redis.Close()
		s.Kafka.DeleteTopics(t, s.canal())
	})
	s.createTable("orders")
	s.Configure(`
tables: {exclude: ['rig\..*']}
topics: {prefix: "", partitions: 2}
redis: {lease: 15s}
audit: {schedule: "off", settle: 1s}`)
	return s
}

// canal is the prefix that tests give the pipeline later.
func (s *audited) canal() string { return "canal" + s.Name + "." }

func (s *audited) createTable(name string) string {
	s.SQL.Exec(fmt.Sprintf("CREATE TABLE %s.%s (id int PRIMARY KEY, tenant int, n int)", s.Name, name))
	return s.Name + "." + name
}

const keys = 16

// write changes each of the table's rows once. A row's n counts its changes.
func (s *audited) write() {
	s.SQL.Exec(s.writeStatement())
	s.written += keys
}

func (s *audited) writeStatement() string {
	rows := make([]string, keys)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d, 7, 1)", id)
	}
	return "INSERT INTO " + s.orders + " VALUES " + strings.Join(rows, ",") + " ON DUPLICATE KEY UPDATE n = n + 1"
}

// send writes, and waits until the topic has the last of it.
func (s *audited) send(topic string) {
	s.T.Helper()
	s.write()
	s.await(topic)
}

func (s *audited) await(topic string) {
	s.T.Helper()
	rig.WaitFor(s.T, "the last changes in "+topic, func() bool {
		last := slices.DeleteFunc(s.Kafka.Read(s.T, topic), func(r rig.Record) bool { return rowOf(r.Value).N != s.written/keys })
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
func (s *audited) wantInOrder(rows []row, from int) {
	s.T.Helper()
	seen := map[int]int{}
	for _, r := range rows {
		if want := from + seen[r.ID]; r.N != want {
			s.T.Fatalf("row %d has change %d where %d is due", r.ID, r.N, want)
		}
		seen[r.ID]++
	}
	assert.Equal(s.T, len(rows), s.written-(from-1)*keys)
}

func rowsOf(records []rig.Record) (rows []row) {
	for _, record := range records {
		rows = append(rows, rowOf(record.Value))
	}
	return rows
}

// audit runs once, and checks that the exit status fits the findings.
func (s *audited) audit(args ...string) []audit.Finding {
	s.T.Helper()
	result := s.Call(append([]string{"audit", "--json"}, args...)...)
	var findings []audit.Finding
	if err := json.Unmarshal([]byte(result.Stdout), &findings); err != nil {
		s.T.Fatalf("audit %v: %v: %+v", args, err, result)
	}
	want := 0
	if slices.ContainsFunc(findings, func(f audit.Finding) bool { return !f.Repaired }) {
		want = 3
	}
	if result.Code != want {
		s.T.Fatalf("audit %v exited with %d, not %d: %+v", args, result.Code, want, result)
	}
	return findings
}

// until audits until a finding is as described. It takes more than once when
// time has to pass, or while another test's group or catalog cannot be seen.
func (s *audited) until(kind config.FindingKind, topic string, is func(audit.Finding) bool, args ...string) (found audit.Finding) {
	s.T.Helper()
	rig.WaitFor(s.T, fmt.Sprintf("a finding of kind %s on %s", kind, topic), func() bool {
		findings := s.audit(args...)
		i := slices.IndexFunc(findings, func(f audit.Finding) bool { return f.Kind == kind && f.Topic == topic && is(f) })
		if i < 0 {
			s.T.Logf("not yet: %+v", findings)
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
func (s *audited) wantSettled(args ...string) {
	s.T.Helper()
	before := len(s.history())
	for _, f := range s.audit(args...) {
		if len(f.Done) > 0 {
			s.T.Fatalf("a second run did more: %+v", f)
		}
	}
	assert.Equal(s.T, len(s.history()), before)
}

func (s *audited) entries() change.Entries {
	s.T.Helper()
	entries, err := catalog.NewStore(s.client, s.Name).Entries(s.T.Context(), catalog.Settled)
	assert.NoError(s.T, err)
	return entries
}

func (s *audited) history() map[change.TableName]audit.Event {
	s.T.Helper()
	events, err := catalog.Section[audit.Event]("history").All(s.entries())
	assert.NoError(s.T, err)
	return events
}

func (s *audited) pin() change.Pin {
	s.T.Helper()
	pins, err := catalog.Pins.All(s.entries())
	assert.NoError(s.T, err)
	return pins[change.TableName{Database: s.Name, Table: "orders"}]
}

// partitions is 0 for a topic that does not exist.
func (s *audited) partitions(topic string) int { return s.Kafka.Topics(s.T, topic)[topic] }

func (s *audited) deleteTopic(name string) {
	s.T.Helper()
	topics, err := kafka.Describe(s.T.Context(), s.client, name)
	assert.NoError(s.T, err)
	assert.NoError(s.T, kafka.Delete(s.T.Context(), s.client, topics[name]))
}

func (s *audited) set(topic, key, value string) {
	s.T.Helper()
	assert.NoError(s.T, kafka.Configure(s.T.Context(), s.client, map[string]map[string]string{topic: {key: value}})[topic])
	rig.WaitFor(s.T, "the setting", func() bool { return s.Setting(topic, key) == value })
}

// produce writes as another producer would.
func (s *audited) produce(topic string) {
	s.T.Helper()
	assert.NoError(s.T, s.Kafka.Client(s.T).ProduceSync(s.T.Context(), &kgo.Record{Topic: topic, Value: []byte("foreign")}).FirstErr())
}
