package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/leader"
	"binrelay/shared/outbox"
	"binrelay/shared/wait"
	"binrelay/tests/simulation/network"
)

// A consumer group reads the busy tables, so the auditor must wait for it before keys move.
// No group reads the quiet tables, so the auditor retires their topics.
var (
	busyTables  = []string{"orders", archiveTable, lateTable}
	quietTables = []string{"notes", tempTable}
)

const (
	// archiveTable is moved to another topic, lateTable is created after the first start, and tempTable is dropped and created again.
	archiveTable, lateTable, tempTable = "archive", "late", "temp"
)

var definition = &change.Definition{PrimaryKey: []string{"id"}, Columns: []change.Column{
	{Name: "id", Type: "int", FullType: "int"}, {Name: "event", Type: "int", FullType: "int"}, {Name: "shape", Type: "int", FullType: "int"},
}}

// shapes stands for the tables' definitions: it has the position of each table's last statement. A row is sent with
// the shape that its leader believes in, so a catalog that does not belong to the position shows in the messages.
const shapes catalog.Section[int] = "table"

// event is one entry of the binlog.
type event struct {
	at time.Time
	// kind is 0 for a change of a table that is not captured.
	kind  change.Kind
	table string
	key   int
}

// binlog is written beforehand. An event can be read once its time has come, and a position counts events.
type binlog []event

func existsAtFirst(table string) bool { return table != lateTable && table != tempTable }

func writeBinlog(dice network.Dice, length time.Duration) (events binlog) {
	const keys = 4
	began := time.Now()
	for at := time.Duration(0); at < length; at += dice.Between(100*time.Microsecond, 2*time.Second) {
		e := event{at: began.Add(at), kind: change.Insert, table: network.Pick(dice, busyTables...), key: dice.IntN(keys)}
		if dice.Chance(0.06) {
			e.table = network.Pick(dice, quietTables...)
		}
		switch {
		case e.table == lateTable && at < length/3:
			e.kind = 0
		case !events.has(e.table):
			e.kind = change.CreateTable
		case e.table == tempTable && dice.Chance(0.5):
			e.kind = change.DropTable
		case dice.Chance(0.1):
			e.kind = change.AlterTable
		}
		events = append(events, e)
	}
	return events
}

// has reports whether the table exists after the events.
func (b binlog) has(table string) bool {
	for _, e := range slices.Backward(b) {
		if e.table == table && e.kind != 0 {
			return e.kind != change.DropTable
		}
	}
	return existsAtFirst(table)
}

func nameOf(table string) change.TableName { return change.TableName{Database: "shop", Table: table} }

// end is the position after the events that have happened.
func (b binlog) end() int {
	end, _ := slices.BinarySearchFunc(b, time.Now(), func(e event, now time.Time) int { return e.at.Compare(now) })
	return end
}

// Tables implements audit.Source. Like the real one it lists the tables of now, with the definitions of the catalog.
func (b binlog) Tables(_ context.Context, mark change.Mark, entries change.Entries) (tables []change.Table, _ error) {
	for _, name := range slices.Concat(busyTables, quietTables) {
		table := change.Table{Name: nameOf(name)}
		if catalog.Tracks(entries, table.Name) || mark.ID == "" && existsAtFirst(name) {
			table.Definition = definition
		}
		if b[:b.end()].has(name) {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// End implements audit.Source.
func (b binlog) End(context.Context, change.Mark) (func(json.RawMessage) bool, error) {
	end := b.end()
	return func(at json.RawMessage) bool { return int(parsePosition(at)) >= end }, nil
}

// Qualify implements leader.Source.
func (binlog) Qualify(context.Context, change.Mark) error { return nil }

// Open implements leader.Source.
func (b binlog) Open(ctx context.Context, from checkpoint.Checkpoint) (leader.Opening, error) {
	s := &stream{binlog: b, Outbox: outbox.New[position, string](parsePosition(from.Position), 1)}
	var err error
	if s.shapes, err = shapes.All(from.Entries); err != nil {
		return leader.Opening{}, err
	}
	opening := leader.Opening{Stream: s, Entries: change.Entries{}}
	for _, table := range slices.Concat(busyTables, quietTables) {
		if from.Mark.ID == "" && existsAtFirst(table) {
			shapes.Put(opening.Entries, nameOf(table), new(0))
		}
	}
	opening.Tables, err = b.Tables(ctx, from.Mark, from.Entries)
	return opening, err
}

type position int

func (p position) Clone() position { return p }

func parsePosition(encoded json.RawMessage) position {
	at, _ := strconv.Atoi(string(encoded)) // the first start has none, and begins at 0
	return position(at)
}

// stream implements leader.Stream with the real outbox.
type stream struct {
	*outbox.Outbox[position, string]
	binlog binlog
	shapes map[change.TableName]int
}

func (s *stream) Read(ctx context.Context, flowing func()) error {
	flowing()
	// Reading takes time, so that a backlog is cut into other batches by each leader.
	const perEvent = 317 * time.Microsecond
	for _, e := range s.binlog[s.Position():] {
		if !wait.For(ctx, max(perEvent, time.Until(e.at))) {
			return context.Cause(ctx)
		}
		_ = s.Write(func(draft *outbox.Draft[position, string]) error { // which passes on this nil
			s.add(draft, e)
			return nil
		})
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// add writes the event's position into its message, by which the judge knows it.
func (s *stream) add(draft *outbox.Draft[position, string], e event) {
	name, batch, at := nameOf(e.table), draft.Batch, int(draft.Position)
	draft.Position++
	c := change.Change{Kind: e.kind, Time: e.at.Unix()}
	switch {
	case e.kind == 0:
		return
	case e.kind.IsDDL():
		table := change.Table{Name: name, Fresh: e.kind == change.CreateTable, Gone: e.kind == change.DropTable}
		c.Table, c.Index = draft.Add(table), int32(len(batch.Statements))
		batch.Statements = append(batch.Statements, change.Statement{Subject: name, SQL: strconv.Itoa(at)})
		s.shapes[name] = at
		shapes.Put(batch.Catalog, name, &at)
		if table.Gone {
			shapes.Put(batch.Catalog, name, nil)
		}
	default:
		c.Table, c.Index = draft.IndexOf(fmt.Sprint(e.table, s.shapes[name]), name, definition), int32(batch.Cells.Len())
		for _, value := range []int{e.key, at, s.shapes[name]} {
			batch.Cells.Text = strconv.AppendInt(batch.Cells.Text, int64(value), 10)
			batch.Cells.Close(change.Present)
		}
	}
	batch.Changes = append(batch.Changes, c)
}

// Filled is never ready at once. The leader's select would otherwise choose at random between it and a tick.
func (s *stream) Filled() <-chan struct{} {
	filled := s.Outbox.Filled()
	select {
	case <-filled:
		time.AfterFunc(time.Nanosecond, s.Wake)
	default:
	}
	return filled
}

func (s *stream) Take(spare *change.Batch) (*change.Batch, leader.Position) {
	batch, at := s.Outbox.Take(spare)
	return batch, leader.Position{Source: "simulated", Encoded: strconv.AppendInt(nil, int64(at), 10)}
}
