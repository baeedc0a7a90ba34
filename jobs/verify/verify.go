// Package verify replays tables' topics and compares them with MySQL, while writes go on. It turns each row in
// MySQL and each change in the topic into an entry, sorts the entries by key, and judges one key at a time.
package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/alteration"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/format"
	"binrelay/shared/lease"
	"binrelay/shared/lineage"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
	"binrelay/shared/transform/transforms"
	"binrelay/shared/transform/treat"
	"binrelay/shared/wait"
)

// Inspector knows the pipeline's MySQL.
type Inspector interface {
	// Tables lists the captured tables, with the columns that are sent.
	Tables(ctx context.Context, mark change.Mark, entries change.Entries) ([]change.Table, error)
	// End returns a test for whether a position has reached the present end of the binlog.
	End(ctx context.Context, mark change.Mark) (func(json.RawMessage) bool, error)
	Source(ctx context.Context, mark change.Mark) (database.Source, error)
}

// Options are the choices of one run.
type Options struct {
	// Tables are names or patterns. With none, all captured tables are compared.
	Tables []string
	// Wait is how long the relay may take to pass the point at which a table was read.
	Wait time.Duration
	// Limit is the most findings that a report lists. The report still counts them all.
	Limit int
	// Memory is the most bytes of keys and digests that are kept in memory. The rest goes to disk.
	Memory int
	// Bridge helps to find the pipeline's former names, whose messages count as its own.
	Bridge lineage.Bridge
}

// ErrNoTable says that a name or a pattern matches no captured table.
var ErrNoTable = errors.New("no captured table")

// Verifier compares one pipeline's tables. It writes to no server.
type Verifier struct {
	pipeline  config.Pipeline
	options   Options
	inspector Inspector
	read      alteration.Reader
	// journal has the DDL of a format that sends none.
	journal  catalog.Journal
	messages *format.Reader
	queue    queue.Queue
	state    queue.State
	redis    redis.UniversalClient
	// kin says, by name, what the other pipelines that wrote to the topics are.
	kin map[string]lineage.Kin
	// breaks say which sequence numbers were never committed.
	breaks []catalog.Break
}

// New makes no request, so an error is one of configuration.
func New(pipeline config.Pipeline, options Options, inspector Inspector, read alteration.Reader) (*Verifier, error) {
	v := &Verifier{pipeline: pipeline, options: options, inspector: inspector, read: read, messages: format.NewReader(pipeline.Messages)}
	var err error
	if v.queue, err = queues.Open(pipeline); err != nil {
		return nil, err
	}
	if v.redis, err = lease.Connect(pipeline.Redis); err != nil {
		v.queue.Close()
		return nil, err
	}
	v.state, v.kin = v.queue.State(pipeline.Name), map[string]lineage.Kin{}
	return v, nil
}

// Close ends the connections.
func (v *Verifier) Close() {
	v.queue.Close()
	_ = v.redis.Close() // nothing was written
}

// Run hands over each table's report as soon as its topic is done.
func (v *Verifier) Run(ctx context.Context, done func(Report)) error {
	return v.queue.Explain(v.run(ctx, done))
}

func (v *Verifier) run(ctx context.Context, done func(Report)) error {
	mark, err := v.catchUp(ctx)
	if err != nil {
		return err
	}
	checks, err := v.plan(ctx, mark, done)
	if err != nil {
		return err
	}
	for _, topic := range slices.Sorted(maps.Keys(checks)) {
		reports, err := checks[topic].run(ctx)
		if err != nil {
			return err
		}
		delete(checks, topic) // frees the check's memory
		for _, report := range reports {
			done(report)
		}
	}
	return nil
}

// catchUp gives the relay a moment to pass recent DDL, and returns its mark.
func (v *Verifier) catchUp(ctx context.Context) (change.Mark, error) {
	const moment = 2 * time.Second
	stored, err := v.state.LastMark(ctx, catalog.Settled)
	if err != nil {
		return change.Mark{}, err
	}
	if stored.ID == "" {
		return change.Mark{}, fmt.Errorf("pipeline %s has not sent anything yet; start it with `binrelay run`", v.pipeline.Name)
	}
	reached, err := v.inspector.End(ctx, stored.Mark)
	if err != nil {
		return change.Mark{}, err
	}
	briefly, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	_ = v.awaitRelay(briefly, reached) // a lagging relay matters only if rows disagree, and settle then waits again
	stored, err = v.state.LastMark(ctx, catalog.Whole)
	return stored.Mark, err
}

