package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/repair"
	"binrelay/shared/rules"
	"binrelay/shared/transform/transforms"
	"binrelay/shared/transform/treat"
)

// planner groups tables by topic.
type planner struct {
	*Verifier
	// shared has what all checks have in common.
	shared      check
	sent        map[change.TableName]*change.Definition
	snapshots   map[change.TableName]catalog.Snapshot
	records     map[change.TableName]treat.Record
	repairs     map[change.TableName]catalog.Repair
	deadLetters map[change.TableName]int
	// reader is nil until a table without a primary key needs it.
	reader *database.Reader
	checks map[string]*check
}

// plan makes the checks of the named tables, or of all, and reports those that cannot be compared.
func (v *Verifier) plan(ctx context.Context, mark change.Mark, names []string, done func(Report)) (map[string]*check, error) {
	entries, err := v.state.Entries(ctx, catalog.Whole)
	if err != nil {
		return nil, err
	}
	tables, err := v.inspector.Tables(ctx, mark, entries)
	if err != nil {
		return nil, err
	}
	p, err := v.newPlanner(ctx, mark, entries)
	if err != nil {
		return nil, err
	}
	defer p.close()
	pins := p.shared.pins
	unseen := v.unseen(tables, pins, entries)
	if tables, err = choose(append(tables, unseen...), names); err != nil {
		return nil, err
	}
	if p.sent, err = repair.SentDefinitions(p.shared.transforms, tables); err != nil {
		return nil, err
	}
	for _, described := range tables {
		pin := pins[described.Name]
		switch {
		case !v.coversAll(pins.TopicsOf(described.Name)):
		case pin.Routing != nil && pin.Routing.Outbox != nil:
			// An outbox is left out unless it is asked for, or no run over all tables could ever succeed.
			if len(names) > 0 {
				done(newReport(described.Name, "", "it is an outbox, whose topics have events and not its rows"))
			}
		case pin.Routing == nil && (pin.Topic == "" || pin.Retired):
			done(newReport(described.Name, "", "it has no topic: the relay has not met it yet, or the auditor has retired it; "+takeSnapshot))
		case slices.ContainsFunc(unseen, func(t change.Table) bool { return t.Name == described.Name }):
			done(newReport(described.Name, pin.Topic, "MySQL does not show it, and the relay has not seen it dropped; grant mysql.user SELECT on it, or let the relay catch up"))
		case described.Definition == nil:
			done(newReport(described.Name, pin.Topic, "the relay does not know its definition yet"))
		default:
			if err := p.add(ctx, described); err != nil {
				return nil, err
			}
		}
	}
	return p.checks, nil
}

func (v *Verifier) coversAll(topics []string) bool {
	only := v.options.Topics
	return len(only) == 0 || len(topics) > 0 && !slices.ContainsFunc(topics, func(topic string) bool { return !only.Match(topic) })
}

func (v *Verifier) newPlanner(ctx context.Context, mark change.Mark, entries change.Entries) (*planner, error) {
	p := &planner{Verifier: v, shared: check{Verifier: v, mark: mark, sorted: sorter{memory: v.options.Memory}}, checks: map[string]*check{}}
	var errs [9]error
	p.shared.pins, errs[0] = catalog.Pins.All(entries)
	p.shared.transforms, errs[1] = transforms.Open(v.pipeline, entries)
	p.shared.source, errs[2] = v.inspector.Source(ctx, mark)
	p.snapshots, errs[3] = catalog.Snapshots.All(entries)
	p.records, errs[4] = treat.Records.All(entries)
	p.repairs, errs[5] = catalog.Repairs.All(entries)
	v.breaks, errs[6] = catalog.Breaks.All(entries)
	v.journal, errs[7] = catalog.JournalOf(entries)
	p.deadLetters, errs[8] = v.countDeadLetters(ctx)
	v.voided = voiding(v.breaks)
	return p, errors.Join(errs[:]...)
}

func (p *planner) close() {
	if p.reader != nil {
		p.reader.Close()
	}
}

func (p *planner) add(ctx context.Context, described change.Table) error {
	unique, err := p.keyOf(ctx, described)
	if err != nil {
		return fmt.Errorf("find the key of table %q: %w", described.Name, err)
	}
	pin := p.shared.pins[described.Name]
	topics, group := p.shared.pins.TopicsOf(described.Name), pin.Topic
	if pin.Routing != nil {
		group = described.Name.Database + "\x00" + described.Name.Table // a check of its own
	}
	if p.checks[group] == nil {
		own := p.shared
		own.topics, p.checks[group] = topics, &own
	}
	c := p.checks[group]
	t := p.newTable(len(c.tables), described, p.sent[described.Name], unique, pin, topics)
	t.deadLetters, t.snapshot, t.transformed = p.deadLetters[t.Name], p.snapshots[t.Name], p.records[t.Name]
	t.mending.healed = p.repairs[t.Name].Healed
	c.tables = append(c.tables, t)
	return nil
}

// keyOf chooses the key that a snapshot reads by, since a snapshot's rows replace those with the same key.
func (p *planner) keyOf(ctx context.Context, described change.Table) (key []string, err error) {
	if key = p.sent[described.Name].PrimaryKey; len(key) > 0 {
		return key, nil
	}
	if p.reader == nil {
		if p.reader, err = p.shared.source.Open(ctx); err != nil {
			return nil, err
		}
	}
	key, err = p.reader.KeyOf(described.Name, described.Definition)
	if database.ErrorCode(err) == mysql.ER_NO_SUCH_TABLE {
		return nil, nil // its scan will say so
	}
	return key, err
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
