package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"binrelay/tests/assert"
)

// The table that CatchUp writes to. Every pipeline captures it, into a topic of its own.
const (
	MarkerDatabase = "rig"
	markerTable    = MarkerDatabase + ".markers"
)

// Pipeline is one configuration of binrelay, with a name and a topic prefix of its
// own. Until told otherwise it captures every table, into topics of 3 partitions.
// Its topics are deleted when the test ends.
type Pipeline struct {
	Name   string
	Prefix string   // goes before every table's topic
	Binary string   // by default that of [Binary]
	Env    []string // for the processes started from now on, as NAME=value

	tb    testing.TB
	mysql *MySQL
	queue Queue
	// separator stands for the dots in the names of topics.
	separator string
	settings  *yaml.Node
}

// Queue is a *Kafka or a *RocketMQ.
type Queue interface {
	Read(tb testing.TB, topicPrefix string) []Record
	Topics(tb testing.TB, prefix string) map[string]int
	DeleteTopics(tb testing.TB, prefix string)
	// attach makes the pipeline send there.
	attach(*Pipeline)
}

// NewPipeline configures a pipeline between the servers, and starts nothing.
func NewPipeline(tb testing.TB, mysql *MySQL, queue Queue, redis *Redis) *Pipeline {
	tb.Helper()
	p := NewDispatchPipeline(tb, queue, redis)
	p.mysql = mysql
	p.Configure(fmt.Sprintf("mysql: {address: %q, user: %s, password: %s}", mysql.Addr, User, Password))
	assert.NoError(tb, mysql.execute(
		"CREATE DATABASE IF NOT EXISTS "+MarkerDatabase,
		"CREATE TABLE IF NOT EXISTS "+markerTable+" (id varchar(32) PRIMARY KEY)",
	))
	return p
}

// NewDispatchPipeline is NewPipeline without a MySQL, and so without CatchUp.
func NewDispatchPipeline(tb testing.TB, queue Queue, redis *Redis) *Pipeline {
	tb.Helper()
	p := &Pipeline{Name: Unique("p"), tb: tb, queue: queue}
	queue.attach(p)
	p.Prefix = p.Name + p.separator
	p.Configure(fmt.Sprintf(`
name: %s
redis: {url: %q}
tables: {include: ['.*\..*']}
topics: {prefix: %q, partitions: 3}`,
		p.Name, redis.URL, p.Prefix))
	return p
}

func (k *Kafka) attach(p *Pipeline) {
	p.separator = "."
	p.Configure(fmt.Sprintf(`kafka: {brokers: ["%s"]}`, strings.Join(k.Brokers, `", "`)))
	name := p.Name
	p.tb.Cleanup(func() {
		if k.intact() {
			k.DeleteTopics(p.tb, p.Prefix)
			k.DeleteTopics(p.tb, "_binrelay."+name+".")
		}
	})
}

// TopicOf puts the prefix before a name such as shop.orders, and on RocketMQ makes its dots underscores.
func (p *Pipeline) TopicOf(name string) string {
	return p.Prefix + strings.ReplaceAll(name, ".", p.separator)
}

// Configure merges YAML into the configuration of the processes started from now
// on. Mappings merge key by key; any other value replaces the old one.
func (p *Pipeline) Configure(settings string) {
	p.tb.Helper()
	p.settings = merge(p.settings, p.parse(settings))
}

// Start starts `binrelay run`, or the given command, and waits until it is ready.
func (p *Pipeline) Start(args ...string) *Process {
	p.tb.Helper()
	process := p.Launch(args...)
	assert.NoError(p.tb, process.AwaitReady())
	return process
}

// Launch is Start without the wait.
func (p *Pipeline) Launch(args ...string) *Process {
	p.tb.Helper()
	if len(args) == 0 {
		args = []string{"run"}
	}
	addr := FreeAddr(p.tb)
	return p.command(addr, args).Launch(p.tb, addr)
}

// Call runs a command with this configuration to its end.
func (p *Pipeline) Call(args ...string) Result {
	p.tb.Helper()
	return p.command(FreeAddr(p.tb), args).Call(p.tb)
}

// CatchUp returns once all that MySQL has committed is in the queue. It fails the
// test if relay ends first.
func (p *Pipeline) CatchUp(relay *Process) {
	p.tb.Helper()
	assert.NoError(p.tb, p.TryCatchUp(relay))
}

// TryCatchUp is CatchUp for a relay that may stop, which gives process.ErrEnded.
func (p *Pipeline) TryCatchUp(relay *Process) error {
	p.tb.Helper()
	// Without transactions a marker can overtake the rest of its batch, but a
	// marker of the next batch cannot.
	for range 2 {
		marker := Unique("marker")
		assert.NoError(p.tb, p.mysql.execute(fmt.Sprintf("INSERT INTO %s VALUES ('%s')", markerTable, marker)))
		holdsMarker := func(r Record) bool { return bytes.Contains(r.Value, []byte(marker)) }
		if err := relay.Await(patience, func() error {
			if !slices.ContainsFunc(p.queue.Read(p.tb, p.TopicOf(markerTable)), holdsMarker) {
				return errors.New("the last row has not reached the queue")
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// Records returns what [Kafka.Read] does for the pipeline's tables, without CatchUp's rows.
func (p *Pipeline) Records() []Record {
	p.tb.Helper()
	return slices.DeleteFunc(p.queue.Read(p.tb, p.Prefix), func(r Record) bool { return r.Topic == p.TopicOf(markerTable) })
}

// Topics returns the partition count of each of the tables' topics, without CatchUp's.
func (p *Pipeline) Topics() map[string]int {
	p.tb.Helper()
	topics := p.queue.Topics(p.tb, p.Prefix)
	delete(topics, p.TopicOf(markerTable))
	return topics
}

func (p *Pipeline) command(addr string, args []string) Command {
	p.tb.Helper()
	settings := merge(p.settings, p.parse(fmt.Sprintf("http: {listen: %q}", addr)))
	settings = extend(settings, p.parse(`
tables: {include: ['rig\.markers']}
topics: {rules: [{tables: 'rig\.markers', topic: rig`+p.separator+`markers, partitions: 1}]}`))
	text, err := yaml.Marshal(settings)
	assert.NoError(p.tb, err)
	file := filepath.Join(p.tb.TempDir(), "binrelay.yaml")
	assert.NoError(p.tb, os.WriteFile(file, text, 0o600))
	if len(args) > 0 && args[0] == "doctor" {
		// A starved server can miss the default. A test's own --timeout comes later, and wins.
		args = slices.Concat([]string{"doctor", "--timeout=30s"}, args[1:])
	}
	return Command{Binary: p.Binary, Args: slices.Concat(args, []string{"-c", file}), Env: p.Env}
}

func (p *Pipeline) parse(settings string) *yaml.Node {
	p.tb.Helper()
	var document yaml.Node
	assert.NoError(p.tb, yaml.Unmarshal([]byte(settings), &document))
	if len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return document.Content[0]
}
