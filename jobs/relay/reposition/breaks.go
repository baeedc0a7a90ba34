package reposition

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/lineage"
	"binrelay/shared/rules"
)

// beyondAnyBatch is more sequence numbers than one batch takes.
const beyondAnyBatch = 1_000_000_000

// recordBreak adds to the move's changes what readers of the topics must know of it. The pipeline is paused at the position.
func (m *Mover) recordBreak(ctx context.Context, plan Plan, paused json.RawMessage, changes change.Entries) error {
	var made catalog.Break
	switch plan.Effect {
	case Nothing:
	case Unknown:
		made.SkipsAny, made.RepeatsAny = true, true
	case Skips:
		made.SkipsAny = plan.Unread != "" || plan.Obstacles+plan.PreparedBefore > 0
		for _, table := range plan.Tables {
			made.Skipped = append(made.Skipped, table.TableName)
		}
	case Repeats:
		// A running relay has gone on since the plan was made.
		now, err := decode(paused)
		if err == nil {
			err = plan.repeated.scan(ctx, plan.From, now.Place)
		}
		if err != nil {
			return err
		}
		made = plan.repeated.asRepeats(now)
	}
	if !m.pipeline.ExactlyOnce() {
		made.Void = beyondAnyBatch
	}
	if made.Harmless() {
		return nil
	}
	last, err := m.state.LastMark(ctx, catalog.Whole)
	made.Seq = last.Seq
	catalog.Breaks.Put(changes, change.TableName{Database: rand.Text()}, &made)
	return m.queue.Explain(err)
}

// Bridge tells what was skipped or repeated when the pipeline took over from another of the same server.
func Bridge(pipeline config.Pipeline) lineage.Bridge {
	return func(ctx context.Context, ended, began json.RawMessage) (catalog.Break, error) {
		server, err := source.Find(ctx, pipeline.MySQL, binlog.Point{})
		if err != nil {
			return catalog.Break{}, err
		}
		end, err := locateStored(ctx, server, ended)
		if fault.IsPermanent(err) && !errors.Is(err, source.ErrPurged) {
			return catalog.Break{}, fault.Permanentf("%w", lineage.ErrOtherServer)
		} else if err != nil {
			return catalog.Break{}, err
		}
		start, err := locateStored(ctx, server, began)
		if err != nil {
			return catalog.Break{}, err
		}
		between := newTouches(server, pipeline.Tables)
		if start.Compare(end.Place) <= 0 {
			err = between.scan(ctx, start.Point, end.Place)
			return between.asRepeats(end), err
		}
		err = between.scan(ctx, end.Point, start.Place)
		return catalog.Break{Skipped: between.names(), SkipsAny: between.hidden}, err
	}
}

func locateStored(ctx context.Context, server *source.Server, stored json.RawMessage) (capture.Position, error) {
	position, err := decode(stored)
	if err != nil {
		return position, fault.Permanentf("%w", err)
	}
	if position.Point, err = server.Resume(ctx, position.Point); err == nil && position.File == "" {
		position.Point, err = server.FirstOutside(ctx, position.Point)
	}
	return position, err
}

// touches collects the captured tables that a stretch of the binlog changes.
type touches struct {
	server   *source.Server
	captured rules.Tables
	// reshaped has every such table, and says whether DDL alters, renames or drops it.
	reshaped map[change.TableName]bool
	prepared map[string]bool
	// hidden says that the stretch may change other tables too.
	hidden bool
	last   time.Time
}

func newTouches(server *source.Server, captured rules.Tables) *touches {
	return &touches{server: server, captured: captured, reshaped: map[change.TableName]bool{}, prepared: map[string]bool{}}
}

func (t *touches) scan(ctx context.Context, from binlog.Point, to binlog.Place) error {
	return t.server.Scan(ctx, from, to, func(step *binlog.Step) error {
		switch {
		case step.After.Compare(to) > 0:
			return source.ErrEnough
		case step.Kind == binlog.Prepare:
			t.prepared[step.Name] = true
		case step.Kind == binlog.CommitPrepared:
			t.hidden = t.hidden || !t.prepared[step.Name]
		case step.Kind == binlog.Obstacle:
			t.hidden = true
			step.Overlook()
		case step.Kind == binlog.Statement:
			t.takeStatement(step, step.Dialect.Read(step.Query))
		case step.Kind == binlog.TableMap:
			if tableMap, err := rows.ParseTableMap(step.Body, step.Dialect); err == nil {
				t.touch(step, t.server.Fold(tableMap.Name), false)
			} else {
				t.hidden = true
			}
		}
		return nil
	})
}

func (t *touches) takeStatement(step *binlog.Step, st schema.Statement) {
	reshapes := st.Kind.IsDDL() && st.Kind != change.CreateTable && st.Kind != change.TruncateTable
	for _, name := range slices.Concat(st.Tables, st.Writes) {
		t.touch(step, name, reshapes)
	}
	for _, rename := range st.Renames {
		t.touch(step, rename.From, true)
		t.touch(step, rename.To, true)
	}
}

func (t *touches) touch(step *binlog.Step, name change.TableName, reshapes bool) {
	known, met := t.reshaped[name]
	if met || t.captured.Captures(name) {
		t.reshaped[name], t.last = known || reshapes, time.Unix(int64(step.Time), 0).UTC()
	}
}

func (t *touches) names() []change.TableName {
	return slices.SortedFunc(maps.Keys(t.reshaped), change.TableName.Compare)
}

// asRepeats is the break of going back over the stretch, which ends at the position.
func (t *touches) asRepeats(end capture.Position) catalog.Break {
	made := catalog.Break{Repeated: t.names(), Until: t.last, RepeatsAny: t.hidden}
	made.Reshaped = slices.DeleteFunc(t.names(), func(name change.TableName) bool { return !t.reshaped[name] })
	for _, partial := range end.Partial {
		for _, sent := range partial.Sent {
			if !partial.Skipped() && !slices.Contains(made.Repeated, sent.TableName) {
				made.Repeated = append(made.Repeated, sent.TableName)
			}
		}
	}
	return made
}
