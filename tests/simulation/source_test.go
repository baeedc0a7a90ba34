package simulation

import (
	"context"
	"encoding/json"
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
	busyTables  = []string{"orders", "items", lateTable}
	quietTables = []string{"notes", "codes"}
)

// lateTable does not exist at the first start.
const lateTable = "late"

var definition = &change.Definition{PrimaryKey: []string{"id"}, Columns: []change.Column{
	{Name: "id", Type: "int", FullType: "int"}, {Name: "event", Type: "int", FullType: "int"}, {Name: "shape", Type: "int", FullType: "int"},
}}

// shapes stands for the tables' definitions: it counts each table's ALTERs. A row is sent with the count that
// its leader believes in, so a catalog that does not belong to the position shows in the messages.
const shapes catalog.Section[int] = "shape"

type eventKind int

const (
	row eventKind = iota
	alter
	uncaptured
)

// event is one entry of the binlog.
type event struct {
	at    time.Time
	kind  eventKind
	table string
	key   int
}

// binlog is written beforehand. An event can be read once its time has come, and a position counts events.
type binlog []event

func writeBinlog(dice network.Dice, length time.Duration) (events binlog) {
	const keys = 4
	began := time.Now()
	for at := time.Duration(0); at < length; at += dice.Between(100*time.Microsecond, 2*time.Second) {
		e := event{at: began.Add(at), table: network.Pick(dice, busyTables...), key: dice.IntN(keys)}
		switch {
		case e.table == lateTable && at < length/3:
			e.kind = uncaptured
		case dice.Chance(0.1):
			e.kind = alter
		case dice.Chance(0.04):
			e.table = network.Pick(dice, quietTables...)
		}
		events = append(events, e)
	}
	return events
}

func nameOf(table string) change.TableName { return change.TableName{Database: "shop", Table: table} }

// end is the position after the events that have happened.
func (b binlog) end() int {
	end, _ := slices.BinarySearchFunc(b, time.Now(), func(e event, now time.Time) int { return e.at.Compare(now) })
	return end
}

// Tables implements audit.Source.
func (b binlog) Tables(context.Context, change.Mark, change.Entries) (tables []change.Table, _ error) {
	for _, table := range slices.Concat(busyTables, quietTables) {
		if table != lateTable || slices.ContainsFunc(b[:b.end()], func(e event) bool { return e.table == table && e.kind == row }) {
			tables = append(tables, change.Table{Name: nameOf(table), Definition: definition})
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
	tables, err := b.Tables(ctx, from.Mark, from.Entries)
	return leader.Opening{Stream: s, Tables: tables, Limit: s.Limit}, err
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
		if err := s.Write(func(draft *outbox.Draft[position, string]) error { return s.add(draft, e) }); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *stream) add(draft *outbox.Draft[position, string], e event) error {
	name, batch := nameOf(e.table), draft.Batch
	switch e.kind {
	case row:
		batch.Changes = append(batch.Changes, change.Change{
			Kind: change.Insert, Table: draft.IndexOf(e.table, name, definition), Index: int32(batch.Cells.Len()), Time: e.at.Unix(),
		})
		for _, value := range []int{e.key, int(draft.Position), s.shapes[name]} {
			batch.Cells.Text = strconv.AppendInt(batch.Cells.Text, int64(value), 10)
			batch.Cells.Close(change.Present)
		}
	case alter:
		s.shapes[name]++
		shapes.Put(batch.Catalog, name, new(s.shapes[name]))
	case uncaptured:
	}
	draft.Position++
	return nil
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
