package supervisor

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"binrelay/shared/config"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// process runs a supervisor inside the test's own process, on real servers.
type process struct {
	t          *testing.T
	name, file string
	kafka      *rig.Kafka
	redis      *rig.Redis
	mysql      *rig.MySQL
	hangups    chan os.Signal
}

// newProcess makes the test fail if it leaves a goroutine behind.
func newProcess(t *testing.T) *process {
	p := &process{
		t: t, name: rig.Unique("p"), file: filepath.Join(t.TempDir(), "binrelay.yaml"), hangups: make(chan os.Signal, 1),
		kafka: rig.SharedKafka(t), redis: rig.SharedRedis(t), mysql: rig.SharedMySQL(t, rig.Versions()[0]),
	}
	p.kafka.Read(t, p.name) // so that the rig's own connections exist
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	return p
}

func (p *process) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// exec runs statements in which DB stands for the test's own database.
func (p *process) exec(statements ...string) {
	session := p.mysql.Session(p.t)
	for _, statement := range statements {
		session.Exec(strings.ReplaceAll(statement, "DB", p.name))
	}
}

func (p *process) configure(more string) config.Config {
	p.check(os.WriteFile(p.file, fmt.Appendf(nil, `
name: %s
mysql: {address: %q, user: %s, password: %s}
kafka: {brokers: [%q]}
redis: {url: %q}
topics: {partitions: 1}
%s`, p.name, p.mysql.Addr, rig.User, rig.Password, p.kafka.Brokers[0], p.redis.URL, strings.ReplaceAll(more, "DB", p.name)), 0o600))
	settings, err := p.load()
	p.check(err)
	return settings
}

func (p *process) load() (config.Config, error) { return config.Load(p.file, nil) }

// start returns a function that stops the supervisor, and a channel for the result of its Run.
func (p *process) start(settings config.Config, from Source) (stop func(), ended <-chan error) {
	settings.HTTP.Listen = config.Address(rig.FreeAddr(p.t))
	s, err := New(settings, from, "test", slog.New(slog.NewTextHandler(p.t.Output(), nil)))
	p.check(err)
	ctx, cancel := context.WithCancel(p.t.Context())
	result := make(chan error, 1)
	go func() {
		defer close(result)
		defer s.Close()
		result <- s.Run(ctx, p.hangups, p.load)
	}()
	stop = func() {
		cancel()
		for err := range result {
			if err != nil {
				p.t.Errorf("the supervisor ended with %v", err)
			}
		}
	}
	p.t.Cleanup(stop)
	return stop, result
}

// await returns the table's messages once one of them contains the text.
func (p *process) await(table, text string) (records []rig.Record) {
	p.t.Helper()
	rig.WaitFor(p.t, text+" in the topic of "+table, func() bool {
		records = p.kafka.Read(p.t, p.name+"."+table)
		return slices.ContainsFunc(records, func(r rig.Record) bool { return bytes.Contains(r.Value, []byte(text)) })
	})
	return records
}

func TestAStopAfterAReloadAndDuringASnapshotLeavesNoGoroutine(t *testing.T) {
	p := newProcess(t)
	p.exec("CREATE DATABASE DB", "CREATE TABLE DB.a (id varchar(9) PRIMARY KEY)", "CREATE TABLE DB.b LIKE DB.a", "INSERT INTO DB.a VALUES ('first')",
		"INSERT INTO DB.b SELECT CONCAT('row', id) FROM information_schema.collations WHERE id IS NOT NULL GROUP BY id")
	const slowly = "snapshot: {initial: true, rate: 4}\n"
	p.start(p.configure(slowly+`tables: {include: ['DB\.a']}`), Binlog)
	p.await("a", "first")

	p.configure(slowly + `tables: {include: ['DB\..*']}`)
	p.hangups <- syscall.SIGHUP
	p.await("b", "row1")
}

func TestAStoppedDispatcherLeavesNoGoroutine(t *testing.T) {
	p := newProcess(t)
	central := "central-" + p.name
	p.kafka.CreateTopic(t, central, 1, nil)
	message := fmt.Appendf(nil, `{"data":[{"id":"first"}],"database":%q,"pkNames":["id"],"table":"a","type":"INSERT"}`, p.name)
	p.check(p.kafka.Client(t).ProduceSync(t.Context(), &kgo.Record{Topic: central, Value: message}).FirstErr())
	p.start(p.configure("tables: {include: ['DB\\..*']}\ndispatch: {topic: central-DB, start: earliest}"), CentralTopic)
	p.await("a", "first")
}