// plan groups the chosen tables by topic, and reports those that cannot be compared.
func (v *Verifier) plan(ctx context.Context, mark change.Mark, done func(Report)) (map[string]*check, error) {
	entries, err := v.state.Entries(ctx, catalog.Whole)
	if err != nil {
		return nil, err
	}
	tables, err := v.inspector.Tables(ctx, mark, entries)
	pins, pinsErr := catalog.Pins.All(entries)
	chain, chainErr := transforms.Open(v.pipeline, entries)
	if err := errors.Join(err, pinsErr, chainErr); err != nil {
		return nil, err
	}
	unseen := v.unseen(tables, pins, entries)
	tables, err = choose(append(tables, unseen...), v.options.Tables)
	if err != nil {
		return nil, err
	}
	sent, err := sentDefinitions(chain, tables)
	if err != nil {
		return nil, err
	}
	source, sourceErr := v.inspector.Source(ctx, mark)
	snapshots, snapshotsErr := catalog.Snapshots.All(entries)
	records, recordsErr := treat.Records.All(entries)
	breaks, breaksErr := catalog.Breaks.All(entries)
	v.breaks = slices.Collect(maps.Values(breaks))
	journal, journalErr := catalog.JournalOf(entries)
	v.journal = journal
	deadLetters, err := v.countDeadLetters(ctx)
	if err := errors.Join(sourceErr, snapshotsErr, recordsErr, breaksErr, journalErr, err); err != nil {
		return nil, err
	}
	checks := map[string]*check{}
	for _, described := range tables {
		pin := pins[described.Name]
		switch {
		case pin.Routing != nil && pin.Routing.Outbox != nil:
			// An outbox is left out unless it is asked for, or no run over all tables could ever succeed.
			if len(v.options.Tables) > 0 {
				done(newReport(described.Name, "", "it is an outbox, whose topics have events and not its rows"))
			}
		case pin.Routing == nil && (pin.Topic == "" || pin.Retired):
			done(newReport(described.Name, "", "it has no topic: the relay has not met it yet, or the auditor has retired it; "+takeSnapshot))
		case slices.ContainsFunc(unseen, func(t change.Table) bool { return t.Name == described.Name }):
			done(newReport(described.Name, pin.Topic, "MySQL does not show it, and the relay has not seen it dropped; grant mysql.user SELECT on it, or let the relay catch up"))
		case described.Definition == nil:
			done(newReport(described.Name, pin.Topic, "the relay does not know its definition yet"))
		default:
			topics, group := change.Pins(pins).TopicsOf(described.Name), pin.Topic
			if pin.Routing != nil {
				group = described.Name.Database + "\x00" + described.Name.Table // a check of its own
			}
			if checks[group] == nil {
				checks[group] = &check{Verifier: v, mark: mark, pins: pins, source: source, transforms: chain, topics: topics, sorted: sorter{memory: v.options.Memory}}
			}
			c := checks[group]
			t := v.newTable(len(c.tables), described, sent[described.Name], pin, topics)
			t.deadLetters, t.snapshot = deadLetters[t.Name], snapshots[t.Name]
			t.transformed = records[t.Name]
			c.tables = append(c.tables, t)
		}
	}
	return checks, nil
}

// unseen returns the captured tables that exist according to the catalog, but that MySQL does not list.
func (v *Verifier) unseen(listed []change.Table, pins change.Pins, entries change.Entries) (tables []change.Table) {
	seen := map[change.TableName]bool{}
	for _, table := range listed {
		seen[table.Name] = true
	}
	for _, name := range slices.SortedFunc(maps.Keys(pins), change.TableName.Compare) {
		if !seen[name] && name.Branch == "" && !pins[name].Retired && catalog.Tracks(entries, name) && v.pipeline.Tables.Captures(name) {
			tables = append(tables, change.Table{Name: name})
		}
	}
	return tables
}

func choose(tables []change.Table, names []string) ([]change.Table, error) {
	chosen := map[change.TableName]bool{}
	for _, name := range names {
		matches := func(t change.Table) bool { return t.Name.String() == name }
		if pattern := make(rules.Patterns, 1); !slices.ContainsFunc(tables, matches) && pattern[0].UnmarshalText([]byte(name)) == nil {
			matches = func(t change.Table) bool { return pattern.Match(t.Name.String()) }
		}
		if !slices.ContainsFunc(tables, matches) {
			return nil, fmt.Errorf("%w is named %q; write database.table, or a regular expression for that", ErrNoTable, name)
		}
		for _, t := range tables {
			chosen[t.Name] = chosen[t.Name] || matches(t)
		}
	}
	if len(tables) == 0 {
		return nil, fmt.Errorf("%w exists; check tables.include and tables.exclude", ErrNoTable)
	}
	return slices.DeleteFunc(tables, func(t change.Table) bool { return len(names) > 0 && !chosen[t.Name] }), nil
}

var errBehind = errors.New("the relay has not passed the point at which they were read")

// hasPassed returns nil if the relay has reached a position. It asks Redis if the mark is behind,
// since the relay seldom writes a mark while only tables that are not captured change.
func (v *Verifier) hasPassed(ctx context.Context, reached func(json.RawMessage) bool) error {
	mark, err := v.state.LastMark(ctx, catalog.Settled)
	if err != nil || reached(mark.Position) {
		return err
	}
	progress, err := checkpoint.NewStore(v.redis, v.pipeline.Name).Progress(ctx)
	if err == nil && !reached(progress.Position) {
		return errBehind
	}
	return err
}

func (v *Verifier) awaitRelay(ctx context.Context, reached func(json.RawMessage) bool) error {
	for deadline := time.Now().Add(v.options.Wait); ; {
		err := v.hasPassed(ctx, reached)
		if err == nil || time.Now().After(deadline) || !wait.For(ctx, 100*time.Millisecond) {
			return err
		}
	}
}
