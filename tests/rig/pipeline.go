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

	tb       testing.TB
	mysql    *MySQL
	kafka    *Kafka
	settings *yaml.Node
}

// NewPipeline configures a pipeline between the servers, and starts nothing.
func NewPipeline(tb testing.TB, mysql *MySQL, kafka *Kafka, redis *Redis) *Pipeline {
	tb.Helper()
	p := NewDispatchPipeline(tb, kafka, redis)
	p.mysql = mysql
	p.Configure(fmt.Sprintf("mysql: {address: %q, user: %s, password: %s}", mysql.Addr, User, Password))
	assert.NoError(tb, mysql.execute(
		"CREATE DATABASE IF NOT EXISTS "+MarkerDatabase,
		"CREATE TABLE IF NOT EXISTS "+markerTable+" (id varchar(32) PRIMARY KEY)",
	))
	return p
}

// NewDispatchPipeline is NewPipeline without a MySQL, and so without CatchUp.
func NewDispatchPipeline(tb testing.TB, kafka *Kafka, redis *Redis) *Pipeline {
	tb.Helper()
	name := Unique("p")
	p := &Pipeline{Name: name, Prefix: name + ".", tb: tb, kafka: kafka}
	p.Configure(fmt.Sprintf(`
name: %s
kafka: {brokers: ["%s"]}
redis: {url: %q}
tables: {include: ['.*\..*']}
topics: {prefix: %q, partitions: 3}`,
		name, strings.Join(kafka.Brokers, `", "`), redis.URL, p.Prefix))
	tb.Cleanup(func() {
		if kafka.intact() {
			kafka.DeleteTopics(tb, p.Prefix)
			kafka.DeleteTopics(tb, "_binrelay."+name+".")
		}
	})
	return p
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

// CatchUp returns once all that MySQL has committed is in Kafka. It fails the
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
			if !slices.ContainsFunc(p.kafka.Read(p.tb, p.Prefix+markerTable), holdsMarker) {
				return errors.New("the last row has not reached Kafka")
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
	return slices.DeleteFunc(p.kafka.Read(p.tb, p.Prefix), func(r Record) bool { return r.Topic == p.Prefix+markerTable })
}

// Topics returns the partition count of each of the tables' topics, without CatchUp's.
func (p *Pipeline) Topics() map[string]int {
	p.tb.Helper()
	topics := p.kafka.Topics(p.tb, p.Prefix)
	delete(topics, p.Prefix+markerTable)
	return topics
}

func (p *Pipeline) command(addr string, args []string) Command {
	p.tb.Helper()
	settings := merge(p.settings, p.parse(fmt.Sprintf("http: {listen: %q}", addr)))
	settings = extend(settings, p.parse(`
tables: {include: ['rig\.markers']}
topics: {rules: [{tables: 'rig\.markers', topic: rig.markers, partitions: 1}]}`))
	text, err := yaml.Marshal(settings)
	assert.NoError(p.tb, err)
	file := filepath.Join(p.tb.TempDir(), "binrelay.yaml")
	assert.NoError(p.tb, os.WriteFile(file, text, 0o600))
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
