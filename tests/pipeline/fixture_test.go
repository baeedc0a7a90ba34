// Package pipeline_test runs the binary between real servers.
package pipeline_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// fixture is a pipeline that captures one new database. In its statements and settings, DB stands for that database.
type fixture struct {
	*rig.Pipeline
	t        *testing.T
	mysql    *rig.MySQL
	kafka    *rig.Kafka
	session  *rig.Session
	database string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	return fixtureOn(t, rig.SharedMySQL(t, rig.MySQL84))
}

func fixtureOn(t *testing.T, mysql *rig.MySQL) *fixture {
	t.Helper()
	return fixtureBetween(t, mysql, rig.SharedKafka(t))
}

func fixtureBetween(t *testing.T, mysql *rig.MySQL, kafka *rig.Kafka) *fixture {
	t.Helper()
	f := &fixture{
		Pipeline: rig.NewPipeline(t, mysql, kafka, rig.SharedRedis(t)),
		t:        t, mysql: mysql, kafka: kafka, session: mysql.Session(t), database: rig.Unique("db"),
	}
	f.exec("CREATE DATABASE DB", "USE DB")
	f.configure(`{tables: {include: ['DB.*\..*']}, redis: {lease: 2s}}`)
	return f
}

func (f *fixture) expand(text string) string { return strings.ReplaceAll(text, "DB", f.database) }

func (f *fixture) configure(settings string) {
	f.t.Helper()
	f.Configure(f.expand(settings))
}

func (f *fixture) exec(statements ...string) {
	f.t.Helper()
	for _, statement := range statements {
		f.session.Exec(f.expand(statement))
	}
}

func (f *fixture) value(query string) string {
	f.t.Helper()
	return f.session.Query(query)[0][0].String
}

func (f *fixture) topic(name string) string { return f.Prefix + f.expand(name) }

func (f *fixture) createTopic(name string, partitions int32, settings map[string]*string) {
	f.t.Helper()
	if _, err := f.kafka.Admin(f.t).CreateTopic(f.t.Context(), partitions, 1, settings, name); err != nil {
		f.t.Fatal(err)
	}
	rig.WaitFor(f.t, "the topic", func() bool { return f.kafka.Topics(f.t, name)[name] == int(partitions) })
}

func (f *fixture) deleteTopic(name string) {
	f.t.Helper()
	f.kafka.DeleteTopics(f.t, name)
	rig.WaitFor(f.t, "the topic to go", func() bool { return len(f.kafka.Topics(f.t, name)) == 0 })
}

func (f *fixture) setting(topic, key string) string {
	f.t.Helper()
	described, err := f.kafka.Admin(f.t).DescribeTopicConfigs(f.t.Context(), topic)
	assert.NoError(f.t, err)
	i := slices.IndexFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == key })
	return described[0].Configs[i].MaybeValue()
}

// begin gives the pipeline its first mark, and leaves it stopped.
func (f *fixture) begin() {
	f.t.Helper()
	f.Start().Stop()
}

// relayAll runs the relay until it has sent everything, and returns its log.
func (f *fixture) relayAll() string {
	f.t.Helper()
	relay := f.Start()
	f.CatchUp(relay)
	relay.Stop()
	return relay.Log()
}

// wantStop runs the relay until it fails with a message that has all the words.
func (f *fixture) wantStop(words ...string) {
	f.t.Helper()
	f.wantFailure(f.Call("run"), 1, words...)
}

func (f *fixture) wantFailure(result rig.Result, code int, words ...string) {
	f.t.Helper()
	_, last, _ := strings.Cut("\n"+result.Stderr, "\nbinrelay: ")
	if result.Code != code {
		f.t.Errorf("exit status %d, want %d:\n%s", result.Code, code, result.Stderr)
	}
	f.wantText(last, words...)
	for _, unwanted := range []string{rig.Password, "goroutine ", "hunter2"} {
		if strings.Contains(result.Stderr+result.Stdout, unwanted) {
			f.t.Errorf("the output holds %q:\n%s", unwanted, result.Stderr)
		}
	}
}

func (f *fixture) wantText(text string, words ...string) {
	f.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, f.expand(word)) {
			f.t.Errorf("no %q in:\n%s", f.expand(word), text)
		}
	}
}

// message is a record with its Canal fields.
type message struct {
	rig.Record `json:"-"`
	seq        uint64

	Table, Type, SQL, GTID string
	IsDDL                  bool
	Data, Old              []map[string]json.RawMessage
}

// messages returns all that was sent, in binlog order, and checks that each partition is in that order.
func (f *fixture) messages() []message {
	f.t.Helper()
	var all []message
	for _, record := range f.Records() {
		m := message{Record: record}
		var err error
		if m.seq, err = strconv.ParseUint(record.Headers["binrelay.seq"], 10, 64); err == nil {
			err = json.Unmarshal(record.Value, &m)
		}
		if err != nil {
			f.t.Fatalf("%v in %.200s", err, record.Value)
		}
		if n := len(all) - 1; n >= 0 && all[n].Topic == m.Topic && all[n].Partition == m.Partition && all[n].seq >= m.seq {
			f.t.Errorf("%s[%d] has sequence number %d after %d", m.Topic, m.Partition, m.seq, all[n].seq)
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b message) int { return cmp.Compare(a.seq, b.seq) })
	return all
}

// String is as in "INSERT t id=1 name=a".
func (m message) String() string {
	text := strings.TrimSpace(m.Type + " " + m.Table)
	for _, row := range m.Data {
		for _, column := range slices.Sorted(maps.Keys(row)) {
			text += fmt.Sprintf(" %s=%.40s", column, strings.Trim(string(row[column]), `"`))
		}
	}
	return text
}

func (f *fixture) wantMessages(want ...string) {
	f.t.Helper()
	var got []string
	for _, m := range f.messages() {
		got = append(got, m.String())
	}
	assert.Lines(f.t, got, want...)
}

func (f *fixture) wantTopics(want map[string]int) {
	f.t.Helper()
	named := map[string]int{}
	for name, partitions := range want {
		named[f.topic(name)] = partitions
	}
	if got := f.Topics(); !maps.Equal(got, named) {
		f.t.Errorf("topics %v, want %v", got, named)
	}
}

// onEachServer runs a test on the servers that the environment asks for.
func onEachServer(t *testing.T, test func(*testing.T, rig.Version)) {
	t.Helper()
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

var gtidFlags = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--log-slave-updates=ON"}
