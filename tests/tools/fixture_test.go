// Package tools_test runs checkpoint, doctor, explain and tail against real servers.
package tools_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var gtidFlags = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--log-slave-updates=ON"}

// fixture is a pipeline that captures one new database. In its statements, settings and arguments, DB stands for that database.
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
	return fixtureOn(t, rig.SharedMySQL(t, rig.MySQL84), rig.SharedKafka(t))
}

func fixtureOn(t *testing.T, mysql *rig.MySQL, kafka *rig.Kafka) *fixture {
	t.Helper()
	f := &fixture{
		Pipeline: rig.NewPipeline(t, mysql, kafka, rig.SharedRedis(t)),
		t:        t, mysql: mysql, kafka: kafka, session: mysql.Session(t), database: rig.Unique("db"),
	}
	f.exec("CREATE DATABASE DB", "USE DB")
	f.configure(`tables: {include: ['DB\..*']}`)
	return f
}

func onEachServer(t *testing.T, test func(*testing.T, rig.Version)) {
	t.Helper()
	t.Parallel()
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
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

// end is where the binlog ends, as file:offset.
func (f *fixture) end() string {
	f.t.Helper()
	rows, err := f.session.Run("SHOW MASTER STATUS")
	if err != nil {
		rows = f.session.Query("SHOW BINARY LOG STATUS")
	}
	return rows[0][0].String + ":" + rows[0][1].String
}

func (f *fixture) relayAll() {
	f.t.Helper()
	relay := f.Start()
	f.CatchUp(relay)
	relay.Stop()
}

// call runs a command, split at its spaces, and checks its exit status and that it prints the words and no password.
func (f *fixture) call(command string, status int, words ...string) rig.Result {
	f.t.Helper()
	result := f.Call(strings.Fields(f.expand(command))...)
	output := result.Stdout + result.Stderr
	f.t.Logf("$ binrelay %s\n%s", command, output)
	if result.Code != status {
		f.t.Fatalf("exit status %d, want %d", result.Code, status)
	}
	f.wantWords(output, words...)
	if strings.Contains(output, rig.Password) || strings.Contains(output, "hunter2") {
		f.t.Errorf("%s prints a password", command)
	}
	return result
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// wantRows compares the rows in Kafka, in the order of binrelay.seq, and checks that no number is given out twice.
func (f *fixture) wantRows(want ...string) {
	f.t.Helper()
	seq := func(r rig.Record) int {
		number, _ := strconv.Atoi(r.Headers["binrelay.seq"])
		return number
	}
	records := f.Records()
	slices.SortStableFunc(records, func(a, b rig.Record) int { return cmp.Compare(seq(a), seq(b)) })
	var got []string
	for i, record := range records {
		if i > 0 && seq(record) == seq(records[i-1]) {
			f.t.Errorf("two messages have binrelay.seq %d", seq(record))
		}
		var cells []string
		gjson.GetBytes(record.Value, "data.0").ForEach(func(name, value gjson.Result) bool {
			cells = append(cells, name.Str+"="+value.Str)
			return true
		})
		if !gjson.GetBytes(record.Value, "isDdl").Bool() {
			got = append(got, strings.Join(cells, " "))
		}
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("Kafka has the rows %q, want %q", got, want)
	}
}

// stored is all that the pipeline keeps in Kafka, for comparing.
func (f *fixture) stored() string {
	f.t.Helper()
	all, _ := json.Marshal([]any{f.kafka.Read(f.t, "_binrelay."+f.Name), f.kafka.Topics(f.t, "_binrelay."+f.Name), f.Topics()})
	return string(all)
}

func (f *fixture) wantUnchanged(before string) {
	f.t.Helper()
	if f.stored() != before {
		f.t.Error("the pipeline's topics or state have changed")
	}
}

func (f *fixture) wantWords(text string, words ...string) {
	f.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, f.expand(word)) {
			f.t.Errorf("no %q in:\n%s", f.expand(word), text)
		}
	}
}
