// Package lineage finds out what another pipeline that wrote to our topics is:
// our own pipeline under a former name, a second reader of our server, or another server's.
package lineage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
)

// Relation is what another pipeline is to ours.
type Relation uint8

// The relations. Only a former name's messages count as ours.
const (
	// Unclear may be any of the others.
	Unclear Relation = iota
	// Former read our server, and had stopped when we began.
	Former
	// Parallel has read our server since we began.
	Parallel
	// Foreign reads another server.
	Foreign
)

// Kin is another pipeline.
type Kin struct {
	Relation Relation
	// Active says that it has written a mark since our pipeline began.
	Active bool
	// Doubt says why the relation is unclear.
	Doubt error
	// Handover is the break between a former name's last message and our first.
	Handover catalog.Break
	// Breaks and Journal are those in the former name's own catalog.
	Breaks  map[change.TableName]catalog.Break
	Journal catalog.Journal
}

// Bridge reads the source's binlog between the position at which one pipeline ended and that at which another began.
type Bridge func(ctx context.Context, ended, began json.RawMessage) (catalog.Break, error)

// ErrOtherServer is a Bridge's answer for a position that is not one of the source's.
var ErrOtherServer = errors.New("the position is not one of this server's")

// Finder works for one pipeline.
type Finder struct {
	Pipeline config.Pipeline
	Queue    queue.Queue
	// Bridge may be nil, which leaves a pipeline of the same server unclear.
	Bridge Bridge
}

// Find reads the named pipeline's marks. It reads the binlog too only if they name the same server as our marks.
func (f Finder) Find(ctx context.Context, name string) (Kin, error) {
	if slices.Contains(f.Pipeline.Apply.ForeignPipelines, name) {
		return Kin{Relation: Foreign}, nil
	}
	ours, err := f.mark(ctx, f.Pipeline.Name, queue.Partition.First)
	if err != nil {
		return Kin{}, err
	}
	kin, err := f.prove(ctx, name, ours)
	if err = f.Queue.Explain(err); fault.IsPermanent(err) {
		kin, err = Kin{Doubt: err}, nil
	}
	if kin.Relation != Former && slices.Contains(f.Pipeline.Apply.FormerNames, name) {
		kin = Kin{Relation: Former, Handover: catalog.Break{Seq: ours.Seq, SkipsAny: true, RepeatsAny: true}}
	}
	if err != nil {
		return Kin{}, fmt.Errorf("find out whether pipeline %q, which shares a topic, reads the same server (if not, list it in apply.foreign_pipelines): %w", name, err)
	}
	return kin, nil
}

func (f Finder) prove(ctx context.Context, name string, ours datedMark) (Kin, error) {
	theirs, err := f.mark(ctx, name, queue.Partition.Last)
	if err == nil {
		// The topic's last record may be a stale leader's.
		var current catalog.StoredMark
		current, err = f.Queue.State(name).LastMark(ctx, catalog.Settled)
		theirs.Mark = current.Mark
	}
	foreign := Kin{Relation: Foreign, Active: theirs.written.After(ours.written)}
	switch {
	case err != nil:
		return Kin{}, err
	case theirs.Source != ours.Source:
		return foreign, nil
	case f.Bridge == nil:
		return Kin{}, fault.Permanentf("nothing can read the source's binlog")
	}
	kin, began := Kin{Relation: Former, Active: foreign.Active}, ours.Position
	if kin.Active {
		kin.Relation, began = Parallel, theirs.Position // Bridge then only checks that the position is our server's
	}
	kin.Handover, err = f.Bridge(ctx, theirs.Position, began)
	// Unrelated MariaDBs often have one server_id. A MySQL with our uuid is ours, with another binlog.
	if errors.Is(err, ErrOtherServer) && strings.HasPrefix(ours.Source, "mariadb:") {
		return foreign, nil
	}
	if err != nil || kin.Relation == Parallel {
		return kin, err
	}
	kin.Handover.Seq = theirs.Seq
	entries, err := f.Queue.State(name).Entries(ctx, catalog.Settled)
	if err == nil {
		kin.Breaks, err = catalog.Breaks.All(entries)
	}
	if err == nil {
		kin.Journal, err = catalog.JournalOf(entries)
	}
	return kin, err
}

type datedMark struct {
	change.Mark
	written time.Time
}

// mark reads the first or the last of the marks that the queue still has of a pipeline.
func (f Finder) mark(ctx context.Context, pipeline string, pick func(queue.Partition, context.Context) (*change.Record, error)) (datedMark, error) {
	topic := catalog.MarksTopic(pipeline)
	partitions, err := f.Queue.Partitions(ctx, catalog.Whole, topic)
	var record *change.Record
	if len(partitions[topic]) > 0 {
		record, err = pick(partitions[topic][0], ctx)
	}
	if err != nil {
		return datedMark{}, err
	}
	if record == nil {
		return datedMark{}, fault.Permanentf("its state topic %q is gone or empty", topic)
	}
	mark, err := catalog.Unseal[change.Mark](record.Value)
	if err != nil {
		return datedMark{}, fault.Permanentf("the mark in topic %q: %w", topic, err)
	}
	return datedMark{mark, record.Time}, nil
}
